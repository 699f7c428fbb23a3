"""Choosing a few units that carry an effect together."""

import math
from collections.abc import Callable, Sequence

import numpy as np


def orientation(effect: float) -> int:
    """The sign that makes "top" mean "goes the way of this effect"."""
    return -1 if effect < 0 else 1


def ranking(strength: np.ndarray) -> np.ndarray:
    """Flat unit numbers, strongest first."""
    return np.argsort(-strength.ravel(), kind="stable")


def top_by_layer(strength: np.ndarray, fraction: float) -> np.ndarray:
    """The mask of each layer's strongest units."""
    count = max(1, round(fraction * strength.shape[1]))
    return np.argsort(-strength, axis=1, kind="stable").argsort(axis=1) < count


def curve_sizes(units: int, block: int, steps: int) -> list[int]:
    """Every multiple of `block` for `steps` steps, and then a quarter more each time, up to all.

    >>> curve_sizes(12, 1, 4)
    [1, 2, 3, 4, 5, 7, 9, 12]
    """
    blocks = [1]
    while blocks[-1] * block < units:
        blocks.append(blocks[-1] + 1 if len(blocks) < steps else math.ceil(1.25 * blocks[-1]))
    return [min(count * block, units) for count in blocks]


def masks_of(sets: Sequence[Sequence[int] | np.ndarray], shape: tuple[int, int]) -> np.ndarray:
    """[set, layer, unit], from flat unit numbers."""
    masks = np.zeros((len(sets), math.prod(shape)), dtype=bool)
    for mask, units in zip(masks, sets, strict=True):
        mask[units] = True
    return masks.reshape(-1, *shape)


def greedy(
    pool: Sequence[int], size: int, value: Callable[[list[list[int]]], np.ndarray]
) -> list[int]:
    """Add the unit that raises `value` most, `size` times. `pool` starts with the best unit alone.

    `value` scores a list of sets, which differ in their last unit only.
    """
    chosen, rest = list(pool[:1]), sorted(pool[1:])
    while rest and len(chosen) < size:
        chosen.append(rest.pop(int(np.argmax(value([[*chosen, unit] for unit in rest])))))
    return chosen


def reach(sizes: Sequence[int], curves: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """For each curve [..., size], the first size at which it is as large as `whole`, else NaN."""
    sign = np.where(whole < 0, -1, 1)[..., None]
    # A set that holds all that matters equals the whole only up to rounding.
    reached = sign * curves >= np.abs(whole)[..., None] * (1 - 1e-4)
    return np.where(reached.any(-1), np.asarray(sizes)[reached.argmax(-1)], np.nan)
