"""Move a noun's vector at one layer, and read the model's agreement from there on."""

from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize, softplus

from mutatis.mediation.engines import ReferenceEngine
from mutatis.mediation.engines.scoring import evaluating, log_odds
from mutatis.mediation.hooks import record
from mutatis.mediation.sites import Site
from mutatis.mediation.tasks.cloze import Cloze

_DAS_STRIDE = 0.15  # roughly the first update's length, for a direction of length 1


class Noun:
    """One test's noun, with its subwords' vectors in both texts.

    A noun's vector is the mean of its subwords', and a step moves all of them alike. The test's
    outcome is the sum over its passes.
    """

    def __init__(self, engine: ReferenceEngine, test: Cloze, states: Mapping[int, Tensor]) -> None:
        """`states` are by layer, [pass, side, token, width]."""
        self.engine, self.test = engine, test
        self._subwords = {
            layer: [
                torch.stack(
                    [each[side, at[side]] for each, at in zip(passes, test.nouns, strict=True)]
                )
                .float()
                .cpu()
                for side in (0, 1)
            ]
            for layer, passes in states.items()
        }

    def vectors(self, layer: int) -> Tensor:
        """[pass, side, width]"""
        return torch.stack([each.mean(1) for each in self._subwords[layer]], 1)

    def stepping(self, layer: int, steps: Tensor) -> Tensor:
        """The moves that take `steps` [step, pass or 1, width]."""
        return steps[:, :, None].expand(-1, *self._subwords[layer][0].shape)

    def replacing(self, layer: int) -> Tensor:
        """The move to the second text's noun: subword for subword, or else by their means."""
        own, other = self._subwords[layer]
        if own.shape == other.shape:
            return (other - own)[None]
        return self.stepping(layer, (other.mean(1) - own.mean(1))[None])

    def outcomes(self, moves: Mapping[int, Tensor]) -> Tensor:
        """[layer, move]: the first text's outcome after each move."""
        texts = [run.original for run in self.test.passes]
        return self.engine.moved(texts, [here for here, _ in self.test.nouns], moves)


@torch.no_grad()
def record_nouns(
    engine: ReferenceEngine, tests: Sequence[Cloze], layers: Iterable[int]
) -> tuple[list[Noun], Tensor]:
    """With the outcomes [test, side]."""
    model, sizes = engine.model, [len(test.passes) for test in tests]
    with evaluating(model), record(model, [Site("residual", n) for n in layers]) as seen:
        found = log_odds(model, [text for test in tests for run in test.passes for text in run[:2]])
    states = {site.layer: each.unflatten(0, (-1, 2)).split(sizes) for site, each in seen.items()}
    nouns = [
        Noun(engine, test, {layer: each[row] for layer, each in states.items()})
        for row, test in enumerate(tests)
    ]
    return nouns, torch.stack([each.sum(0) for each in found.view(-1, 2).split(sizes)])


def alignment_search(
    engine: ReferenceEngine,
    batches: Iterable[Sequence[Cloze]],
    steps: int,
    starts: dict[int, Tensor],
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
    rate = _DAS_STRIDE / engine.model.network.config.hidden_size**0.5
    optimizer = torch.optim.Adam(directions.values(), lr=rate)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, total_iters=steps)
    for tests in batches:
        optimizer.zero_grad()
        for noun in record_nouns(engine, tests, directions)[0]:
            with torch.enable_grad():
                moves = {}
                for layer, direction in directions.items():
                    unit = normalize(direction, dim=0)
                    gaps = noun.vectors(layer).diff(dim=1)[:, 0] @ unit
                    moves[layer] = noun.stepping(layer, gaps[None, :, None] * unit)
                loss = softplus(-noun.outcomes(moves)).sum() / len(tests)
                loss.backward(inputs=list(directions.values()))
        optimizer.step()
        schedule.step()
    units = {layer: normalize(each.detach(), dim=0) for layer, each in directions.items()}
    return {n: unit if unit @ starts[n].float() >= 0 else -unit for n, unit in units.items()}
