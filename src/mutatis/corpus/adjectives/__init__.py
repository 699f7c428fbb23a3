"""The adjectives whose probabilities `analysis=adjectives` compares."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from mutatis.corpus.pairs import Feature
from mutatis.errors import MutatisError
from mutatis.files import read_lines

Adjective = tuple[str, ...]  # its distinct forms, whose probabilities are summed

_HEADINGS = {"adjective", "adjectives", "masculine", "feminine", "singular", "plural", "forms"}


def bundled_adjectives(language: str, feature: Feature) -> list[Adjective]:
    """The paper's 30, or their translations: in the singular for gender, else in all forms."""
    path = Path(__file__).with_name(f"{language}.txt")
    if not path.is_file():
        raise MutatisError(f"no adjective list for {language}; set analysis.adjectives")
    lines = [line for _, line in read_lines(path)]
    return parse_adjectives(line.split("|")[0] if feature == "gender" else line for line in lines)


def read_adjectives(path: Path) -> list[Adjective]:
    return parse_adjectives((line for _, line in read_lines(path)), str(path))


def parse_adjectives(lines: Iterable[str], source: str = "analysis.adjectives") -> list[Adjective]:
    """One adjective a line, such as "rico/rica". Commas, semicolons and spaces part forms too."""
    adjectives: dict[Adjective, None] = {}
    for number, line in enumerate(lines, start=1):
        line = unicodedata.normalize("NFC", line.partition("#")[0])
        forms = tuple(dict.fromkeys(re.findall(r'[^\s/,;|"]+', line)))
        if not all(re.fullmatch(r"[^\W\d_]+(?:[-'’][^\W\d_]+)*", form) for form in forms):
            raise MutatisError(f"{source}, line {number}: expected forms such as rico/rica")
        if not {form.lower() for form in forms} <= _HEADINGS:
            adjectives[forms] = None
    if not adjectives:
        raise MutatisError(f"{source} lists no adjective")
    return list(adjectives)
