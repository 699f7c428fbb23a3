"""`neurons` with a dictionary: which of its features carry the effect of an edit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from mutatis.analyses.means import interval_columns, mean_table, quoted, readable
from mutatis.effects.intervals import Interval, Resamples
from mutatis.effects.simultaneous import simultaneous
from mutatis.figures.features import strongest_features
from mutatis.figures.totals import totals_bars
from mutatis.mediation.outcomes.metrics import AnyMetric, effect
from mutatis.mediation.sweeps.features import WHOLES, FeatureSweep
from mutatis.mediation.sweeps.runner import Runner, Work, in_batches
from mutatis.mediation.tasks.examples import Example
from mutatis.results.record import Result

_SHOWN = 20


@dataclass(frozen=True)
class Features:
    """With an `exact_fraction`, all are screened, and that share of them is then measured."""

    sweep: FeatureSweep
    examples: Sequence[Example]
    metric: AnyMetric
    exact_fraction: float | None

    def plan(self) -> list[Work]:
        return in_batches("features", self.examples, self._first, 1, passes=4)

    def result(
        self, runner: Runner, totals: np.ndarray, found: np.ndarray, resamples: Resamples
    ) -> Result:
        """`totals` is [example, 2], and `found` is what the plan gave."""
        wholes, shifts = np.split(found, [len(WHOLES)], axis=1)
        is_changed = shifts.any(0)
        is_exact = np.ones_like(is_changed)
        if self.exact_fraction:
            count = math.ceil(self.exact_fraction * is_changed.sum())
            is_exact[np.argsort(-abs(shifts).mean(0), kind="stable")[count:]] = False
            among = torch.from_numpy(is_exact)

            def exact(alone: Sequence[Example]) -> torch.Tensor:
                return self.sweep.exact(alone[0], among)[None]

            plan = in_batches("features", self.examples, exact, 1, passes=count / 2)
            shifts[:, is_exact] = runner.run(plan, "Strongest features")[:, is_exact]

        def as_effects(moved: np.ndarray) -> np.ndarray:
            return effect(self.metric, totals[:, :1], totals[:, :1] + moved)

        nie, result = as_effects(shifts), Result()
        quantities = {"te": effect(self.metric, *totals.T)}
        quantities |= dict(zip(WHOLES, as_effects(wholes).T, strict=True)) | {"nie_sum": nie.sum(1)}
        means = mean_table(result, "all", quantities, resamples).assign(subset="all")
        columns = {"feature": np.flatnonzero(is_changed), "exact": is_exact[is_changed]}
        columns["changed_in"] = np.count_nonzero(shifts[:, is_changed], axis=0)
        table = pd.DataFrame(
            columns | interval_columns(simultaneous(resamples, nie[:, is_changed]))
        )
        table = table.sort_values(
            "value", key=abs, ascending=False, kind="stable", ignore_index=True
        )

        result.metrics |= {"all/n": len(nie), "features/changed": int(is_changed.sum())}
        result.metrics["exact_share"] = is_exact[is_changed].mean() if len(table) else 1.0
        result.finding = (
            f"Of a total effect of {quoted(result.metrics, 'all/te')}, the features carry"
            f" {quoted(result.metrics, 'all/nie_all')}, and what they fail to reconstruct"
            f" {quoted(result.metrics, 'all/nie_error')}."
        )
        result.summary, result.tables = readable(means), {"totals": means, "features": table}
        result.figures["totals"] = totals_bars(means)
        if len(table):
            top = table.iloc[0]
            result.metrics |= Interval(*top[["value", "low", "high"]]).metrics("all/top/nie")
            result.metrics["all/top/feature"] = top["feature"]
            result.figures["features"] = strongest_features(table.head(_SHOWN))
        result.arrays = quantities | {"nie": nie[:, None].astype(np.float32)}
        result.arrays["exact_neurons"] = (is_exact | ~is_changed)[None]
        return result

    def _first(self, examples: Sequence[Example]) -> Tensor:
        (example,) = examples
        each = self.sweep.screened if self.exact_fraction else self.sweep.exact
        return torch.cat([self.sweep.wholes(example), each(example)])[None]
