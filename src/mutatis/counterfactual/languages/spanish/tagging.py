"""Tags that a Spanish word's form or neighbours contradict."""

import re

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.tree import Node

_PARTICIPLE = re.compile(r".+(?:[aií]d|ech|ich|uest|iert|uert|uelt|scrit|vist|rot|pres)[oa]s?")
_INFINITIVE = re.compile(r".*[aeiáéí]r(?:se|me|te|nos|os)?")
_GERUND = re.compile(r".*(?:[aá]|[iy][eé])ndo(?:se|me|te|nos|os)?")
_LOOKS_LIKE_A_PARTICIPLE = ("adar", "idar", "idir", "adir", "echar", "ichar", "ostar", "ertar")


def correct_tags(node: Node, language: Language) -> None:
    if node.upos in ("VERB", "AUX"):
        node.verb_form = _verb_form(node)
    elif node.upos != "ADJ":
        node.verb_form = None
    if node.upos == "ADJ" and node.verb_form != "Part":
        node.verb_form = None
    if node.form in ("un", "una") and node.relation == "nummod":
        is_counted = node.children or (node.previous and node.previous.upos == "NUM")
        node.relation = "nummod" if is_counted else "det"


def _verb_form(node: Node) -> str:
    form = node.form
    if _INFINITIVE.fullmatch(form):
        return "Inf"
    if _GERUND.fullmatch(form) and not node.lemma.endswith("andar"):
        return "Ger"
    if node.verb_form == "Part":
        return "Part" if form.endswith(("o", "a", "os", "as")) else "Fin"
    if node.verb_form == "Fin":
        is_regular = form.endswith(("ado", "ada", "ados", "adas", "ido", "idos"))
        return "Part" if is_regular and not node.lemma.endswith(_LOOKS_LIKE_A_PARTICIPLE) else "Fin"
    return "Part" if _PARTICIPLE.fullmatch(form) else "Fin"
