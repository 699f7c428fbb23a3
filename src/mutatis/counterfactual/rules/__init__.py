"""Every rule has a name, a sentence and an example in rules.txt. The example is its test.

A rule that a language's `language.toml` lists is a function of that name, marked with `@rule`.
It takes the noun, or the finished draft, and returns the word that stands in the way, if any.
The walk in `agreement/` declines from within, with `raise Declined(name, word)`.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from mutatis.counterfactual.rejection import Reason, Rejection

Function = TypeVar("Function", bound=Callable[[Any, Any], Any])


class Rule(NamedTuple):
    name: str
    reason: Reason | None  # None for a rule that repairs the tree or edits the draft
    sentence: str
    language: str
    feature: str
    example: str  # a tree, with a word as form/UPOS/head/relation and a star on the focus


def _read_rules() -> Iterable[Rule]:
    text = Path(__file__).with_name("rules.txt").read_text(encoding="utf-8")
    for block in text.strip().split("\n\n")[1:]:
        title, sentence, example = block.split("\n")
        name, kind, language, feature = title.split()
        yield Rule(name, Reason.__members__.get(kind), sentence, language, feature, example)


RULES = {each.name: each for each in _read_rules()}
FUNCTIONS: dict[str, Callable[[Any, Any], Any]] = {}


class Declined(Exception):
    """Ends a rewrite from any depth. Callers see it as a Rejection."""

    def __init__(self, name: str, word: str = "") -> None:
        self.name, self.word = name, word

    def of(self, noun: str = "") -> Rejection:
        known = RULES.get(self.name)  # a rule in a user's own rules.py need not be listed
        return Rejection((known and known.reason) or Reason.UNCLEAR, self.word, self.name, noun)


def rule(function: Function) -> Function:
    FUNCTIONS[function.__name__] = function
    return function


def apply(names: Iterable[str], subject: Any, language: Any) -> None:
    for name in names:
        if word := FUNCTIONS[name](subject, language):
            raise Declined(name, word.form)
