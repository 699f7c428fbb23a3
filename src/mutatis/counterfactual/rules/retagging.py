"""Tags that a word's neighbours contradict, in any language."""

from itertools import islice

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import rule
from mutatis.counterfactual.tree import Node


@rule
def retag(node: Node, language: Language) -> None:
    if node.relation == "nummod" and node.form in language.words["articles"]:
        if not node.children and not _is_beside(node, "NUM"):
            node.upos, node.relation = "DET", "det"
    elif node.upos == "PROPN":
        if node.word.form.islower() and _is_beside(node, "NOUN"):
            node.upos = "ADJ"  # a name has a capital
    elif node.upos == "NOUN" and _is_adjective_before_noun(node, language):
        node.upos = "ADJ"


def _is_beside(node: Node, upos: str) -> bool:
    return any(other and other.upos == upos for other in (node.previous, node.next))


def _is_adjective_before_noun(node: Node, language: Language) -> bool:
    """Taggers take the first word of "el viejo profesor" for the noun."""
    if not node.next or node.next.upos not in ("NOUN", "CCONJ"):
        return False
    paradigm, persons = language.adjective_paradigm(node.form, node.lemma), language.persons
    words = list(islice(node.words_after(), 3))
    if paradigm and [word.upos for word in words] == ["CCONJ", "ADJ", "NOUN"]:
        # "un atractivo y alto actor"
        gender = paradigm.shows(node.form, "gender")
        is_person = persons.find(words[2].form) and not persons.find(node.form)
        return bool(is_person and gender) and gender == language.shows(words[1], "gender")
    if not paradigm or words[0].upos != "NOUN" or not persons.find(words[0].form):
        return False
    return paradigm.lemma in language.words["prenominal_adjectives"]
