"""Tables as spreadsheets save them."""

import csv
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import clevercsv

from mutatis.errors import MutatisError
from mutatis.files import read_lines

Records = list[tuple[int, dict[str, Any]]]
"""Each with its line number."""

_DELIMITERS = ["\t", ";", ",", "|"]
_MOST_TITLE_LINES = 20


def column_key(name: str) -> str:
    """A header in lower case, with single spaces between its words."""
    return " ".join(name.replace("_", " ").lower().split())


def read_table(path: Path, required: Collection[str] = ()) -> Iterator[tuple[int, dict[str, str]]]:
    """Stream (line number, row), with cells stripped.

    The header is the first line that names every required column, or with none required the first
    that is as wide as the rows below it. Titles, empty rows and repeats of the header are skipped.
    """
    lines = (line + "\n" for _, line in read_lines(path))
    top = list(islice(lines, _MOST_TITLE_LINES))
    start, delimiter, header = _find_header(path, top, {column_key(name) for name in required})
    # The last, empty line shows whether a quote is still open at the end.
    rows = csv.reader(chain(top[start:], lines, "\n"), delimiter=delimiter, skipinitialspace=True)
    number, cells = start, list[str]()
    try:
        for cells in rows:
            number, first = start + rows.line_num, number + 1
            within = (line for cell in cells for line in cell.split("\n")[1:])
            if any(line.count(delimiter) >= max(1, len(header) - 1) for line in within):
                raise MutatisError(f"{path}, line {first}: an unclosed quote swallows later rows")
            row = [cell.strip() for cell in cells]
            if not any(row) or [*map(column_key, row)] == [*map(column_key, header)]:
                continue
            if any(row[len(header) :]):
                raise MutatisError(
                    f"{path}, line {first}: {len(row)} cells where the header has {len(header)}"
                )
            row += [""] * (len(header) - len(row))
            yield first, {name: cell for name, cell in zip(header, row, strict=False) if name}
    except csv.Error as error:
        raise MutatisError(f"{path}, line {number + 1}: {error}; is a quote unclosed?") from error
    if cells:
        raise MutatisError(f"{path}, line {first}: a quote is never closed")


def _find_header(path: Path, top: list[str], required: set[str]) -> tuple[int, str, list[str]]:
    if not any(line.strip() for line in top):
        raise MutatisError(f"{path} is empty")
    closest: list[str] = []
    for number, line in enumerate(top, start=1):
        dialect = clevercsv.Detector().detect(line[:2000], _DELIMITERS) if line.strip() else None
        delimiter = (dialect and dialect.delimiter) or ","
        header, *below = (_cells(each, delimiter) for each in top[number - 1 :])
        keys = [column_key(name) for name in header if name]
        if required <= set(keys) and (required or _heads(header, below)):
            if twice := [key for key in keys if keys.count(key) > 1]:
                raise MutatisError(f"{path}, line {number}: two columns named {twice[0]!r}")
            return number, delimiter, header
        closest = max(closest, keys, key=lambda each: (len(required & set(each)), len(each) > 1))
    if not required:
        raise MutatisError(f"{path} is not a table with a header and two columns of text")
    lacking = ", ".join(sorted(required - set(closest)))
    found = ", ".join(closest)[:200]
    raise MutatisError(f"{path}: no header names the columns {lacking}; it has {found}")


def _cells(line: str, delimiter: str) -> list[str]:
    (cells,) = csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in cells]


def _heads(header: list[str], below: list[list[str]]) -> bool:
    width, rows = (
        max((k + 1 for k, name in enumerate(header) if name), default=0),
        [*filter(any, below)],
    )
    fits = not rows or (len(rows[0]) > 1 and any(not any(row[width:]) for row in rows[:3]))
    return fits and sum(map(bool, header)) > 1
