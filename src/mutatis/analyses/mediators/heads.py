"""Which attention heads carry the effect of an edit."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pandas as pd
import torch
from pydantic import PositiveFloat, PositiveInt

from mutatis.analyses.base import Inputs
from mutatis.analyses.evaluator import Measured
from mutatis.analyses.means import (
    correlation,
    mean_table,
    readable,
    table_metrics,
)
from mutatis.analyses.mediators import head_summary
from mutatis.analyses.mediators.prompted import PromptAnalysis
from mutatis.analyses.mediators.sweeping import noise_floor
from mutatis.data.prompts import Encoded
from mutatis.effects.few_groups import interval_of
from mutatis.effects.intervals import Resamples
from mutatis.encoding.steps import Stages
from mutatis.figures import heads as figures
from mutatis.figures.totals import statistic_scatter, totals_bars
from mutatis.mediation.engines import EngineName
from mutatis.mediation.hooks import record
from mutatis.mediation.outcomes.metrics import METRICS, AnyMetric, paper_filter
from mutatis.mediation.outcomes.passes import evaluating, run_plainly
from mutatis.mediation.sites import Kind, Site, grid, kind_named
from mutatis.mediation.sweeps.heads import TOTAL, HeadSweep
from mutatis.mediation.sweeps.patches import all_sites
from mutatis.mediation.tasks.examples import Example
from mutatis.mediation.tasks.protocols import Protocol, Scheme
from mutatis.models.loading import LanguageModel
from mutatis.models.words import readable_tokens
from mutatis.results.record import Result

_SHOWN_HEADS, _SHOWN_TOKENS = 3, 24


class Heads(PromptAnalysis):
    """Total, direct and indirect effects by head, by layer and for all heads together."""

    def __init__(
        self,
        site: Kind = "auto",
        metric: AnyMetric | Literal["auto"] = "auto",
        scheme: Scheme = "auto",
        top: PositiveInt = 10,
        engine: EngineName = "auto",
        memory_mb: PositiveFloat | None = None,
        resume: bool = True,
        tokens: Literal["all", "edit", "last"] = "all",
        protocol: Protocol | Literal["auto"] = "auto",
        outcome: str | None = None,
        baseline: str = "counterfactual",
    ) -> None:
        super().__init__(
            site=site if site == "auto" else kind_named(site, heads=True),
            metric=metric,
            outcome=outcome,
            baseline=baseline,
            protocol=protocol,
            scheme=scheme,
            engine=engine,
            memory_mb=memory_mb,
            resume=resume,
        )
        self.top, self.tokens = top, None if tokens == "all" else tokens

    def prepare(self, inputs: Inputs) -> Stages:
        self.load(inputs)
        source = self.source_at(inputs, all_sites(self.model, self.site))
        self.swept = [self.placed(each) for each in self.examples]
        totals = {TOTAL: self.runner.plan_totals(self.examples)}
        return totals | HeadSweep.plan(self.runner, self.swept, self.site, source)

    def summarise(self, measured: Measured) -> Result:
        model, data = self.runner.engine.model, self.data
        sweep = HeadSweep.of(measured, grid(model, self.site))
        effects, kept = sweep.effects(self.metric), paper_filter(sweep.totals)
        resamples = Resamples(data.groups, self.inputs.seed)
        subsets = {"all": np.ones_like(kept), "filtered": kept}
        shown = {name: where for name, where in subsets.items() if where.any()}

        def by_subset(
            table: Callable[..., pd.DataFrame], name: str, among: dict, **more: int
        ) -> pd.DataFrame:
            parts = {}
            for subset, where in among.items():
                with interval_of(f"{subset}/{name}"):
                    parts[subset] = table(effects, resamples, where, **more)
            return _stacked(parts, "subset")

        def totals_in(metric: Any, result: Result) -> pd.DataFrame:
            quantities = head_summary.totals(sweep.effects(metric))
            parts = {k: mean_table(result, k, quantities, resamples, w) for k, w in subsets.items()}
            return _stacked(parts, "subset")

        result = Result({f"{name}/n": int(where.sum()) for name, where in subsets.items()})
        by_metric = {
            name: totals_in(name, result if name == self.metric else Result())
            for name in (METRICS if self.task.is_log_odds else [self.metric])
        }
        totals, metrics = by_metric[self.metric], result.metrics
        heads = by_subset(head_summary.heads_table, "top", shown, top=self.top)
        layers = by_subset(head_summary.layers_table, "layers", shown)
        best = heads.sort_values(["subset", "rank"], kind="stable").groupby("subset").head(self.top)
        for name, rows in best.groupby("subset"):
            metrics |= head_summary.top_metrics(rows, str(name))
            metrics[f"{name}/top/stability"] = rows["stability"].mean()
        head_summary.keep_heads(result, effects, data.groups)

        example = self.swept[int(np.abs(effects["te"]).argmax())]
        strongest = heads[heads["subset"] == "all"].nsmallest(_SHOWN_HEADS, "rank")
        result.finding, result.summary = head_summary.finding(heads, metrics), readable(totals)
        result.tables = {"totals": _stacked(by_metric, "metric"), "heads": heads, "layers": layers}
        result.figures = {
            "indirect_effects": figures.head_maps(heads, layers, "nie"),
            "totals": totals_bars(totals[totals["n"] > 0]),
            "top_heads": figures.top_heads(best, totals),
        }
        result.arrays = {
            **effects,
            "filtered": kept,
            self.outcome_name: sweep.totals,
            f"{self.outcome_name}_indirect": sweep.indirect,
        }
        if sweep.direct is not None:
            fit = result.tables["no_interaction"] = by_subset(
                head_summary.no_interaction_fit, "no_interaction", subsets
            )
            points = _stacked(
                {k: head_summary.interaction_points(effects, w) for k, w in shown.items()}, "subset"
            )
            metrics |= table_metrics(fit.assign(key="no_interaction"), "subset", "key", "quantity")
            result.figures["direct_effects"] = figures.head_maps(heads, layers, "nde")
            result.figures["no_interaction"] = figures.no_interaction(points, fit)
            result.arrays[f"{self.outcome_name}_direct"] = sweep.direct
        if not model.network.config.is_encoder_decoder:
            result.figures["attention"] = figures.attention(_attention(model, example, strongest))
        if self.tokens:
            result.labels["tokens"] = self.tokens
        _correlate(result, data, sweep.totals, resamples, subsets)
        result.metrics["noise_floor"] = noise_floor(self.runner, self.swept, self.site)
        return self.finished(result, sweep.totals)


def _stacked(tables: dict, column: str) -> pd.DataFrame:
    return pd.concat(tables, names=[column]).reset_index(level=0).reset_index(drop=True)


def _correlate(
    result: Result, data: Encoded, totals: np.ndarray, resamples: Resamples, subsets: dict
) -> None:
    """Add the correlation of TE in log-odds with the prompts' `statistic`, if they have one."""
    given = [each.extra.get("statistic") for each in data.prompts]
    statistic = np.array([np.nan if each in (None, "") else each for each in given], dtype=float)
    known, shift = np.isfinite(statistic), totals[:, 1] - totals[:, 0]
    if not known.any():
        return
    found = {}
    for name, where in subsets.items():
        with interval_of(key := f"{name}/correlation"):
            found[name] = correlation(statistic, shift, resamples, where & known)
        result.metrics |= found[name].metrics(key)
    labels = "Statistic (for occupations: log ratio of the shares of women)", "TE in log-odds"
    result.figures["statistic"] = statistic_scatter(
        statistic[known], shift[known], found["all"], *labels
    )


@torch.no_grad()
def _attention(model: LanguageModel, example: Example, heads: pd.DataFrame) -> pd.DataFrame:
    """Where some heads look: from a decoder's last prompt token, or from a masked model's edit."""
    run, rows = example.passes[0], []
    queries = (run.heads_at if model.is_decoder else run.vectors_at or run.heads_at)[-1]
    for name, text, query in zip(("original", "counterfactual"), run.texts, queries, strict=True):
        with (
            evaluating(model),
            record(model, {Site("attention", layer) for layer in heads["layer"]}) as seen,
        ):
            run_plainly(model, [text])
        tokens = readable_tokens(model.tokenizer, text.ids)
        stop = query + 1 if model.is_decoder else min(len(text.ids), query + _SHOWN_TOKENS // 2)
        for layer, head in zip(heads["layer"], heads["head"], strict=True):
            weights = seen[Site("attention", layer)][0, head, query].tolist()
            for k in range(max(0, stop - _SHOWN_TOKENS), stop):
                token = tokens[k].strip() or repr(tokens[k])
                rows.append((name, f"{layer}.{head}", k, token, k == query, weights[k]))
    return pd.DataFrame(rows, columns=["text", "head", "position", "token", "query", "attention"])
