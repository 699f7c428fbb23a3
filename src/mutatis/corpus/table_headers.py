"""Which line of a table is its header."""

import re
from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum
from itertools import pairwise
from pathlib import Path
from statistics import median_high

import regex

from mutatis.errors import MutatisError

SEPARATORS = "\t;,|"
TOP_LINES = 40
"""The header lies among these."""

_SENTENCE_END = regex.compile(r"""[\p{Sentence_Terminal}…]["'”’»)\s]*$""")
# Two words, or three characters of a script that is written without spaces.
_PHRASE = regex.compile(r"\S\s+\S|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{3}")


class Shape(IntEnum):
    WORD = 0
    PHRASE = 1
    SENTENCE = 2

    @classmethod
    def of(cls, cells: Iterable[str]) -> "Shape":
        """That of the cell which is most like a sentence."""
        cells = list(cells)
        if any(_SENTENCE_END.search(cell) for cell in cells):
            return cls.SENTENCE
        return cls.PHRASE if any(_PHRASE.search(cell) for cell in cells) else cls.WORD


def column_key(name: str) -> str:
    """A header in lower case, with single spaces between its words."""
    return " ".join(name.replace("_", " ").lower().split())


def header_line(
    path: Path, top: Sequence[str], required: Collection[str], known: Sequence[Collection[str]]
) -> int:
    """The header's index in `top`. If no line names the `required` columns, the closest one's."""
    lines = {k: pieces for k, line in enumerate(top) if (pieces := _pieces(line))}
    if not lines:
        raise MutatisError(f"{path} is empty")
    keys = {k: {column_key(piece) for piece in pieces} for k, pieces in lines.items()}
    wanted = [
        {column_key(piece) for name in names for piece in _pieces(name)}
        for names in ([required] if required else known)
    ]
    for k in lines:
        if any(names <= keys[k] for names in wanted):
            return k
    if required:
        return max(lines, key=lambda k: (len(wanted[0] & keys[k]), len(keys[k]) > 1))
    shapes = {k: Shape.of(pieces) for k, pieces in lines.items() if len(pieces) > 1}
    if not shapes:
        raise MutatisError(f"{path} is not a table with a header and two columns of text")
    return _above_the_body(shapes)


def stands_out(names: Sequence[str], rows: Iterable[Sequence[str]]) -> bool:
    """Whether `names` are plainer than most `rows`, as a header is and a first row is not."""
    shapes = [Shape.of(row) for row in rows if all(row)]
    own = Shape.of(names)
    if own is Shape.PHRASE:  # it might be a sentence that lacks its full stop
        is_short = all(len(name.split()) <= 3 for name in names)
        return is_short and shapes.count(Shape.SENTENCE) >= 0.9 * len(shapes)
    return own is Shape.WORD and (not shapes or median_high(shapes) > own)


def _above_the_body(shapes: dict[int, Shape]) -> int:
    """The line before the first that is shaped like the body, or else the first of all."""
    lower_half = list(shapes.values())[len(shapes) // 2 :]
    # One row without a full stop shows that such a row need not be a header.
    body = max(Shape.PHRASE, min(lower_half[1:] or lower_half))
    for above, below in pairwise(shapes):
        if shapes[above] < body <= shapes[below]:
            return above
    return next(iter(shapes))


def _pieces(line: str) -> list[str]:
    """A line's cells, roughly, whatever separates them. pandas's index is none of them."""
    pieces = (piece.strip().strip('"').strip() for piece in re.split(f"[{SEPARATORS}]", line))
    return [piece for piece in pieces if piece and not piece.startswith("Unnamed: ")]
