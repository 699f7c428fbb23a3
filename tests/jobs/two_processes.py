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
    "steering": {"max_examples": 9, "das_steps": 1},
    "heads": {"resume": False},
    "paths": {"resume": False},
    "circuit": {"resume": False, "edges": 40, "sizes": [20], "audit_edges": 2},
    "neurons": {"resume": False},
    "subsets": {"resume": False, "greedy": 3},
}
SWEEPS = ("agreement", "steering", "heads", "paths", "circuit")


def numbers(model, decoder, prompts, devices):
    found, natural = {}, {"corpus": "sample", "feature": "number", "max_pairs": 40}
    for job, own in JOBS.items():
        data = {"prompts": prompts} if "resume" in own else natural
        data = data | {"model": decoder if job in SWEEPS else model}
        result = mutatis.run(job, accelerator="cpu", devices=devices, **data, **own)
        for name, values in result.arrays.items() if job in SWEEPS else ():
            found |= {f"{job}/{name}/{k}": x for k, x in enumerate(values.ravel().tolist())}
        found |= {f"{job}/{key}": value for key, value in result.metrics.items()}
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
