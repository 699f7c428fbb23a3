"""Which neurons, at the edited word, carry the effect of an edit."""

from typing import Annotated, Literal

import numpy as np
import pandas as pd
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat

from mutatis.analyses.base import Inputs
from mutatis.analyses.evaluator import Measured
from mutatis.analyses.means import interval_columns, mean_table, quoted, readable, table_metrics
from mutatis.analyses.mediators.professions import profession_totals
from mutatis.analyses.mediators.screen_audit import audit_screen
from mutatis.analyses.mediators.sweeping import PromptAnalysis, noise_floor
from mutatis.effects.intervals import TAILS, Resamples
from mutatis.encoding.steps import Stages
from mutatis.figures import neurons as figures
from mutatis.figures.totals import totals_bars
from mutatis.mediation.engines import EngineName
from mutatis.mediation.sweeps.neurons import NeuronSweep, stripes
from mutatis.mediation.sweeps.rows import RowFile
from mutatis.mediation.sweeps.runner import Work
from mutatis.mediation.sweeps.selection import orientation, top_by_layer
from mutatis.mediation.tasks.metrics import Metric
from mutatis.mediation.tasks.protocols import Protocol, Scheme
from mutatis.results.record import Result

Method = Literal["auto", "exact", "screened"]
Fraction = Annotated[float, Field(gt=0, le=1)]
_STRIPE_FRACTION = 0.1


def is_screened(method: Method, inputs: Inputs) -> bool:
    professions = inputs.prompts is not None and inputs.prompts.is_professions
    return professions if method == "auto" else method == "screened"


class Neurons(PromptAnalysis):
    """Direct and indirect effects by neuron, each layer's top neurons, and stripes."""

    def __init__(
        self,
        method: Method = "auto",
        metric: Metric | Literal["auto"] = "auto",
        scheme: Scheme = "auto",
        top_fraction: Fraction = 0.05,
        exact_fraction: Fraction = 0.1,
        exact_examples: NonNegativeInt = 16,
        audit_neurons: NonNegativeInt = 200,
        engine: EngineName = "auto",
        memory_mb: PositiveFloat = 256,
        resume: bool = True,
        protocol: Protocol | Literal["auto"] = "auto",
    ) -> None:
        super().__init__("neuron", metric, protocol, scheme, engine, memory_mb, resume)
        self.method, self.top_fraction = method, top_fraction
        self.exact_fraction, self.exact_examples = exact_fraction, exact_examples
        self.audit_neurons = audit_neurons

    def prepare(self, inputs: Inputs) -> Stages:
        self.load(inputs)
        self.is_exact = not is_screened(self.method, inputs)
        return NeuronSweep.plan(self.runner, self.data.examples, self.is_exact)

    @torch.inference_mode(False)
    @torch.no_grad()
    def on_test_start(self) -> None:
        super().on_test_start()
        self.sweep = NeuronSweep.empty(self.runner, self.data.examples, self.metric, self.is_exact)

    def measure(self, stage: str, batch: Work) -> None:
        """The effects are too large for the metric's memory, so every process files them."""
        for (found,) in self.from_every_process([(stage, batch.start, self.runner.compute(batch))]):
            self.sweep.fill(*found)

    def summarise(self, measured: Measured) -> Result:
        sweep, data, inputs, screened = self.sweep, self.data, self.inputs, not self.is_exact
        result = Result()
        if screened and self.exact_examples:
            sizes = self.exact_fraction, self.exact_examples, self.audit_neurons
            result = audit_screen(sweep, data.groups, *sizes, inputs.seed)
        result.labels["method"] = "screened" if screened else "exact"
        resamples = Resamples(data.groups, inputs.seed)
        self._add_effects(sweep, result, resamples, inputs.seed)
        if inputs.prompts is not None and inputs.prompts.is_professions:
            more = profession_totals(
                self.runner, data.prompts, sweep.te, resamples, self.metric, self.conventions
            )
            result.metrics |= more.metrics
            result.summary = pd.concat([result.summary, more.summary]).fillna("")
            result.tables |= more.tables
            result.figures |= more.figures
        result.metrics["noise_floor"] = noise_floor(self.runner, self.examples, self.site)
        return self.finished(result, sweep.totals)

    def _add_effects(
        self, sweep: NeuronSweep, result: Result, resamples: Resamples, seed: int
    ) -> None:
        nie = _means(sweep.nie, resamples)
        strength = nie[0] * orientation(sweep.te.mean())
        top = top_by_layer(strength, self.top_fraction)
        everything = np.ones((1, *top.shape), dtype=bool)
        by_layer = top & np.eye(len(top), dtype=bool)[:, :, None]
        joint = sweep.joint(np.concatenate([by_layer, everything]), "Joint effects")
        quantities = {
            "te": sweep.te,
            "nde_all": sweep.joint(everything, "Joint direct effect", direct=True)[:, 0],
            "nie_all": joint[:, -1],
            "nie_sum": np.concatenate([c.sum((1, 2), dtype=float) for _, c in sweep.nie.chunks()]),
        }
        totals = mean_table(quantities, resamples, np.ones(len(joint), dtype=bool))
        totals.insert(0, "subset", "all")

        layer, neuron = np.indices(top.shape).reshape(2, -1)
        measured = sweep.exact_neurons.ravel() * int(sweep.exact_examples.sum())
        neurons = pd.DataFrame(
            {"layer": layer, "neuron": neuron}
            | interval_columns(nie, "nie")
            | interval_columns(_means(sweep.nde, resamples), "nde")
            | {"top": top.ravel(), "exact_examples": measured}
        )
        top_means = np.concatenate([(c * top).sum(2) / top.sum(1) for _, c in sweep.nie.chunks()])
        layers = pd.DataFrame(
            {"layer": np.arange(len(top))}
            | interval_columns(resamples.mean(top_means), "mean")
            | interval_columns(resamples.mean(joint[:, :-1]), "joint")
        )
        # A layer that cannot reach the outcome has no top, only ties.
        counts = stripes(top_by_layer(strength, _STRIPE_FRACTION) & (strength > 0), seed)
        chance = np.vstack([counts[1:].mean(0), np.quantile(counts[1:], TAILS, axis=0)])
        shuffled = interval_columns(chance, "shuffled")
        striped = pd.DataFrame({"layer": np.arange(len(top) - 1), "stripes": counts[0], **shuffled})

        result.metrics |= {"all/n": len(joint), **table_metrics(totals, "subset", "quantity")}
        result.metrics["exact_share"] = measured.mean() / len(joint)
        result.metrics["stripes/observed"] = counts[0].sum()
        result.metrics["stripes/shuffled"] = counts[1:].sum(1).mean()
        best = layers["joint"].mul(orientation(sweep.te.mean())).idxmax()
        result.finding = (
            f"The top {self.top_fraction:.0%} of a layer's neurons carry most in layer {best}:"
            f" {layers['joint'][best]:.3g} of a total effect of {quoted(result.metrics, 'all/te')}."
        )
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
            "nie": sweep.nie.mapped(),
            "nde": sweep.nde.mapped(),
            "exact_examples": sweep.exact_examples,
            "exact_neurons": sweep.exact_neurons,
            "log_odds": sweep.totals,
        }


def _means(file: RowFile, resamples: Resamples) -> np.ndarray:
    """`Resamples.mean`, with one layer in memory at a time."""
    layers = (
        np.concatenate([chunk[:, layer].copy() for _, chunk in file.chunks()])
        for layer in range(file.shape[0])
    )
    return np.stack([resamples.mean(layer) for layer in layers], axis=1)
