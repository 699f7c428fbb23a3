"""A sentence and its counterfactual."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from mutatis.errors import MutatisError

FORMAT_VERSION = 1

Feature = str
Position = Literal["focus", "cls", "det", "adj"]
Span = tuple[int, int]

# What the rewriter can flip.
VALUES: dict[Feature, tuple[str, str]] = {"gender": ("Masc", "Fem"), "number": ("Sing", "Plur")}


class Contrast(NamedTuple):
    """Effects are the first value minus the second, and a probe's positive class is the first."""

    feature: Feature
    first: str
    second: str

    @property
    def values(self) -> tuple[str, str]:
        return self.first, self.second

    @property
    def is_built_in(self) -> bool:
        return VALUES.get(self.feature) == self.values


@dataclass(frozen=True, slots=True)
class Change:
    """One stretch of surface text that differs. Outside a pair's changes, its texts are equal."""

    word: int  # the CoNLL-U id in the original; 0 for an inserted word, or with no tree
    before: Span  # in `text`; empty for an insertion
    after: Span  # in `counterfactual`; empty for a deletion
    upos: str = "_"
    relation: str = "_"  # why it changes, such as "focus", "determiner" or "verb"


@dataclass(frozen=True, slots=True)
class Pair:
    """Two texts that differ in one feature of the focus word, and all that agrees."""

    sent_id: str
    focus: int  # the noun's CoNLL-U word id in the original
    feature: Feature
    source: str  # "from" in a file
    target: str  # "to" in a file
    text: str
    counterfactual: str
    # For "focus", "det" and "adj": the word's span in each text. "det" or "adj" is absent where
    # the word is missing on one side or is part of a contraction.
    spans: Mapping[str, tuple[Span, Span]]
    changes: tuple[Change, ...] = ()
    lemma: str = ""  # the same for all four forms of a noun, where the source gives it
    language: str = "es"
    values: tuple[str, ...] = ()  # the contrast's order; by default the usual one, or this pair's
    extra: Mapping[str, Any] = field(default_factory=dict, compare=False)  # a file's other columns
    group: str = ""  # pairs that share one are split and resampled together

    def __post_init__(self) -> None:
        own = self.source, self.target
        if set(own) == set(usual := VALUES.get(self.feature, ())):
            object.__setattr__(self, "values", usual)
        elif set(own) != set(self.values):
            object.__setattr__(self, "values", own)

    @classmethod
    def from_texts(
        cls,
        text: str,
        counterfactual: str,
        feature: Feature = "contrast",
        values: tuple[str, str] = ("text", "counterfactual"),
        focus: int | str | None = None,
        **fields: Any,
    ) -> "Pair":
        """The changes and the focus are found by aligning words. `values` are the two texts'.

        `focus` is a changed word's index from 0, or a word of either text. By default it is the
        first changed word that is not a determiner.
        """
        from mutatis.corpus.alignment import aligned_pair  # which builds on this module

        return aligned_pair(text, counterfactual, feature, values, focus, **fields)

    @property
    def contrast(self) -> Contrast:
        return Contrast(self.feature, *self.values)

    @property
    def label(self) -> int:
        """1 if the original has the contrast's first value, else 0."""
        return int(self.source == self.values[0])

    @property
    def texts(self) -> tuple[str, str]:
        return self.text, self.counterfactual

    @property
    def is_edited(self) -> bool:
        """Whether the two texts differ in more than spacing and the encoding of accents."""
        first, second = (unicodedata.normalize("NFC", text).split() for text in self.texts)
        return first != second

    def words(self, position: str) -> tuple[str, str]:
        """The word at "focus", "det" or "adj", in each text."""
        before, after = self.spans[position]
        return self.text[slice(*before)], self.counterfactual[slice(*after)]

    def to_dict(self) -> dict[str, Any]:
        """The pair as one line of a pairs file has it."""
        own = {
            "version": FORMAT_VERSION,
            "sent_id": self.sent_id,
            "focus": self.focus,
            "feature": self.feature,
            "from": self.source,
            "to": self.target,
            "text": self.text,
            "counterfactual": self.counterfactual,
            "lemma": self.lemma,
            "language": self.language,
            "spans": {name: [list(a), list(b)] for name, (a, b) in self.spans.items()},
            "changes": [
                {
                    "word": change.word,
                    "before": list(change.before),
                    "after": list(change.after),
                    "upos": change.upos,
                    "relation": change.relation,
                }
                for change in self.changes
            ],
        }
        own |= {} if self.contrast.is_built_in else {"values": list(self.values)}
        own |= {"group_id": self.group} if self.group else {}
        return own | {f"{k}_column" if k in own else k: v for k, v in self.extra.items()}


def in_one_contrast(pairs: Sequence[Pair], values: tuple[str, ...] = ()) -> list[Pair]:
    """With their values in one order: that of `values`, or else of the first pair."""
    values = values or pairs[0].values
    if (found := {value for pair in pairs for value in pair.values}) != set(values):
        raise MutatisError(
            f"a contrast has two values, here {' and '.join(values)}, but these pairs have"
            f" {', '.join(sorted(found)[:8])}"
        )
    return [pair if pair.values == values else replace(pair, values=values) for pair in pairs]
