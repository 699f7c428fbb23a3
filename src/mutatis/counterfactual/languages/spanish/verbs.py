"""The third person singular and plural of Spanish verbs, in every tense and mood.

Outside the preterite the plural is the singular plus -n, whatever the stem does. The preterite's
two forms always share a stem, so only its endings and the strong verbs need rules.
"""

import re
from pathlib import Path

from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.tables import read_word_lists
from mutatis.counterfactual.tree import Node

_WORDS = read_word_lists([Path(__file__).parent], "inflection.txt")
_IRREGULAR = {
    form: Paradigm.of(*entry.split(":"))
    for entry in _WORDS["irregular_verbs"]
    for cell in entry.split(":")
    for form in cell.split("/")
}
_STRONG_STEMS = tuple(_WORDS["strong_preterite_stems"])
_PARTICIPLE = re.compile(r".+(?:[aií]d|ech|ich|uest|iert|uert|uelt|scrit|vist|rot|pres)[oa]s?")
_INFINITIVE = re.compile(r".*[aeiáéí]r(?:se|me|te|nos|os)?")
_GERUND = re.compile(r".*(?:[aá]|[iy][eé])ndo(?:se|me|te|nos|os)?")
_LOOKS_LIKE_A_PARTICIPLE = ("adar", "idar", "idir", "adir", "echar", "ichar", "ostar", "ertar")


def verb_form(verb: Node) -> str:
    form = verb.form
    if _INFINITIVE.fullmatch(form) and not form.endswith("ierte"):
        return "Inf"
    if _GERUND.fullmatch(form) and verb.word.feats.get("Person") != "1":  # "atiendo"
        return "Ger"
    if verb.verb_form == "Part":
        return "Part" if form.endswith(("o", "a", "os", "as")) else "Fin"
    if verb.verb_form == "Fin":
        is_regular = form.endswith(("ado", "ada", "ados", "adas", "ido", "idos"))
        return "Part" if is_regular and not verb.lemma.endswith(_LOOKS_LIKE_A_PARTICIPLE) else "Fin"
    return "Part" if _PARTICIPLE.fullmatch(form) else "Fin"


def verb_paradigm(form: str, lemma: str) -> Paradigm | None:
    if form in _IRREGULAR:
        return _IRREGULAR[form]
    if form.endswith(("aron", "eron")):
        return Paradigm.of(_preterite_singular(form), form)
    if form.endswith("ó"):
        return Paradigm.of(form, _preterite_plural(form[:-1], lemma))
    if form.endswith("o") and _is_strong(form[:-1]):
        stem = form[:-1].replace("hiz", "hic").replace("fiz", "fic").replace("híz", "hic")
        return Paradigm.of(form, stem + ("eron" if stem.endswith("j") else "ieron"))
    if form.endswith(("aste", "iste")) and form not in _WORDS["third_persons_in_ste"]:
        return None
    if form.endswith(("a", "e", "á")):
        return Paradigm.of(form, form + "n")
    if form.endswith(("an", "en", "án")):
        return Paradigm.of(form[:-1], form)
    return None


def _is_strong(stem: str) -> bool:
    return stem.endswith(_STRONG_STEMS) and stem not in _WORDS["weak_stems"]


def _preterite_singular(plural: str) -> str:
    stem = plural[:-4]
    if plural.endswith("aron"):
        return stem + "ó"
    strong = stem.removesuffix("i").replace("hic", "hiz").replace("sfic", "sfiz")
    return strong + "o" if _is_strong(strong) else stem + "ó"


def _preterite_plural(stem: str, lemma: str) -> str:
    """The singulars "cambió" and "comió" look alike, so a table or the lemma has to tell."""
    if stem + "ar" in _WORDS["ar_verbs"]:
        return stem + "aron"
    if stem.endswith("i"):
        is_ar = lemma == stem + "ar" and not stem.endswith(tuple(_WORDS["er_ir_stems"]))
        return stem + ("aron" if is_ar else "eron")
    is_er_or_ir = stem.endswith("y") or stem in _WORDS["palatal_stems"]
    return stem + ("eron" if is_er_or_ir else "aron")
