"""Tags that a Spanish word's form or neighbours contradict."""

import re
from itertools import islice

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.tree import Node

_PARTICIPLE = re.compile(r".+(?:[aií]d|ech|ich|uest|iert|uert|uelt|scrit|vist|rot|pres)[oa]s?")
_INFINITIVE = re.compile(r".*[aeiáéí]r(?:se|me|te|nos|os)?")
_GERUND = re.compile(r".*(?:[aá]|[iy][eé])ndo(?:se|me|te|nos|os)?")
_HABER = re.compile(r"h(?:e|as?|an|emos|aya(?:s|n|mos)?|ab(?:[éíer]|i[de]).*|ub[oie].*)")
_POSSESSIVE = re.compile(r"(?:mí|tuy|suy)[oa]s?|mism[oa]s?")
_LOOKS_LIKE_A_PARTICIPLE = ("adar", "idar", "idir", "adir", "echar", "ichar", "ostar", "ertar")


def correct_tags(node: Node, language: Language) -> None:
    form, previous = node.form, node.previous
    if node.upos == "VERB" and _is_present_participle(node):
        node.upos = "ADJ"
    if node.upos in ("VERB", "AUX"):
        node.verb_form = _verb_form(node, language)
        if _HABER.fullmatch(form):
            node.lemma = "haber"  # a missed perfect would make its participle agree
    elif node.upos != "ADJ" or node.verb_form != "Part":
        node.verb_form = None
    if form in ("un", "una", "unos", "unas") and node.relation == "nummod":
        is_counted = node.children or any(n and n.upos == "NUM" for n in (previous, node.next))
        if not is_counted:
            node.upos, node.relation = "DET", "det"
    elif (
        form in ("la", "las", "los")
        and node.next
        and node.head is node.next
        and _is_finite(node.next, language)
    ):
        node.upos, node.relation = "PRON", "obj"
    elif form in ("algo", "nada", "eso", "esto", "aquello", "ello") and node.upos == "ADJ":
        node.upos = "PRON"
    elif form in ("mi", "tu", "su", "mis", "tus", "sus") and node.word.form.islower():
        node.upos = "DET"
    elif previous and previous.upos in ("NOUN", "ADJ") and _is_postposed(node):
        node.upos = "ADJ"
        node.attach(previous, "amod")
    elif node.upos == "PROPN" and node.word.form.islower() and _is_beside_noun(node):
        node.upos = "ADJ"  # a name has a capital
    elif _is_listed_adjective(node) or _is_adjective_before_noun(node, language):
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


def _is_finite(node: Node, language: Language) -> bool:
    return node.upos == "VERB" and _verb_form(node, language) == "Fin"


def _is_postposed(node: Node) -> bool:
    """As in "un amigo mío" and "los obreros mismos"."""
    if not _POSSESSIVE.fullmatch(node.form) or node.upos == "ADV":
        return False
    return not (node.next and node.next.upos == "NOUN") and not node.dependent("det")


def _is_beside_noun(node: Node) -> bool:
    return any(other and other.upos == "NOUN" for other in (node.previous, node.next))


def _is_adjective_before_noun(node: Node, language: Language) -> bool:
    """Taggers take the first word of "el viejo profesor" for the noun."""
    if node.form == "ex":
        return bool(node.next and node.next.upos == "NOUN")
    if node.upos != "NOUN" or not node.next or node.next.upos not in ("NOUN", "CCONJ"):
        return False
    words = list(islice(node.words_after(), 3))
    if [word.upos for word in words] == ["CCONJ", "ADJ", "NOUN"]:  # "un atractivo y alto actor"
        is_person = language.persons.find(words[2].form) and not language.persons.find(node.form)
        return bool(is_person) and node.form[-1] == words[1].form[-1] in "oa"
    if words[0].upos != "NOUN" or not language.persons.find(words[0].form):
        return False
    paradigm = language.adjective_paradigm(node.form, node.lemma)
    return paradigm is not None and paradigm.lemma in language.words["prenominal_adjectives"]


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
