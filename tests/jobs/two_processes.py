"""As a program: every job in two processes, and a probe under a user's own Trainer."""

import json
import sys
from pathlib import Path

from lightning import Trainer

import mutatis

JOBS = {
    "ate": {"layer": "all"},
    "geometry": {"layer": "all"},
    "masked": {},
    "adjectives": {},
    "scores": {},
    "agreement": {"max_examples": 5, "trace_multiple": 2},
    "steering": {"max_examples": 9, "das_steps": 2},
    "heads": {"resume": False},
    "paths": {"resume": False},
    "circuit": {"resume": False, "edges": 40, "sizes": [20], "audit_edges": 2},
    "neurons": {"resume": False},
    "subsets": {"resume": False, "greedy": 3},
}
ON_A_DECODER = ("agreement", "steering", "heads", "paths", "circuit")
ON_A_MASKED_MODEL = [job for job in JOBS if job not in ("heads", "paths", "circuit")]


def numbers(model, decoder, prompts, devices):
    found, natural = {}, {"corpus": "sample", "feature": "number", "max_pairs": 40}
    cases = [("masked", model, job) for job in ON_A_MASKED_MODEL]
    cases += [("decoder", decoder, job) for job in ON_A_DECODER]
    for kind, folder, job in cases:
        data = {"prompts": prompts} if "resume" in JOBS[job] else natural
        settings = {"model": folder, "accelerator": "cpu", "devices": devices}
        result = mutatis.run(job, **settings, **data, **JOBS[job])
        for name, values in result.arrays.items() if job in ON_A_DECODER else ():
            flat = enumerate(values.ravel().tolist())
            found |= {f"{job}/{kind}/{name}/{place}": value for place, value in flat}
        found |= {f"{job}/{kind}/{key}": value for key, value in result.metrics.items()}
    probe, data = mutatis.prepare("train", model=model, **natural | {"max_pairs": None})
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = Trainer(accelerator="cpu", devices=devices, **quiet)
    trainer.fit(probe, datamodule=data)
    trainer.test(probe, datamodule=data, verbose=False)
    return found | probe.metrics, trainer.is_global_zero


if __name__ == "__main__":
    found, is_first = numbers(*sys.argv[1:4], devices=2)
    if is_first:
        Path(sys.argv[4]).write_text(json.dumps(found))
