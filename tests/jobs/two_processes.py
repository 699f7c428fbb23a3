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
    "neurons": {"resume": False},
    "subsets": {"resume": False, "greedy": 3},
}


def numbers(model, prompts, devices):
    found, natural = {}, {"corpus": "sample", "feature": "number", "max_pairs": 40}
    for job, own in JOBS.items():
        data = {"prompts": prompts} if "resume" in own else natural
        result = mutatis.run(job, model=model, accelerator="cpu", devices=devices, **data, **own)
        found |= {f"{job}/{key}": value for key, value in result.metrics.items()}
    probe, data = mutatis.prepare("train", model=model, **natural | {"max_pairs": None})
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = Trainer(accelerator="cpu", devices=devices, **quiet)
    trainer.fit(probe, datamodule=data)
    trainer.test(probe, datamodule=data, verbose=False)
    return found | probe.metrics, trainer.is_global_zero


if __name__ == "__main__":
    found, is_first = numbers(*sys.argv[1:3], devices=2)
    if is_first:
        Path(sys.argv[3]).write_text(json.dumps(found))
