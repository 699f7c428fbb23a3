"""A last look at the words that stay. One that still shows the old value betrays a wrong tree."""

from collections.abc import Collection, Container, Iterator, Mapping

from mutatis.counterfactual.agreement.referent import Referent
from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.rejection import Declined, Reason
from mutatis.counterfactual.syntax import (
    controller,
    finite_verb,
    value_of,
)
from mutatis.counterfactual.tree import Node


def refuse_leftovers(focus: Node, found: Mapping[Node, tuple[Role, Referent]]) -> None:
    for node, (_, referent) in found.items():
        for neighbour in _neighbours_that_agree(node, referent):
            if neighbour not in found and neighbour.relation != "dep" and referent.marks(neighbour):
                raise Declined(Reason.UNCLEAR, neighbour.form)
    referent = found[focus][1]
    for word in focus.words_after():
        if word in found:
            continue
        if _is_orphan(word, found, referent) or _picks_from(word, found, referent):
            raise Declined(Reason.UNCLEAR, word.form)


def _neighbours_that_agree(node: Node, referent: Referent) -> Iterator[Node]:
    """The words that run up to a noun with no determiner, and the adjective after a copula."""
    if node.upos == "NOUN" and not node.dependent("det"):
        for word in node.words_before():
            follows_adjective = (
                word.previous and word.previous.upos == "ADJ" and word.next is not node
            )
            opens_conjunct = word.upos == "CCONJ" and word.head is node and not follows_adjective
            if opens_conjunct or word.upos not in ("DET", "ADJ", "CCONJ"):
                return
            yield word
    elif node.verb_form == "Fin" and referent.is_a("state_copulas", node) and node.next:
        is_adjective = node.next.upos == "ADJ" or node.next.verb_form == "Part"
        if is_adjective and not referent.is_a("adverbial_adjectives", node.next):
            yield node.next


def _is_orphan(word: Node, found: Container[Node], referent: Referent) -> bool:
    """An adjective or participle that agrees with the referent, and with nothing else in sight."""
    if word.upos != "ADJ" and word.verb_form != "Part":
        return False
    # The masculine singular is also the form of whatever agrees with nothing.
    is_default = referent.gender != "Fem" and referent.number != "Plur"
    if is_default or not referent.marks(word) or not referent.language.shows(word, "gender"):
        return False
    if word.dependent("det", "case", "fixed") or word.word.form.istitle():
        return False
    if referent.feature == "number" and finite_verb(word):
        return False  # its dropped subject may be anything
    phrase = word.head if word.relation == "conj" and word.head else word
    if phrase.relation == "amod" and phrase.head and word.index < phrase.head.index:
        return False
    subject = controller(word).subject
    if subject and subject not in found and subject.upos != "NOUN":
        return False
    nouns = (noun for noun in (subject, *word.words_before()) if noun and noun not in found)
    return not any(_could_be_described(noun, referent) for noun in nouns)


def _picks_from(pronoun: Node, found: Collection[Node], referent: Referent) -> bool:
    """As in "una de ellas" and "cada uno", when no noun that fits is left."""
    words, previous = referent.language.words, pronoun.previous
    if referent.number != "Plur" or not previous:
        return False
    if f"{previous.form}+{pronoun.form}" in words["distributive_phrases"]:
        has_whole = pronoun.dependent("nmod") is not None  # "cada uno de los días"
        has_subject = any(noun.relation == "nsubj" for noun in found)
        is_linked = has_subject and not has_whole and referent._replace(number=None).fits(pronoun)
    else:
        is_anaphor = f"{pronoun.preposition}+{pronoun.form}" in words["anaphors"]
        is_linked = is_anaphor and referent.marks(pronoun)
    nouns = (noun for noun in pronoun.words_before() if noun not in found)
    return is_linked and not any(_could_be_described(noun, referent) for noun in nouns)


def _could_be_described(noun: Node, referent: Referent) -> bool:
    if noun.upos not in ("NOUN", "PROPN"):
        return False
    gender, number = (value_of(noun, name, referent.language) for name in ("gender", "number"))
    is_group = referent.number == "Plur" and noun.relation == "conj"
    return is_group or (gender in (referent.gender, None) and number == referent.number)
