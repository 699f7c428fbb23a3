"""Plurals that the words around them need.

A singular is refused there too, so that the sample is the same in both directions.
"""

import re

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages.french.articles import has_definite_article
from mutatis.counterfactual.rules import rule
from mutatis.counterfactual.syntax import conjuncts
from mutatis.counterfactual.tree import Node

_CLASSIFYING = re.compile("(?:al|aux|ique|iste|ais|ois|[ié]enn?|ain|aire)e?s?$")


@rule
def needed_plural(noun: Node, language: Language) -> Node | None:
    return _gathering(noun, language) or _distributing(noun)


def _gathering(noun: Node, language: Language) -> Node | None:
    """A word that takes several: "les clients affluent", "il trie les lettres"."""
    words, head = language.words, noun.head
    predicates = noun.dependents("acl", "amod")
    members = conjuncts(noun)
    whole = members[0].head
    is_count = whole and whole.form in words["partitive_nouns"] - words["fraction_nouns"]
    if is_count and noun is not members[0] and noun.preposition == "de":
        return whole  # "nombre des villes et des villages"
    if noun.preposition in ("suivant", "chez") and has_definite_article(noun):
        return noun  # a whole class
    if head and len(members) == 1:
        if noun.relation == "nmod" and noun.preposition == "de":
            if head.form.removesuffix("s") in words["gathering_nouns"]:
                return head
        elif noun.relation in ("nsubj", "obj"):
            predicates.append(head)
    for predicate in predicates:
        predicates += [
            other for other in predicate.dependents("xcomp", "conj") if not other.subject
        ]
        if predicate.lemma in words["gathering_predicates"]:
            return predicate
    for host in (noun, *predicates):
        for manner in host.dependents("obl", "nmod", "advmod"):
            if f"{manner.preposition}+{manner.form}" in words["gathering_manners"]:
                return manner
    return None


def _distributing(noun: Node) -> Node | None:
    """What shares the plural out: "les langues grecque et latine", "des fruits comme A et B"."""
    is_indefinite = any(word.form in ("un", "une", "des", "de") for word in noun.dependents("det"))
    for adjective in [] if is_indefinite else noun.dependents("amod"):
        if adjective.dependent("conj") and _CLASSIFYING.search(adjective.form):
            return adjective
    for member in noun.dependents("nmod", "appos"):
        if member.preposition in ("comme", "dont", None) and len(conjuncts(member)) > 1:
            return member
    return None
