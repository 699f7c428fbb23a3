"""The one format of every language's word tables: lines under `[section]` headings."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mutatis.counterfactual.paradigm import Paradigm
from mutatis.errors import MutatisError
from mutatis.files import read_lines

_SHARED_RULES = Path(__file__).with_name("rules") / "shared.toml"


def read_sections(folders: Iterable[Path], name: str) -> dict[str, list[str]]:
    """The lines of each section, without `#` comments. A missing file or section is empty.

    A later folder's lines come first, since a form's first row wins.
    """
    sections: dict[str, list[str]] = defaultdict(list)
    for path in (folder / name for folder in reversed(list(folders))):
        lines = None
        for number, raw in read_lines(path) if path.exists() else ():
            line = raw.partition("#")[0].strip()
            if line.startswith("["):
                lines = sections[line.strip("[]")]
            elif line and lines is None:
                raise MutatisError(f"{path}, line {number}: a [section] must come first")
            elif line and lines is not None:
                lines.append(line)
    return sections


def read_word_lists(folders: Iterable[Path], name: str) -> dict[str, frozenset[str]]:
    """Each section as a set of space-separated words."""
    sections = read_sections(folders, name)
    lists = {title: frozenset(" ".join(lines).split()) for title, lines in sections.items()}
    return defaultdict(frozenset, lists)


def read_toml(path: Path) -> dict[str, Any]:
    return tomllib.loads("\n".join(line for _, line in read_lines(path)))


def read_settings(folders: Iterable[Path]) -> dict[str, Any]:
    """Each language.toml, with its lists of rules added to the shared ones."""
    settings = read_toml(_SHARED_RULES)
    for folder in folders:
        for key, value in read_toml(folder / "language.toml").items():
            if not isinstance(value, dict):
                settings[key] = value
            for stage, names in value.items() if isinstance(value, dict) else ():
                settings[key][stage] += names
    return settings


def index_paradigms(rows: Iterable[str]) -> dict[str, Paradigm]:
    """Each form's paradigm, from rows of two or four cells. A form's first row wins."""
    index: dict[str, Paradigm] = {}
    for row in rows:
        if len(row.split()) not in (2, 4):
            raise MutatisError(f"the row {row!r} must have two forms or four, with - for a gap")
        paradigm = Paradigm.of(*row.split())
        for cell in paradigm.cells:
            for form in cell:
                index.setdefault(form, paradigm)
    return index
