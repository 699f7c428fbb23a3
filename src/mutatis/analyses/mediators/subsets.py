"""How few heads or neurons carry, together, as much as all of them."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, StrictStr

from mutatis.analyses.base import Inputs
from mutatis.analyses.evaluator import Measured
from mutatis.analyses.means import interval_columns, mean_table
from mutatis.analyses.mediators.neurons import Method, is_screened
from mutatis.analyses.mediators.prompted import PromptAnalysis
from mutatis.analyses.mediators.sweeping import noise_floor
from mutatis.corpus.prompts import PromptSpec
from mutatis.data.prompts import Encoded, sample
from mutatis.effects.few_groups import interval_of
from mutatis.effects.intervals import TAILS, Resamples
from mutatis.encoding.steps import Stages
from mutatis.errors import MutatisError
from mutatis.figures.subsets import subset_curves
from mutatis.mediation.engines import EngineName
from mutatis.mediation.outcomes.metrics import AnyMetric, effect, paper_filter
from mutatis.mediation.sites import Kind, grid, kind_of
from mutatis.mediation.sweeps.heads import head_patches
from mutatis.mediation.sweeps.patches import all_sites, each_mask, each_unit
from mutatis.mediation.sweeps.runner import Work
from mutatis.mediation.sweeps.selection import (
    curve_sizes,
    greedy,
    masks_of,
    orientation,
    ranking,
    reach,
)
from mutatis.mediation.tasks.protocols import Protocol, Scheme
from mutatis.results.record import Result

Holdout = Annotated[float, Field(ge=0, lt=1)] | StrictStr
_NEURON_BLOCK = 96
_RANKING = "Indirect effects"


class Subsets(PromptAnalysis):
    """Top-k and greedy subsets, scored on the prompts that chose them and on held-out ones."""

    def __init__(
        self,
        site: Kind = "auto",
        metric: AnyMetric | Literal["auto"] = "auto",
        scheme: Scheme = "auto",
        greedy: NonNegativeInt = 20,
        pool: PositiveInt | None = None,
        block: PositiveInt | None = None,
        steps: PositiveInt = 20,
        filtered: bool = False,
        holdout: Holdout = 0.25,
        method: Method = "auto",
        engine: EngineName = "auto",
        memory_mb: PositiveFloat | None = None,
        resume: bool = True,
        protocol: Protocol | Literal["auto"] = "auto",
        outcome: str | None = None,
        baseline: str = "counterfactual",
    ) -> None:
        super().__init__(
            site=site,
            metric=metric,
            outcome=outcome,
            baseline=baseline,
            protocol=protocol,
            scheme=scheme,
            engine=engine,
            memory_mb=memory_mb,
            resume=resume,
        )
        self.of_heads = site == "auto" or kind_of(site).has_heads
        self.greedy, self.pool = greedy if self.of_heads else 0, pool
        self.block, self.steps = block or (1 if self.of_heads else _NEURON_BLOCK), steps
        self.filtered, self.holdout, self.method = filtered, holdout, method

    def files(self) -> dict[str, Path]:
        is_file = isinstance(self.holdout, str) and self.holdout not in ("dev", "test")
        return {"holdout": Path(str(self.holdout))} if is_file else {}

    def prepare(self, inputs: Inputs) -> Stages:
        if isinstance(self.holdout, str):
            spec, data = self.load_prompts(inputs)
            other_spec = _other_prompts(spec, self.holdout)
            other = self.encode(
                inputs, other_spec, self.read(inputs, other_spec, "held_out"), "held_out"
            )
            other = _unseen(other, data, inputs)
            self.held = np.arange(len(data) + len(other)) >= len(data)
            self.take(
                inputs, Encoded(data.prompts + other.prompts, data.examples + other.examples, {})
            )
        else:
            self.load(inputs)
            self.held = _held_out(self.groups, self.holdout, inputs.seed)
        self.totals = self.on_devices(
            inputs, self.model, lambda runner: runner.totals(self.examples)
        )
        self.source = self.source_at(inputs, all_sites(self.model, self.site))
        self.swept = [self.placed(each) for each in self.examples]
        self.subsets: dict[tuple[str, str], np.ndarray] = {}
        for split, rows in (("selection", ~self.held), ("held_out", self.held)):
            kept = rows.copy()
            kept[rows] = paper_filter(self.totals[rows])
            self.subsets |= {(split, "all"): rows, (split, "filtered"): kept}
        subset = "filtered" if self.filtered else "all"
        self.choosing = np.flatnonzero(self.subsets["selection", subset])
        if not len(self.choosing):
            raise MutatisError("the filter leaves no prompt; use analysis.filtered=false")
        examples = [self.swept[row] for row in self.choosing]
        if self.of_heads:
            patches = head_patches(self.model, self.site, self.source)
        elif is_screened(self.method, inputs):
            inputs.notes.labels["method"] = "screened"
            return {_RANKING: self.runner.plan_screen(examples, self.site, self.source)}
        else:
            inputs.notes.labels["method"] = "exact"
            patches = each_unit(self.model, self.site, self.source)
        return {_RANKING: self.runner.plan(examples, patches)}

    def measure(self, stage: str, batch: Work) -> np.ndarray:
        """Each unit's indirect effect, summed over the batch."""
        shifts = self.runner.compute(batch)
        shifts = (shifts[:, 0] if batch.task.startswith("screen") else shifts).reshape(
            len(shifts), -1
        )
        before = self.totals[self.choosing[batch.start :][: len(shifts)], :1]
        return effect(self.metric, before[:, 0], before + shifts.astype(float)).sum(0)

    def summarise(self, measured: Measured) -> Result:
        totals, shape = self.totals, grid(self.model, self.site)
        orders = self._choose(measured[_RANKING])
        units = shape[0] * shape[1]
        sizes = {"top_k": curve_sizes(units, self.block, self.steps)}
        if "greedy" in orders:
            sizes["greedy"] = list(range(1, len(orders["greedy"]) + 1))
        curves = {
            name: self._joint(np.arange(len(totals)), [order[:k] for k in sizes[name]], name)
            for name, order in orders.items()
        }
        resamples = Resamples(self.groups, self.inputs.seed)
        result = _summarise(
            curves, sizes, self.subsets, resamples, "heads" if self.of_heads else "neurons"
        )
        result.tables["order"] = pd.concat(
            pd.DataFrame({"method": name, "rank": np.arange(1, len(order) + 1)}).assign(
                layer=order // shape[1], unit=order % shape[1]
            )
            for name, order in orders.items()
        )
        result.arrays |= {"te": effect(self.metric, *totals.T), "held_out": self.held}
        result.metrics["noise_floor"] = noise_floor(self.runner, self.swept, self.site)
        return self.finished(result, totals)

    def _choose(self, sums: list) -> dict[str, np.ndarray]:
        """For each method, flat unit numbers in the order of choice."""
        layers, width = grid(self.model, self.site)
        summed = np.sum(sums, axis=0)  # for heads, the last column is all of them together
        whole = summed[-1] if self.of_heads else summed.sum()
        if not self.of_heads and self.baseline == "counterfactual":
            whole = effect(self.metric, *self.totals[self.choosing].T).sum()
        sign = orientation(whole)
        orders = {"top_k": ranking(sign * summed[: layers * width])}

        pool = orders["top_k"][: self.pool].tolist()
        size, seconds = min(self.greedy, len(pool)), 0.0

        def value(sets: list[list[int]]) -> np.ndarray:
            nonlocal seconds
            label, start = _greedy_label(len(sets[0]), size, seconds), time.monotonic()
            effects = self._joint(self.choosing, sets, label)
            seconds = time.monotonic() - start
            return sign * effects.mean(0)

        if size:
            orders["greedy"] = np.array(greedy(pool, size, value))
        return orders

    def _joint(self, rows: np.ndarray, sets: list, label: str) -> np.ndarray:
        """[example, set]: the indirect effect of each set of flat unit numbers."""
        patches = each_mask(self.site, masks_of(sets, grid(self.model, self.site)), self.source)
        shifts = self.runner.sweep([self.swept[row] for row in rows], patches, label)
        return effect(self.metric, self.totals[rows, 0], self.totals[rows, :1] + shifts)


def _greedy_label(head: int, size: int, seconds_a_head: float) -> str:
    """A bar knows only its own step, so its label gives the time for the later ones.

    >>> _greedy_label(3, 20, 300)
    'Greedy, head 3 of 20, with about 85 min to follow'
    """
    minutes = round((size - head) * seconds_a_head / 60)
    later = f", with about {minutes} min to follow" if minutes else ""
    return f"Greedy, head {head} of {size}{later}"


def _other_prompts(spec: PromptSpec, holdout: str) -> PromptSpec:
    if holdout not in ("dev", "test"):
        other = PromptSpec(path=holdout)
    elif spec.name == "winobias" and not spec.path:
        other = replace(spec, split="dev" if holdout == "dev" else "test")
    else:
        raise MutatisError(f"only WinoBias has a {holdout} split; hold out a fraction or a file")
    if other == spec or (other.path and other.path == spec.path):
        raise MutatisError(f"analysis.holdout={holdout} names the prompts that choose the subsets")
    return other


def _unseen(other: Encoded, choosing: Encoded, inputs: Inputs) -> Encoded:
    """The held-out prompts, without those whose texts also choose the subsets."""
    seen = {each.key for each in choosing.prompts}
    is_new = [each.key not in seen for each in other.prompts]
    if not any(is_new):
        raise MutatisError("every prompt of analysis.holdout also chooses the subsets")
    inputs.notes.skipped["held_out"] = other.skipped | {"also chooses": is_new.count(False)}
    return other.take(np.flatnonzero(is_new))


def _held_out(groups: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """Whole groups, leaving at least one to choose with."""
    count = groups.max() + 1
    return np.isin(groups, sample(count, min(round(fraction * count), count - 1), seed))


def _summarise(
    curves: dict[str, np.ndarray],
    sizes: dict[str, list[int]],
    subsets: dict[tuple[str, str], np.ndarray],
    resamples: Resamples,
    kind: str,
) -> Result:
    whole, units = curves["top_k"][:, -1], sizes["top_k"][-1]
    result, tables, reaches = Result(), [], []
    metrics = result.metrics
    for (split, subset), where in subsets.items():
        key = subset if split == "selection" else f"{split}/{subset}"
        metrics[f"{key}/n"] = int(where.sum())
        if not where.any():
            continue
        target = resamples.means(whole, where)
        mean_table(result, key, {"nie_all": whole}, resamples, where)
        for method, values in curves.items():
            means = resamples.means(values, where)
            names = {"split": split, "subset": subset, "method": method}
            columns = {"size": sizes[method], "whole": target[0]}
            with interval_of(f"{key}/{method}"):
                columns |= interval_columns(resamples.mean(values, where))
            tables.append(pd.DataFrame(names | columns))
            found = reach(sizes[method], means, target)
            # A resample in which the curve falls short counts as needing more than was tried.
            drawn = np.nan_to_num(found[1:][np.isfinite(target[1:])], nan=np.inf)
            drawn = drawn if len(drawn) else np.array([np.nan])
            low, high = np.quantile(drawn, TAILS, method="nearest")
            numbers = {"reach": found[0], "reach_low": low, "reach_high": high}
            numbers["reach_share"] = found[0] / units
            reaches.append(names | numbers)
            metrics |= {f"{key}/{method}/{name}": value for name, value in numbers.items()}
    table, reached = pd.concat(tables, ignore_index=True), pd.DataFrame(reaches)
    arrays = {"nie_all": whole}
    for method, values in curves.items():
        arrays |= {method: values, f"{method}_sizes": np.array(sizes[method])}
    result.finding = _finding(reached[reached["subset"] == "all"], f"{units} {kind}")
    result.summary, result.arrays = reached, arrays
    result.tables = {"curves": table, "reach": reached}
    result.figures["subsets"] = subset_curves(table, reached, kind)
    return result


def _finding(reached: pd.DataFrame, units: str) -> str:
    """It gives each method's size, since to name the better one would select on these prompts."""
    held_out = reached[reached["split"] == "held_out"]
    on = "that did not choose them" if len(held_out) else "that also chose them"
    sizes = [
        f"{f'{row.reach:.0f}' if np.isfinite(row.reach) else 'more than were tried'} by"
        f" {str(row.method).replace('_', '-')} selection"
        for row in (held_out if len(held_out) else reached).itertuples()
    ]
    return f"To carry as much as all {units}, on the prompts {on}, takes {' and '.join(sizes)}."
