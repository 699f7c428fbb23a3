"""Gender and number of Italian nouns, adjectives and participles."""

import re
from pathlib import Path

from mutatis.counterfactual.context import Context
from mutatis.counterfactual.endings import Endings
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.rules import term
from mutatis.counterfactual.tables import read_sections, read_word_lists
from mutatis.counterfactual.tree import Node

_WORDS = read_word_lists([Path(__file__).parent], "inflection.txt")
_ROWS = read_sections([Path(__file__).parent], "inflection.txt")
_PLURALS = Endings(_ROWS["plurals"])
_MASCULINE_PLURALS = Endings(_ROWS["masculine_plurals"])
_FEMININES = Endings(_ROWS["feminines"])
_SINGULARS = Endings(_ROWS["singulars"])

_WORD = re.compile(r"[a-zàèéìòù]*[aeiouàèéìòù][a-zàèéìòù]*")
_ENDS_IN_E = tuple(_WORDS["adjective_endings_in_e"])
_ENDS_IN_O = tuple(_WORDS["adjective_endings_in_o"])
_SUFFIXES_IN_O = ("an", "in", "os", "iv", "ic", "at", "it", "ut", "st", "tt", "issim")
_MASCULINE_IN_A = tuple(_WORDS["masculine_endings_in_a"])
_COMMON_GENDER = re.compile(
    r".{3,}(?:ista|cida)|entusiasta|(?:id|ken|cipr)iota|(?:ipocr|vietnam|saud|sci|sunn|moscov)ita|belga"
)


def plural(singular: str) -> str:
    """The plural of a noun, taken for a feminine if it ends in -a."""
    if singular in _WORDS["invariable_nouns"]:
        return singular
    return _PLURALS.forward(singular) or singular


def masculine_plural(singular: str) -> str:
    if singular in _WORDS["invariable_nouns"]:
        return singular
    return _MASCULINE_PLURALS.forward(singular) or plural(singular)


def feminine(masculine: str) -> str:
    return _FEMININES.forward(masculine) or masculine


def noun_paradigm(form: str, lemma: str) -> Paradigm | None:
    if len(form) < 2 or not _WORD.fullmatch(form) or form in _WORDS["two_gender_nouns"]:
        return None
    is_invariable = form in _WORDS["invariable_nouns"] or form[-1] not in "aeio"
    if is_invariable or (form == lemma and form.endswith("si")):
        return None if form.endswith("s") and form != lemma else Paradigm.of(form, form)
    for one in _singulars(form, lemma):
        cells = _noun_cells(one)
        if form in cells and one not in _WORDS["two_gender_nouns"]:
            return Paradigm.of(*cells)
    return None


def _noun_cells(singular: str) -> list[str]:
    """The ending mostly tells the gender, which "l'" hides and taggers mistake."""
    if singular.endswith("a") and not singular.endswith(_MASCULINE_IN_A):
        return ["-", singular, "-", plural(singular)]
    return [singular, singular, masculine_plural(singular), plural(singular)]


def _singulars(form: str, lemma: str) -> list[str]:
    """The singulars that a noun may have, the likeliest first."""
    if form.endswith(("a", "o")):
        return [form]
    # "Case" and "cane" end alike, as do "libri" and "cani": only a suffix or the lemma tells.
    guesses = [_SINGULARS.forward(form), lemma]
    if form.endswith("e") and lemma.endswith("o"):
        guesses.append(lemma[:-1] + "a")
    return [guess for guess in guesses if guess and guess.endswith(("a", "e", "o"))]


def adjective_paradigm(form: str, lemma: str) -> Paradigm | None:
    prefix, hyphen, last = form.rpartition("-")
    if last in _WORDS["invariable_adjectives"] or last[-1:] not in ("a", "e", "i", "o"):
        return Paradigm.of(form, form)
    masculine = _masculine(last, lemma.rpartition("-")[2])
    is_agent = masculine.endswith("tore")
    singulars = [masculine, feminine(masculine) if is_agent or masculine[-1] == "o" else masculine]
    cells = [*singulars, masculine_plural(masculine), plural(singulars[1])]
    cells = [prefix + hyphen + cell for cell in cells]
    return Paradigm.of(*cells) if form in cells else None


def _masculine(form: str, lemma: str) -> str:
    """An adjective's masculine singular."""
    stem = form[:-1]
    if form.endswith(("trice", "trici")):
        return form[:-5] + "tore"
    if form.endswith("tore") or (form.endswith("tori") and lemma.endswith("tore")):
        return stem + "e"
    if stem + "o" not in _WORDS["adjectives_in_o"]:
        if _COMMON_GENDER.fullmatch(stem + "a"):
            return stem + "a"
        is_like_e = (stem + "e").endswith(_ENDS_IN_E) and not (stem + "o").endswith(_ENDS_IN_O)
        # A parser's lemma is believed, except against a suffix such as -iano or -oso.
        is_lemma = lemma == stem + "e" and not stem.endswith(_SUFFIXES_IN_O)
        is_listed = is_lemma or stem + "e" in _WORDS["adjectives_in_e"]
        if form[-1] in "ei" and (is_like_e or is_listed):
            return stem + "e"
    if form.endswith(("a", "o")):
        return stem + "o"
    if lemma.endswith("io") and form in (masculine_plural(lemma), plural(feminine(lemma))):
        return lemma
    if form.endswith("i") and (stem + "io" in _WORDS["adjectives_in_io"] or _is_in_io(form)):
        return stem + "io"
    return re.sub("(?<=[cg])h$", "", stem) + "o"


def _is_in_io(plural: str) -> bool:
    is_listed = plural[:-1] + "o" in _WORDS["adjectives_in_o"]
    return plural.endswith(("ari", "tori", "sori", "izi", "ggi")) and not is_listed


@term
def lemma_in_o(adjective: Node, context: Context) -> None:
    adjective.lemma = adjective.lemma[:-1] + "o"
