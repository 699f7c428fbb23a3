"""What the rules know at each word: the draft, and the values of the thing that the noun names."""

from dataclasses import dataclass

from mutatis.counterfactual.draft import Draft, Role
from mutatis.counterfactual.features import Cell
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.tree import Node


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
        rivals = self.language.rivals[value]
        return Context(self.language, self.draft, self.values - rivals | {value}, self.role)

    def shared_with(self, word: Node, shared: Cell | None = None) -> "Context":
        """The word's own values, but for the `shared` ones.

        A second noun shares only the flipped feature: "el coche es una maravilla".
        """
        shared = shared or self.draft.flip.values
        own = self.language.values(word) - shared
        return Context(self.language, self.draft, own | self.values & shared, self.role)
