"""The one format of every language's word tables: lines under `[section]` headings."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from mutatis.counterfactual.features import Cell
from mutatis.counterfactual.misspelt import unknown
from mutatis.counterfactual.paradigm import COLUMNS, Paradigm
from mutatis.errors import MutatisError
from mutatis.files import read_lines


def read_sections(folders: Iterable[Path], name: str) -> dict[str, list[str]]:
    """The lines of each section, without `#` comments. A missing file or section is empty.

    A later folder's lines come first, since a form's first row wins.
    """
    sections: dict[str, list[str]] = defaultdict(list)
    for path in (path for folder in reversed(list(folders)) for path in _files(folder, name)):
        lines = None
        for number, raw in read_lines(path):
            line = raw.partition("#")[0].strip()
            if line.startswith("["):
                lines = sections[line.strip("[]")]
            elif line and lines is None:
                raise MutatisError(f"{path}, line {number}: a [section] must come first")
            elif line and lines is not None:
                lines.append(line)
    return sections


def _files(folder: Path, name: str) -> list[Path]:
    """The table, and then its parts from other sources, such as `persons.wordnet.txt`."""
    return [*folder.glob(name), *sorted(folder.glob(name.replace(".", ".*.")))]


def read_word_lists(folders: Iterable[Path], name: str) -> dict[str, frozenset[str]]:
    """Each section as a set of space-separated words."""
    sections = read_sections(folders, name)
    lists = {title: frozenset(" ".join(lines).split()) for title, lines in sections.items()}
    return defaultdict(frozenset, lists)


@cache
def bundled_sections() -> frozenset[str]:
    """The names of the word lists and paradigm tables that any bundled language has."""
    folders = Path(__file__).with_name("languages").iterdir()
    names = ("grammar.txt", "paradigms.txt")
    paths = [path for folder in folders for name in names for path in _files(folder, name)]
    texts = "\n".join(path.read_text("utf-8") for path in paths)
    return frozenset(re.findall(r"\n\[(\w+)\]", "\n" + texts))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(line for _, line in read_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise MutatisError(f"{path}: {error}") from error


def check_columns(tables: Mapping[str, list[str]], values: Collection[str]) -> None:
    """Refuse a row such as `= Masc+Nmo` that names a value which the language has not declared."""
    for name, rows in tables.items():
        headings = " ".join(row[1:] for row in rows if row.startswith("="))
        for value in set(re.findall(r"[^\s+/]+", headings)).difference(values):
            fault = unknown(value, "value that language.toml declares", values)
            raise MutatisError(f"paradigms.txt, [{name}]: {fault}")


def index_paradigms(
    rows: Iterable[str], usual: Sequence[Cell] = COLUMNS, section: str = ""
) -> dict[str, Paradigm]:
    """Each form's paradigm. A form's first row wins.

    A row has the `usual` columns, unless one such as `= Masc+Nom Masc+Acc` has named others.
    """
    index: dict[str, Paradigm] = {}
    usual = COLUMNS if usual == COLUMNS else usual  # which also take rows of two
    named: list[list[Cell]] = []  # for each cell of a row, the columns that it fills
    for row in rows:
        cells = row.split()
        if cells[0] == "=":
            named = [_bundles(name) for name in cells[1:]]
            continue
        sizes = (len(named),) if named else (2, 4) if usual is COLUMNS else (len(usual),)
        if len(cells) not in sizes:
            needed = "two forms or four" if len(sizes) > 1 else f"{sizes[0]} forms"
            raise MutatisError(
                f"paradigms.txt, [{section}]: the row {row!r} must have {needed}, with - for a gap;"
                " or name its cells in a row above it, such as `= Sing Plur`"
            )
        if named:
            filled = {x: cell for cell, own in zip(cells, named, strict=True) for x in own}
            paradigm = Paradigm.of(*filled.values(), columns=list(filled))
        else:
            paradigm = Paradigm.of(*cells, columns=usual)
        for cell in paradigm.cells:
            for form in cell:
                index.setdefault(form, paradigm)
    return index


def _bundles(name: str) -> list[Cell]:
    """`Masc/Fem+Plur` names two columns."""
    return [frozenset(each) for each in product(*(part.split("/") for part in name.split("+")))]
