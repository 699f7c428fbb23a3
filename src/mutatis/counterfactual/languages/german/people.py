"""Person nouns: those that the lexicon also has with -in, and those of persons.txt."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from mutatis.counterfactual.frequencies import frequency
from mutatis.counterfactual.languages.german import wiktionary
from mutatis.counterfactual.languages.german.declension import Adjectives, adjective_stem
from mutatis.counterfactual.languages.german.nouns import (
    analyses,
    noun_paradigm,
    splits,
    without_umlaut,
)
from mutatis.counterfactual.languages.german.wiktionary import Entry
from mutatis.counterfactual.lexicon import read_lexicon
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.persons import Person, Persons

_UMLAUTS = {"a": "ä", "o": "ö", "u": "ü"}
_SHORTEST_BASE = 5
_SHORTEST_LISTED = 4  # Ehemann ends in a person, and Europa does not


class GermanPersons(Persons):
    """The sections `persons`, `ambiguous`, `fixed` and `things` hold lemmas, not forms."""

    def __init__(self, table: Mapping[str, frozenset[str]], adjectives: Adjectives) -> None:
        self._adjectives = adjectives
        self._feminines: dict[str, str] = {}
        self._masculines: dict[str, str] = {}
        for entry in sorted(table["persons"] | table["ambiguous"]):
            if ":" in entry:
                self._pair(*entry.split(":"))
        self._ambiguous = {entry.partition(":")[0] for entry in table["ambiguous"]}
        self._certain = {entry.partition(":")[0] for entry in table["persons"]}
        self._listed = self._certain | self._masculines.keys()
        self._fixed, self._things = set(table["fixed"]), set(table["things"])
        self.find = lru_cache(20_000)(self._find)

    def __iter__(self) -> Iterator[Paradigm]:
        return (person.paradigm for person in map(self.find, self._feminines) if person)

    def include(self, paradigms: Mapping[str, Paradigm]) -> None:
        """German has no table of relatives."""

    def is_listed(self, form: str) -> bool:
        return self.find(form) is not None

    def has_fixed_gender(self, form: str) -> bool:
        lemmas = [entry.lemma for entry in analyses(form)]
        return not self._fixed.isdisjoint([form, *lemmas]) and not self.find(form)

    def extend(self, path: Path) -> None:
        for masculine, feminine in read_lexicon(path):
            if feminine == "-":
                self._fixed.add(masculine)
            else:
                self._pair(masculine, feminine)
                self._certain.add(masculine)
                self._fixed.discard(masculine)
                self._things.discard(masculine)
        self.find.cache_clear()

    def _pair(self, masculine: str, feminine: str) -> None:
        self._feminines[masculine] = feminine
        self._masculines[feminine] = masculine

    def _find(self, form: str) -> Person | None:
        entries = analyses(form)
        for entry in entries:
            if not (person := self._of_entry(entry)) or not person.paradigm.readings(form):
                continue
            # "Zeugen" and "Erben" are also forms of Zeug and of das Erbe.
            is_homonym = any(not self._of_entry(other) for other in entries)
            is_certain = person.paradigm.lemma in self._certain or (
                person.certain and not is_homonym
            )
            return person._replace(certain=is_certain)
        return None

    def _of_entry(self, entry: Entry) -> Person | None:
        if entry.gender not in ("Masc", "Fem"):
            return None
        for first, last in (("", entry.lemma), *splits(entry.lemma)):
            is_whole = not first or first.endswith("-") or len(last) >= _SHORTEST_BASE
            if is_whole and (last in self._fixed or last in self._things):
                return None
            is_relative = last in self._listed and (is_whole or len(last) >= _SHORTEST_LISTED)
            if first and len(last) < _SHORTEST_BASE and not is_relative:
                continue
            if couple := self._couple(last, entry):
                return self._person(entry, first, *couple)
        return None

    def _couple(self, lemma: str, entry: Entry) -> tuple[str, str] | None:
        """The lemma and its counterpart, the masculine first."""
        if entry.gender == "Masc" and lemma in self._feminines:
            return lemma, self._feminines[lemma]
        if entry.gender == "Fem" and lemma in self._masculines:
            return self._masculines[lemma], lemma
        if entry.is_adjectival:
            stem = adjective_stem(lemma) or lemma
            has_both = _entries(stem + "er", "Masc") and _entries(stem + "e", "Fem")
            return (stem + "er", stem + "e") if has_both else None
        if lemma.endswith(("mann", "männin")):  # Kauffrau is in use, and Kaufmännin is not
            return None
        if entry.gender == "Masc":
            feminines = (each for each in _possible_feminines(lemma) if _masculine(each) == lemma)
            feminine = max(feminines, key=lambda each: frequency(each, "de"), default=None)
            return (lemma, feminine) if feminine else None
        masculine = _masculine(lemma)
        return (masculine, lemma) if masculine else None

    def _person(self, entry: Entry, first: str, masculine: str, feminine: str) -> Person | None:
        if masculine in self._fixed or masculine in self._things or masculine.endswith("ling"):
            return None
        is_certain = masculine not in self._ambiguous or feminine == entry.lemma[len(first) :]
        # A listed compound with no feminine of its own may be a machine: Staubsauger.
        if (
            first
            and wiktionary.is_listed(entry.lemma)
            and entry.gender == "Masc"
            and not entry.is_adjectival
        ):
            is_certain &= not masculine.endswith(("er", "or")) or masculine in self._certain
        men, women = _entries(masculine, "Masc"), _entries(feminine, "Fem")
        women = women or _regular_feminine(feminine)
        if not men or not women:
            return None
        both = tuple(each.prefixed(first) for each in (men[0], women[0]))
        return Person(self._of_both(*both), is_certain)

    def _of_both(self, man: Entry, woman: Entry) -> Paradigm:
        if not man.is_adjectival:
            return noun_paradigm((man, woman))
        paradigm = self._adjectives.paradigm(man.lemma.removesuffix("er"), ("Masc", "Fem"))
        if woman.is_adjectival:
            return paradigm
        plain = noun_paradigm((woman,))  # Beamter, Beamtin
        declined = zip(paradigm.columns, paradigm.cells, strict=True)
        in_plain = frozenset[str]().union(*plain.columns)
        cells = (plain.spellings(x & in_plain) if "Fem" in x else cell for x, cell in declined)
        return Paradigm(tuple(cells), paradigm.columns)


def _entries(lemma: str, gender: str) -> list[Entry]:
    return [entry for entry in wiktionary.entries(lemma) if entry.gender == gender]


def _masculine(feminine: str) -> str | None:
    """The noun that it is derived from. Ärztin has one, and Medizin has none."""
    plural = feminine + "nen"
    if not feminine.endswith("in") or not any(x.has(plural) for x in _entries(feminine, "Fem")):
        return None
    stem = feminine.removesuffix("in")
    plain = without_umlaut(stem)
    # Schützin is from Schütze, though there is a Schutz, and Wanderin from Wanderer.
    options = (stem, stem + "e", plain, plain + "e", stem + "er")
    found = [entry for each in options for entry in _entries(each, "Masc")]
    weak = [entry for entry in found if entry.lemma.endswith("e") and entry.has(entry.lemma + "n")]
    return (weak or found)[0].lemma if found else None


def _possible_feminines(masculine: str) -> list[str]:
    stem = masculine.removesuffix("er" if masculine.endswith("erer") else "e")
    vowels = [place for place, letter in enumerate(stem) if letter in _UMLAUTS]
    umlauted = [stem[:x] + _UMLAUTS[stem[x]] + stem[x + 1 :] for x in reversed(vowels[-2:])]
    return [each + "in" for each in (stem, *umlauted)]


def _regular_feminine(lemma: str) -> list[Entry]:
    """For a user's noun in -in that the lexicon lacks."""
    plural = lemma + "nen"
    return (
        [Entry(lemma, "Fem", ((lemma,),) * 4, ((plural, plural),))] if lemma.endswith("in") else []
    )
