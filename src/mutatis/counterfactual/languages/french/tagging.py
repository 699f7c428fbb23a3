"""Tags that a French word's form or neighbours contradict."""

import re

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.tree import Node

_PARTICIPLE = re.compile(r".+(?:ée?s?|[^oaqg][iu]e?s?)")
_INFINITIVE = re.compile(r".+(?:[^è]er|ir|[dtv]re|aire|oire)")
_IMPERFECT = re.compile(r".+(?:(?<!f)(?<![bsx]tr)ait|aient)")
_NEGATIONS = ("pas", "plus", "jamais", "guère", "point", "sans", "ne")
_TAKE_SUBJUNCTIVE = ("afin", "pour", "bien", "avant", "sans", "quoique", "faut", "condition")


def correct_tags(node: Node, language: Language) -> None:
    if node.upos == "ADJ" and _IMPERFECT.fullmatch(node.form):
        node.upos = "VERB"
    if node.upos in ("VERB", "AUX"):
        node.verb_form = _verb_form(node)
    elif node.upos != "ADJ" or node.verb_form != "Part":
        node.verb_form = None
    if node.form in ("un", "une") and node.relation == "nummod" and not node.children:
        node.upos, node.relation = "DET", "det"
    elif node.form == "de" and node.relation == "det" and _is_short_des(node, language):
        node.form = "des"
    elif node.form == "un" and node.next and node.next.form == "peu":
        node.upos = "ADV"
    elif node.form == "c'":
        node.form = "ce"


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


def _is_short_des(article: Node, language: Language) -> bool:
    """As in "de grands livres", but not in "pas de grands livres"."""
    noun, following = article.head, article.next
    if not noun or not following or following is noun or following.upos not in ("ADJ", "ADV"):
        return False
    words = noun.head.children if noun.head and noun.relation == "obj" else []
    is_negated = any(word.form in _NEGATIONS for word in words)
    return not is_negated and language.shows(noun, "number") != "Sing"


def _verb_form(node: Node) -> str:
    form, tagged = node.form, node.verb_form
    if form.endswith("ant"):
        return "Ger"  # the present participle, which does not agree
    if form.endswith(("é", "és", "ées")) or (form.endswith("ée") and tagged != "Fin"):
        return "Part"
    if _IMPERFECT.fullmatch(form) or (tagged == "Part" and form.endswith(("ent", "ont", "a"))):
        return "Fin"
    if tagged in ("Fin", "Inf", "Part"):
        return tagged
    if _INFINITIVE.fullmatch(form):
        return "Inf"
    return "Part" if node.dependent("aux") or _PARTICIPLE.fullmatch(form) else "Fin"
