"""An example as the engines see it: token ids, what to read off, and which tokens correspond."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from mutatis.errors import MutatisError
from mutatis.mediation.sites import Kind, kind_of
from mutatis.models.loading import LanguageModel

Pairs = tuple[tuple[int, int], ...]
"""Corresponding tokens: (position in the original, position in the counterfactual)."""

WORD_END = -1
"""In place of a token: all those that cannot go on with a word."""

NOT_LINED_UP = "the two texts' tokens do not line up"

OutcomeFunction = Callable[[Any, Mapping[str, Any]], Any]
"""From logits [batch, vocabulary or label] and the prompt's record to a number for each."""


class UnusablePrompt(MutatisError):
    """This model cannot run this prompt. The message is the reason alone, to count by."""


def too_long(model: LanguageModel) -> UnusablePrompt:
    return UnusablePrompt(f"the text is past the model's limit of {model.max_tokens} tokens")


@dataclass(frozen=True)
class Prediction:
    """In place of a token: all of them, each weighed as the unpatched model does on this text."""

    text: "Text"


@dataclass(frozen=True)
class Probability:
    """In place of a token's log-probability: the probability of any of these."""

    tokens: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Own:
    """In place of a token's log-probability: what the user's function makes of the logits."""

    function: OutcomeFunction
    row: Mapping[str, Any]


Target = int | tuple[int, ...] | Prediction | Probability | Own
"""What is read at a position. Several tokens count as one, with the sum of their probabilities."""


class Term(NamedTuple):
    """One term of the outcome: `weight` times the log-probability of `token` at `position`."""

    position: int
    token: Target
    weight: float


class Text(NamedTuple):
    ids: tuple[int, ...]
    readings: tuple[Term, ...]
    types: tuple[int, ...] = ()
    """For a classifier that reads two texts, which of them each token belongs to."""
    is_classified: bool = False
    """Whether the readings are labels, and so all of the text is prompt."""

    @classmethod
    def choice(cls, ids: Iterable[int], position: int, first: int, second: int) -> "Text":
        """Read the log-odds of the token `second` over `first` from the output at `position`."""
        ids = tuple(ids)
        if not 0 <= position < len(ids):
            raise MutatisError(f"position {position} is outside a text of {len(ids)} tokens")
        return cls(ids, (Term(position, first, -1.0), Term(position, second, 1.0)))

    @property
    def first_read(self) -> int:
        return min(term.position for term in self.readings)

    def negated(self) -> "Text":
        return self._replace(readings=tuple(Term(p, token, -w) for p, token, w in self.readings))


class Region(NamedTuple):
    """A named stretch of both texts, by its tokens in each."""

    name: str
    here: tuple[int, ...]
    there: tuple[int, ...]


def from_the_end(here: Sequence[int], there: Sequence[int]) -> Pairs:
    """The longer one's first tokens have no counterpart."""
    return tuple(zip(reversed(here), reversed(there), strict=False))[::-1]


class InputPair(NamedTuple):
    """One model input in both versions. Patches go from the counterfactual to the original."""

    original: Text
    counterfactual: Text
    heads_at: Pairs
    """Where most kinds of site are patched."""
    vectors_at: Pairs
    """Where the kinds `at_the_edit` are patched."""
    aligned: Pairs = ()
    """All tokens that correspond, the candidates' included. Paths and circuits change these."""
    regions: tuple[Region, ...] = ()

    @property
    def texts(self) -> tuple[Text, Text]:
        return self.original, self.counterfactual

    @property
    def is_lined_up(self) -> bool:
        is_as_long = len(self.original.ids) == len(self.counterfactual.ids)
        return is_as_long and all(i == j for i, j in self.heads_at)

    @property
    def shared_opening(self) -> int:
        """How many tokens both texts start with."""
        both = zip(self.original.ids, self.counterfactual.ids, strict=False)
        shorter = min(len(self.original.ids), len(self.counterfactual.ids))
        return next((place for place, (a, b) in enumerate(both) if a != b), shorter)

    def pairs(self, kind: Kind) -> Pairs:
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

    def at(self, pairs: Pairs) -> "InputPair":
        """With every kind of site patched at these tokens."""
        return self._replace(heads_at=pairs, vectors_at=pairs)

    def reversed(self) -> "InputPair":
        def turned(pairs: Pairs) -> Pairs:
            return tuple((j, i) for i, j in pairs)

        pairs = turned(self.heads_at), turned(self.vectors_at), turned(self.aligned)
        regions = tuple(Region(name, there, here) for name, here, there in self.regions)
        return InputPair(self.counterfactual, self.original, *pairs, regions)

    def negated(self) -> "InputPair":
        return self._replace(
            original=self.original.negated(), counterfactual=self.counterfactual.negated()
        )

    def against_itself(self) -> "InputPair":
        def own(pairs: Pairs) -> Pairs:
            return tuple((i, i) for i, _ in pairs)

        everywhere = tuple((i, i) for i in range(len(self.original.ids)))
        pairs = own(self.heads_at), own(self.vectors_at), everywhere
        regions = tuple(Region(name, here, here) for name, here, _ in self.regions)
        return InputPair(self.original, self.original, *pairs, regions)


@dataclass(frozen=True)
class Example:
    """The outcome is the sum of the readings of all passes."""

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
    def length(self) -> int:
        """Of its longest input."""
        return max(len(text.ids) for run in self.passes for text in run.texts)

    @property
    def prompt_length(self) -> int:
        """The original's tokens, up to the one from which a candidate is first predicted."""
        if (text := self.passes[0].original).is_classified:
            return len(text.ids)
        return 1 + min(run.original.first_read for run in self.passes)

    @property
    def region_names(self) -> list[str]:
        return [region.name for region in self.passes[0].regions]

    def at(self, tokens: Literal["all", "edit", "last"]) -> "Example":
        """With every kind of site patched at these tokens. The last is the one that is read."""
        last, passes = min(run.original.first_read for run in self.passes), []
        for run in self.passes:
            pairs = run.vectors_at if tokens == "edit" else run.heads_at
            if tokens == "last":
                pairs = tuple(pair for pair in pairs if pair[0] == last)
            passes.append(run.at(pairs))
        return Example(tuple(passes))

    def at_region(self, name: str, within: Literal["all", "last"] = "all") -> "Example | None":
        """Patched at a region's tokens, paired from its end; None if either text has none."""
        passes = []
        for run in self.passes:
            regions = (from_the_end(x.here, x.there) for x in run.regions if x.name == name)
            if not (pairs := next(regions, ())):
                return None
            passes.append(run.at(pairs[-1:] if within == "last" else pairs))
        return Example(tuple(passes))

    def reversed(self) -> "Example":
        """The texts exchanged: a direct effect is an indirect one in the other direction."""
        return Example(tuple(each.reversed() for each in self.passes))

    def against_itself(self) -> "Example":
        """The original as its own counterfactual, whose every effect is rounding noise."""
        return Example(tuple(each.against_itself() for each in self.passes))

    def alone(self) -> "Example":
        """For a source that needs no counterfactual, and so also patches the unmatched tokens."""
        passes = []
        for run in self.against_itself().passes:
            count = max(self.prompt_length, *(1 + place for place, _ in run.heads_at))
            passes.append(run._replace(heads_at=run.aligned[:count]))
        return Example(tuple(passes))
