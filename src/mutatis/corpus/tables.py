"""Tables as spreadsheets save them."""

import csv
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path

from mutatis.errors import MutatisError
from mutatis.files import read_lines

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 20


def column_key(name: str) -> str:
    """A header in lower case, with single spaces between its words."""
    return " ".join(name.replace("_", " ").lower().split())


def read_table(path: Path, required: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Stream (line number, row), keyed by `column_key`, with cells stripped.

    The header is the first line that names every required column, under any usual delimiter.
    Titles above it, empty rows and repeats of the header are passed over.
    """
    lines = (line + "\n" for _, line in read_lines(path))
    top = list(islice(lines, _MOST_TITLE_LINES))
    start, delimiter, header = _find_header(path, top, {column_key(name) for name in required})
    rows = csv.reader(chain(top[start:], lines), delimiter=delimiter, skipinitialspace=True)
    needed = 1 + max((header.index(column_key(name)) for name in required), default=0)
    try:
        for cells in rows:
            number = start + rows.line_num
            cells = [cell.strip() for cell in cells]
            if not any(cells) or [column_key(cell) for cell in cells] == header:
                continue
            if len(cells) < needed or any(cells[len(header) :]):
                raise MutatisError(
                    f"{path}, line {number}: {len(cells)} cells where the header has {len(header)}"
                )
            cells += [""] * (len(header) - len(cells))
            yield number, {name: cell for name, cell in zip(header, cells, strict=False) if name}
    except csv.Error as error:
        raise MutatisError(f"{path}, line {start + rows.line_num}: {error}") from error


def _find_header(path: Path, top: list[str], required: set[str]) -> tuple[int, str, list[str]]:
    if not any(line.strip() for line in top):
        raise MutatisError(f"{path} is empty")
    lacking = required
    for number, line in enumerate(top, start=1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            header = [column_key(cell) for cell in cells]
            if required <= set(header):
                if twice := [name for name in header if name and header.count(name) > 1]:
                    raise MutatisError(f"{path}, line {number}: two columns named {twice[0]!r}")
                return number, delimiter, header
            lacking = min(lacking, required - set(header), key=len)
    raise MutatisError(f"{path}: no header names the columns {', '.join(sorted(lacking))}")
