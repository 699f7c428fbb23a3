"""What the rules know at each word: the draft, and the values of the thing that the noun names."""

from dataclasses import dataclass

from mutatis.counterfactual.draft import Draft, Role
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.paradigm import FEATURES, Cell
from mutatis.counterfactual.tree import Node

_RIVALS = {value: values for values in FEATURES.values() for value in values}


@dataclass(slots=True)
class Context:
    language: Language
    draft: Draft
    values: Cell = frozenset()  # before the change. A feature with no value here may have any
    role: Role = Role.FOCUS

    def readings(self, word: Node) -> list[Cell]:
        """The cells of the word's form under which it agrees."""
        paradigm = self.language.paradigm(word, self.draft.feature)
        return paradigm.readings(word.form, self.values) if paradigm else []

    def counterparts(self, word: Node) -> list[str | None]:
        """For each reading, the word's form after the change, or None if it has none."""
        if not (paradigm := self.language.paradigm(word, self.draft.feature)):
            return []
        forms: list[str | None] = []
        for cell in paradigm.readings(word.form, self.values):
            spellings = paradigm.spellings(self.draft.flipped(cell))
            is_invariable = spellings == paradigm.spellings(cell)
            forms.append(word.form if is_invariable else next(iter(spellings), None))
        return forms

    def with_value(self, value: str) -> "Context":
        rivals = _RIVALS[value]
        return Context(self.language, self.draft, self.values - rivals | {value}, self.role)

    def shared_with(self, word: Node) -> "Context":
        """A second noun shares only the flipped feature: "el coche es una maravilla"."""
        flipped = FEATURES[self.draft.feature]
        own = self.language.values(word) - flipped
        return Context(self.language, self.draft, own | self.values & flipped, self.role)
