"""A last look at the words that stay. One that still shows the old value betrays a wrong tree."""

from collections.abc import Collection, Container, Iterator, Mapping
from functools import lru_cache

from mutatis.counterfactual.agreement.referent import Referent
from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.rules import Declined
from mutatis.counterfactual.syntax import (
    controller,
    finite_verb,
    is_copular,
    value_of,
)
from mutatis.counterfactual.tree import Node, Tree

_UNMARKED_TAGS = frozenset(("ADP", "ADV", "CCONJ", "SCONJ", "PUNCT"))


def refuse_leftovers(tree: Tree, focus: Node, found: Mapping[Node, tuple[Role, Referent]]) -> None:
    for node, (_, referent) in found.items():
        for neighbour in _neighbours_that_agree(node, referent):
            if neighbour not in found and neighbour.relation != "dep" and referent.marks(neighbour):
                raise Declined("word_left_behind", neighbour.form)
    referent = found[focus][1]
    for word in _marked_words(tree):
        if word.index <= focus.index or word in found:
            continue
        if word.upos in ("NOUN", "PROPN"):
            if referent.feature == "gender" and _is_loose_role(word, focus, referent):
                raise Declined("role_left_behind", word.form)
            continue
        is_modifier = word.upos in ("ADJ", "VERB", "AUX")
        looks_back = _describes if is_modifier else _refers
        if looks_back(word, found, referent) and not _has_other_antecedent(word, found, referent):
            raise Declined("word_left_behind", word.form)


@lru_cache(1)
def _marked_words(tree: Tree) -> list[Node]:
    """The words that could show a value of their own accord, found once for all the nouns."""
    words = []
    for word in tree.nodes:
        if word.upos in ("NOUN", "PROPN"):
            is_marked = not word.dependent("det")
        elif word.upos in ("ADJ", "VERB", "AUX"):
            is_marked = word.upos == "ADJ" or word.verb_form == "Part"
        else:
            is_article = word.relation == "det" and word.head and word.head.upos == "NOUN"
            is_marked = word.upos not in _UNMARKED_TAGS and not is_article
        if is_marked:
            words.append(word)
    return words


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


def _is_loose_role(word: Node, focus: Node, referent: Referent) -> bool:
    """The last word of "el actor dejó el cargo de director" is the same person."""
    if referent.number != "Sing":
        return False
    if focus.relation != "nsubj" and not is_copular(focus):
        return False
    person = referent.language.persons.find(word.form)
    is_bare = not word.dependent("det", "appos", "flat") and word.relation not in ("appos", "flat")
    return bool(person and person.certain) and is_bare and referent.marks(word)


def _describes(word: Node, found: Container[Node], referent: Referent) -> bool:
    """An adjective or participle with the referent's gender and number."""
    # The masculine singular is also the form of whatever agrees with nothing.
    is_default = referent.gender != "Fem" and referent.number != "Plur"
    is_set_off = word.previous and word.previous.form == "," and word.relation in ("acl", "amod")
    if is_default and (not is_set_off or referent.is_a("adverbial_adjectives", word)):
        return False
    if not referent.marks(word) or not referent.language.shows(word, "gender"):
        return False
    if word.dependent("det", "case", "fixed") or word.word.form.istitle():
        return False
    if referent.feature == "number" and finite_verb(word):
        return False  # its dropped subject may be anything
    phrase = word.head if word.relation == "conj" and word.head else word
    if phrase.relation == "amod" and phrase.head and word.index < phrase.head.index:
        return False
    subject = controller(word).subject
    return not subject or subject in found


def _refers(word: Node, found: Collection[Node], referent: Referent) -> bool:
    """The pronoun of "una de ellas" and "cada uno", or the article of "en la que"."""
    words, previous = referent.language.words, word.previous
    phrase = f"{previous.form if previous else ''}+{word.form}"
    if phrase in words["distributive_phrases"]:
        has_subject = referent.number == "Plur" and any(n.relation == "nsubj" for n in found)
        has_whole = word.dependent("nmod") is not None  # "cada uno de los días"
        return has_subject and not has_whole and referent._replace(number=None).fits(word)
    pronoun = word.head if word.relation == "det" and word.head is word.next else None
    if pronoun and pronoun.form in words["relative_pronouns"] and pronoun.preposition:
        is_attached = pronoun.head is not None and pronoun.head.relation in ("acl", "advcl")
        return is_attached and not referent.is_a("neuter_articles", word) and referent.marks(word)
    return phrase in words["anaphors"] and referent.marks(word)


def _has_other_antecedent(word: Node, found: Container[Node], referent: Referent) -> bool:
    return any(
        noun not in found and _could_be_meant(noun, referent) for noun in word.words_before()
    )


def _could_be_meant(noun: Node, referent: Referent) -> bool:
    if noun.upos not in ("NOUN", "PROPN"):
        return False
    gender, number = (value_of(noun, name, referent.language) for name in ("gender", "number"))
    is_group = referent.number == "Plur" and noun.relation == "conj"
    return is_group or (gender in (referent.gender, None) and number == referent.number)
