"""What the walk carries from word to word."""

from enum import IntEnum, auto
from typing import NamedTuple

from mutatis.corpus.pairs import Feature
from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import apply
from mutatis.counterfactual.tree import Node


class Referent(NamedTuple):
    """The thing that the focus noun names, with its values before the change."""

    language: Language
    feature: Feature
    gender: str | None
    number: str | None

    def readings(self, node: Node) -> list[tuple[str, str]]:
        """The genders and numbers of the word's form under which it agrees."""
        paradigm = self.language.paradigm(node, self.feature)
        return [
            (gender, number)
            for gender, number in (paradigm.readings(node.form) if paradigm else ())
            if self.gender in (gender, None) and self.number in (number, None)
        ]

    def fits(self, node: Node) -> bool:
        return bool(self.readings(node))

    def marks(self, node: Node) -> bool:
        """Whether the word agrees, and would have to change."""
        return self.fits(node) and self.language.shows(node, self.feature) is not None

    def screen(self, stage: str, node: Node) -> None:
        """Apply a list of rules from language.toml to another noun than the focus."""
        apply(self.language.rules[self.feature][stage], node, self.language)

    def is_a(self, word_class: str, node: Node) -> bool:
        """Whether the word's form or lemma is in a section of the language's grammar.txt."""
        words = self.language.words[word_class]
        return node.form in words or node.lemma in words


class Step(IntEnum):  # which hashes faster than an Enum
    WORD = auto()  # the word agrees, and leads nowhere
    NOMINAL = auto()  # the word names the referent
    ADJECTIVE = auto()  # the word describes the referent
    CLAUSE = auto()  # the referent is this predicate's subject


class Link(NamedTuple):
    step: Step
    node: Node
    role: Role
    referent: Referent | None = None  # if it differs from here on, as in "uno de los niños"
