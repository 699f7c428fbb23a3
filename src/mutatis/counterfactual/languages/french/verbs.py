"""The third person singular and plural of French verbs, in every tense and mood.

The irregular verbs are a closed class, so each is conjugated from its model in `verbs.txt`. Every
other form goes by its ending. A few forms belong to two tenses or moods, such as "finit" and
"prennent": `verb_paradigm` takes them for the present indicative.
"""

import re
from pathlib import Path

from mutatis.counterfactual.endings import Endings
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.tables import index_paradigms, read_sections
from mutatis.counterfactual.tree import Node

_TABLE = read_sections([Path(__file__).parent], "verbs.txt")
_REGULAR = Endings(_TABLE["endings"])
_FUTURE = re.compile(r".*(?:e|i|[nru]d|tt|[îi]t|[eiu]v|mp|nc|clu|clo|[cmp]our|ver|quer|^s?au)ra")
_STEMS_IN_R = frozenset(" ".join(_TABLE["stems_in_r"]).split())
_STEMS_IN_ER = tuple(" ".join(_TABLE["stems_in_èr"]).split())
_PARTICIPLE = re.compile(r".+(?:ée?s?|[^oaqg][iu]e?s?)")
_INFINITIVE = re.compile(r".+(?:[^è]er|ir|[dtv]re|aire|oire)")
_IMPERFECT = re.compile(r".+(?:(?<!f)(?<![bsx]tr)ait|aient)")
_TAKE_SUBJUNCTIVE = ("afin", "pour", "bien", "avant", "sans", "quoique", "faut", "condition")


def verb_form(node: Node) -> str | None:
    form, tagged = node.form, node.verb_form
    if form in ("voici", "voilà"):
        return None
    if form.endswith("ant"):
        return "Ger"  # the present participle, which does not agree
    if form.endswith(("é", "és", "ées")) or (form.endswith("ée") and tagged != "Fin"):
        return "Part"
    if _IMPERFECT.fullmatch(form) or (tagged == "Part" and form.endswith(("ent", "ont", "a"))):
        return "Fin"
    is_main = node.relation == "root" and node.subject and not node.dependent("aux", "cop")
    if tagged == "Part" and is_main and form.endswith(("it", "int")):
        return "Fin"  # "il écrit", "il peint"
    if tagged in ("Fin", "Part") or (tagged == "Inf" and form.endswith(("r", "re"))):
        return str(tagged)
    if _INFINITIVE.fullmatch(form):
        return "Inf"
    return "Part" if node.dependent("aux") or _PARTICIPLE.fullmatch(form) else "Fin"


def is_subjunctive(verb: Node) -> bool:
    """The plural "prennent" is of either mood, so the tag or the conjunction has to tell."""
    if verb.word.feats.get("Mood") == "Sub":
        return True
    clause = verb.head if verb.relation in ("aux", "cop") and verb.head else verb
    return any(
        mark.form == "quoique"
        or (mark.form == "que" and mark.previous and mark.previous.form in _TAKE_SUBJUNCTIVE)
        for mark in clause.dependents("mark")
    )


def _conjugate() -> tuple[list[str], list[str]]:
    """Rows of a singular and a plural: the irregular verbs' presents, and their simple pasts."""
    presents, pasts = [], []
    for row in _TABLE["models"]:
        forms, _, prefixes = row.partition(":")
        one, many, past = forms.split()
        for prefix in prefixes.split():
            prefix = prefix.strip("-")
            presents.append(" ".join(_with_prefix(prefix, cell) for cell in (one, many)))
            if past != "-":
                pasts.append(f"{prefix}{past} {prefix}{past[:-1]}rent")
    return presents, pasts


def _with_prefix(prefix: str, cell: str) -> str:
    return "/".join(prefix + form for form in cell.split("/"))


_PRESENTS, _PASTS = map(index_paradigms, _conjugate())
_SPECIAL = index_paradigms(_TABLE["special"])


def verb_paradigm(form: str, lemma: str) -> Paradigm | None:
    if form in ("vit", "virent") and lemma == "voir":
        return _PASTS[form]
    is_first_group = lemma == form[:-3] + "er" and form in _TABLE["homographs"][0].split()
    listed = _SPECIAL.get(form) or _PRESENTS.get(form) or _PASTS.get(form)
    if listed and not is_first_group:
        return listed
    if form.endswith("ent") and _is_present_in_e(form[:-3], lemma):
        return Paradigm.of(form[:-2], form)
    if form.endswith("a"):
        is_past = form[:-1] in _STEMS_IN_R or lemma == form[:-1] + "er"
        if _FUTURE.fullmatch(form) and not is_past:
            return Paradigm.of(form, form[:-1] + "ont")
    if form.endswith(("nt", "ont")) and (one := _REGULAR.backward(form)):
        return Paradigm.of(one, form)
    many = _REGULAR.forward(form)
    return Paradigm.of(form, many) if many else None


def past(form: str) -> Paradigm | None:
    """The simple past, for a form that may also be a present: "dit", "finit"."""
    if form in _PASTS:
        return _PASTS[form]
    is_regular = re.fullmatch(".*[^ao]it", form) and form not in _PRESENTS
    return Paradigm.of(form, form[:-1] + "rent") if is_regular else None


def subjunctive(form: str) -> Paradigm | None:
    """The present subjunctive, for a plural that may also be an indicative: "prennent"."""
    is_plural = form in _PRESENTS and not _PRESENTS[form].readings(form, frozenset(["Sing"]))
    if form not in _SPECIAL and form.endswith("ent") and (is_plural or form.endswith("issent")):
        return Paradigm.of(form[:-2], form)
    return None


def _is_present_in_e(stem: str, lemma: str) -> bool:
    """Verbs in -er whose plurals look like other endings: "tirent", "espèrent", "paient"."""
    if stem in _STEMS_IN_R or (stem.endswith(_STEMS_IN_ER) and lemma != stem[:-2] + "er"):
        return True
    return lemma in (stem + "er", stem[:-2] + "érer", stem[:-1] + "yer") and not (
        stem.endswith("iss") and stem not in _STEMS_IN_R
    )
