"""A user's file of person nouns."""

import re
from pathlib import Path

from mutatis.console import notify
from mutatis.errors import MutatisError
from mutatis.files import read_lines

_WORD = re.compile(r"[^\W\d_]+(?:[-'][^\W\d_]+)*")
# A column's name, in English, Spanish, French or Italian.
_MASCULINE = re.compile(r"m|male|masc(ulin[eo]?s?|hile)?")
_FEMININE = re.compile(r"f|female|f[eé]m([ei]nin[eo]?s?|minile)?")


def read_lexicon(path: Path) -> list[tuple[str, str]]:
    """(masculine, feminine or "-"), from the columns that a header names, or the first two."""
    lines = [(n, line.partition("#")[0].strip()) for n, line in read_lines(path)]
    rows = [
        (n, line, _cells(line)) for n, line in lines if line.strip(',;\t"') and line[:4] != "sep="
    ]
    start = next((k for k, (*_, cells) in enumerate(rows) if _columns(cells)), None)
    if start is None:
        start = int(len(rows) > 1 and _is_title(rows[0][1], rows[1][1]))
    for number, line, _ in rows[:start]:
        notify(f"{path}, line {number}: {line[:60]!r} is taken for a title, and passed over.")
    entries, columns = [], (0, 1)
    for number, line, cells in rows[start:]:
        if named := _columns(cells):
            columns = named
            continue
        masculine, feminine = (cells[k] if k < len(cells) else "" for k in columns)
        if not (_WORD.fullmatch(masculine) and (feminine == "-" or _WORD.fullmatch(feminine))):
            raise MutatisError(
                f"{path}, line {number}: expected a masculine and a feminine singular, "
                f"or a noun and '-', but found {line[:60]!r}"
            )
        entries.append((masculine, feminine))
    if not entries:
        raise MutatisError(f"the lexicon {path} has no nouns")
    return entries


def _cells(line: str) -> list[str]:
    line = line.lower().replace("’", "'").replace('"', "")
    cells = [cell.strip() for cell in re.split(r"\t+|[,;]", line.strip(",;"))]
    return cells if len(cells) > 1 else line.strip(",;").split()


def _columns(cells: list[str]) -> tuple[int, int] | None:
    """Where a header has the masculine and the feminine."""
    words = [re.findall(r"[^\W_]+", cell) for cell in cells]
    first, second = (
        [k for k, each in enumerate(words) if len(each) < 3 and any(map(name.fullmatch, each))]
        for name in (_MASCULINE, _FEMININE)
    )
    return (first[0], second[0]) if first and second and first != second else None


def _is_title(line: str, following: str) -> bool:
    """Its first words are no two forms of one noun, and it is not set out as the next line is."""
    first, second, *_ = [*_cells(line), ""]
    if second == "-" or (first[:3] == second[:3] and len(first) > 2):
        return False

    def layout(text: str) -> tuple[bool, ...]:
        text = text.strip(',;\t"')
        return text[0].isupper(), len(_cells(text)) > 2, bool(re.search("[,;\t]", text))

    return not second or layout(line) != layout(following)
