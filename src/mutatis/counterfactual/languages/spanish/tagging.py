"""Tags that a Spanish word's form or neighbours contradict."""

import re

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.tree import Node

_PARTICIPLE = re.compile(r".+(?:[aií]d|ech|ich|uest|iert|uert|uelt|scrit|vist|rot|pres)[oa]s?")
_INFINITIVE = re.compile(r".*[aeiáéí]r(?:se|me|te|nos|os)?")
_GERUND = re.compile(r".*(?:[aá]|[iy][eé])ndo(?:se|me|te|nos|os)?")
_HABER = re.compile(r"h(?:e|as?|an|emos|aya(?:s|n|mos)?|ab(?:[éíer]|i[de]).*|ub[oie].*)")
_POSSESSIVE = re.compile(r"(?:mí|tuy|suy)[oa]s?|mism[oa]s?")
_DETERMINING = re.compile(r"(?:dich|ciert|determinad|otr)[oa]s?|tal(?:es)?|semejantes?")
_SUBJECT_PRONOUNS = ("él", "ella", "ellos", "ellas", "nosotros", "nosotras")
_MASCULINE_AMOUNTS = ("miles", "cientos", "millones", "centenares", "millares")
_LOOKS_LIKE_A_PARTICIPLE = ("adar", "idar", "idir", "adir", "echar", "ichar", "ostar", "ertar")


def correct_tags(node: Node, language: Language) -> None:
    if node.upos in ("PUNCT", "ADP", "CCONJ", "SCONJ"):
        node.verb_form = None
        return
    form, previous = node.form, node.previous
    if node.upos == "VERB" and _is_present_participle(node):
        node.upos = "ADJ"
    if node.upos in ("VERB", "AUX"):
        node.verb_form = _verb_form(node, language)
        if _HABER.fullmatch(form):
            node.lemma = "haber"  # a missed perfect would make its participle agree
    elif node.upos != "ADJ" or node.verb_form != "Part":
        node.verb_form = None
    if form in ("los", "unos") and node.next and node.next.form in _MASCULINE_AMOUNTS:
        node.attach(node.next, "det")  # "los miles de niñas"
    elif (
        form in ("la", "las", "los")
        and node.next
        and node.head is node.next
        and _is_finite(node.next, language)
    ):
        node.upos, node.relation = "PRON", "obj"
    elif form in ("algo", "nada", "eso", "esto", "aquello", "ello") and node.upos == "ADJ":
        node.upos = "PRON"
    elif form in _SUBJECT_PRONOUNS and _is_mislabelled_subject(node):
        node.relation = "nsubj"
    elif form == "ex" and node.next and node.next.upos == "NOUN":
        node.upos = "ADJ"
    elif form in ("mi", "tu", "su", "mis", "tus", "sus") and node.word.form.islower():
        node.upos = "DET"
    elif node.relation == "amod" and _DETERMINING.fullmatch(form) and _opens_phrase(node):
        node.upos, node.relation = "DET", "det"
    elif previous and previous.upos in ("NOUN", "ADJ") and _is_postposed(node):
        node.upos = "ADJ"
        node.attach(previous, "amod")
    elif _is_listed_adjective(node) or _is_false_name(node):
        node.upos = "ADJ"


def _is_present_participle(node: Node) -> bool:
    """As "procedente" is, unlike "presente" from "presentar" or "siente" from "sentir"."""
    is_alone = node.relation in ("acl", "amod", "advcl") and not node.dependent("mark", "nsubj")
    has_own_t = node.lemma.endswith(("ntar", "ntir")) or node.lemma == "_"
    return is_alone and node.form.endswith(("nte", "ntes")) and not has_own_t


def _is_listed_adjective(node: Node) -> bool:
    """A bare word that rhymes with the predicate before it: "son altos, rubios y listos"."""
    head = node.head
    if node.relation != "conj" or node.upos not in ("NOUN", "PROPN"):
        return False
    if not head or head.upos != "ADJ" or not node.word.form.islower():
        return False
    ending = re.search("[oa]s?$", head.form)
    is_bare = all(child.relation in ("cc", "punct", "conj") for child in node.children)
    is_predicate = head.dependent("cop") or (head.relation == "conj" and not head.dependent("det"))
    return bool(is_bare and is_predicate and ending and node.form.endswith(ending[0]))


def _is_false_name(node: Node) -> bool:
    """As in "vino sola", where it has no capital, and "Cansado, se fue", where any word has."""
    if node.upos != "PROPN" or node.dependent("det", "case", "flat") or node.relation == "nsubj":
        return False
    if node.previous:
        return node.word.form.islower() and node.previous.upos in ("VERB", "AUX")
    is_set_off = node.next is not None and node.next.form == ","
    return is_set_off and node.form.endswith(("ado", "ada", "ados", "adas", "ido", "idos", "idas"))


def _is_mislabelled_subject(pronoun: Node) -> bool:
    """As anything else, "ella" would need a preposition."""
    if pronoun.relation not in ("obj", "iobj", "obl") or not pronoun.head or pronoun.head.subject:
        return False
    return not pronoun.previous or pronoun.previous.upos not in ("ADP", "SCONJ")


def _opens_phrase(node: Node) -> bool:
    noun = node.head
    return noun is not None and node.index < noun.index and not noun.dependent("det", "nummod")


def _is_finite(node: Node, language: Language) -> bool:
    return node.upos == "VERB" and _verb_form(node, language) == "Fin"


def _is_postposed(node: Node) -> bool:
    """As in "un amigo mío" and "los obreros mismos"."""
    if not _POSSESSIVE.fullmatch(node.form) or node.upos == "ADV":
        return False
    return not (node.next and node.next.upos == "NOUN") and not node.dependent("det")


def _verb_form(node: Node, language: Language) -> str:
    form = node.form
    if form in language.words["finite_lookalikes"] or form.endswith("ierte"):
        return "Fin"
    if _INFINITIVE.fullmatch(form):
        return "Inf"
    if _GERUND.fullmatch(form) and node.word.feats.get("Person") != "1":  # "atiendo"
        return "Ger"
    if node.verb_form == "Part":
        return "Part" if form.endswith(("o", "a", "os", "as")) else "Fin"
    if node.verb_form == "Fin":
        is_regular = form.endswith(("ado", "ada", "ados", "adas", "ido", "idos"))
        return "Part" if is_regular and not node.lemma.endswith(_LOOKS_LIKE_A_PARTICIPLE) else "Fin"
    return "Part" if _PARTICIPLE.fullmatch(form) else "Fin"
