"""The one format of every language's word tables: lines under `[section]` headings."""

from collections import defaultdict
from collections.abc import Iterable
from importlib.resources import files

from mutatis.counterfactual.paradigm import Paradigm


def read_sections(package: str, name: str) -> dict[str, list[str]]:
    """The lines of each section of a table in `package`, without `#` comments."""
    sections: dict[str, list[str]] = {}
    for raw in files(package).joinpath(name).read_text(encoding="utf-8").splitlines():
        line = raw.partition("#")[0].strip()
        if line.startswith("["):
            lines = sections.setdefault(line.strip("[]"), [])
        elif line:
            lines.append(line)
    return sections


def read_word_lists(package: str, name: str) -> dict[str, frozenset[str]]:
    """Each section as a set of space-separated words. A missing section is empty."""
    sections = read_sections(package, name)
    lists = {title: frozenset(" ".join(lines).split()) for title, lines in sections.items()}
    return defaultdict(frozenset, lists)


def index_paradigms(rows: Iterable[str]) -> dict[str, Paradigm]:
    """Each form's paradigm, from rows of two or four cells. A form's first row wins."""
    index: dict[str, Paradigm] = {}
    for row in rows:
        paradigm = Paradigm.of(*row.split())
        for cell in paradigm.cells:
            for form in cell:
                index.setdefault(form, paradigm)
    return index
