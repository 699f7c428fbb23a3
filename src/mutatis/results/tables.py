"""A run's tables as CSV files."""

import csv
import re
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from mutatis.files import FORMULA_START, write_text

_FORMULA = re.compile(FORMULA_START)


def read_csv(path: Path, text: Collection[str] = ()) -> pd.DataFrame:
    """A table of a run, without the quotes that keep its text from running in a spreadsheet.

    The `text` columns stay text, even where they look like numbers.
    """
    table = pd.read_csv(path, na_values=[""], keep_default_na=False, dtype=dict.fromkeys(text, str))
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(_unquoted)
    return table.rename(columns=_unquoted)


def count_lines(path: Path) -> int:
    """Recorded with a run, since a table that is cut at a line's end is still a valid one."""
    return path.read_bytes().count(b"\n")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    write_text(path, as_csv(table))


def as_csv(table: pd.DataFrame) -> str:
    text_columns = table.select_dtypes(exclude=["number", "bool"]).columns
    table = table.copy()
    table[text_columns] = table[text_columns].map(_quoted)
    write = partial(table.rename(columns=_quoted).to_csv, index=False, lineterminator="\n")
    content = write()
    if "\r" in content:  # the csv module leaves it unquoted, and readers would end the row there
        content = write(quoting=csv.QUOTE_NONNUMERIC)
    return content


def _quoted(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unquoted(cell: Any) -> Any:
    return cell.removeprefix("'") if isinstance(cell, str) and _FORMULA.match(cell) else cell
