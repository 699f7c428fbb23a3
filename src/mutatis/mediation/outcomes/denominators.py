"""How far patches move the softmax's log-denominator, mostly without reading the whole vocabulary.

Let p be the unpatched probabilities, and let a patch add c + b[v] to the logit of token v, where c
is chosen so that Σ p[v] b[v] = 0. With g(b) = exp(b) - 1 - b, the log-denominator changes by

    c + log(1 + Σ p[v] g(b[v])).

No term is negative, and those of all tokens with p[v] ≤ t sum to at most t g(‖b‖). The norm ‖b‖ is
a quadratic form in the patch's change to the features, so it needs no logits. Most patches are
small, and then a few thousand likely tokens leave out provably less than float32 rounds away.
"""

import torch
from torch import Tensor, nn

from mutatis.mediation.outcomes.logits import Logits
from mutatis.models.kernels import Derived, derived
from mutatis.models.products import is_cpu_float32, product

TOLERANCE = 1e-6
"""The most that the tokens left out can add. Float32 rounds a logit of GPT-2 by about 1e-5."""

# Ranking a position's tokens pays only when many patches share it.
_MIN_PATCHES, _MIN_SOFTMAXES = 32, 256
_FIRST_TILE, _LARGEST_TILE = 256, 1024
_ROWS_AT_ONCE = 16


def denominator_changes(
    unembedding: nn.Linear, before: Tensor, after: Tensor, wanted: Tensor, kept: Derived
) -> Tensor:
    """[patch, row] in float64 on the CPU, from features [row, width] and [patch, row, width].

    It is 0 where `wanted`, [patch, row], does not hold.
    """
    changes = torch.full(wanted.shape, torch.nan, dtype=torch.float64).where(wanted.cpu(), 0)
    if _is_worth_ranking(unembedding, wanted):
        spread = derived(unembedding, kept, _spread)
        for rows in wanted.any(0).nonzero()[:, 0].split(_ROWS_AT_ONCE):
            probabilities = _probabilities(unembedding, before[rows])
            centres = probabilities @ unembedding.weight
            for row, p, centre in zip(rows, probabilities, centres, strict=True):
                moved = wanted[:, row]
                moves = after[moved, row] - before[row]
                changes[moved, row] = _bounded(unembedding.weight, spread, p, centre, moves)
    patch, row = changes.isnan().nonzero().T
    if len(patch):
        rows, place = row.unique(return_inverse=True)
        whole = Logits(torch.cat([before[rows], after[patch, row]]), unembedding).log_sum()
        changes[patch, row] = whole[len(rows) :] - whole[place]
    return changes


def _is_worth_ranking(unembedding: nn.Linear, wanted: Tensor) -> bool:
    """The thresholds are tuned on a CPU, and the tolerance is chosen for float32."""
    weight = unembedding.weight
    is_large = len(wanted) >= _MIN_PATCHES and int(wanted.sum()) >= _MIN_SOFTMAXES
    return is_large and is_cpu_float32(weight)


def _probabilities(unembedding: nn.Linear, features: Tensor) -> Tensor:
    p = product(features, unembedding.weight, unembedding.bias).softmax(-1)
    # A float32 softmax misses a sum of 1 by up to 1e-4, and c would be off by that share.
    return p.div_(p.sum(-1, keepdim=True, dtype=torch.float64).float())


def _bounded(weight: Tensor, spread: Tensor, p: Tensor, centre: Tensor, moves: Tensor) -> Tensor:
    """One position's changes, with NaN where they would take over a quarter of the vocabulary."""
    common = moves.double() @ centre.double()
    mean, scatter = spread[0], spread[1:]
    squares = ((moves @ scatter) * moves).sum(1) + len(weight) * (moves @ (mean - centre)) ** 2
    negligible = TOLERANCE / _excess(squares.double().abs().sqrt())

    likeliest, tokens = p.topk(len(p) // 4 + 1)
    is_small = negligible > likeliest[-1].clamp(min=1e-20)  # far below that, float32 overflows
    total, start = torch.zeros_like(common), 0
    # Every patch takes the first tile, so that a tiny effect keeps its relative precision.
    (active,) = is_small.nonzero().T
    while len(active) and start < len(tokens):
        tile = slice(start, start + min(max(start, _FIRST_TILE), _LARGEST_TILE))
        vectors = weight.index_select(0, tokens[tile])
        b = torch.addmm(-common[active, None].float(), moves[active], vectors.T)
        total[active] += _excess(b) @ likeliest[tile]
        start = tile.stop
        active = active[negligible[active] < likeliest[min(start, len(tokens) - 1)]]
    return (common + total.log1p()).where(is_small, torch.nan)


def _excess(b: Tensor) -> Tensor:
    return b.expm1().sub_(b)


def _spread(weight: Tensor) -> Tensor:
    """[1 + width, width]: the mean of the tokens' vectors, and then their scatter matrix."""
    mean = weight.mean(0, keepdim=True)
    tiles = (tile - mean for tile in weight.split(4096))
    return torch.cat([mean, sum((product(tile.T, tile.T) for tile in tiles), mean.new_zeros(1))])
