"""Tags that an Italian word's form or neighbours contradict."""

import re

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.tree import Node

_PARTICIPLE = re.compile(r".+(?:[aiu]t|tt|[nlrs]t|s)[oaie]")
_INFINITIVE = re.compile(r".*(?:[aei]re?|rre|[ou]r)")


def correct_tags(node: Node, language: Language) -> None:
    if node.upos in ("VERB", "AUX"):
        node.lemma = node.lemma.partition(" ")[0]  # spaCy's "trasferire si"
        node.verb_form = _verb_form(node)
    elif node.upos != "ADJ" or node.verb_form != "Part":
        node.verb_form = None
    if node.form in ("un", "uno", "una", "un'") and node.relation == "nummod" and not node.children:
        node.upos, node.relation = "DET", "det"
    elif (
        node.form == "vicino" and node.previous and node.previous.form in ("qui", "qua", "lì", "là")
    ):
        node.upos, node.relation = "ADV", "advmod"
    elif node.form == "lo" and node.upos == "PRON" and node.next and node.next.lemma == "essere":
        node.upos, node.relation = "PART", "expl"  # "lo sono" stands for any predicate


def _verb_form(node: Node) -> str:
    form, tagged = node.form, node.verb_form
    if form.endswith(("ando", "endo")) and tagged != "Fin":
        return "Ger"
    if tagged == "Fin" and node.dependent("aux") and _PARTICIPLE.fullmatch(form):
        return "Part"
    if tagged in ("Fin", "Inf", "Part"):
        return tagged
    if _INFINITIVE.fullmatch(form):
        return "Inf"
    return "Part" if _PARTICIPLE.fullmatch(form) else "Fin"
