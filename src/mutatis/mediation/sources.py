"""What an intervention writes at its site. A source is one class here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import torch
from torch import Tensor

from mutatis.errors import MutatisError
from mutatis.mediation.hooks import record
from mutatis.mediation.outcomes.passes import evaluating, run_plainly, tokens_of
from mutatis.mediation.sites import Site, kind_of
from mutatis.mediation.tasks.examples import Example
from mutatis.models.loading import LanguageModel

SOURCES: dict[str, type["Source"]] = {}
"""By the name that `baseline` takes."""


class Source:
    """A subclass gives `value`. With `name=` beside its base, it is a baseline of every sweep."""

    reads_counterfactual: ClassVar[bool] = False
    """If so, it is written only at tokens that have a counterpart."""

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name is not None:
            SOURCES[name] = cls

    @classmethod
    def prepared(
        cls, model: LanguageModel, sites: Sequence[Site], examples: Sequence[Example]
    ) -> Self:
        """The source for one sweep, which may first measure something on its examples."""
        return cls()

    def value(self, site: Site, own: Tensor, counterfactual: Tensor) -> Tensor:
        """What replaces `own`. Each token's may depend only on that token's two values."""
        raise NotImplementedError

    @classmethod
    def is_built_in(cls) -> bool:
        """Nothing is assumed of any other, and its results are not saved."""
        return cls in (Counterfactual, Zero, Mean, Step)

    def written(self, site: Site, own: Tensor, counterfactual: Tensor) -> Tensor:
        """`value`, guarded against an edit in place and against reading what it did not ask for."""
        if self.is_built_in():
            return self.value(site, own, counterfactual)
        given = counterfactual.clone() if self.reads_counterfactual else own * torch.nan
        new = self.value(site, own.clone(), given)
        if new.isnan().any() and not own.isnan().any():
            raise MutatisError(
                f"the source {type(self).__name__} gives NaN; if it uses the counterfactual, it"
                " needs reads_counterfactual = True"
            )
        return new


@dataclass(frozen=True)
class Counterfactual(Source, name="counterfactual"):
    reads_counterfactual = True

    def value(self, site: Site, own: Tensor, counterfactual: Tensor) -> Tensor:
        return counterfactual


@dataclass(frozen=True)
class Zero(Source, name="zero"):
    def value(self, site: Site, own: Tensor, counterfactual: Tensor) -> Tensor:
        return own.new_zeros(())


@dataclass(frozen=True, eq=False)
class Mean(Source, name="mean"):
    """Over the tokens of some prompts, but for a decoder's first, whose activations are huge."""

    means: dict[Site, Tensor]

    @classmethod
    @torch.no_grad()
    def prepared(
        cls, model: LanguageModel, sites: Sequence[Site], examples: Sequence[Example]
    ) -> Self:
        if any(kind_of(site.kind).point == "pattern" for site in sites):
            raise MutatisError("attention patterns have no mean over prompts of different lengths")
        sums = dict.fromkeys(sites, torch.zeros((), dtype=torch.float64))
        counts = dict.fromkeys(sites, 0)
        for example in examples:
            text = example.passes[0].original
            with evaluating(model), record(model, sites) as seen:
                run_plainly(model, [text])
            for site, value in seen.items():
                tokens = value[0, : example.prompt_length - tokens_of(model, site, text).start]
                if model.is_decoder and len(tokens) > 1:
                    tokens = tokens[1:]
                sums[site] = sums[site] + tokens.cpu().double().sum(0)
                counts[site] += len(tokens)
        return cls({site: (sums[site] / counts[site]).float() for site in sites})

    def value(self, site: Site, own: Tensor, counterfactual: Tensor) -> Tensor:
        return self.means[site].to(own)


@dataclass(frozen=True, eq=False)
class Step(Source):
    """The site's own value, moved by a vector."""

    vector: Tensor

    def value(self, site: Site, own: Tensor, counterfactual: Tensor) -> Tensor:
        return own + self.vector.to(own)


COUNTERFACTUAL = Counterfactual()


def source_named(name: str) -> type[Source]:
    if name not in SOURCES:
        raise MutatisError(f"baseline must be one of {', '.join(SOURCES)}, not {name!r}")
    return SOURCES[name]
