"""From a noun's form to its entries in the lexicon, and from those to its paradigm."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from mutatis.counterfactual.frequencies import RAREST, frequency
from mutatis.counterfactual.languages.german import wiktionary
from mutatis.counterfactual.languages.german.declension import CASES, COLUMNS, adjective_stem
from mutatis.counterfactual.languages.german.wiktionary import Entry
from mutatis.counterfactual.paradigm import Paradigm

_ENDINGS = (
    "",
    "e",
    "n",
    "s",
    "en",
    "er",
    "es",
    "ns",
    "ern",
    "ens",
    "nen",
    "se",
    "sen",
    "ses",
    "ien",
)
# What a foreign noun loses in its plural: Museen, Themen, Rhythmen, Konten, Praktika.
_FOREIGN = ("um", "a", "us", "o", "on", "is")
_FEMININE_SUFFIX = re.compile(r"([^\W\d]{4,}(?:ung|heit|keit|schaft|tion|ität))(?:en)?")
_LAST_UMLAUT = re.compile(r"[äöü](?=[^äöü]*$)")
_PLAIN_VOWELS = {"ä": "a", "ö": "o", "ü": "u"}
_LINKS = ("", "s", "n", "es", "en", "er", "e")
_SHORTEST_PART = 3
_PLURAL_IN_USE = 0.05  # of its singular's uses
_CLEAR_LEAD = 5  # times as frequent, for one plural to be taken over another


def without_umlaut(word: str) -> str:
    return _LAST_UMLAUT.sub(lambda vowel: _PLAIN_VOWELS[vowel[0]], word)


@lru_cache(20_000)
def analyses(form: str) -> tuple[Entry, ...]:
    """The nouns that the form may belong to. A compound follows its last part."""
    if found := _listed(form):
        return found
    for first, last in splits(form):
        if found := _listed(last):
            return tuple(entry.prefixed(first) for entry in found)
    if derived := _FEMININE_SUFFIX.fullmatch(form):
        singular, plural = derived[1], derived[1] + "en"
        return (Entry(singular, "Fem", ((singular,),) * len(CASES), ((plural, plural),)),)
    # Before 1996 a short vowel could be followed by ß, as in Prozeß.
    if form.endswith("ß"):
        return tuple(_in_old_spelling(entry) for entry in analyses(form[:-1] + "ss"))
    return ()


def splits(word: str) -> Iterator[tuple[str, str]]:
    """Each way to read it as a compound, the longest last part first."""
    start = word.rfind("-") + 1
    if not word[start:].isalpha():
        return
    if start:
        yield word[:start], word[start:]
    for cut in range(start + _SHORTEST_PART, len(word) - _SHORTEST_PART + 1):
        if wiktionary.is_listed(word) or _is_a_word(word[start:cut]):
            yield word[:cut], word[cut:]


def _is_a_word(first: str) -> bool:
    stems = {first.removesuffix(link) for link in _LINKS} | {first + "e", first + "en"}
    return any(wiktionary.is_listed(x) or frequency(x, "de") > 100 * RAREST for x in stems)


def _listed(form: str) -> tuple[Entry, ...]:
    stems = [form.removesuffix(ending) for ending in _ENDINGS if form.endswith(ending)]
    lemmas = [*stems, *map(without_umlaut, stems)]
    if form.endswith(("en", "a", "i")):
        lemmas += [re.sub("(en|a|i)$", ending, form) for ending in _FOREIGN]
    entries = (entry for lemma in dict.fromkeys(lemmas) for entry in wiktionary.entries(lemma))
    found = [entry for entry in entries if entry.has(form) and not entry.is_adjectival]
    if stem := adjective_stem(form):
        entries = (
            entry for ending in ("er", "e", "es") for entry in wiktionary.entries(stem + ending)
        )
        found += [entry for entry in entries if entry.is_adjectival]
    return tuple(found)


def _in_old_spelling(entry: Entry) -> Entry:
    singulars = tuple(tuple(re.sub("ss$", "ß", x) for x in forms) for forms in entry.singulars)
    return entry._replace(singulars=singulars)


@lru_cache(20_000)
def noun_paradigm(entries: Sequence[Entry], form: str = "") -> Paradigm:
    """The entries of each gender in its columns. A plural that is in doubt is a gap."""
    cells: dict[frozenset[str], tuple[str, ...]] = {}
    for gender in {entry.gender for entry in entries}:
        own = [entry for entry in entries if entry.gender == gender]
        plural, dative = _plural(own, form)
        for place, case in enumerate(CASES):
            forms = tuple(dict.fromkeys(x for entry in own for x in entry.singulars[place]))
            if case == "Gen":  # Jahres or Jahrs
                forms = tuple(sorted(forms, key=lambda each: -frequency(each, "de")))
            cells[frozenset((gender or "Masc", "Sing", case))] = forms
            many = dative if case == "Dat" else plural
            cells[frozenset((gender or "Masc", "Plur", case))] = (many,) if many else ()
    return Paradigm(tuple(cells.get(column, ()) for column in COLUMNS), COLUMNS)


def _plural(entries: Sequence[Entry], form: str) -> tuple[str, str]:
    """The one that the text has, else the only one in common use: Bänke and Banken differ."""
    lemma, plurals = entries[0].lemma, [each for entry in entries for each in entry.plurals]
    singulars = {x for entry in entries for forms in entry.singulars for x in forms}
    # A plural that is spelled as the singular has that one's count too: Laden, beside Läden.
    least = _PLURAL_IN_USE * frequency(lemma, "de")
    if any(x not in singulars and frequency(x, "de") > least for x, _ in plurals):
        plurals = [each for each in plurals if each[0] != lemma]
    plurals = [each for each in plurals if form in each] or plurals
    counts = {each: frequency(each[0], "de") for each in plurals}
    first, *others = sorted(counts, key=lambda each: -counts[each]) or [("", "")]
    rivals = [counts[each] for each in others if each[0] != first[0]]
    is_clear = not rivals or form in first or counts[first] > _CLEAR_LEAD * rivals[0]
    return first if is_clear else ("", "")
