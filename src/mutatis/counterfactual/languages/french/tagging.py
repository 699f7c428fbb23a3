"""Tags that a French word's form or neighbours contradict."""

import re

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.syntax import is_person
from mutatis.counterfactual.tree import Node

_PARTICIPLE = re.compile(r".+(?:ée?s?|[^oaqg][iu]e?s?)")
_INFINITIVE = re.compile(r".+(?:[^è]er|ir|[dtv]re|aire|oire)")
_IMPERFECT = re.compile(r".+(?:(?<!f)(?<![bsx]tr)ait|aient)")
_ADJECTIVE = re.compile(r".+(?:(?<!it)ée?|eux|euse|if|ive|ale?|aux|el|elle|ante?|cret|ète)s?")
_TAKE_SUBJUNCTIVE = ("afin", "pour", "bien", "avant", "sans", "quoique", "faut", "condition")


def correct_tags(node: Node, language: Language) -> None:
    node.upos = _part_of_speech(node, language)
    if node.upos in ("VERB", "AUX") and node.form not in ("voici", "voilà"):
        node.verb_form = _verb_form(node)
    elif node.upos != "ADJ" or node.verb_form != "Part":
        node.verb_form = None
    if node.form in language.words["predeterminers"]:
        _correct_tout(node)
    elif node.form == "de" and node.relation == "det" and _is_short_des(node, language):
        node.form = "des"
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


def _part_of_speech(node: Node, language: Language) -> str:
    if node.upos == "ADJ":
        is_participle = node.dependent("aux") and not node.dependent("cop")
        if is_participle or _IMPERFECT.fullmatch(node.form):
            return "VERB"
        is_head = node.dependent("det") and not node.dependent("advmod") and node.relation != "amod"
        person = language.persons.find(node.form) if is_head else None
        return "NOUN" if person and person.certain else "ADJ"  # "un étudiant"
    if node.upos == "NOUN":
        has_clitic = any(word.upos == "PRON" for word in node.dependents("expl", "obj"))
        if has_clitic and not node.dependent("cop", "det", "case"):
            return "VERB"  # "se couche"
        is_superlative = node.form.startswith(("meilleur", "pire"))  # "le pire des menteurs"
        return "ADJ" if is_superlative or _is_adjective_after_person(node, language) else "NOUN"
    return "ADV" if node.form == "un" and node.next and node.next.form == "peu" else node.upos


def _is_adjective_after_person(node: Node, language: Language) -> bool:
    """Taggers take the second word of "un client discret" for a noun."""
    noun = node.head
    if not noun or noun is not node.previous or node.children or not is_person(noun, language):
        return False
    is_modifier = node.relation in ("nmod", "amod", "acl", "appos") and node.word.form.islower()
    is_adjective = _ADJECTIVE.fullmatch(node.form) and not language.persons.find(node.form)
    return is_modifier and bool(is_adjective)


def _correct_tout(node: Node) -> None:
    """A determiner in "tous les rois", a pronoun in "sont tous là", an adverb in "tout seul"."""
    before, after = node.previous, node.next
    if not after or node.relation == "fixed" or node.children:
        return
    if after.upos == "DET":
        if node.relation == "amod":
            node.upos, node.relation = "DET", "det"
    elif before and before.upos == "AUX" and node.relation not in ("nsubj", "obj"):
        is_plural = node.form.endswith("s")
        node.upos, node.relation = ("PRON", "obl") if is_plural else ("ADV", "advmod")
        if after is node.head and after.upos == "NOUN" and before.relation == "cop":
            after.upos = "ADJ"
    elif after is node.head and after.upos == "ADJ" and not node.form.endswith("s"):
        node.upos, node.relation = "ADV", "advmod"


def _is_short_des(article: Node, language: Language) -> bool:
    """As in "de grands livres"."""
    noun, following = article.head, article.next
    if not noun or not following or following is noun or following.upos not in ("ADJ", "ADV"):
        return False
    return language.shows(noun, "number") != "Sing"


def _verb_form(node: Node) -> str:
    form, tagged = node.form, node.verb_form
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
