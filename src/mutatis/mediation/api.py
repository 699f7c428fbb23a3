"""Mediation on one example, for a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mutatis.console import warn
from mutatis.mediation.encoding import Scheme, encode
from mutatis.mediation.examples import Example
from mutatis.mediation.fast import EngineName, choose_engine
from mutatis.mediation.metrics import Metric, effect
from mutatis.mediation.sites import Kind, Patches, Unit, grid
from mutatis.models.loading import LanguageModel


@dataclass(frozen=True)
class Mediation:
    """The effects of one edit. Each call measures the model as it then is, and leaves it so."""

    model: LanguageModel = field(repr=False)
    example: Example = field(repr=False)
    metric: Metric = "ratio"
    engine: EngineName = "auto"

    def total(self) -> float:
        """The total effect."""
        before, after = choose_engine(self.model, "reference").totals([self.example])[0].tolist()
        return float(effect(self.metric, before, after))

    def indirect(self, kind: Kind = "attention") -> np.ndarray:
        """[layer, unit]: the indirect effect through each head or neuron alone."""
        return self._each(kind, direct=False)

    def direct(self, kind: Kind = "attention") -> np.ndarray:
        """[layer, unit]: the direct effect, with each head or neuron alone held."""
        return self._each(kind, direct=True)

    def through(self, *units: Unit) -> float:
        """The indirect effect through these units together, which may be of several kinds."""
        return float(self._measure(Patches.of(self.model, [units]), direct=False)[0])

    def around(self, *units: Unit) -> float:
        """The direct effect, with these units held together."""
        return float(self._measure(Patches.of(self.model, [units]), direct=True)[0])

    def _each(self, kind: Kind, direct: bool) -> np.ndarray:
        return self._measure(Patches.each(self.model, kind), direct).reshape(grid(self.model, kind))

    def _measure(self, patches: Patches, direct: bool) -> np.ndarray:
        engine = choose_engine(self.model, self.engine)
        totals = engine.totals([self.example])[0].numpy()
        shifts = engine.sweep([self.example.reversed() if direct else self.example], patches)
        return effect(self.metric, totals[0], totals[int(direct)] + shifts[0].numpy())


def mediate(
    network: Any,
    tokenizer: Any,
    prompt: str,
    counterfactual: str,
    candidates: Sequence[str],
    *,
    metric: Metric = "ratio",
    scheme: Scheme = 1,
    engine: EngineName = "auto",
) -> Mediation:
    """How editing `prompt` changes the odds of the second candidate over the first, and where.

    `network` is a transformers model with its language-model head.
    """
    model = LanguageModel(network, tokenizer)
    example = encode(model, prompt, counterfactual, candidates, scheme)
    if not example.is_edited:
        warn("the two texts are identical, or the same tokens, so every effect is zero")
    return Mediation(model, example, metric, engine)
