"""A sentence and its counterfactual."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

FORMAT_VERSION = 1

Feature = Literal["gender", "number"]
Position = Literal["focus", "cls", "det", "adj"]
Span = tuple[int, int]

# Effects are the first value minus the second, and a probe's positive class is the first.
VALUES: dict[Feature, tuple[str, str]] = {"gender": ("Masc", "Fem"), "number": ("Sing", "Plur")}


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
    """Two real surface texts that differ in one noun's gender or number, and all that agrees."""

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

    @property
    def label(self) -> int:
        """1 if the original is masculine or singular, else 0."""
        return int(self.source == VALUES[self.feature][0])

    @property
    def texts(self) -> tuple[str, str]:
        return self.text, self.counterfactual

    def words(self, position: str) -> tuple[str, str]:
        """The word at "focus", "det" or "adj", in each text."""
        before, after = self.spans[position]
        return self.text[slice(*before)], self.counterfactual[slice(*after)]

    def to_dict(self) -> dict[str, Any]:
        """The pair as one line of a pairs file has it."""
        return {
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
