"""The effect of gender or number on any function of a sentence (Amini et al., §3.1)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mutatis.console import progress
from mutatis.corpus.grouping import sentence_ids
from mutatis.corpus.pairs import Pair
from mutatis.effects.estimators import estimate, individual_effects
from mutatis.effects.intervals import Interval, Resamples, percentile_interval
from mutatis.errors import MutatisError


@dataclass(frozen=True)
class TreatmentEffect:
    """An estimate is one Interval for a number, and a list of them for a vector."""

    paired: Interval | list[Interval]
    naive: Interval | list[Interval]
    individual: np.ndarray  # [pair] or [pair, width]


def treatment_effect(
    pairs: Iterable[Pair], outcome: Callable[[str], Any], seed: int = 0
) -> TreatmentEffect:
    """`outcome` maps a sentence to a number or a vector, and is called once for each text."""
    pairs = list(pairs)
    if len({pair.feature for pair in pairs}) != 1:
        raise MutatisError("a treatment effect needs at least one pair, and all of one feature")
    texts = dict.fromkeys(text for pair in pairs for text in pair.texts)
    values = {
        text: _checked(outcome(text), text) for text in progress(texts, description="Outcome")
    }
    if len(shapes := {tuple(value.shape) for value in values.values()}) > 1:
        raise MutatisError(f"the outcome must have one shape, but it had {sorted(shapes)[:3]}")
    outcomes = torch.stack([values[text] for pair in pairs for text in pair.texts])
    is_scalar, outcomes = outcomes.ndim == 1, outcomes.reshape(len(pairs), 2, -1)
    labels = torch.tensor([pair.label for pair in pairs])
    estimates = estimate(outcomes.split(1024), labels, Resamples(sentence_ids(pairs), seed))
    paired = [percentile_interval(column) for column in estimates.paired.T.numpy()]
    naive = [percentile_interval(column) for column in estimates.naive.T.numpy()]
    individual = individual_effects(outcomes, labels).numpy()
    if is_scalar:
        return TreatmentEffect(paired[0], naive[0], individual[:, 0])
    return TreatmentEffect(paired, naive, individual)


def _checked(value: Any, text: str) -> Tensor:
    try:
        tensor = torch.as_tensor(value, dtype=torch.float64, device="cpu").detach().clone()
    except (TypeError, ValueError, RuntimeError) as error:
        raise MutatisError(f"the outcome of {text[:60]!r} is not a number or a vector") from error
    if not tensor.isfinite().all():
        raise MutatisError(f"the outcome of {text[:60]!r} is not finite")
    return tensor
