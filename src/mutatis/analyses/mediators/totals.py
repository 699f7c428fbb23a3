"""The total effect of an edit, with no patching: what a study of many models starts from."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import PositiveFloat

from mutatis.analyses.base import Inputs
from mutatis.analyses.evaluator import Measured
from mutatis.analyses.means import mean_table, quoted, readable
from mutatis.analyses.mediators.prompted import PromptAnalysis
from mutatis.effects.intervals import Resamples
from mutatis.encoding.steps import Stages
from mutatis.figures.totals import totals_bars
from mutatis.mediation.outcomes.metrics import AnyMetric, effect, paper_filter
from mutatis.mediation.sweeps.heads import TOTAL
from mutatis.mediation.tasks.protocols import Protocol, Scheme
from mutatis.results.record import Result


class Totals(PromptAnalysis):
    """The total effect on all prompts, and on those that Vig et al. keep."""

    def __init__(
        self,
        metric: AnyMetric | Literal["auto"] = "auto",
        outcome: str | None = None,
        protocol: Protocol | Literal["auto"] = "auto",
        scheme: Scheme = "auto",
        memory_mb: PositiveFloat | None = None,
        resume: bool = True,
    ) -> None:
        super().__init__(
            site="resid_pre",  # which asks nothing of the two texts' lengths
            metric=metric,
            outcome=outcome,
            baseline="counterfactual",
            protocol=protocol,
            scheme=scheme,
            engine="reference",
            memory_mb=memory_mb,
            resume=resume,
        )

    def prepare(self, inputs: Inputs) -> Stages:
        self.load(inputs)
        del inputs.notes.labels["site"]
        return {TOTAL: self.runner.plan_totals(self.examples)}

    def summarise(self, measured: Measured) -> Result:
        totals = np.concatenate(measured[TOTAL])
        te = effect(self.metric, totals[:, 0], totals[:, 1])
        kept = self._kept(totals)
        resamples = Resamples(self.groups, self.inputs.seed)
        subsets = {"all": np.ones_like(kept), "filtered": kept}
        result = Result({f"{name}/n": int(where.sum()) for name, where in subsets.items()})
        parts = (
            mean_table(result, name, {"te": te}, resamples, where).assign(subset=name)
            for name, where in subsets.items()
        )
        table = result.tables["totals"] = pd.concat(parts, ignore_index=True)
        result.finding = f"The edit's total effect is {quoted(result.metrics, 'all/te')}."
        result.summary = readable(table)
        result.figures["totals"] = totals_bars(table[table["n"] > 0])
        result.arrays = {"te": te, "filtered": kept, self.outcome_name: totals}
        return self.finished(result, totals)

    def _kept(self, totals: np.ndarray) -> np.ndarray:
        """Of Professions, the paper leaves out the words that have a gender by definition."""
        if self.inputs.prompts is not None and self.inputs.prompts.is_professions:
            return ~np.array([each.extra["definitional"] for each in self.data.prompts])
        return paper_filter(totals)
