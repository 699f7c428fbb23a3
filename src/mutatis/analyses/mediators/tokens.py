"""Where an edit's effect lies, by layer and token or by layer and region."""

from collections import Counter
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveFloat

from mutatis.analyses.base import Inputs
from mutatis.analyses.evaluator import Measured
from mutatis.analyses.means import interval_columns, keep_cells, quoted, ties
from mutatis.analyses.mediators.prompted import PromptAnalysis
from mutatis.effects.few_groups import interval_of
from mutatis.effects.intervals import Interval, Resamples
from mutatis.effects.simultaneous import simultaneous
from mutatis.encoding.steps import Stages
from mutatis.errors import MutatisError
from mutatis.figures.tokens import token_effects
from mutatis.mediation.engines import EngineName
from mutatis.mediation.outcomes.metrics import AnyMetric, effect
from mutatis.mediation.sites import Kind, layer_count
from mutatis.mediation.sweeps.heads import TOTAL
from mutatis.mediation.sweeps.patches import all_sites, each_layer, each_token
from mutatis.mediation.sweeps.tokens import Align, anchor, by_block, lined_up, region_map, token_map
from mutatis.mediation.tasks.protocols import Protocol, Scheme
from mutatis.models.words import readable_tokens
from mutatis.results.record import Result

_TOKENS = "Tokens"


class _Columns(NamedTuple):
    """The map as the tables show it."""

    nie: np.ndarray
    """[example, layer, column]"""
    names: list[str]
    axis: str
    anchor: int | None = None
    """The column at which prompts were lined up."""


class Tokens(PromptAnalysis):
    """By token, or by region if the prompts have regions. A corpus's regions are its roles."""

    ignored = ("position", "layer", "val_fraction")
    tokens = "all"

    def __init__(
        self,
        site: Kind = "residual",
        metric: AnyMetric | Literal["auto"] = "auto",
        baseline: str = "counterfactual",
        scheme: Scheme = "auto",
        context: NonNegativeInt | None = 3,
        engine: EngineName = "auto",
        memory_mb: PositiveFloat | None = None,
        resume: bool = True,
        protocol: Protocol | Literal["auto"] = "auto",
        outcome: str | None = None,
        within: Literal["all", "last"] = "all",
        align: Align = "edit",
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
        self.kind, self.context = by_block(self.site), context
        self.within, self.align = within, align

    def prepare(self, inputs: Inputs) -> Stages:
        if self.takes_pairs(inputs):
            self.load_clozes(inputs, self.context)
        else:
            self.load(inputs)
        has_regions = [bool(each.region_names) for each in self.examples]
        if any(has_regions) and not all(has_regions):
            raise MutatisError("some prompts have regions and others have none; give all or none")
        self.regions = list(dict.fromkeys(name for x in self.examples for name in x.region_names))
        self.swept = [self.placed(each) for each in self.examples]
        source = self.source_at(inputs, all_sites(self.model, self.kind))
        stages = {TOTAL: self.runner.plan_totals(self.examples)}
        if not self.regions:
            length = max(each.prompt_length for each in self.examples)
            patches = each_token(self.model, self.kind, length, source)
            return stages | {_TOKENS: self.runner.plan(self.swept, patches)}
        patches = each_layer(self.model, self.kind, source)
        for name in self.regions:
            examples = [each.at_region(name, self.within) for each in self.swept]
            stages[f"Region {name}"] = self.runner.plan([x for x in examples if x], patches)
        return stages

    def summarise(self, measured: Measured) -> Result:
        totals = np.concatenate(measured[TOTAL])
        shifts = self._by_region(measured) if self.regions else self._by_token(measured)
        nie = effect(self.metric, totals[:, 0], totals[:, 0, None, None] + shifts)
        if np.isnan(nie).all():
            raise MutatisError("no region has a token in both a prompt and its counterfactual")
        te, resamples = effect(self.metric, *totals.T), Resamples(self.groups, self.inputs.seed)
        columns = _Columns(nie, self.regions, "Region") if self.regions else self._lined_up(nie)
        with interval_of("all/top"):
            cells = _cells(columns, resamples)
        top, result = cells.loc[cells["value"].abs().idxmax()], Result({"all/n": len(te)})
        result.add_means({"all/te": te}, self.groups, seed=self.inputs.seed)
        metrics = result.metrics
        metrics |= Interval(top["value"], top["low"], top["high"]).metrics("all/top/nie")
        metrics |= {"all/top/layer": top["layer"], "all/top/position": top["position"]}
        keep_cells(result, "tokens/{}.{}/nie", columns.nie, self.groups)
        places = (f"“{row.token}” in layer {row.layer}" for row in cells.itertuples())
        result.finding = (
            f"Of a total effect of {quoted(metrics, 'all/te')}, the most through one place is"
            f" {quoted(metrics, 'all/top/nie')}: {self.site} in layer {top['layer']}, at"
            f" “{top['token']}”{ties(places, cells['value'].abs())}."
        )
        result.tables["tokens"] = cells
        result.figures["tokens"] = token_effects(
            cells, f"{self.site} ({self.metric})", columns.axis
        )
        result.arrays = {"te": te, "nie": nie, self.outcome_name: totals}
        if self.regions:
            result.arrays["regions"] = np.array(self.regions)
        return self.finished(result, totals)

    def _by_token(self, measured: Measured) -> np.ndarray:
        shifts = np.concatenate(measured[_TOKENS])
        shifts = shifts.reshape(len(shifts), layer_count(self.model, self.kind), -1)
        both = zip(self.swept, shifts, strict=True)
        return np.stack([token_map(self.model, each, self.kind, found) for each, found in both])

    def _by_region(self, measured: Measured) -> np.ndarray:
        maps, none = [], np.empty((0, layer_count(self.model, self.kind)))
        for name in self.regions:
            examples = [each.at_region(name, self.within) for each in self.swept]
            shifts = np.concatenate([none, *measured[f"Region {name}"]])
            maps.append(region_map(self.model, examples, self.kind, shifts))
        return np.stack(maps, axis=-1)

    def _lined_up(self, nie: np.ndarray) -> _Columns:
        """A column is named for its commonest token. Each record gets its own tokens."""
        anchors = [anchor(each, self.align) for each in self.examples]
        moved = lined_up(nie, anchors, [each.prompt_length for each in self.examples])
        seen = [Counter[str]() for _ in range(moved.shape[-1])]
        for example, record, own in zip(self.examples, self.records, anchors, strict=True):
            ids = example.passes[0].original.ids[: example.prompt_length]
            record["tokens"] = readable_tokens(self.model.tokenizer, ids)
            for counts, token in zip(seen[max(anchors) - own :], record["tokens"], strict=False):
                counts[token.strip() or repr(token)] += 1
        names = [counts.most_common(1)[0][0] + ("…" if len(counts) > 1 else "") for counts in seen]
        return _Columns(moved, names, f"Token, lined up at the {self.align}", max(anchors))


def _cells(columns: _Columns, resamples: Resamples) -> pd.DataFrame:
    """Each mean is over the examples that have that column. The intervals hold for all at once."""
    rows, found = [], simultaneous(resamples, columns.nie)
    for position, name in enumerate(columns.names):
        known, means = np.isfinite(columns.nie[:, :, position]), found[:, :, position]
        cells = {"layer": range(means.shape[1]), "position": position, "token": name}
        if columns.anchor is not None:
            cells["offset"] = position - columns.anchor
        rows.append(pd.DataFrame(cells | {"n": known.sum(0)} | interval_columns(means)))
    return pd.concat(rows, ignore_index=True)
