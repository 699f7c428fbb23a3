"""An example as the engines see it: token ids, what to read off, and which tokens correspond."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from mutatis.errors import MutatisError
from mutatis.mediation.sites import kind_of
from mutatis.models.loading import LanguageModel

Pairs = tuple[tuple[int, int], ...]
"""Corresponding tokens: (position in the original, position in the counterfactual)."""

WORD_END = -1
"""In place of a token: all those that start with no letter or digit, and so end a word."""

NOT_LINED_UP = "the two texts' tokens do not line up"


class UnusablePrompt(MutatisError):
    """This model cannot run this prompt. The message is the reason alone, to count by."""


def too_long(model: LanguageModel) -> UnusablePrompt:
    return UnusablePrompt(f"the text is past the model's limit of {model.max_tokens} tokens")


class Prediction(NamedTuple):
    """In place of a token: all of them, each weighed as the unpatched model does on this input."""

    ids: tuple[int, ...]


class Term(NamedTuple):
    """One term of the outcome: `weight` times the log-probability of `token` at `position`."""

    position: int
    token: int | tuple[int, ...] | Prediction
    """Several tokens count as one, with the sum of their probabilities."""
    weight: float


class Text(NamedTuple):
    ids: tuple[int, ...]
    readings: tuple[Term, ...]

    @classmethod
    def choice(cls, ids: Iterable[int], position: int, first: int, second: int) -> "Text":
        """Read the log-odds of the token `second` over `first` from the output at `position`."""
        ids = tuple(ids)
        if not 0 <= position < len(ids):
            raise MutatisError(f"position {position} is outside a text of {len(ids)} tokens")
        return cls(ids, (Term(position, first, -1.0), Term(position, second, 1.0)))

    def negated(self) -> "Text":
        return Text(self.ids, tuple(Term(p, token, -w) for p, token, w in self.readings))


class InputPair(NamedTuple):
    """One model input in both versions. Patches go from the counterfactual to the original."""

    original: Text
    counterfactual: Text
    heads_at: Pairs
    """Where most kinds of site are patched: all the tokens that correspond."""
    vectors_at: Pairs
    """Where the kinds `at_the_edit` are patched."""

    @property
    def is_lined_up(self) -> bool:
        is_as_long = len(self.original.ids) == len(self.counterfactual.ids)
        return is_as_long and all(i == j for i, j in self.heads_at)

    def pairs(self, kind: str) -> Pairs:
        """Where this kind of site is patched, or a refusal if it cannot be."""
        pairs = self.vectors_at if kind_of(kind).at_the_edit else self.heads_at
        lengths = len(self.original.ids), len(self.counterfactual.ids)
        if not pairs:
            raise UnusablePrompt("the edit replaces no word, so no token stands for it")
        if not all(0 <= i < lengths[0] and 0 <= j < lengths[1] for i, j in pairs):
            raise MutatisError(f"positions {pairs} lie outside texts of {lengths} tokens")
        if kind_of(kind).needs_equal_lengths and not self.is_lined_up:
            raise UnusablePrompt(
                f"{NOT_LINED_UP}, as patching {kind} needs (analysis.site=head_output does not)"
            )
        return pairs

    def reversed(self) -> "InputPair":
        heads_at, vectors_at = (tuple((j, i) for i, j in pairs) for pairs in self[2:])
        return InputPair(self.counterfactual, self.original, heads_at, vectors_at)

    def negated(self) -> "InputPair":
        return InputPair(self.original.negated(), self.counterfactual.negated(), *self[2:])


@dataclass(frozen=True)
class Example:
    """The outcome, a log-odds, is the sum of the readings of all passes."""

    passes: tuple[InputPair, ...]

    @classmethod
    def single(
        cls,
        original: Text,
        counterfactual: Text,
        heads_at: Sequence[tuple[int, int]] = (),
        vectors_at: Sequence[tuple[int, int]] = (),
    ) -> Self:
        return cls((InputPair(original, counterfactual, tuple(heads_at), tuple(vectors_at)),))

    @property
    def is_edited(self) -> bool:
        return any(each.original != each.counterfactual for each in self.passes)

    @property
    def prompt_length(self) -> int:
        """The original's tokens, up to the one from which a candidate is first predicted."""
        return 1 + min(term.position for run in self.passes for term in run.original.readings)

    def at(self, tokens: Literal["all", "edit", "last"]) -> "Example":
        """With every kind of site patched at these tokens."""
        last, passes = self.prompt_length - 1, []
        for run in self.passes:
            pairs = run.vectors_at if tokens == "edit" else run.heads_at
            pairs = tuple(pair for pair in pairs if tokens != "last" or pair[0] == last)
            passes.append(InputPair(run.original, run.counterfactual, pairs, pairs))
        return Example(tuple(passes))

    def reversed(self) -> "Example":
        """The texts exchanged: a direct effect is an indirect one in the other direction."""
        return Example(tuple(each.reversed() for each in self.passes))

    def against_itself(self, whole: bool = False) -> "Example":
        """The original as its own counterfactual. Any effect is then rounding noise.

        If `whole`, the tokens that had no counterpart are patched too.
        """
        passes = []
        for each in self.passes:
            heads_at, vectors_at = (tuple((i, i) for i, _ in pairs) for pairs in each[2:])
            heads_at = tuple((i, i) for i in range(heads_at[-1][0] + 1)) if whole else heads_at
            passes.append(InputPair(each.original, each.original, heads_at, vectors_at))
        return Example(tuple(passes))


def effective_pairs(
    run: InputPair, kinds: Collection[str], causal: bool
) -> dict[str, dict[int, int]]:
    """By kind, the pairs that can change anything: a decoder's common prefix cannot."""
    pairs = {kind: dict(run.pairs(kind)) for kind in kinds}
    if not causal:
        return pairs
    both = zip(run.original.ids, run.counterfactual.ids, strict=False)
    common = next((k for k, (a, b) in enumerate(both) if a != b), None)
    if common is None:
        common = min(len(run.original.ids), len(run.counterfactual.ids))
    moving = [i for each in pairs.values() for i, j in each.items() if i != j or i >= common]
    # A self-patch keeps its last pair, so that it shows the engine's true rounding noise.
    first = min(moving, default=max(max(each) for each in pairs.values()))
    return {kind: {i: j for i, j in each.items() if i >= first} for kind, each in pairs.items()}
