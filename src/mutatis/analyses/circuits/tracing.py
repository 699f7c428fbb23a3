"""What paths and circuits share: prompts or pairs whose tokens line up, and their outcome."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import xxhash
from torch import Tensor

from mutatis.analyses.base import Inputs
from mutatis.analyses.mediators.sweeping import PromptAnalysis
from mutatis.data.clozes import Relations
from mutatis.errors import MutatisError
from mutatis.mediation.circuits.tracer import Measure, Tracer
from mutatis.mediation.sweeps.runner import Work
from mutatis.mediation.tasks.examples import NOT_LINED_UP, Example, UnusablePrompt
from mutatis.mediation.tasks.protocols import Protocol, Scheme

PROBABILITY = "probability_difference"


class TracingAnalysis(PromptAnalysis):
    """After `load_examples`, it has `examples`, their `groups` and `records`, and a `graph`."""

    ignored = ("position", "layer", "val_fraction")

    def __init__(
        self,
        metric: str,
        protocol: Protocol | Literal["auto"],
        scheme: Scheme,
        context: int | None,
        relation: Relations,
        memory_mb: float,
        resume: bool,
    ) -> None:
        super().__init__("output", metric, protocol, scheme, "reference", memory_mb, resume)
        self.context, self.relation = context, relation

    def load_examples(self, inputs: Inputs) -> None:
        on_pairs = self.takes_pairs(inputs)
        if self.metric == "auto" and inputs.prompts and inputs.prompts.is_set("greater_than"):
            self.metric = PROBABILITY
        if on_pairs and self.metric == PROBABILITY:
            raise MutatisError(f"analysis.metric={PROBABILITY} is for prompts, not for a corpus")
        if on_pairs:
            self.load_clozes(inputs, self.context, self.relation, lined_up=True)
        else:
            self.load(inputs)
        del inputs.notes.labels["site"]
        inputs.notes.provenance["engine"] = "graph"
        self.graph = self._tracer.graph

    def load_runner(self, inputs: Inputs, model: Any = None) -> Any:
        runner = super().load_runner(inputs, model)
        self._tracer = Tracer(runner.engine, self.metric == PROBABILITY)  # or a refusal
        return runner

    def check(self, example: Example) -> None:
        if not all(run.is_lined_up for run in example.passes):
            raise UnusablePrompt(NOT_LINED_UP)
        if self.metric == PROBABILITY and sum(len(x.original.readings) for x in example.passes) > 2:
            raise UnusablePrompt(f"{PROBABILITY} needs candidates of one token")

    def plan(
        self, name: str, what: Measure, settings: Any, rows: Any, held: int = 1, size: int = 64
    ) -> list[Work]:
        """`settings` are all that `what` depends on, since they name its saved results."""
        parts = [np.asarray(each).tobytes() for each in (self.metric == PROBABILITY, *settings)]
        task = f"{name}-{xxhash.xxh3_128_hexdigest(b'|'.join(parts))}"
        examples, how = [self.examples[row] for row in rows], partial(self._trace, what, held)
        return [
            Work(task, start, examples[start : start + size], how=how)
            for start in range(0, len(examples), size)
        ]

    def _trace(self, what: Measure, held: int, examples: Sequence[Example]) -> Tensor:
        if self._tracer.device != self.network.device:
            self._tracer = Tracer(self.runner.engine, self.metric == PROBABILITY)
        return self._tracer.measure(what, examples, held)
