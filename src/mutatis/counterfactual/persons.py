"""Which nouns name people, and their forms in both genders."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mutatis.counterfactual.features import Feature
from mutatis.counterfactual.lexicon import read_lexicon
from mutatis.counterfactual.paradigm import Paradigm

PERSON_SECTIONS = (
    "persons", "common", "ambiguous", "ambiguous_common", "ambiguous_feminine", "languages",
    "fixed", "prefixes", "suffixes", "ambiguous_suffixes", "things",
)  # fmt: skip

_CACHED_FORMS = 20_000
_SHORTEST_STEM = 2
_SHORTEST_BASE = 4
_SHORTEST_THING = 7


class Person(NamedTuple):
    paradigm: Paradigm
    certain: bool  # False if a form also names a thing, so that the sentence must show a person
    is_language: bool = False  # and that thing is a language, as "el italiano" is
    masculine_is_person: bool = False  # one form, and only the feminine is a thing: "la policía"


class Persons:
    """A lexicon from the sections of a language's `persons.txt`.

    An entry is a masculine singular with a regular feminine, or as in `actor:actriz`.

    persons, common: nouns with two forms, and with one form for both genders.
    ambiguous, ambiguous_common: the same, but they also name things.
    ambiguous_feminine: only the feminine also names a thing.
    languages: peoples whose masculine singular is also a language.
    fixed: people of one grammatical gender.
    prefixes, suffixes, ambiguous_suffixes (`ólogo:óloga`): how unlisted nouns are recognised.
    things: what those would take for a person.
    """

    def __init__(
        self,
        table: Mapping[str, frozenset[str]],
        feminine: Callable[[str], str],
        plural: Callable[[str], str],
        masculine_plural: Callable[[str], str],
    ) -> None:
        self._feminine, self._plurals = feminine, (masculine_plural, plural)
        self._index: dict[str, Person] = {}
        for section, certain in (("ambiguous_common", False), ("common", True)):
            for entry in sorted(table[section]):
                self._add(f"{entry}:{entry}", certain)
        for section, certain in (("persons", True), ("ambiguous", False)):
            for entry in sorted(table[section]):
                self._add(entry, certain)
        for entry in sorted(table["ambiguous_feminine"]):
            paradigm = self._paradigm(entry)
            feminines = {form for cell in paradigm.cells[1::2] for form in cell}
            for cell in paradigm.cells:
                is_certain = cell[0] not in feminines
                person = Person(paradigm, is_certain, masculine_is_person=True)
                self._index.update(dict.fromkeys(cell, person))
        for entry in sorted(table["languages"]):
            self._add(entry, certain=False, is_language=True)
        self._fixed = self._with_plurals(table["fixed"])
        self._things = self._with_plurals(table["things"])
        self._prefixes = tuple(sorted(table["prefixes"], key=lambda prefix: (-len(prefix), prefix)))
        self._suffixes = [
            (self._paradigm(entry), section == "suffixes")
            for section in ("suffixes", "ambiguous_suffixes")
            for entry in sorted(table[section], key=lambda entry: (-len(entry), entry))
        ]
        self._endings = tuple(
            form for suffix, _ in self._suffixes for cell in suffix.cells for form in cell
        )
        self.find = lru_cache(_CACHED_FORMS)(self._find)

    def __iter__(self) -> Iterator[Paradigm]:
        """The listed nouns."""
        return iter(dict.fromkeys(person.paradigm for person in self._index.values()))

    def _find(self, form: str) -> Person | None:
        if person := self._index.get(form):
            return person
        if form in self._things or form in self._fixed:
            return None
        return self._by_affix(form)

    def paradigm(self, form: str, feature: Feature) -> Paradigm | None:
        """Both genders of a person noun. Its number needs no lexicon."""
        person = self.find(form) if feature.of_persons else None
        return person.paradigm if person else None

    def include(self, paradigms: Mapping[str, Paradigm]) -> None:
        """Those of these forms that are not yet listed."""
        self._index = {form: Person(each, True) for form, each in paradigms.items()} | self._index
        self.find.cache_clear()

    def is_listed(self, form: str) -> bool:
        return form in self._index

    def has_fixed_gender(self, form: str) -> bool:
        return form in self._fixed and form not in self._index

    def extend(self, path: Path) -> None:
        """Add a user's rows: `masculine feminine`, or `noun -` for a noun to leave alone."""
        for masculine, feminine in read_lexicon(path):
            if feminine != "-":
                self._add(f"{masculine}:{feminine}", certain=True)
                continue
            person = self._index.get(masculine) or self._by_affix(masculine)
            forms = {form for cell in person.paradigm.cells for form in cell} if person else set()
            self._fixed |= forms | self._with_plurals([masculine])
            for form in forms:
                self._index.pop(form, None)
        self.find.cache_clear()

    def _add(self, entry: str, certain: bool, is_language: bool = False) -> None:
        person = Person(self._paradigm(entry), certain, is_language)
        self._index.update((form, person) for cell in person.paradigm.cells for form in cell)

    def _paradigm(self, entry: str) -> Paradigm:
        masculine, _, feminine = entry.partition(":")
        singulars = [masculine, feminine or self._feminine(masculine)]
        plurals = [
            "/".join(map(plural, cell.split("/")))
            for plural, cell in zip(self._plurals, singulars, strict=True)
        ]
        return Paradigm.of(*singulars, *plurals)

    def _with_plurals(self, singulars: Iterable[str]) -> set[str]:
        return {
            form for one in singulars for form in (one, *(plural(one) for plural in self._plurals))
        }

    def _by_affix(self, form: str) -> Person | None:
        return self._by_prefix(form) or self._by_suffix(form)

    def _by_prefix(self, form: str) -> Person | None:
        if not form.startswith(self._prefixes):
            return None
        for prefix in self._prefixes:
            base = form.removeprefix(prefix).removeprefix("-")
            person = self._index.get(base) if form.startswith(prefix) else None
            if person and person.certain and len(base) >= _SHORTEST_BASE:
                return Person(_prefixed(form.removesuffix(base), person.paradigm), True)
        return None

    def _by_suffix(self, form: str) -> Person | None:
        if not form.endswith(self._endings) or not form.isalpha():
            return None
        for suffix, certain in self._suffixes:
            for cell in suffix.cells:
                stem = form.removesuffix(cell[0])
                if stem != form and len(stem) >= _SHORTEST_STEM:
                    paradigm = _prefixed(stem, suffix)
                    is_thing = any(self._is_thing(cell[0]) for cell in paradigm.cells)
                    return None if is_thing else Person(paradigm, certain)
        return None

    def _is_thing(self, form: str) -> bool:
        """A listed thing, or a compound of one, such as "turborreactor"."""
        tails = (form[start:] for start in range(len(form) - _SHORTEST_THING + 1))
        return form in self._things or not self._things.isdisjoint(tails)


def _prefixed(prefix: str, paradigm: Paradigm) -> Paradigm:
    return Paradigm(tuple(tuple(prefix + form for form in cell) for cell in paradigm.cells))
