"""Move a noun's vector at one layer, and read the model's agreement from there on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import torch
from torch import Tensor
from torch.nn.functional import softplus

from mutatis.mediation.engines import ReferenceEngine
from mutatis.mediation.hooks import record
from mutatis.mediation.intervention import Basis, Intervention, Patch
from mutatis.mediation.outcomes.passes import batches, outcomes
from mutatis.mediation.sites import Site
from mutatis.mediation.sources import Step
from mutatis.mediation.tasks.cloze import Cloze
from mutatis.mediation.tasks.examples import Example, Text


class Noun:
    """One test's noun, with its subwords' vectors in both texts.

    Its vector is the mean of its subwords', and a step moves all of them alike. A masked model
    gives the noun other vectors in each pass, so each pass is then a part with patches of its own.
    """

    def __init__(
        self,
        engine: ReferenceEngine,
        test: Cloze,
        states: Mapping[Text, Mapping[int, Tensor]],
        totals: Tensor,
    ) -> None:
        """`states` are by text and layer, [token, width]. `totals` has both texts' outcomes."""
        self.engine, self.test, self.totals = engine, test, totals
        self._states = states
        passes = [
            run.against_itself().at(tuple((place, place) for place in here))
            for run, (here, _) in zip(test.passes, test.nouns, strict=True)
        ]
        parts = [passes] if engine.model.is_decoder else [[run] for run in passes]
        self.parts = [Example(tuple(part)) for part in parts]

    def vectors(self, layer: int, part: int = 0) -> Tensor:
        """[side, width]"""
        return torch.stack([each.mean(0) for each in self._subwords(layer, part)])

    def replacing(self, layer: int, part: int) -> Patch:
        """The move to the second text's noun: subword for subword, or else by their means."""
        own, other = self._subwords(layer, part)
        if own.shape != other.shape:
            return stepping(layer, other.mean(0) - own.mean(0))
        steps = zip(self.test.nouns[part][0], other - own, strict=True)
        site = Site("residual", layer)
        return [Intervention(site, (place,), source=Step(step)) for place, step in steps]

    def outcomes(self, patches: Sequence[Sequence[Patch]]) -> Tensor:
        """[patch]: the first text's outcome after each, from as many patches for every part."""
        both = zip(self.parts, patches, strict=True)
        return self.totals[0] + sum(self.engine.sweep([part], each)[0] for part, each in both)

    def _subwords(self, layer: int, part: int) -> list[Tensor]:
        sides = zip(self.test.passes[part].texts, self.test.nouns[part], strict=True)
        return [self._states[text][layer][places].float().cpu() for text, places in sides]


def stepping(layer: int, step: Tensor, along: Tensor | None = None) -> Patch:
    """Every subword takes the step, or only its part `along` a direction."""
    return [Intervention(Site("residual", layer), basis=Basis(directions=along), source=Step(step))]


@torch.no_grad()
def record_nouns(
    engine: ReferenceEngine, tests: Sequence[Cloze], layers: Iterable[int]
) -> list[Noun]:
    model, sites = engine.model, [Site("residual", layer) for layer in layers]
    texts = [text for test in tests for run in test.passes for text in run.texts]
    states: dict[Text, dict[int, Tensor]] = {}
    found: dict[Text, Tensor] = {}
    for batch in batches(model, texts, engine.batch_size):
        with engine.computing(), record(model, sites) as seen:
            found.update(zip(batch, outcomes(model, batch), strict=True))
        for row, text in enumerate(batch):
            states[text] = {site.layer: value[row] for site, value in seen.items()}
    nouns = []
    for test in tests:
        totals = torch.tensor([[found[text] for text in run.texts] for run in test.passes]).sum(0)
        nouns.append(Noun(engine, test, states, totals))
    return nouns


def agreement_losses(
    engine: ReferenceEngine, tests: Sequence[Cloze], spans: Mapping[int, Tensor]
) -> Iterator[Tensor]:
    """Low where the second text's coordinate, by layer, makes the model choose that text's form."""
    for noun in record_nouns(engine, tests, spans):
        patches = [
            [
                stepping(layer, noun.vectors(layer, part).diff(dim=0)[0], along=span)
                for layer, span in spans.items()
            ]
            for part in range(len(noun.parts))
        ]
        yield softplus(-noun.outcomes(patches)).sum() / len(tests)
