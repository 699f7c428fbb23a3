"""A word's forms, by UD's feature values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Self

from mutatis.counterfactual.features import SHARED_SETTINGS, Cell, Feature

COLUMNS = tuple(frozenset(name.split("+")) for name in SHARED_SETTINGS["columns"])


@dataclass(frozen=True, slots=True)
class Paradigm:
    """A cell for each of the columns. Each lists its spellings, the usual one first."""

    cells: tuple[tuple[str, ...], ...]
    columns: tuple[Cell, ...] = COLUMNS
    _readings: dict[str, list[Cell]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    # Answers that are kept, since the rules ask about the same few forms again and again.
    _fitting: dict[tuple[str, Cell], list[Cell]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )
    _shown: dict[tuple[str, Feature], str | None] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        for column, cell in zip(self.columns, self.cells, strict=True):
            for form in cell:
                self._readings.setdefault(form, []).append(column)

    @classmethod
    def of(cls, *cells: str, columns: Sequence[Cell] = COLUMNS) -> Self:
        """From cells such as "bueno/buen", or from a singular and a plural. "-" is a gap."""
        if len(cells) == 2 and columns is COLUMNS:
            cells = (cells[0], cells[0], cells[1], cells[1])
        spellings = (() if cell == "-" else tuple(cell.split("/")) for cell in cells)
        return cls(tuple(spellings), tuple(columns))

    @property
    def lemma(self) -> str:
        return next(filter(None, self.cells), ("-",))[0]  # a dash in a text reads as a gap

    def readings(self, form: str, values: Cell = frozenset()) -> list[Cell]:
        """Each column that the form can stand for, and that has these values.

        A value that no column has does not count: "is" agrees with a neuter too.
        """
        if (key := (form, values)) not in self._fitting:
            values &= _values_in(self.columns)
            self._fitting[key] = [cell for cell in self._readings.get(form, ()) if values <= cell]
        return self._fitting[key]

    def shows(self, form: str, feature: Feature) -> str | None:
        """The feature's value, if the form alone tells it."""
        if (key := (form, feature)) not in self._shown:
            readings = self._readings.get(form)
            shared = feature.values.intersection(*readings) if readings else ()
            self._shown[key] = next(iter(shared), None)
        return self._shown[key]

    def tells_apart(self, feature: Feature) -> bool:
        """Whether any two cells that differ only in this feature are spelled differently."""
        spelled: dict[Cell, set[tuple[str, ...]]] = {}
        for column, cell in zip(self.columns, self.cells, strict=True):
            spelled.setdefault(column - feature.values, set()).add(cell)
        return any(len(cells) > 1 for cells in spelled.values())

    def spellings(self, column: Cell) -> tuple[str, ...]:
        """Empty for a gap. A column that the paradigm lacks is an error."""
        if column not in self.columns:
            raise LookupError(f"the forms of {self.lemma!r} have no {'+'.join(sorted(column))}")
        return self.cells[self.columns.index(column)]


@cache
def _values_in(columns: tuple[Cell, ...]) -> Cell:
    return frozenset().union(*columns)
