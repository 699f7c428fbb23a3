"""The forms of adjectives, from the endings in paradigms.txt."""

import re
from collections.abc import Mapping
from functools import lru_cache

from mutatis.counterfactual.paradigm import Paradigm

GENDERS = ("Masc", "Fem", "Neut")
CASES = ("Nom", "Acc", "Dat", "Gen")
COLUMNS = tuple(
    frozenset((gender, number, case))
    for gender in GENDERS
    for number in ("Sing", "Plur")
    for case in CASES
)
DECLENSIONS = ("Strong", "Weak", "Mixed", "Indefinite")

_INFLECTED = re.compile(r"(.{2,}?)e[nmrs]?")


def adjective_stem(form: str) -> str | None:
    """Before its noun an adjective always has an ending, so the last one comes off."""
    found = _INFLECTED.fullmatch(form)
    return found[1] if found else None


@lru_cache(5_000)
def invariable(form: str) -> Paradigm:
    return Paradigm(((form,),) * len(COLUMNS), COLUMNS)


class Adjectives:
    def __init__(self, tables: Mapping[str, Mapping[str, Paradigm]]) -> None:
        self._endings = {}
        for declension in DECLENSIONS:
            row = tables[f"{declension.lower()}_endings"]["en"]
            for column, (ending,) in zip(row.columns, row.cells, strict=True):
                self._endings[column | {declension}] = ending
        self._columns = tuple(self._endings)
        self.paradigm = lru_cache(2_000)(self._paradigm)

    def _paradigm(self, stem: str, genders: tuple[str, ...] = GENDERS) -> Paradigm:
        """A noun that declines as an adjective has only some genders."""
        cells = tuple(
            () if column.isdisjoint(genders) else (stem + ending,)
            for column, ending in self._endings.items()
        )
        return Paradigm(cells, self._columns)
