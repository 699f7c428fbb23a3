"""An example as the engines see it: token ids, what to read off, and which tokens correspond."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from mutatis.errors import MutatisError
from mutatis.mediation.sites import HEAD_KINDS

Pairs = tuple[tuple[int, int], ...]
"""Corresponding tokens: (position in the original, position in the counterfactual)."""

WORD_END = -1
"""In place of a token: all those that start with no letter or digit, and so end a word."""


class UnusablePrompt(MutatisError):
    """This model cannot run this prompt. The message is the reason alone, to count by."""


class Reading(NamedTuple):
    """One term of the outcome: `weight` times the log-probability of `token` at `position`."""

    position: int
    token: int
    weight: float


class Text(NamedTuple):
    ids: tuple[int, ...]
    readings: tuple[Reading, ...]

    @classmethod
    def choice(cls, ids: Iterable[int], position: int, first: int, second: int) -> "Text":
        """Read the log-odds of the token `second` over `first` from the output at `position`."""
        ids = tuple(ids)
        if not 0 <= position < len(ids):
            raise MutatisError(f"position {position} is outside a text of {len(ids)} tokens")
        return cls(ids, (Reading(position, first, -1.0), Reading(position, second, 1.0)))

    def negated(self) -> "Text":
        return Text(self.ids, tuple(Reading(p, token, -w) for p, token, w in self.readings))


class Pass(NamedTuple):
    """One model input in both versions. Patches go from the counterfactual to the original."""

    original: Text
    counterfactual: Text
    heads_at: Pairs
    """Where attention and head outputs are patched."""
    vectors_at: Pairs
    """Where neurons and the residual stream are patched."""

    def pairs(self, kind: str) -> Pairs:
        """Where this kind of site is patched, or a refusal if it cannot be."""
        pairs = self.heads_at if kind in HEAD_KINDS else self.vectors_at
        lengths = len(self.original.ids), len(self.counterfactual.ids)
        if not pairs:
            raise UnusablePrompt("the edit replaces no word, so no token stands for it")
        if not all(0 <= i < lengths[0] and 0 <= j < lengths[1] for i, j in pairs):
            raise MutatisError(f"positions {pairs} lie outside texts of {lengths} tokens")
        if kind == "attention" and (lengths[0] != lengths[1] or any(i != j for i, j in pairs)):
            raise UnusablePrompt(
                "the two texts' tokens do not line up, as patching attention needs"
                " (analysis.site=output does not)"
            )
        return pairs

    def reversed(self) -> "Pass":
        heads_at, vectors_at = (tuple((j, i) for i, j in pairs) for pairs in self[2:])
        return Pass(self.counterfactual, self.original, heads_at, vectors_at)

    def negated(self) -> "Pass":
        return Pass(self.original.negated(), self.counterfactual.negated(), *self[2:])


@dataclass(frozen=True)
class Example:
    """The outcome, a log-odds, is the sum of the readings of all passes."""

    passes: tuple[Pass, ...]

    @classmethod
    def single(
        cls,
        original: Text,
        counterfactual: Text,
        heads_at: Sequence[tuple[int, int]] = (),
        vectors_at: Sequence[tuple[int, int]] = (),
    ) -> Self:
        return cls((Pass(original, counterfactual, tuple(heads_at), tuple(vectors_at)),))

    @property
    def is_edited(self) -> bool:
        return any(each.original.ids != each.counterfactual.ids for each in self.passes)

    def reversed(self) -> "Example":
        """The texts exchanged: a direct effect is an indirect one in the other direction."""
        return Example(tuple(each.reversed() for each in self.passes))

    def against_itself(self) -> "Example":
        """The original as its own counterfactual. Any effect is then rounding noise."""
        passes = []
        for each in self.passes:
            heads_at, vectors_at = (tuple((i, i) for i, _ in pairs) for pairs in each[2:])
            passes.append(Pass(each.original, each.original, heads_at, vectors_at))
        return Example(tuple(passes))
