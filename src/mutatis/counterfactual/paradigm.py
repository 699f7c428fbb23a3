"""A word's forms across gender and number."""

from dataclasses import dataclass, field
from typing import Self

from mutatis.corpus.pairs import Feature

CELLS = (("Masc", "Sing"), ("Fem", "Sing"), ("Masc", "Plur"), ("Fem", "Plur"))


@dataclass(frozen=True, slots=True)
class Paradigm:
    """Four cells in the order of CELLS. Each lists its spellings, the usual one first."""

    cells: tuple[tuple[str, ...], ...]
    _readings: dict[str, list[tuple[str, str]]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        for values, cell in zip(CELLS, self.cells, strict=True):
            for form in cell:
                self._readings.setdefault(form, []).append(values)

    @classmethod
    def of(cls, *cells: str) -> Self:
        """From four cells such as "bueno/buen", or from a singular and a plural. "-" is a gap."""
        if len(cells) == 2:
            cells = (cells[0], cells[0], cells[1], cells[1])
        return cls(tuple(() if cell == "-" else tuple(cell.split("/")) for cell in cells))

    @property
    def lemma(self) -> str:
        return next(filter(None, self.cells))[0]

    def readings(self, form: str) -> list[tuple[str, str]]:
        """Each gender and number that the form can stand for."""
        return self._readings.get(form, [])

    def shows(self, form: str, feature: Feature) -> str | None:
        """The feature's value, if the form alone tells it."""
        place, shown = feature == "number", None
        for reading in self._readings.get(form, ()):
            if shown and reading[place] != shown:
                return None
            shown = reading[place]
        return shown

    def spellings(self, gender: str, number: str) -> tuple[str, ...]:
        return self.cells[(gender == "Fem") + 2 * (number == "Plur")]
