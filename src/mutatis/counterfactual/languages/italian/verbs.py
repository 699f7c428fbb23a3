"""The third person singular and plural of Italian verbs, in every tense and mood.

The two forms share a stem in all but a few presents, so their endings are enough.
"""

import re
from pathlib import Path

from mutatis.counterfactual.endings import Endings
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.rules.syntax import first_word
from mutatis.counterfactual.tables import read_sections
from mutatis.counterfactual.tree import Node

_ENDINGS = Endings(read_sections([Path(__file__).parent], "inflection.txt")["verbs"])
# First and second persons that end like a third.
_SPEECH_ACT = re.compile(r".*(?:[aeo]i|..resti|ate|ite|(?:av|si|pot|dov|vol)ete)")
_PARTICIPLE = re.compile(r".+(?:[aiu]t|tt|[nlrs]t|s)[oaie]")
_REGULAR_PARTICIPLE = re.compile(r".+[aiu]t[oaie]")
_INFINITIVE = re.compile(r".*(?:[aei]re?|rre|[ou]r)")


def verb_form(node: Node) -> str:
    node.lemma = node.lemma.partition(" ")[0]  # spaCy's "trasferire si"
    form, tagged = node.form, node.verb_form
    if form.endswith(("ando", "endo")) and tagged != "Fin":
        return "Ger"
    if tagged == "Fin" and node.dependent("aux") and _PARTICIPLE.fullmatch(form):
        return "Part"
    if tagged in ("Fin", "Inf", "Part"):
        return tagged
    if _INFINITIVE.fullmatch(form):
        return "Inf"
    # "Canta" and "pesa" end like the short participles "vinta" and "presa".
    is_modifier = node.relation in ("acl", "amod") and first_word(node) is node
    pattern = _PARTICIPLE if is_modifier or node.dependent("aux") else _REGULAR_PARTICIPLE
    return "Part" if pattern.fullmatch(form) else "Fin"


def verb_paradigm(form: str, lemma: str) -> Paradigm | None:
    if form in ("e'", "é"):
        return Paradigm.of(f"è/{form}", "sono")
    is_future = form.endswith("rò") and lemma.endswith("re") and lemma != form[:-1] + "are"
    if is_future or _SPEECH_ACT.fullmatch(form):
        return None
    if one := _ENDINGS.backward(form):
        return Paradigm.of(one, form)
    many = _ENDINGS.forward(form)
    return Paradigm.of(form, many) if many else None
