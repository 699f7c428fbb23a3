"""The effect of a contrast on any function of a sentence (Amini et al., §3.1)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mutatis.console import progress, warn
from mutatis.corpus.grouping import sentence_ids
from mutatis.corpus.pairs import Contrast, Pair, in_one_contrast
from mutatis.effects.estimators import individual_effects
from mutatis.effects.few_groups import gathering_warnings, has_spread, interval_of
from mutatis.effects.intervals import Interval, Resamples
from mutatis.effects.proportions import proportion_difference
from mutatis.errors import MutatisError


@dataclass(frozen=True)
class TreatmentEffect:
    """An estimate is one Interval for a number, and a list of them for a vector."""

    paired: Interval | list[Interval]
    naive: Interval | list[Interval]
    individual: np.ndarray  # [pair] or [pair, width]
    contrast: Contrast | None = None  # effects are its first value minus its second


@gathering_warnings()
def treatment_effect(
    pairs: Iterable[Pair], outcome: Callable[[str], Any], seed: int = 0
) -> TreatmentEffect:
    """`outcome` maps a sentence to a number or a vector, and is called once for each text."""
    given = list(pairs)
    if not all(isinstance(pair, Pair) for pair in given):
        raise MutatisError("treatment_effect takes Pairs; make one with Pair.from_texts(a, b)")
    if len(pairs := [pair for pair in given if pair.is_edited]) < len(given):
        warn(f"{len(given) - len(pairs)} pairs have identical sides, and were left out")
    if len({pair.feature for pair in pairs}) != 1:
        raise MutatisError("a treatment effect needs at least one pair, and all of one feature")
    pairs = in_one_contrast(pairs)
    texts = dict.fromkeys(text for pair in pairs for text in pair.texts)
    values = {
        text: _checked(outcome(text), text) for text in progress(texts, description="Outcome")
    }
    if len(shapes := {tuple(value.shape) for value in values.values()}) > 1:
        raise MutatisError(f"the outcome must have one shape, but it had {sorted(shapes)[:3]}")
    outcomes = torch.stack([values[text] for pair in pairs for text in pair.texts])
    is_scalar, outcomes = outcomes.ndim == 1, outcomes.reshape(len(pairs), 2, -1)
    labels = torch.tensor([pair.label for pair in pairs])
    resamples, individual = (
        Resamples(sentence_ids(pairs), seed),
        individual_effects(outcomes, labels),
    )
    with interval_of("the paired estimate"):
        if outcomes.any() and torch.isin(outcomes, torch.tensor([0, 1])).all():
            paired = [proportion_difference(column, resamples.groups) for column in individual.T]
        else:
            paired = [Interval(*column) for column in resamples.mean(individual).T.tolist()]
    first = labels.numpy() == 1
    if not (rarest := min(len(set(resamples.groups[rows])) for rows in (first, ~first))):
        warn(f"the naive estimate needs natural variation, and every original is {pairs[0].source}")
    with interval_of("the naive estimate"):
        has_spread(rarest)
        naive = [
            resamples.smooth(_difference, np.column_stack([y * first, first, y * ~first, ~first]))
            for y in outcomes[:, 0].T.numpy()
        ]
    if is_scalar:
        return TreatmentEffect(paired[0], naive[0], individual[:, 0].numpy(), pairs[0].contrast)
    return TreatmentEffect(paired, naive, individual.numpy(), pairs[0].contrast)


def _difference(first: Any, first_share: Any, second: Any, second_share: Any) -> Any:
    return first / first_share - second / second_share


def _checked(value: Any, text: str) -> Tensor:
    try:
        tensor = torch.as_tensor(value, dtype=torch.float64, device="cpu").detach().clone()
    except (TypeError, ValueError, RuntimeError) as error:
        raise MutatisError(f"the outcome of {text[:60]!r} is not a number or a vector") from error
    if not tensor.isfinite().all():
        raise MutatisError(f"the outcome of {text[:60]!r} is not finite")
    return tensor
