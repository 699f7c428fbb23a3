"""What paths and circuits share: prompts or pairs, and a model as a graph."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from torch import Tensor

from mutatis.analyses.base import Inputs
from mutatis.analyses.mediators.prompted import PromptAnalysis
from mutatis.data.clozes import Relations
from mutatis.mediation.circuits.streams import sender_sites
from mutatis.mediation.circuits.tracer import Measure, Tracer
from mutatis.mediation.sweeps.names import digest
from mutatis.mediation.sweeps.runner import Work, in_batches
from mutatis.mediation.tasks.examples import Example

_BATCH = 64


class TracingAnalysis(PromptAnalysis):
    """After `load_examples`, it also has a `graph`."""

    ignored = ("position", "layer", "val_fraction")

    def __init__(self, context: int | None, relation: Relations, **settings: Any) -> None:
        super().__init__(site="head_output", engine="reference", **settings)
        self.context, self.relation = context, relation

    def load_examples(self, inputs: Inputs, usual_metric: str = "auto") -> None:
        on_pairs = self.takes_pairs(inputs)
        if self.metric == "auto" and self.outcome is None:
            is_published = inputs.prompts and inputs.prompts.is_set("greater_than")
            self.metric = "probability_difference" if is_published else usual_metric
        if on_pairs:
            self.load_clozes(inputs, self.context, self.relation)
        else:
            self.load(inputs)
        del inputs.notes.labels["site"]
        inputs.notes.provenance["engine"] = "graph"
        self._tracer = Tracer(self.runner.engine, max(each.length for each in self.examples))
        self.graph = self._tracer.graph
        self.source = self.source_at(inputs, sender_sites(self.graph.layers))

    def plan(
        self, name: str, what: Measure, settings: Any, rows: Any, passes: float, held: int = 1
    ) -> list[Work]:
        """`settings` are all that `what` depends on, since they name its saved results. It costs
        about so many `passes` over an example."""
        task = f"{name}-{digest(settings, self.source)}"
        examples = [self.examples[row] for row in rows]
        return in_batches(task, examples, partial(self._trace, what, held), _BATCH, passes)

    def _trace(self, what: Measure, held: int, examples: Sequence[Example]) -> Tensor:
        return self._tracer.measure(what, examples, held, self.source)
