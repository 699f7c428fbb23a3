"""Gender and number of French nouns, adjectives and participles."""

import re
from pathlib import Path

from mutatis.counterfactual.endings import Endings
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.tables import read_sections, read_word_lists

_WORDS = read_word_lists([Path(__file__).parent], "inflection.txt")
_ROWS = read_sections([Path(__file__).parent], "inflection.txt")
_PLURALS = Endings(_ROWS["plurals"])
_FEMININES = Endings(_ROWS["feminines"])
_MASCULINES = Endings(_ROWS["masculines"])

_NATIVE = re.compile(r"[a-zàâäçéèêëîïôöùûüœæ-]*[aeiouyàâéèêîôûœ][a-zàâäçéèêëîïôöùûüœæ-]*")
_FOREIGN = re.compile(r"[^aeo]y$|sh$|[^u]man$|[^c]men$")
_UNINFLECTED = re.compile("(?:[ao]|[bkmwy]s?|(?:ing|gn|[cs]h)s?)$")  # "sympa", "design", "rétro"
_SINGULAR_IN_S = re.compile("|".join(f"(?:{end})$" for end in sorted(_WORDS["singulars_in_s"])))
_COMMON_GENDER = tuple(_WORDS["common_gender_endings"])


def plural(singular: str) -> str:
    first, hyphen, rest = singular.partition("-")
    if hyphen and first in _WORDS["inflected_first_parts"]:
        return f"{plural(first)}-{rest if '-' in rest else plural(rest)}"
    return _PLURALS.forward(singular) or singular


def singular(form: str, lemma: str = "") -> str:
    """The singular of a plural; any other form comes back as it is."""
    first, hyphen, rest = form.partition("-")
    if hyphen and singular(first) in _WORDS["inflected_first_parts"]:
        return f"{singular(first)}-{rest if '-' in rest else singular(rest)}"
    if form[:-1] in _WORDS["regular_singulars"] and form.endswith("s"):
        return form[:-1]
    if _SINGULAR_IN_S.search(form):
        return form
    if lemma != form and lemma and plural(lemma) == form:
        return lemma
    if form == lemma and form.endswith(("as", "is", "os", "us")):
        return form
    return _PLURALS.backward(form) or form


def feminine(masculine: str) -> str:
    first, hyphen, rest = masculine.partition("-")
    if hyphen and first in _WORDS["inflected_first_parts"] and "-" not in rest:
        return f"{feminine(first)}-{feminine(rest)}"
    return _FEMININES.forward(masculine) or masculine


def noun_paradigm(form: str, lemma: str) -> Paradigm | None:
    one = singular(form, lemma)
    first, hyphen, _ = one.partition("-")
    if hyphen and first not in _WORDS["inflected_first_parts"] | _WORDS["prefixes"]:
        return None
    if len(one) < 2 or not _NATIVE.fullmatch(one) or _FOREIGN.search(one):
        return None
    many = plural(one)
    return Paradigm.of(one, many) if form in (one, many) else None


def adjective_paradigm(form: str, lemma: str) -> Paradigm | None:
    prefix, hyphen, last = form.rpartition("-")
    if hyphen and not prefix.endswith("o") and prefix not in _WORDS["prefixes"]:
        return None
    if _UNINFLECTED.search(last):
        return None
    lemma = lemma.rpartition("-")[2]
    one = singular(last, lemma)
    masculine = _masculine(one, lemma) if one.endswith(("e", "ë")) else one
    singulars = [masculine, one if one != masculine else feminine(masculine)]
    cells = [prefix + hyphen + cell for cell in (*singulars, *map(plural, singulars))]
    return Paradigm.of(*cells) if form in cells else None


def _masculine(form: str, lemma: str) -> str:
    """The masculine of an adjective in -e, which may be the same word."""
    if form in _WORDS["common_gender_adjectives"]:
        return form
    if form.endswith(_COMMON_GENDER) and not _MASCULINES.forward(form):
        return form
    if lemma != form and feminine(lemma) == form and not lemma.endswith(("er", "ir")):
        return lemma
    return _MASCULINES.forward(form) or form
