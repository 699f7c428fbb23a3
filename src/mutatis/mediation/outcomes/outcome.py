"""The one reader of outcomes, which every engine uses."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from mutatis.errors import MutatisError
from mutatis.mediation.outcomes.denominators import denominator_changes
from mutatis.mediation.outcomes.logits import Logits, exact
from mutatis.mediation.tasks.examples import WORD_END, Own, Prediction, Probability, Target
from mutatis.models.kernels import Derived
from mutatis.models.loading import LanguageModel

_CANCELLED = 1e-9
"""Weights at one place that sum to less than this need no softmax denominator."""


class Reading(NamedTuple):
    """A term of one example's outcome, at a place among the logits."""

    example: int
    place: int
    token: Target
    weight: float


class _Sum(NamedTuple):
    """Adds a number from each of some places to the examples that it belongs to."""

    examples: Tensor
    places: Tensor
    weights: Tensor

    @classmethod
    def of(cls, readings: list[Reading]) -> "_Sum":
        examples, places, _, weights = zip(*readings, strict=True)
        in_float64 = torch.tensor(weights, dtype=torch.float64)
        return cls(torch.tensor(examples), torch.tensor(places), in_float64)

    def onto(self, totals: Tensor, values: Tensor) -> Tensor:
        return totals.index_add(-1, self.examples, values * self.weights)


class Outcome:
    """From logits [..., place] to each example's number [..., example], in float64.

    `expected` has the probabilities that each `Prediction` stands for.
    """

    def __init__(
        self,
        model: LanguageModel,
        readings: Iterable[Reading],
        examples: int,
        expected: Mapping[Prediction, Tensor],
    ) -> None:
        self.model, self.examples, self.expected = model, examples, expected
        by_target: dict[Target | None, list[Reading]] = defaultdict(list)  # None for single tokens
        normalised: dict[tuple[int, int], float] = defaultdict(float)
        for each in readings:
            is_single = isinstance(each.token, int) and each.token != WORD_END
            by_target[None if is_single else each.token].append(each)
            if not isinstance(each.token, Probability | Own):
                normalised[each.example, each.place] -= each.weight
        self._sums = {target: _Sum.of(each) for target, each in by_target.items()}
        self._single = torch.tensor([each.token for each in by_target.get(None, ())])
        left = [
            Reading(*at, 0, weight) for at, weight in normalised.items() if abs(weight) > _CANCELLED
        ]
        self._denominators = _Sum.of(left) if left else None
        self._averages: dict[Prediction, tuple[Tensor, Tensor]] = {}

    @property
    def reads_all_logits(self) -> bool:
        return any(isinstance(target, Own) for target in self._sums)

    def __call__(self, logits: Logits) -> Tensor:
        totals = self._numerators(logits)
        if self._denominators is not None:
            places, place = self._denominators.places.unique(return_inverse=True)
            totals = self._denominators.onto(totals, logits.at(places).log_sum()[..., place])
        return _finite(totals)

    def change(self, before: Logits, after: Logits, kept: Derived) -> Tensor:
        """[patch, example], from logits [place] and [patch, place].

        It equals the difference of two calls, but spares most of the vocabulary where it can.
        """
        if after.unembedding is None or after.features.requires_grad:
            return self(after) - self(before)
        totals = self._numerators(after) - self._numerators(before)
        if self._denominators is not None:
            places, place = self._denominators.places.unique(return_inverse=True)
            old, new = before.at(places).features, after.at(places).features
            changes = denominator_changes(after.unembedding, old, new, (new != old).any(-1), kept)
            totals = self._denominators.onto(totals, changes[..., place])
        return _finite(totals)

    def _numerators(self, logits: Logits) -> Tensor:
        totals = torch.zeros(*logits.features.shape[:-2], self.examples, dtype=torch.float64)
        for target, terms in self._sums.items():
            totals = terms.onto(totals, self._read(target, logits.at(terms.places)))
        return totals

    def _read(self, target: Target | None, logits: Logits) -> Tensor:
        """[..., place]. A log-probability still lacks its denominator."""
        match target:
            case None:
                return logits.of(self._single)
            case Prediction():
                if target not in self._averages:
                    self._averages[target] = logits.average(self.expected[target])
                vector, offset = self._averages[target]
                return (exact(logits.features) * vector).where(vector != 0, 0).sum(-1) + offset
            case Probability():
                return (logits.log_sum(torch.tensor(target.tokens)) - logits.log_sum()).exp()
            case Own():
                return _own(target, logits.whole())
            case tuple():
                return logits.log_sum(torch.tensor(target))
            case _:
                return logits.log_sum(self.model.word_ends)


def _own(target: Own, logits: Tensor) -> Tensor:
    rows = logits.reshape(-1, logits.shape[-1])
    found = target.function(rows, target.row)
    try:
        values = torch.as_tensor(found)
    except (TypeError, ValueError, RuntimeError):
        raise MutatisError(f"the outcome must give numbers, not {found!r:.60}") from None
    if values.shape not in ((len(rows),), (len(rows), 1)):
        raise MutatisError(
            f"the outcome must give one number for each row of its logits {list(rows.shape)},"
            f" and it gave the shape {list(values.shape)}"
        )
    if not values.isfinite().all() and rows.isfinite().all():
        raise MutatisError("the outcome gave NaN or an infinite number")
    if rows.requires_grad and not values.requires_grad:
        raise MutatisError("this analysis needs the outcome's gradient, so compute it with torch")
    return exact(values).reshape(logits.shape[:-1])


def _finite(values: Tensor) -> Tensor:
    if not values.isfinite().all():
        raise MutatisError(
            "the model gave NaN or infinite log-probabilities; in float16, try bfloat16 or float32"
        )
    return values
