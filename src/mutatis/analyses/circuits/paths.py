"""The effect of each head along its paths to the logits, or to chosen receivers."""

from typing import Annotated, Literal

import numpy as np
import pandas as pd
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat

from mutatis.analyses.base import Inputs
from mutatis.analyses.circuits.tracing import TracingAnalysis
from mutatis.analyses.evaluator import Measured
from mutatis.analyses.means import interval_columns, keep_cells, mean_table, quoted
from mutatis.analyses.mediators.head_summary import head_ties
from mutatis.data.clozes import Relations
from mutatis.effects.few_groups import interval_of
from mutatis.effects.intervals import Interval, Resamples
from mutatis.effects.ranks import ranks
from mutatis.effects.simultaneous import simultaneous
from mutatis.encoding.steps import Stages
from mutatis.errors import MutatisError
from mutatis.figures.paths import path_map
from mutatis.mediation.circuits.edges import path_effects
from mutatis.mediation.circuits.streams import Streams
from mutatis.mediation.outcomes.metrics import AnyMetric, effect
from mutatis.mediation.tasks.protocols import Protocol, Scheme
from mutatis.results.record import Result

_SHOWN = 10


class Paths(TracingAnalysis):
    def __init__(
        self,
        receiver: str | Annotated[list[str], Field(min_length=1)] = "logits",
        mlps: Literal["held", "recomputed"] = "held",
        metric: AnyMetric | Literal["auto"] = "auto",
        scheme: Scheme = "auto",
        context: NonNegativeInt | None = 3,
        relation: Relations = None,
        memory_mb: PositiveFloat | None = None,
        resume: bool = True,
        protocol: Protocol | Literal["auto"] = "auto",
        outcome: str | None = None,
        baseline: str = "counterfactual",
    ) -> None:
        super().__init__(
            context,
            relation,
            metric=metric,
            outcome=outcome,
            baseline=baseline,
            protocol=protocol,
            scheme=scheme,
            memory_mb=memory_mb,
            resume=resume,
        )
        self.receiver, self.mlps = [receiver] if isinstance(receiver, str) else receiver, mlps
        if "logits" in self.receiver and len(set(self.receiver)) > 1:
            raise MutatisError("analysis.receiver takes logits alone, or a list of other receivers")

    def prepare(self, inputs: Inputs) -> Stages:
        self.load_examples(inputs)
        receivers = sorted({*map(self.graph.receiver, self.receiver)})
        recompute = self.mlps == "recomputed"
        self.named = ", ".join(self.graph.receivers[each] for each in receivers)
        last_point = max(map(self.graph.point_of, receivers))
        self.is_sender = 2 * np.arange(self.graph.layers) < last_point
        if not self.is_sender.any():
            raise MutatisError(f"no head comes before {self.named}, so no path leads there")
        inputs.notes.labels |= {"receiver": self.named, "mlps": self.mlps}

        def sweep(streams: Streams) -> torch.Tensor:
            return torch.cat([streams.totals(), path_effects(streams, receivers, recompute)])

        rows = range(len(self.examples))
        rerun = 1 - self.graph.layer_of(receivers[0]) / self.graph.layers
        passes = 2 + rerun * self.graph.heads * self.is_sender.sum()
        return {"Paths": self.plan("paths", sweep, (receivers, recompute), rows, passes)}

    def summarise(self, measured: Measured) -> Result:
        totals, shifts = np.hsplit(np.concatenate(measured["Paths"]), [2])
        nie = effect(self.metric, totals[:, 0], totals[:, :1] + shifts)
        te = effect(self.metric, *totals.T)
        resamples, graph = Resamples(self.groups, self.inputs.seed), self.graph
        layer, head = np.divmod(np.arange(nie.shape[1]), graph.heads)
        heads = pd.DataFrame({"layer": layer, "head": head})
        with interval_of("all/top"):
            heads = heads.assign(**interval_columns(simultaneous(resamples, nie), "nie"))
        heads["rank"] = ranks(heads["nie"].abs())
        strongest = heads.nsmallest(_SHOWN, "rank").drop(columns="rank")
        top = next(strongest.itertuples())
        metrics = {"all/n": len(te), "all/top/layer": top.layer, "all/top/head": top.head}
        metrics |= Interval(top.nie, top.nie_low, top.nie_high).metrics("all/top/nie")
        result = Result(metrics, summary=strongest, tables={"paths": heads})
        mean_table(result, "all", {"te": te, "nie_sum": nie.sum(1)}, resamples)
        by_head = nie.reshape(len(te), -1, graph.heads)
        keep_cells(result, "heads/{}.{}/nie", by_head, self.groups)
        result.finding = (
            f"Of a total effect of {quoted(metrics, 'all/te')}, head {top.layer}.{top.head}"
            f" sends the most to {self.named}: {quoted(metrics, 'all/top/nie')}{head_ties(heads)}."
        )
        result.figures["paths"] = path_map(heads[self.is_sender[layer]], self.named, self.metric)
        result.arrays = {"te": te, "nie": by_head, self.outcome_name: totals}
        return self.finished(result, totals)
