"""Which neurons, at the edited word, carry the effect of an edit."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat

from mutatis.analyses.base import Inputs
from mutatis.analyses.evaluator import Measured
from mutatis.analyses.means import (
    interval_columns,
    mean_table,
    quoted,
    readable,
    ties,
)
from mutatis.analyses.mediators.features import Features
from mutatis.analyses.mediators.professions import profession_totals
from mutatis.analyses.mediators.prompted import PromptAnalysis
from mutatis.analyses.mediators.screen_audit import audit_screen
from mutatis.analyses.mediators.sweeping import noise_floor
from mutatis.analyses.mediators.top_neurons import top_neurons
from mutatis.effects.few_groups import interval_of
from mutatis.effects.intervals import TAILS, Resamples
from mutatis.effects.ranks import ranks
from mutatis.effects.simultaneous import simultaneous, simultaneous_in_parts
from mutatis.encoding.steps import Stages
from mutatis.errors import MutatisError
from mutatis.figures import neurons as figures
from mutatis.figures.totals import totals_bars
from mutatis.mediation.dictionary import IN_MEMORY, Dictionary, load_dictionary
from mutatis.mediation.engines import EngineName
from mutatis.mediation.outcomes.metrics import AnyMetric
from mutatis.mediation.sites import Kind, kind_named
from mutatis.mediation.sweeps.features import FeatureSweep
from mutatis.mediation.sweeps.names import digest
from mutatis.mediation.sweeps.neurons import NeuronSweep, stripes
from mutatis.mediation.sweeps.patches import all_sites
from mutatis.mediation.sweeps.rows import RowFile
from mutatis.mediation.sweeps.runner import Work
from mutatis.mediation.sweeps.selection import top_by_layer
from mutatis.mediation.tasks.protocols import Protocol, Scheme
from mutatis.results.record import Result

Method = Literal["auto", "exact", "screened"]
Fraction = Annotated[float, Field(gt=0, le=1)]
_STRIPE_FRACTION = 0.1
_FEATURES = "Features"


def is_screened(method: Method, inputs: Inputs) -> bool:
    professions = inputs.prompts is not None and inputs.prompts.is_professions
    return professions if method == "auto" else method == "screened"


class Neurons(PromptAnalysis):
    """Direct and indirect effects by neuron, each layer's top neurons, and stripes."""

    def __init__(
        self,
        method: Method = "auto",
        metric: AnyMetric | Literal["auto"] = "auto",
        scheme: Scheme = "auto",
        top_fraction: Fraction = 0.05,
        exact_fraction: Fraction = 0.1,
        exact_examples: NonNegativeInt = 16,
        audit_neurons: NonNegativeInt = 200,
        engine: EngineName = "auto",
        memory_mb: PositiveFloat | None = None,
        resume: bool = True,
        protocol: Protocol | Literal["auto"] = "auto",
        outcome: str | None = None,
        baseline: str = "counterfactual",
        site: Kind = "neuron",
        dictionary: str | None = None,
    ) -> None:
        super().__init__(
            site=kind_named(site, heads=False),
            metric=metric,
            outcome=outcome,
            baseline=baseline,
            protocol=protocol,
            scheme=scheme,
            engine=engine,
            memory_mb=memory_mb,
            resume=resume and dictionary is None,
        )
        self.method, self.top_fraction = method, top_fraction
        self.exact_fraction, self.exact_examples = exact_fraction, exact_examples
        self.audit_neurons = audit_neurons
        self.folder = (
            Path(dictionary).expanduser() if dictionary and dictionary != IN_MEMORY else None
        )
        self.dictionary: str | Dictionary | None = dictionary
        self.features: Features | None = None

    def files(self) -> dict[str, Path]:
        return {} if self.folder is None else {"dictionary": self.folder}

    def _prepare_features(self, inputs: Inputs, dictionary: str | Dictionary) -> Stages:
        if self.baseline != "counterfactual":
            raise MutatisError("a dictionary's features take only baseline=counterfactual")
        if dictionary == IN_MEMORY:
            raise MutatisError("this run's dictionary was in memory; give it to mutatis.run again")
        if isinstance(dictionary, str):
            dictionary = load_dictionary(Path(dictionary).expanduser())
        self.site, self.tokens = dictionary.site, "all"
        self.load(inputs)
        dictionary.require_fit(self.model)
        sweep, screened = FeatureSweep(self.runner.engine, dictionary), self.method == "screened"
        name = f"{dictionary.site} {dictionary.layer} {digest(sweep.vectors)[:8]}"
        inputs.notes.labels |= {"dictionary": name, "method": "screened" if screened else "exact"}
        inputs.note_files({"dictionary": digest(sweep.vectors)})
        swept, fraction = (
            [*map(self.placed, self.examples)],
            self.exact_fraction if screened else None,
        )
        self.features = Features(sweep, swept, self.metric, fraction)
        return {_FEATURES: self.features.plan()}

    def prepare(self, inputs: Inputs) -> Stages:
        if self.dictionary is not None:
            return self._prepare_features(inputs, self.dictionary)
        self.load(inputs)
        source = self.source_at(inputs, all_sites(self.model, self.site))
        swept, is_exact = [*map(self.placed, self.examples)], not is_screened(self.method, inputs)
        self.sweep = NeuronSweep(self.runner, swept, self.metric, is_exact, self.site, source)
        return self.sweep.plan()

    @torch.inference_mode(False)
    @torch.no_grad()
    def on_test_start(self) -> None:
        super().on_test_start()
        if self.features is None:
            self.sweep.start(self.runner, self.runner.totals(self.examples))

    def measure(self, stage: str, batch: Work) -> np.ndarray | None:
        """Neurons' effects are too large for the metric's memory, so every process files them."""
        if self.features:
            return self.runner.compute(batch)
        for (found,) in self.from_every_process([(stage, batch.start, self.runner.compute(batch))]):
            self.sweep.fill(*found)
        return None

    def summarise(self, measured: Measured) -> Result:
        if self.features:
            totals, resamples = (
                self.runner.totals(self.examples),
                Resamples(self.groups, self.inputs.seed),
            )
            found = np.concatenate(measured[_FEATURES])
            result = self.features.result(self.runner, totals, found, resamples)
            result.arrays[self.outcome_name] = totals
            return self.finished(result, totals)
        sweep, data, inputs, screened = self.sweep, self.data, self.inputs, not self.sweep.is_exact
        result = Result()
        if screened and self.exact_examples:
            sizes = self.exact_fraction, self.exact_examples, self.audit_neurons
            result = audit_screen(sweep, data.groups, *sizes, inputs.seed)
        result.labels["method"] = "screened" if screened else "exact"
        resamples = Resamples(data.groups, inputs.seed)
        self._add_effects(sweep, result, resamples, inputs.seed)
        if inputs.prompts is not None and inputs.prompts.is_professions and self.task.is_log_odds:
            more = profession_totals(
                self.runner, data.prompts, sweep.te, resamples, self.metric, self.task.conventions
            )
            result.metrics |= more.metrics
            result.by_item |= more.by_item
            result.summary = pd.concat([result.summary, more.summary]).fillna("")
            result.tables |= more.tables
            result.figures |= more.figures
        result.metrics["noise_floor"] = noise_floor(self.runner, sweep.examples, self.site)
        return self.finished(result, sweep.totals)

    def _add_effects(
        self, sweep: NeuronSweep, result: Result, resamples: Resamples, seed: int
    ) -> None:
        with interval_of("tables/neurons.csv"):
            means = {name: _means(file, resamples) for name, file in sweep.files.items()}
        indirect, sign = sweep.files["nie"], sweep.sign()
        strength = means["nie"][0] * sign
        top = top_by_layer(strength, self.top_fraction)
        everything = np.ones((1, *top.shape), dtype=bool)
        joint = sweep.joint(everything, "Joint effect")[:, 0]
        quantities = {"te": sweep.te}
        if "nde" in sweep.files:
            quantities["nde_all"] = sweep.joint(everything, "Joint direct effect", "nde")[:, 0]
        sums = [chunk.sum((1, 2), dtype=float) for _, chunk in indirect.chunks()]
        quantities |= {"nie_all": joint, "nie_sum": np.concatenate(sums)}
        totals = mean_table(result, "all", quantities, resamples)
        totals.insert(0, "subset", "all")

        layer, neuron = np.indices(top.shape).reshape(2, -1)
        measured = sweep.exact_neurons.ravel() * int(sweep.exact_examples.sum())
        columns = {"layer": layer, "neuron": neuron}
        for name, found in means.items():
            columns |= interval_columns(found, name)
        neurons = pd.DataFrame(columns | {"top": top.ravel(), "exact_examples": measured})
        layers = self._add_top(sweep, result, resamples)
        # A layer that cannot reach the outcome has no top, only ties.
        counts = stripes(top_by_layer(strength, _STRIPE_FRACTION) & (strength > 0), seed)
        chance = np.vstack([counts[1:].mean(0), np.quantile(counts[1:], TAILS, axis=0)])
        shuffled = interval_columns(chance, "shuffled")
        striped = pd.DataFrame({"layer": np.arange(len(top) - 1), "stripes": counts[0], **shuffled})

        result.metrics["all/n"] = len(joint)
        result.metrics["exact_share"] = measured.mean() / len(joint)
        result.metrics["stripes/observed"] = counts[0].sum()
        result.metrics["stripes/shuffled"] = counts[1:].sum(1).mean()
        result.summary = readable(totals)
        result.tables |= {
            "totals": totals,
            "neurons": neurons,
            "layers": layers,
            "stripes": striped,
        }
        estimated = not (sweep.exact_examples.all() and sweep.exact_neurons.all())
        result.figures |= {
            "top_neurons": figures.top_neurons(layers, self.top_fraction, estimated),
            "neuron_map": figures.neuron_map(neurons, estimated),
            "stripes": figures.stripes(striped),
            "totals": totals_bars(totals),
        }
        result.arrays = quantities | {
            **{name: file.mapped() for name, file in sweep.files.items()},
            "exact_examples": sweep.exact_examples,
            "exact_neurons": sweep.exact_neurons,
            self.outcome_name: sweep.totals,
        }

    def _add_top(self, sweep: NeuronSweep, result: Result, resamples: Resamples) -> pd.DataFrame:
        """The paper scores a layer's top neurons on the prompts that chose them."""
        hold_out = self.protocol != "vig"
        top = top_neurons(sweep, self.top_fraction, resamples.groups, resamples.seed, hold_out)
        columns = {"layer": np.arange(top.together.shape[1])}
        for name, values in (("mean", top.alone), ("joint", top.together)):
            with interval_of("all/top"):
                found = simultaneous(resamples, values, inflation=top.inflation)
            columns |= interval_columns(found, name)
        layers = pd.DataFrame(columns)
        layers["rank"] = ranks(scores := layers["joint"] * sweep.sign())
        best = layers.loc[layers["rank"].idxmin()]
        tied = ties((f"layer {layer}" for layer in layers["layer"]), scores)
        result.metrics["all/top/layer"] = int(best["layer"])
        result.metrics |= {f"all/top/{k}": best[k] for k in ("joint", "joint_low", "joint_high")}
        on = "that did not choose them" if top.is_held_out else "that also chose them"
        result.finding = (
            f"The top {self.top_fraction:.0%} of a layer's neurons carry most in layer"
            f" {best['layer']:.0f}{tied}: {quoted(result.metrics, 'all/top/joint')} of a total"
            f" effect of {quoted(result.metrics, 'all/te')}, on prompts {on}."
        )
        return layers


def _means(file: RowFile, resamples: Resamples) -> np.ndarray:
    """With intervals that hold for all neurons at once, and one layer in memory at a time."""
    layers = (
        np.concatenate([chunk[:, layer].copy() for _, chunk in file.chunks()])
        for layer in range(file.shape[0])
    )
    return simultaneous_in_parts(resamples, layers).reshape(3, *file.shape)
