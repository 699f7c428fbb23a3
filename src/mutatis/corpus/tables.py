"""Tables as spreadsheets save them: one library reads the cells, and our checks follow."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from mutatis.corpus.table_headers import SEPARATORS, TOP_LINES, column_key, header_line
from mutatis.errors import MutatisError
from mutatis.files import is_workbook, read_lines

Records = list[tuple[int, dict[str, Any]]]
"""Each with its line number."""

Rows = Iterator[tuple[int, list[str]]]
"""The cells of the header and of each later row, with their line number."""

# In plain TSV, a cell may open with speech. A spreadsheet would have doubled those quotes.
_DIALOGUE = re.compile(r'(?:^|\t)"[^"\t]+"[^"\t\n]')
# What pandas calls its index column, once a file has been read and saved again.
_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?")
_LONGEST_CELL = 2**31 - 1


def read_table(
    path: Path,
    required: Collection[str] = (),
    known: Sequence[Collection[str]] = (),
    verbatim: bool = False,
    keep_spaces: Collection[str] = (),
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each (line number, row) of a text table, or of a workbook's first sheet.

    The header is the first line that names every `required` column. With none required, it names
    one of the `known` sets, or else is found by its shape. Titles, empty rows, repeats of the
    header and columns with no name are left out. Cells are stripped, but for those in the columns
    of `keep_spaces`. With `verbatim`, no cell is stripped and only empty rows are left out.
    """
    if is_workbook(path):
        rows = _sheet_rows(path, required, known)
    else:
        rows = _text_rows(path, required, known, verbatim or bool(keep_spaces))
    number, header = next(rows)
    header = [name.strip() for name in header]
    keys = [column_key(name) for name in header]
    _check_header(path, number, keys, required)
    if verbatim:
        names = [name or f"column_{k}" for k, name in enumerate(header)]
    else:
        names = ["" if _UNNAMED.fullmatch(name) else name for name in header]
    spaced = {column_key(name) for name in keep_spaces}
    for number, cells in rows:
        stripped = [cell.strip() for cell in cells]
        is_header = not verbatim and [column_key(cell) for cell in cells] == keys
        if is_header or not any(stripped):
            continue
        if any(stripped[len(header) :]):
            raise MutatisError(
                f"{path}, line {number}: {len(cells)} cells where the header has {len(header)}"
            )
        cells += [""] * (len(header) - len(cells))
        row = {
            name: cell if verbatim or key in spaced else cell.strip()
            for name, key, cell in zip(names, keys, cells, strict=False)
            if name
        }
        yield number, row


def _check_header(path: Path, number: int, keys: list[str], required: Collection[str]) -> None:
    named = [key for key in keys if key]
    if lacking := sorted({column_key(name) for name in required} - set(named)):
        found = ", ".join(named)[:200]
        raise MutatisError(
            f"{path}: no header names the columns {', '.join(lacking)}; it has {found}"
        )
    if twice := [key for key in named if named.count(key) > 1]:
        raise MutatisError(f"{path}, line {number}: two columns named {twice[0]!r}")


def _sheet_rows(path: Path, required: Collection[str], known: Sequence[Collection[str]]) -> Rows:
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            first = workbook.get_sheet_by_index(0, load_merged_cells=False)
            sheet = first.to_python(skip_empty_area=False)
    except (CalamineError, OSError) as error:
        raise MutatisError(
            f"cannot read {path} as a workbook ({error}); save its sheet as CSV UTF-8"
        ) from error
    rows = [[_as_text(cell) for cell in row] for row in sheet]
    start = header_line(path, ["\t".join(row) for row in rows[:TOP_LINES]], required, known)
    return islice(enumerate(rows, start=1), start, None)


def _as_text(cell: Any) -> str:
    """A sheet holds every number as a float."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return unicodedata.normalize("NFC", str(cell))


def _text_rows(
    path: Path, required: Collection[str], known: Sequence[Collection[str]], as_typed: bool
) -> Rows:
    top = [line for _, line in islice(read_lines(path), TOP_LINES)]
    start = header_line(path, top, required, known)
    separator = _separator(top[start:])
    is_spaced = separator in top[start] and not re.search(f"[{separator}](?! |$)", top[start])
    is_plain = separator == "\t" and any(_DIALOGUE.search(line) for _, line in read_lines(path))
    # A space after a closing quote is harmless, and strict reading would refuse it.
    quoted_cell = re.compile(rf'((?:^|(?<=[{separator}])) *"(?:[^"]|"")*+") *(?=[{separator}]|$)')
    taken: list[str] = []  # the lines of the row in hand

    def lines() -> Iterator[str]:
        for _, line in islice(read_lines(path), start, None):
            taken.append(line)
            yield (line if is_plain else quoted_cell.sub(r"\1", line)) + "\n"

    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(
        lines(),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if is_plain else csv.QUOTE_MINIMAL,
        skipinitialspace=is_spaced or not as_typed,
        strict=True,
    )
    number = start + 1
    try:
        for cells in reader:
            if len(taken) > 1 and _are_rows(taken, cells, separator, is_spaced):
                raise MutatisError(
                    f"{path}, line {number}: an unclosed quote swallows later rows. Close it;"
                    " or, if these lines are one cell, give the table as a workbook or JSON Lines"
                )
            yield number, cells
            number += len(taken)
            taken.clear()
    except csv.Error as error:
        raise MutatisError(
            f"{path}, line {number}: a quote is unclosed, or closes within its cell ({error});"
            " quote the whole cell, and double the quotes in it"
        ) from error


def _separator(lines: list[str]) -> str:
    """Of a table that starts with its header. A lone column gets tabs, which prose lacks."""
    present = [each for each in SEPARATORS if each in lines[0]]
    if len(present) < 2:
        return present[0] if present else "\t"
    import clevercsv  # slow to import, and seldom needed

    sample = "\n".join(line[:2000] for line in lines[:4]).replace("\0", "")
    dialect = clevercsv.Detector().detect(sample, present)
    return dialect.delimiter if dialect and dialect.delimiter else present[0]


def _are_rows(lines: list[str], cells: list[str], separator: str, is_spaced: bool) -> bool:
    """Whether the lines that were read as one row of `cells` each look like a row themselves.

    A quote that never closes pairs up with a later stray one, and the result is valid CSV.
    """
    # Prose puts a space after its commas, and a table does not.
    boundary = f"[{separator}]" if is_spaced or separator == "\t" else f"[{separator}](?! )"
    outer = -1 if "\n" in cells[0] else 0  # a column outside the quotes, such as an id or a label

    def is_row(line: str) -> bool:
        parts = re.split(boundary, line)
        is_alike = _is_number(parts[outer]) == _is_number(cells[outer])
        return len(parts) >= max(2, len(cells)) and (is_alike or "\n" in cells[outer])

    rows = [is_row(line) for line in lines if line.strip()]
    return sum(rows) > max(1, len(rows) / 2)


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.]+", cell.strip()))
