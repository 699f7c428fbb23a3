"""Effects from log-odds. Every metric is a function of the same two stored numbers."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit

from mutatis.errors import MutatisError

Metric = Literal[
    "ratio", "log_odds", "normalized_difference", "total_variation", "relative_linf",
    "logit_difference",
]  # fmt: skip
# A KL divergence is the change in another outcome, which needs no candidates.
Outcome = Metric | Literal["kl"]

METRICS: dict[Metric, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "ratio": lambda before, after: np.expm1(after - before),
    "log_odds": lambda before, after: after - before,
    "normalized_difference": lambda before, after: 2 * (expit(after) - expit(before)),
    "total_variation": lambda before, after: np.abs(expit(after) - expit(before)),
    "relative_linf": lambda before, after: np.maximum(
        np.abs(log_expit(after) - log_expit(before)), np.abs(log_expit(-after) - log_expit(-before))
    ),
}


def effect(metric: Outcome, before: ArrayLike, after: ArrayLike) -> np.ndarray:
    """The effect of moving the log-odds of the second candidate from `before` to `after`.

    `before` spreads over any further axes of `after`.

    >>> float(effect("ratio", np.log(0.5), np.log(1.5)).round(6))
    2.0
    """
    metric = "log_odds" if metric in ("logit_difference", "kl") else metric
    if metric not in METRICS:
        raise MutatisError(f"no metric {metric!r}; choose from {', '.join(METRICS)}")
    before, after = np.asarray(before, dtype=float), np.asarray(after, dtype=float)
    return METRICS[metric](before.reshape(before.shape + (1,) * (after.ndim - before.ndim)), after)


def paper_filter(totals: np.ndarray) -> np.ndarray:
    """Which examples Vig et al. keep: a positive total effect, above the lowest quartile of those.

    `totals` is [example, 2], the log-odds on both texts, so every metric keeps the same examples.
    This selects on the outcome, and gives even an untrained model an effect.
    """
    total = effect("ratio", totals[:, 0], totals[:, 1])
    positive = total > 0
    return total > np.quantile(total[positive], 0.25) if positive.any() else positive
