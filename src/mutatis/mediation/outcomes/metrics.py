"""Effects from log-odds. Every metric is a function of the same two stored numbers."""

from collections.abc import Callable
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit

from mutatis.errors import MutatisError

Metric = Literal[
    "ratio", "log_odds", "normalized_difference", "total_variation", "relative_linf",
    "logit_difference",
]  # fmt: skip
OtherOutcome = Literal["kl", "probability_difference", "outcome"]
"""Each is the plain change in another number than the log-odds. The last is the user's own."""
AnyMetric = Metric | OtherOutcome

METRICS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "ratio": lambda before, after: np.expm1(after - before),
    "log_odds": lambda before, after: after - before,
    "normalized_difference": lambda before, after: 2 * (expit(after) - expit(before)),
    "total_variation": lambda before, after: np.abs(expit(after) - expit(before)),
    "relative_linf": lambda before, after: np.maximum(
        np.abs(log_expit(after) - log_expit(before)), np.abs(log_expit(-after) - log_expit(-before))
    ),
}


def metric_named(name: str) -> Any:
    """A metric's own name, from any that it has."""
    own = "log_odds" if name == "logit_difference" else name
    if own not in (known := [*METRICS, *get_args(OtherOutcome)]):
        raise MutatisError(f"no metric {name!r}; choose from {', '.join(known)}")
    return own


def effect(metric: str, before: ArrayLike, after: ArrayLike) -> np.ndarray:
    """The effect of moving the log-odds of the second candidate from `before` to `after`.

    `before` spreads over any further axes of `after`.

    >>> float(effect("ratio", np.log(0.5), np.log(1.5)).round(6))
    2.0
    """
    formula = METRICS.get(metric_named(metric), METRICS["log_odds"])
    before, after = np.asarray(before, dtype=float), np.asarray(after, dtype=float)
    return formula(before.reshape(before.shape + (1,) * (after.ndim - before.ndim)), after)


def paper_filter(totals: np.ndarray) -> np.ndarray:
    """Which examples Vig et al. keep: a positive total effect, above the lowest quartile of those.

    `totals` is [example, 2], the log-odds on both texts, so every metric keeps the same examples.
    This selects on the outcome, and gives even an untrained model an effect.
    """
    total = effect("ratio", totals[:, 0], totals[:, 1])
    positive = total > 0
    return total > np.quantile(total[positive], 0.25) if positive.any() else positive
