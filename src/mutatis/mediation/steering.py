"""Move a noun's vector at one layer, and read the model's agreement from there on."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack

import torch
from torch import Tensor
from torch.nn.functional import normalize, softplus

from mutatis.mediation.cloze import Cloze
from mutatis.mediation.hooks import intervene, record, swapped
from mutatis.mediation.scoring import log_odds
from mutatis.mediation.sites import Site
from mutatis.models.families import family_of
from mutatis.models.loading import LanguageModel

_DAS_STRIDE = 0.15  # roughly the first update's length, for a direction of length 1


class NounBatch:
    """Some tests with their residual streams recorded, so that an edit starts at its own layer.

    A noun's vector is the mean of its subwords', and a step moves all of them alike. A row is one
    pass of a test, and the test's outcome is the sum of its rows'.
    """

    @torch.no_grad()
    def __init__(self, model: LanguageModel, tests: Sequence[Cloze], layers: Iterable[int]) -> None:
        self.model, self.runs = model, [run for test in tests for run in test.passes]
        self.places = [nouns for test in tests for nouns in test.nouns]
        sizes = torch.tensor([len(test.passes) for test in tests])
        self.test_of_row, self.first_rows = torch.repeat_interleave(sizes), sizes.cumsum(0) - sizes
        sites = [Site("residual", layer) for layer in layers]
        with record(model, sites) as seen:
            outcomes = log_odds(model, [text for run in self.runs for text in run[:2]])
        self.totals = self._by_test(outcomes.unflatten(0, (-1, 2)))
        self._states = {site.layer: seen[site].unflatten(0, (-1, 2)) for site in sites}
        self._nouns = torch.zeros(seen[sites[0]].shape[:2], device=model.network.device)
        for row, noun in enumerate(noun for nouns in self.places for noun in nouns):
            self._nouns[row, noun.start : noun.stop] = 1
        self._nouns = self._nouns.unflatten(0, (-1, 2))[..., None]

    def vectors(self, layer: int) -> Tensor:
        """[row, side, width] in float32, on the CPU."""
        return ((self._states[layer].float() * self._nouns).sum(2) / self._nouns.sum(2)).cpu()

    def steered(self, layer: int, steps: Tensor) -> Tensor:
        """[test, step]: the first text's outcome after each of `steps` [row, step, width]."""
        moves = steps.to(self._nouns)[:, :, None] * self._nouns[:, :1]
        return self._resume(layer, self._states[layer][:, :1] + moves)

    def patched(self, layer: int) -> Tensor:
        """[test]: the outcome with the second text's noun, subword for subword.

        Where their numbers of subwords differ, the noun's mean vector becomes the other's.
        """
        states, vectors = self._states[layer], self.vectors(layer).to(self._nouns)
        patched = states[:, 0] + (vectors[:, 1] - vectors[:, 0])[:, None] * self._nouns[:, 0]
        for row, (here, there) in enumerate(self.places):
            if len(here) == len(there):
                patched[row, here.start : here.stop] = states[row, 1, there.start : there.stop]
        return self._resume(layer, patched[:, None])[:, 0]

    def _by_test(self, rows: Tensor) -> Tensor:
        totals = rows.new_zeros(len(self.first_rows), *rows.shape[1:])
        return totals.index_add(0, self.test_of_row, rows)

    def _resume(self, layer: int, states: Tensor) -> Tensor:
        network, shape = self.model.network, states.shape[:2]
        texts = [run.original for run in self.runs for _ in range(shape[1])]
        edit = {Site("residual", layer): lambda h: states.flatten(0, 1)[:, : h.shape[1]].to(h)}
        with ExitStack() as stack:
            for block in network.get_submodule(family_of(network).blocks)[:layer]:
                stack.enter_context(swapped(block, "forward", lambda hidden, *_, **__: hidden))
            with intervene(self.model, edit):
                return self._by_test(log_odds(self.model, texts).reshape(shape))


def alignment_search(
    model: LanguageModel, batches: Iterable[Sequence[Cloze]], steps: int, starts: dict[int, Tensor]
) -> dict[int, Tensor]:
    """Distributed alignment search in one dimension, at each layer of `starts`, one step a batch.

    It seeks the unit direction along which giving the noun the second text's coordinate makes the
    model choose the second text's form. Each result has the sign of its start.
    """
    if not starts:
        return {}
    directions = {
        n: normalize(start.float(), dim=0).requires_grad_() for n, start in starts.items()
    }
    rate = _DAS_STRIDE / model.network.config.hidden_size**0.5
    optimizer = torch.optim.Adam(directions.values(), lr=rate)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, total_iters=steps)
    for tests in batches:
        batch = NounBatch(model, tests, directions)
        for layer, direction in directions.items():
            with torch.enable_grad():
                unit = normalize(direction, dim=0)
                gaps = batch.vectors(layer).diff(dim=1) @ unit
                loss = softplus(-batch.steered(layer, gaps[..., None] * unit)).mean()
                (direction.grad,) = torch.autograd.grad(loss, direction)
        optimizer.step()
        schedule.step()
    units = {layer: normalize(each.detach(), dim=0) for layer, each in directions.items()}
    return {n: unit if unit @ starts[n].float() >= 0 else -unit for n, unit in units.items()}
