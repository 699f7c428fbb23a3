"""Mediation on one example, for a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from mutatis.console import warn
from mutatis.corpus.prompts_files import Prompt
from mutatis.errors import MutatisError
from mutatis.mediation.engines import EngineName, ReferenceEngine, choose_engine
from mutatis.mediation.intervention import Patch
from mutatis.mediation.outcomes.metrics import AnyMetric, effect
from mutatis.mediation.sites import Kind, Site, Unit, grid, kind_named
from mutatis.mediation.sources import Counterfactual, Source, source_named
from mutatis.mediation.sweeps.patches import all_sites, each_layer, each_token, each_unit, of_units
from mutatis.mediation.sweeps.tokens import by_block, region_map, token_map
from mutatis.mediation.tasks.candidates import Candidate
from mutatis.mediation.tasks.examples import Example, OutcomeFunction
from mutatis.mediation.tasks.protocols import Protocol, Scheme, conventions_of
from mutatis.mediation.tasks.task import Task
from mutatis.mediation.tasks.writing import PromptForm
from mutatis.models.loading import LanguageModel
from mutatis.models.words import readable_tokens


@dataclass(frozen=True)
class Mediation:
    """The effects of one edit. Each call measures the model as it then is, and leaves it so."""

    model: LanguageModel = field(repr=False)
    example: Example = field(repr=False)
    task: Task = field(default_factory=Task, repr=False)
    engine: EngineName = "auto"
    baseline: type[Source] = Counterfactual
    averaged: Sequence[Example] = field(default=(), repr=False)

    @property
    def tokens(self) -> list[str]:
        """The prompt's tokens, in the order of a Unit's positions."""
        ids = self.example.passes[0].original.ids[: self.example.prompt_length]
        return readable_tokens(self.model.tokenizer, ids)

    @property
    def regions(self) -> list[str]:
        return self.example.region_names

    def total(self) -> float:
        """The total effect."""
        return float(effect(self.task.metric, *self._totals()))

    @torch.no_grad()
    def indirect(
        self,
        kind: Kind | None = None,
        by: Literal["unit", "token", "region"] = "unit",
        within: Literal["all", "last"] = "all",
    ) -> np.ndarray:
        """[layer, unit, token or region]: the indirect effect through each alone."""
        kind = kind_named(kind or self.task.conventions.site)
        if by == "unit":
            return self._by_unit(kind, direct=False)
        if by == "token":
            return self._by_token(by_block(kind))
        if by == "region":
            return self._by_region(by_block(kind), within)
        raise MutatisError(f"by must be unit, token or region, not {by!r}")

    @torch.no_grad()
    def direct(self, kind: Kind | None = None) -> np.ndarray:
        """[layer, unit]: the direct effect, with each head or neuron alone held."""
        return self._by_unit(kind or self.task.conventions.site, direct=True)

    @torch.no_grad()
    def through(self, *units: Unit) -> float:
        """The indirect effect through these units together, which may be of several kinds."""
        return self._together(units, direct=False)

    @torch.no_grad()
    def around(self, *units: Unit) -> float:
        """The direct effect, with these units held together."""
        return self._together(units, direct=True)

    def sweep(self, patches: Sequence[Patch]) -> Tensor:
        """[patch]: how far each list of interventions moves the outcome. It takes gradients."""
        length = self.example.prompt_length
        if any(max(x.positions or (0,)) >= length for patch in patches for x in patch):
            raise MutatisError(f"a position lies past the prompt, which has {length} tokens")
        is_paired = [any(x.source.reads_counterfactual for x in patch) for patch in patches]
        shifts = torch.zeros(len(patches), dtype=torch.float64)
        for paired in set(is_paired):
            example = self.example if paired else self.example.alone()
            rows = [row for row, each in enumerate(is_paired) if each == paired]
            shifts[rows] = self._engine().sweep([example.at("all")], [patches[k] for k in rows])[0]
        return shifts

    def _by_unit(self, kind: Kind, direct: bool) -> np.ndarray:
        patches = each_unit(self.model, kind, self._source(all_sites(self.model, kind)))
        found = self._effects([self._patched(direct)], patches, direct)
        return found.reshape(grid(self.model, kind))

    def _by_token(self, kind: Kind) -> np.ndarray:
        example, length = self._patched().at("all"), self.example.prompt_length
        patches = each_token(self.model, kind, length, self._source(all_sites(self.model, kind)))
        found = self._effects([example], patches).reshape(-1, length)
        return token_map(self.model, example, kind, found)

    def _by_region(self, kind: Kind, within: Literal["all", "last"]) -> np.ndarray:
        if not self.regions or within not in ("all", "last"):
            raise MutatisError("by='region' needs prompts with regions, and within all or last")
        patches = each_layer(self.model, kind, self._source(all_sites(self.model, kind)))
        examples = [self._patched().at_region(name, within) for name in self.regions]
        found = self._effects([each for each in examples if each], patches)
        return region_map(self.model, examples, kind, found).T

    def _together(self, given: Sequence[Unit], direct: bool) -> float:
        example, units = self._patched(direct), [Unit(*each) for each in given]
        if any(unit.tokens is not None for unit in units):
            units = [unit._replace(tokens=self._positions(unit, direct)) for unit in units]
            example = example.at("all")
        source = self._source([Site(kind_named(unit.kind), unit.layer) for unit in units])
        return float(self._effects([example], [of_units(units, source)], direct)[0, 0])

    def _positions(self, unit: Unit, direct: bool) -> list[int]:
        """In the text that is patched, which for a direct effect is the counterfactual."""
        if unit.tokens is None:
            passes = self._patched(direct).passes
            return sorted({place for run in passes for place, _ in run.pairs(unit.kind)})
        length, counterparts = self.example.prompt_length, dict(self._patched().passes[0].heads_at)
        places = []
        for token in np.ravel(unit.tokens).tolist():
            if not -length <= token < length or token % length not in counterparts:
                raise MutatisError(f"no token {token} has a counterpart; the prompt has {length}")
            places.append(counterparts[token % length] if direct else token % length)
        return places

    def _patched(self, direct: bool = False) -> Example:
        if direct and self.baseline is not Counterfactual:
            raise MutatisError("a direct effect needs baseline='counterfactual'")
        if direct:
            return self.example.reversed()
        return self.example if self.baseline.reads_counterfactual else self.example.alone()

    def _source(self, sites: Sequence[Site]) -> Source:
        return self.baseline.prepared(self.model, sites, self.averaged or [self.example])

    def _totals(self) -> np.ndarray:
        return ReferenceEngine(self.model).totals([self.example])[0].numpy()

    def _effects(
        self, examples: Sequence[Example], patches: Sequence[Patch], direct: bool = False
    ) -> np.ndarray:
        """[example, patch]"""
        totals, shifts = self._totals(), self._engine().sweep(examples, patches).numpy()
        return effect(self.task.metric, totals[0], totals[int(direct)] + shifts)

    def _engine(self) -> ReferenceEngine:
        return choose_engine(self.model, self.engine, longest=self.example.length)


def mediate(
    network: Any,
    tokenizer: Any,
    prompt: PromptForm,
    counterfactual: PromptForm,
    candidates: Sequence[Candidate] | None = None,
    *,
    outcome: OutcomeFunction | None = None,
    text_pair: str | None = None,
    protocol: Protocol = "plain",
    join: str | None = None,
    metric: AnyMetric | Literal["auto"] = "auto",
    scheme: Scheme = "auto",
    engine: EngineName = "auto",
    baseline: str = "counterfactual",
    mean_over: Sequence[PromptForm] = (),
) -> Mediation:
    """How editing `prompt` changes the odds of the second candidate over the first, and where.

    `network` is a transformers language model or sequence classifier. An `outcome` of your own and
    `metric="kl"` need no candidates. The baseline "mean" is over the prompts `mean_over`.
    """
    model, source = LanguageModel(network, tokenizer), source_named(baseline)
    task = Task.of(conventions_of(protocol, scheme, join), metric, outcome)
    if (baseline == "mean" and not mean_over) or isinstance(mean_over, str):
        raise MutatisError("baseline='mean' needs a list of prompts as mean_over")
    if mean_over and baseline in ("counterfactual", "zero"):
        raise MutatisError(f"mean_over has no use with {baseline=}")
    pair: Any = candidates
    extra = {} if text_pair is None else {"text_pair": text_pair}
    example = task.example(model, Prompt(prompt, counterfactual, pair, extra))
    if not example.is_edited and source.reads_counterfactual:
        warn("the two texts are identical, or the same tokens, so every effect is zero")
    reading_all = Task(task.conventions, "kl")
    averaged = [reading_all.example(model, Prompt(each, each, None, extra)) for each in mean_over]
    return Mediation(model, example, task, engine, source, averaged)
