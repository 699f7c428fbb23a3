"""Tags that an Italian word's form or neighbours contradict."""

import re

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.syntax import finite_verb, first_word, is_speech_act
from mutatis.counterfactual.tree import Node

_PARTICIPLE = re.compile(r".+(?:[aiu]t|tt|[nlrs]t|s)[oaie]")
_REGULAR_PARTICIPLE = re.compile(r".+[aiu]t[oaie]")
_INFINITIVE = re.compile(r".*(?:[aei]re?|rre|[ou]r)")
_BEFORE_CHE = ("visto", "dato", "considerato", "posto", "ammesso")


def correct_tags(node: Node, language: Language) -> None:
    if _is_adjective(node):
        node.upos = "ADJ"
        node.relation = "xcomp" if node.relation == "advmod" else node.relation
    if node.upos == "ADJ" and "Gender" in node.word.feats:
        # An adjective in -e shows no gender, so such a lemma is the parser's guess.
        node.lemma = re.sub("(?<!tor)e$", "o", node.lemma)
    if node.upos in ("VERB", "AUX"):
        node.lemma = node.lemma.partition(" ")[0]  # spaCy's "trasferire si"
        node.verb_form = _verb_form(node)
    elif node.upos != "ADJ" or node.verb_form != "Part":
        node.verb_form = None
    if node.form in _BEFORE_CHE and node.next and node.next.form == "che":
        if not node.dependent("aux", "nsubj") and node.upos != "NOUN":
            node.upos, node.relation, node.verb_form = "SCONJ", "mark", None  # "visto che piove"
    elif (
        node.form == "vicino" and node.previous and node.previous.form in ("qui", "qua", "lì", "là")
    ):
        node.upos, node.relation = "ADV", "advmod"
    elif node.form == "lo" and node.upos == "PRON" and node.next and node.next.lemma == "essere":
        node.upos, node.relation = "PART", "expl"  # "lo sono" stands for any predicate


def _is_adjective(node: Node) -> bool:
    """A "verb" or a "noun" in a place where only an adjective can stand."""
    if node.verb_form == "Fin":
        return node.relation == "amod" and not node.children
    follows_all = node.previous and node.previous.form in ("tutti", "tutte")
    if node.upos == "NOUN" and follows_all and node.dependent("cop"):
        return bool(_REGULAR_PARTICIPLE.fullmatch(node.form))  # "sono tutti partiti"
    first = node.head
    if not first or node.dependent("det", "case", "amod") or not node.word.form.islower():
        return False
    if node.relation == "conj" and first.upos == "ADJ":
        is_ist = node.form.endswith(("ista", "isti", "iste")) and first.relation == "amod"
        return node.upos == "PROPN" or (node.upos == "NOUN" and is_ist)
    is_last = not node.next or node.next.upos == "PUNCT"
    return node.form == "solo" and is_last and first.lemma in ("restare", "rimanere", "stare")


def correct_subject(node: Node, language: Language) -> None:
    """No noun or "che" is the subject of "ho visto", whatever the parser says."""
    clause = node.head
    verb = finite_verb(clause) if clause and node.relation == "nsubj" else None
    if not clause or not verb or clause.dependent("cop") or not is_speech_act(verb, language):
        return
    if verb.word.feats.get("Person") not in ("1", "2"):
        return
    objects = clause.dependents("obj")
    if node.form == "che" and not objects and clause.head and clause.head.upos == "NOUN":
        node.relation = "obj"
    elif node.upos == "NOUN" and any(word.form in language.words["clitics"] for word in objects):
        node.relation = "dislocated"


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
    # "Canta" and "pesa" end like the short participles "vinta" and "presa".
    is_modifier = node.relation in ("acl", "amod") and first_word(node) is node
    pattern = _PARTICIPLE if is_modifier or node.dependent("aux") else _REGULAR_PARTICIPLE
    return "Part" if pattern.fullmatch(form) else "Fin"
