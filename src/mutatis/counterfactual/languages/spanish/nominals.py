"""Gender and number of Spanish nouns, adjectives and participles."""

import re
from pathlib import Path

from mutatis.counterfactual.languages.spanish.spelling import (
    keep_stress,
    stressed_vowel,
    unaccented,
)
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.tables import read_word_lists

_WORDS = read_word_lists([Path(__file__).parent], "inflection.txt")
_PLURALS = dict(entry.split(":") for entry in _WORDS["irregular_plurals"])
_SINGULARS = {plural: singular for singular, plural in _PLURALS.items()}

_NATIVE = re.compile(r"[a-zñáéíóúü]+")
_FOREIGN = re.compile(
    r"[kw]|sh|th|ph|ck|oo[^pr]|ss|tt|ff|pp|[^aeiou]y$|[^aeiouáéíóú][^aeiouáéíóús]$"
)
_TAKES_ES = re.compile(r".*[aeiouáéíóú][lrndjy]")
_ADDS_A = ("or", "ón", "án", "ín", "és")
_COMMON_GENDER = re.compile(r".{2,}(?:ista|crata|iarra|[íi]cola|iatra|[óo]pata)")


def plural(singular: str) -> str:
    if singular in _PLURALS:
        return _PLURALS[singular]
    if singular.endswith(("í", "ú")):
        return singular + "es"
    if singular.endswith(("s", "x")):
        is_oxytone = not re.search("[aeiou][^aeiou]", singular[stressed_vowel(singular) + 1 :])
        is_native = re.search("[aeiouáéíóú][sx]$", singular)
        is_hiatus = re.search("[íú][aeo]s$|[aeo]{2}s$", singular)
        takes_es = is_oxytone and is_native and not is_hiatus
        return keep_stress(singular, singular + "es") if takes_es else singular
    if singular.endswith("z"):
        return keep_stress(singular, singular[:-1] + "ces")
    if _TAKES_ES.fullmatch(singular):
        return keep_stress(singular, singular + "es")
    return singular + "s"


def singular(form: str, lemma: str = "") -> str:
    """The singular of a plural; any other form comes back as it is."""
    if form in _SINGULARS:
        return _SINGULARS[form]
    if not form.endswith("s") or _is_singular_in_s(form):
        return form
    short, stem = form[:-1], form[:-2]
    if not form.endswith("es") or short in _WORDS["singulars_in_e"]:
        return short
    if stem.endswith(("í", "ú")):
        return stem
    if re.search("[aeiouáéíóú]c$", stem):
        return short if lemma == short else keep_stress(form, stem[:-1] + "z")
    if re.search("[aeiouáéíóú]s$", stem) or _TAKES_ES.fullmatch(stem):
        if stem.endswith(("aj", "oid")):
            return short
        is_regular = stem.endswith(("ion", "dad", "dor", "al", "or"))
        return short if lemma == short and not is_regular else keep_stress(form, stem)
    return short


def feminine(masculine: str) -> str:
    if masculine.endswith(("o", "e")):
        return masculine[:-1] + "a"
    return keep_stress(masculine, masculine + "a")


def noun_paradigm(form: str, lemma: str) -> Paradigm | None:
    one = singular(form, lemma)
    is_listed = one in _PLURALS
    if one.endswith("ion") and not is_listed:
        return None  # it lacks its accent
    if not is_listed and (len(one) < 3 or not _NATIVE.fullmatch(one) or _FOREIGN.search(one)):
        return None
    if not is_listed and not re.search("[aeiouáéíóú][lrndjyzsx]?$", one):
        return None
    many = plural(one)
    return Paradigm.of(one, many) if form in (one, many) else None


def adjective_paradigm(form: str, lemma: str) -> Paradigm | None:
    prefix, hyphen, last = form.rpartition("-")
    one = singular(last, lemma)
    if _FOREIGN.search(one) and not one.endswith(("o", "a", "és", "í", "ense")):
        return None
    if last.endswith("ó"):
        return None  # a preterite that a parser took for an adjective
    masculine = _masculine(one) if one.endswith("a") else one
    singulars = [masculine, feminine(masculine) if _has_feminine(masculine) else masculine]
    cells = [prefix + hyphen + cell for cell in (*singulars, *map(plural, singulars))]
    return Paradigm.of(*cells) if form in cells else None


def _is_singular_in_s(form: str) -> bool:
    if form in _WORDS["singulars_in_s"] or form in _PLURALS:
        return True
    if form[:-1] in _WORDS["vowel_final"]:
        return False
    return form.endswith(("is", "us", "ás", "és", "ís", "ós", "ús"))


def _has_feminine(masculine: str) -> bool:
    if masculine in _WORDS["one_gender_adjectives"] or masculine.endswith(("erior", "color")):
        return False
    return masculine.endswith(("o", *_ADDS_A)) or masculine in _WORDS["consonant_masculines"]


_FROM_FEMININE = {feminine(word): word for word in _WORDS["consonant_masculines"]}


def _masculine(form: str) -> str:
    """The masculine of an adjective in -a, which may be the same word."""
    stem = form[:-1]
    if form in _FROM_FEMININE:
        return _FROM_FEMININE[form]
    if stem + "o" in _WORDS["masculines_in_o"]:
        return stem + "o"
    if form in _WORDS["one_gender_adjectives"] or _COMMON_GENDER.fullmatch(form):
        return form
    if form.endswith(("ora", "ona", "esa")) and form == unaccented(form):
        return keep_stress(form, stem)
    return stem + "o"
