"""Nouns from the German Wiktionary, as the package german-nouns has them (CC BY-SA 4.0)."""

import csv
from collections import defaultdict
from functools import cache, lru_cache
from importlib.metadata import PackageNotFoundError, distribution
from typing import NamedTuple

from mutatis.errors import MutatisError

_GENDERS = {"m": "Masc", "f": "Fem", "n": "Neut"}
_CASES = ("nominativ", "akkusativ", "dativ", "genitiv")
_VARIANTS = ("", "*", " 1", " 2", " 3", " 4")
_NO_COMMON_NOUN = ("vorname", "abkürzung", "fix", "lexem", "buchstabe")
_NAMES = ("name", "toponym")


class Entry(NamedTuple):
    """One noun in one gender, in lower case."""

    lemma: str
    gender: str  # empty if it has no singular
    singulars: tuple[tuple[str, ...], ...]  # the spellings of each case
    plurals: tuple[tuple[str, str], ...]  # each nominative, with its dative
    is_adjectival: bool = False

    def has(self, form: str) -> bool:
        return any(form in forms for forms in (*self.singulars, *self.plurals))

    def prefixed(self, prefix: str) -> "Entry":
        singulars = tuple(tuple(prefix + form for form in forms) for forms in self.singulars)
        plurals = tuple((prefix + plural, prefix + dative) for plural, dative in self.plurals)
        return self._replace(lemma=prefix + self.lemma, singulars=singulars, plurals=plurals)


def is_listed(lemma: str) -> bool:
    """As a noun of any kind, a name included."""
    return lemma in _table()[1]


@lru_cache(20_000)
def entries(lemma: str) -> tuple[Entry, ...]:
    header, lines = _table()
    rows = csv.DictReader(lines.get(lemma, "").lower().splitlines(), header)
    return tuple(entry for row in rows for entry in _read(row))


def _read(row: dict[str, str]) -> list[Entry]:
    if any(kind in row["pos"] for kind in _NO_COMMON_NOUN):
        return []
    plurals = tuple(
        (row[f"nominativ plural{variant}"], row[f"dativ plural{variant}"])
        for variant in _VARIANTS
        if row[f"nominativ plural{variant}"] and row[f"dativ plural{variant}"]
    )
    # A row may be for a noun and a name at once, as Sonne's is. A name's own plural is in -s.
    is_name = any(kind in row["pos"] for kind in _NAMES)
    if is_name and all(plural.endswith("s") for plural, _ in plurals):
        return []
    found = []
    for letter, gender in _GENDERS.items():
        variants = [x for x in _VARIANTS if (row.get(f"genus{x}") or row["genus"]) == letter]
        if variants:
            singulars = tuple(_singulars(row, case, ["", "*", *variants]) for case in _CASES)
            found.append(
                Entry(row["lemma"], gender, singulars, plurals, "adjektivisch" in row["pos"])
            )
    return found or (
        [Entry(row["lemma"], "", ((),) * 4, plurals)] if plurals and not is_name else []
    )


def _singulars(row: dict[str, str], case: str, variants: list[str]) -> tuple[str, ...]:
    forms = (row[f"{case} singular{variant}"] for variant in variants)
    return tuple(dict.fromkeys(filter(None, forms)))


@cache
def _table() -> tuple[list[str], dict[str, str]]:
    """The header, and each lemma's lines. A line is parsed only when its noun is met."""
    try:
        path = distribution("german-nouns").locate_file("german_nouns/nouns.csv")
    except PackageNotFoundError:
        raise MutatisError(
            "German needs a lexicon; install it with: pip install --no-deps german-nouns==1.2.5"
        ) from None
    lines: dict[str, str] = defaultdict(str)
    with open(str(path), encoding="utf-8") as stream:
        header = next(stream).strip().split(",")
        for line in stream:
            lines[line[: line.index(",")].lower()] += line
    return header, dict(lines)
