"""Tables as spreadsheets save them."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import clevercsv

from mutatis.errors import MutatisError
from mutatis.files import read_lines

Records = list[tuple[int, dict[str, Any]]]
"""Each with its line number."""

_DELIMITERS = ["\t", ";", ",", "|"]
# In plain TSV, a cell may open with speech. A spreadsheet would have doubled those quotes.
_DIALOGUE = re.compile(r'(?:^|\t)"[^"\t]+"[^"\t\n]')
_MOST_TITLE_LINES = 20


def column_key(name: str) -> str:
    """A header in lower case, with single spaces between its words."""
    return " ".join(name.replace("_", " ").lower().split())


def read_table(
    path: Path,
    required: Collection[str] = (),
    known: Sequence[Collection[str]] = (),
    verbatim: bool = False,
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each (line number, row), with cells stripped.

    The header is the first line that names every required column. With none required, it names
    one of the `known` sets, or else is found by its shape. Titles, empty rows and repeats of the
    header are skipped. With `verbatim`, cells keep their spaces and may hold any text, a column
    with no name is kept, and only empty rows are skipped.
    """
    top = [line + "\n" for _, line in islice(read_lines(path), _MOST_TITLE_LINES)]
    start, delimiter, header = _find_header(path, top, required, known)
    if verbatim:
        header = [name or f"column_{k}" for k, name in enumerate(header)]
        csv.field_size_limit(2**31 - 1)
    quoting: Any = csv.QUOTE_MINIMAL

    def lines() -> Iterator[str]:
        # A space after a closing quote is harmless, and strict reading would refuse it.
        for _, line in islice(read_lines(path), start, None):
            yield re.sub(rf'(?<!")" +(?=[{delimiter}\n])', '"', line + "\n")

    if delimiter == "\t" and any(map(_DIALOGUE.search, lines())):
        quoting = csv.QUOTE_NONE
    rows = csv.reader(
        lines(), delimiter=delimiter, quoting=quoting, skipinitialspace=not verbatim, strict=True
    )
    number = start
    try:
        for cells in rows:
            number, first = start + rows.line_num, number + 1
            # Prose has commas, but no tabs.
            suspects = cells if delimiter == "\t" else cells[-1:] * (not verbatim)
            lines_within = (
                line for cell in suspects if "\n" in cell for line in cell.split("\n")[1:]
            )
            if any(line.count(delimiter) >= max(1, len(header) - 1) for line in lines_within):
                raise MutatisError(f"{path}, line {first}: an unclosed quote swallows later rows")
            row = cells if verbatim else [cell.strip() for cell in cells]
            is_header = not verbatim and [*map(column_key, row)] == [*map(column_key, header)]
            if not any(row) or is_header:
                continue
            if any(row[len(header) :]):
                raise MutatisError(
                    f"{path}, line {first}: {len(row)} cells where the header has {len(header)}"
                )
            row += [""] * (len(header) - len(row))
            yield first, {name: cell for name, cell in zip(header, row, strict=False) if name}
    except csv.Error as error:
        raise MutatisError(
            f"{path}, line {number + 1}: a quote is unclosed, or closes within its cell ({error});"
            " quote the whole cell, and double the quotes in it"
        ) from error


class _Header(NamedTuple):
    number: int
    delimiter: str
    names: list[str]


def _find_header(
    path: Path, top: list[str], required: Collection[str], known: Sequence[Collection[str]]
) -> _Header:
    rows = []
    for number, line in enumerate(top, start=1):
        if line.strip():
            sample = "".join(each[:2000] for each in top[number - 1 :][:4]).replace("\0", "")
            dialect = clevercsv.Detector().detect(sample, [d for d in _DELIMITERS if d in line])
            delimiter = (dialect and dialect.delimiter) or max(_DELIMITERS, key=line.count)
            rows.append(_Header(number, delimiter, _cells(line, delimiter)))
    if not rows:
        raise MutatisError(f"{path} is empty")
    keys = {row.number: [column_key(name) for name in row.names if name] for row in rows}
    wanted = [set(map(column_key, names)) for names in ([required] if required else known)]
    header = next((row for row in rows if any(w <= set(keys[row.number]) for w in wanted)), None)
    if required and not header:
        closest = max(keys.values(), key=lambda each: (len(wanted[0] & set(each)), len(each) > 1))
        lacking, found = ", ".join(sorted(wanted[0] - set(closest))), ", ".join(closest)[:200]
        raise MutatisError(f"{path}: no header names the columns {lacking}; it has {found}")
    if not (header := header or _by_shape(rows, top)):
        raise MutatisError(f"{path} is not a table with a header and two columns of text")
    if twice := [key for key in keys[header.number] if keys[header.number].count(key) > 1]:
        raise MutatisError(f"{path}, line {header.number}: two columns named {twice[0]!r}")
    return header


def _by_shape(rows: list[_Header], top: list[str]) -> _Header | None:
    """A row of single words just above the first sentence, or else the first wide one."""
    fitting = [
        row
        for row in rows
        if _heads(row.names, [_cells(x, row.delimiter) for x in top[row.number :]])
    ]
    for row, below in pairwise(row for row in rows if any(row.names)):
        if any(name.count(" ") > 1 or name[-1:] in tuple(".!?") for name in below.names):
            is_plain = not any(" " in name for name in row.names)
            return row if is_plain and row in fitting else next(iter(fitting), None)
    return next(iter(fitting), None)


def _cells(line: str, delimiter: str) -> list[str]:
    (cells,) = csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in cells]


def _heads(header: list[str], below: list[list[str]]) -> bool:
    width = max((k + 1 for k, name in enumerate(header) if name), default=0)
    rows = [*filter(any, below)]
    fits = not rows or (len(rows[0]) > 1 and any(not any(row[width:]) for row in rows[:3]))
    return fits and sum(map(bool, header)) > 1
