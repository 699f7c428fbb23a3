"""Every number of both analyses. As a program, it runs them in two processes."""

import sys

import numpy as np

from mutatis.analyses.agreement import Agreement
from mutatis.analyses.base import Inputs
from mutatis.analyses.steering import Steering
from mutatis.data.corpora import CorpusSpec
from mutatis.encoding.trainers import make_trainer
from mutatis.models.loading import ModelSpec


def arrays(model, corpus, trainer):
    found = {}
    for analysis in (Agreement(trace_multiple=2), Steering(das_steps=2)):
        specs = ModelSpec(str(model)), CorpusSpec(path=str(corpus))
        result = analysis.run(Inputs(*specs, max_examples=9, trainer=trainer))
        numbers = result.arrays | result.metrics
        found |= {f"{type(analysis).__name__} {name}": each for name, each in numbers.items()}
    return found


if __name__ == "__main__":
    model, corpus, out = sys.argv[1:]
    trainer = make_trainer(accelerator="cpu", devices=2)
    found = arrays(model, corpus, trainer)
    if trainer.is_global_zero:
        np.savez(out, **found)
