"""Which heads and layers carry a noun's gender or number to a word that agrees with it."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from mutatis.analyses.base import Inputs
from mutatis.analyses.evaluator import Measured
from mutatis.analyses.means import (
    correlation,
    interval_columns,
    keep_cells,
    mean_table,
    quoted,
    readable,
)
from mutatis.analyses.mediators import head_summary
from mutatis.analyses.mediators.sweeping import SweepAnalysis, noise_floor
from mutatis.console import notify
from mutatis.data.clozes import Clozes, Relations, make_clozes, require_targets
from mutatis.effects.few_groups import interval_of
from mutatis.effects.intervals import Resamples
from mutatis.effects.samples import Sample
from mutatis.encoding.steps import Stages
from mutatis.figures.agreement import residual_traces
from mutatis.figures.heads import head_maps
from mutatis.figures.totals import totals_bars
from mutatis.mediation.engines import EngineName
from mutatis.mediation.outcomes.metrics import Metric, effect, metric_named
from mutatis.mediation.sites import Kind, grid, kind_named
from mutatis.mediation.sweeps.heads import TOTAL, HeadSweep
from mutatis.mediation.sweeps.patches import each_layer, everything
from mutatis.mediation.tasks.cloze import RELATIONS, make_cloze
from mutatis.mediation.tasks.examples import UnusablePrompt
from mutatis.results.record import Result

_TRACES = {
    "noun": "Residual at the focus",
    "target": "Residual at the target",
    "heads": "All heads",
}
_DISTANCES = {"1": (1, 1), "2-3": (2, 3), "4-7": (4, 7), "8+": (8, np.inf)}


class Agreement(SweepAnalysis):
    """Mediation on natural pairs. The residual stream costs little beside the single heads, so it
    is traced on `trace_multiple` times as many examples."""

    ignored = ("prompts", "position", "layer")

    def __init__(
        self,
        site: Kind = "head_output",
        metric: Metric = "log_odds",
        context: NonNegativeInt | None = 3,
        trace_multiple: PositiveInt = 5,
        engine: EngineName = "auto",
        memory_mb: PositiveFloat | None = None,
        resume: bool = True,
        relation: Relations = None,
    ) -> None:
        super().__init__(engine, memory_mb, resume)
        self.site, self.metric = kind_named(site, heads=True), metric_named(metric)
        self.relation = relation
        self.context, self.trace_multiple = context, trace_multiple

    def prepare(self, inputs: Inputs) -> Stages:
        splits, seed, cap = inputs.load_splits(), inputs.seed, inputs.max_examples
        pairs = splits.train + splits.val + splits.test  # nothing is fitted
        require_targets(pairs, splits.corpus, self.relation)
        model = self.load_model(inputs)
        usable = make_clozes(
            model, pairs, self.context, seed, site=self.site, relation=self.relation
        )
        usable.require("pair")
        traced = usable.capped(cap and cap * self.trace_multiple, seed, "examples")
        rows = traced.drawn(cap, seed)
        swept = Clozes([traced.tests[row] for row in rows], traced.skipped)
        if len(swept) < len(traced):
            notify(f"Single heads are patched on {len(swept)} of those {len(traced)} examples.")

        self.traced, self.swept, self.rows = traced, swept, rows
        at_target = [each.example() for each in traced.tests]
        at_noun = [each.example(at_noun=True) for each in traced.tests]
        self.start_runner(inputs, model, max(each.length for each in at_target))
        plan, layers = self.runner.plan, each_layer(model, "residual")
        by_head = [at_target[row] for row in rows]
        return {
            TOTAL: self.runner.plan_totals(by_head),
            **HeadSweep.plan(self.runner, by_head, self.site),
            "Agreement": self.runner.plan_totals(at_target),
            _TRACES["noun"]: plan(at_noun, layers),
            _TRACES["target"]: plan(at_target, layers),
            _TRACES["heads"]: plan(at_target, everything(model, self.site)),
        }

    def summarise(self, measured: Measured) -> Result:
        model, swept, seed = self.runner.engine.model, self.swept, self.inputs.seed
        result = self._heads(HeadSweep.of(measured, grid(model, self.site)), swept, seed)
        traces = self._add_traces(result, measured, self.traced, seed)
        result.arrays |= {f"residual_{name}": each[self.rows] for name, each in traces.items()}
        if self.context is not None:
            self._add_whole_sentences(result, swept, seed)
        result.examples = [each.to_dict(model) for each in swept.tests]
        result.skipped["agreement"] = self.traced.skipped
        result.labels |= {"site": self.site, "metric": self.metric}
        result.finding = (
            f"The model agrees in a share of {quoted(result.metrics, 'traced/all/accuracy')} of the"
            f" tests. {head_summary.finding(result.tables['heads'], result.metrics)}"
        )
        return result

    def _heads(self, sweep: HeadSweep, data: Clozes, seed: int) -> Result:
        examples = [each.example() for each in data.tests]
        effects, resamples = sweep.effects(self.metric), Resamples(data.sentences, seed)
        subsets = _subsets(data)
        result = Result({"all/n": len(data)})
        quantities = head_summary.totals(effects)
        totals = mean_table(result, "all", quantities, resamples).assign(subset="all")
        result.add_means({"all/share_all_heads": _share(effects, data.sentences)})
        with interval_of("all/layers"):
            layers = head_summary.layers_table(effects, resamples, subsets["all"]).assign(
                subset="all"
            )
        tables = {}
        for name, where in subsets.items():
            with interval_of(f"{name}/top"):
                tables[name] = head_summary.heads_table(effects, resamples, where).assign(
                    subset=name
                )
        heads = tables["all"]
        by_subset = pd.concat(table.assign(n=subsets[k].sum()) for k, table in tables.items())
        head_summary.keep_heads(result, effects, data.sentences)
        result.metrics |= head_summary.top_metrics(heads, "all")
        result.metrics["noise_floor"] = noise_floor(self.runner, examples, self.site)
        result.summary = readable(totals)
        result.tables = {
            "totals": totals,
            "heads": heads,
            "layers": layers,
            "heads_by_subset": by_subset,
        }
        result.figures = {
            "indirect_effects": head_maps(heads, layers),
            "totals": totals_bars(totals),
        }
        result.arrays = {**effects, "log_odds": sweep.totals}
        return result

    def _add_traces(
        self, result: Result, measured: Measured, data: Clozes, seed: int
    ) -> dict[str, np.ndarray]:
        """Add the effects by relation and distance. Returns the residual's, [example, layer]."""
        before, after = np.concatenate(measured["Agreement"]).T
        shifts = {name: np.concatenate(measured[stage]) for name, stage in _TRACES.items()}
        traces = {k: effect(self.metric, before, before[:, None] + v) for k, v in shifts.items()}
        values = {
            "te": effect(self.metric, before, after),
            "nie_all": traces.pop("heads")[:, 0],
        }
        accuracy = ((before < 0).astype(float) + (after > 0)) / 2
        resamples, subsets = Resamples(data.sentences, seed), _subsets(data)
        records = [each.to_dict(self.runner.engine.model) for each in data.tests]
        quantities: dict[str, np.ndarray | Sample] = {
            **values,
            "accuracy": Sample(accuracy, data.sentences, "rate"),
        }
        breakdown = pd.concat(
            mean_table(result, f"traced/{name}", quantities, resamples, where, records).assign(
                subset=name
            )
            for name, where in subsets.items()
        )
        with interval_of("tables/residual.csv"):
            curves = pd.concat(
                pd.DataFrame(
                    {"subset": name, "n": where.sum(), "position": position}
                    | {"layer": np.arange(each.shape[1])}
                    | interval_columns(resamples.mean(each, where))
                )
                for name, where in subsets.items()
                for position, each in traces.items()
            )
        for position, each in traces.items():
            keep_cells(result, f"layers/{{}}/residual_{position}", each, data.sentences, records)
        named = [(t.pair.sent_id, t.pair.focus, t.target.relation, t.distance) for t in data.tests]
        by_layer = {f"{k}_{n}": v for k, each in traces.items() for n, v in enumerate(each.T)}
        examples = pd.DataFrame(named, columns=["sent_id", "focus", "relation", "distance"])

        result.metrics |= {f"traced/{name}/n": int(where.sum()) for name, where in subsets.items()}
        result.add_means(
            {"traced/all/share_all_heads": _share(values, data.sentences)}, examples=records
        )
        result.tables |= {"breakdown": breakdown, "residual": curves}
        result.tables["traced_examples"] = examples.assign(**values, accuracy=accuracy, **by_layer)
        for name, prefix in (("", "all"), ("_by_relation", "relation"), ("_by_distance", "dist")):
            shown = curves[curves["subset"].str.startswith(prefix)]
            result.figures[f"residual{name}"] = residual_traces(shown, breakdown, self.metric)
        return traces

    def _add_whole_sentences(self, result: Result, data: Clozes, seed: int) -> None:
        """The total effect with nothing cut, to show what `context` changes."""
        whole = {}
        for row, each in enumerate(data.tests):
            with suppress(UnusablePrompt):
                whole[row] = make_cloze(self.runner.engine.model, each.pair, each.target).example()
        result.metrics["whole_sentences/n"] = len(whole)
        if not whole:
            return
        uncut = np.full(len(data), np.nan)
        uncut[list(whole)] = effect(self.metric, *self.runner.totals(list(whole.values())).T)
        result.add_means({"whole_sentences/te": uncut}, data.sentences, seed=seed)
        resamples = Resamples(data.sentences, seed)
        with interval_of(key := "whole_sentences/correlation"):
            found = correlation(uncut, result.arrays["te"], resamples, ~np.isnan(uncut))
        result.metrics |= found.metrics(key)


def _subsets(data: Clozes) -> dict[str, np.ndarray]:
    """All examples, and those of each relation and distance that occurs."""
    relations = np.array([each.target.relation for each in data.tests])
    distances = np.array([each.distance for each in data.tests])
    subsets = {"all": np.ones(len(data), dtype=bool)}
    subsets |= {f"relation/{name}": relations == name for name in RELATIONS}
    for name, (least, most) in _DISTANCES.items():
        subsets[f"distance/{name}"] = (least <= distances) & (distances <= most)
    return {name: where for name, where in subsets.items() if where.any()}


def _share(effects: Mapping[str, np.ndarray], groups: np.ndarray) -> Sample:
    """The share of the mean total effect that all heads together carry."""
    return Sample(effects["nie_all"], groups, "ratio", effects["te"])
