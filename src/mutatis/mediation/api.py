"""Mediation on one example, for a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from mutatis.console import warn
from mutatis.errors import MutatisError
from mutatis.mediation.baselines import Baseline, with_baseline
from mutatis.mediation.engines import EngineName, choose_engine
from mutatis.mediation.patches import Patches
from mutatis.mediation.sites import Kind, Unit, grid
from mutatis.mediation.sweeps.tokens import by_block, token_map
from mutatis.mediation.tasks.candidates import Candidate
from mutatis.mediation.tasks.examples import Example
from mutatis.mediation.tasks.metrics import Outcome, effect
from mutatis.mediation.tasks.prompts import encode
from mutatis.mediation.tasks.protocols import Protocol, Scheme, conventions_of
from mutatis.mediation.tasks.writing import PromptForm
from mutatis.models.loading import LanguageModel
from mutatis.models.words import readable_tokens


@dataclass(frozen=True)
class Mediation:
    """The effects of one edit. Each call measures the model as it then is, and leaves it so."""

    model: LanguageModel = field(repr=False)
    example: Example = field(repr=False)
    metric: Outcome = "log_odds"
    site: Kind = "head_output"
    engine: EngineName = "auto"
    baseline: Baseline = "counterfactual"
    averaged: Sequence[Example] = field(default=(), repr=False)

    @property
    def tokens(self) -> list[str]:
        """The prompt's tokens, in the order of a Unit's positions."""
        ids = self.example.passes[0].original.ids[: self.example.prompt_length]
        return readable_tokens(self.model.tokenizer, ids)

    def total(self) -> float:
        """The total effect."""
        before, after = choose_engine(self.model, "reference").totals([self.example])[0].tolist()
        return float(effect(self.metric, before, after))

    def indirect(
        self, kind: Kind | None = None, by: Literal["unit", "token"] = "unit"
    ) -> np.ndarray:
        """[layer, unit] or [layer, token]: the indirect effect through each alone."""
        kind = kind or self.site
        if by == "unit":
            return self._each(kind, direct=False)
        if by != "token":
            raise MutatisError(f"by must be unit or token, not {by!r}")
        kind, length = by_block(kind), self.example.prompt_length
        example = self._source(self.example, direct=False).at("all")
        found = self._measure(example, Patches.tokens(self.model, kind, length), direct=False)
        return token_map(self.model, example, kind, found.reshape(-1, length))

    def direct(self, kind: Kind | None = None) -> np.ndarray:
        """[layer, unit]: the direct effect, with each head or neuron alone held."""
        return self._each(kind or self.site, direct=True)

    def through(self, *units: Unit) -> float:
        """The indirect effect through these units together, which may be of several kinds."""
        return self._together(units, direct=False)

    def around(self, *units: Unit) -> float:
        """The direct effect, with these units held together."""
        return self._together(units, direct=True)

    def _each(self, kind: Kind, direct: bool) -> np.ndarray:
        example, patches = self._source(self.example, direct), Patches.each(self.model, kind)
        return self._measure(example, patches, direct).reshape(grid(self.model, kind))

    def _together(self, units: Sequence[Unit], direct: bool) -> float:
        example, units = self._source(self.example, direct), [Unit(*each) for each in units]
        if any(unit.tokens is not None for unit in units):
            units = [x._replace(tokens=_positions(example, x, direct)) for x in units]
            example = example.at("all")
        return float(self._measure(example, Patches.of(self.model, [units]), direct)[0])

    def _source(self, example: Example, direct: bool) -> Example:
        if self.baseline != "counterfactual" and direct:
            raise MutatisError("a direct effect needs baseline='counterfactual'")
        return example if self.baseline == "counterfactual" else example.against_itself(whole=True)

    def _measure(self, example: Example, patches: Patches, direct: bool) -> np.ndarray:
        engine = choose_engine(self.model, self.engine)
        patches = with_baseline(self.model, patches, self.baseline, self.averaged or [example])
        totals = engine.totals([example])[0].numpy()
        shifts = engine.sweep([example.reversed() if direct else example], patches)
        return effect(self.metric, totals[0], totals[int(direct)] + shifts[0].numpy())


def _positions(example: Example, unit: Unit, direct: bool) -> list[int]:
    """In the text that is patched, which for a direct effect is the counterfactual."""
    if unit.tokens is None:
        return sorted({pair[direct] for run in example.passes for pair in run.pairs(unit.kind)})
    length, counterparts = example.prompt_length, dict(example.passes[0].heads_at)
    places = []
    for token in np.ravel(unit.tokens).tolist():
        if not -length <= token < length or token % length not in counterparts:
            raise MutatisError(f"no token {token} has a counterpart; the prompt has {length}")
        places.append(counterparts[token % length] if direct else token % length)
    return places


def mediate(
    network: Any,
    tokenizer: Any,
    prompt: PromptForm,
    counterfactual: PromptForm,
    candidates: Sequence[Candidate] | None = None,
    *,
    protocol: Protocol = "plain",
    join: str | None = None,
    metric: Outcome | None = None,
    scheme: Scheme = "auto",
    engine: EngineName = "auto",
    baseline: Baseline = "counterfactual",
    mean_over: Sequence[PromptForm] = (),
) -> Mediation:
    """How editing `prompt` changes the odds of the second candidate over the first, and where.

    `network` is a transformers model with its language-model head. A candidate is a text or a set
    of words, and `metric="kl"` needs none. The baseline "mean" is over the prompts `mean_over`.
    """
    model = LanguageModel(network, tokenizer)
    conventions = conventions_of(protocol, scheme, join)
    metric = metric or conventions.metric
    if candidates is None and metric != "kl":
        raise MutatisError("give two candidates, or metric='kl'")
    if (baseline == "mean") != bool(mean_over) or isinstance(mean_over, str):
        raise MutatisError("baseline='mean' and a list of prompts as mean_over go together")
    example = encode(
        model, prompt, counterfactual, None if metric == "kl" else candidates, conventions
    )
    if not example.is_edited and baseline == "counterfactual":
        warn("the two texts are identical, or the same tokens, so every effect is zero")
    averaged = [encode(model, text, text, None, conventions) for text in mean_over]
    return Mediation(model, example, metric, conventions.site, engine, baseline, averaged)
