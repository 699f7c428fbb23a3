"""Nouns that have no other gender."""

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.persons import HUMAN_MARK
from mutatis.counterfactual.rules import rule
from mutatis.counterfactual.syntax import (
    conjuncts,
    is_copular,
    is_person,
    shown_value,
    singular_of,
    value_of,
)
from mutatis.counterfactual.tree import Node


@rule
def fixed_gender(noun: Node, language: Language) -> Node | None:
    return noun if language.persons.has_fixed_gender(noun.form) else None


@rule
def not_a_person(noun: Node, language: Language) -> Node | None:
    return None if language.persons.find(noun.form) else noun


@rule
def gender_in_expression(noun: Node, language: Language) -> Node | None:
    is_fixed = noun.relation == "fixed" or language.expressions["gender"].contain(noun)
    return noun if is_fixed else None


@rule
def may_be_a_thing(noun: Node, language: Language) -> Node | None:
    person = language.persons.find(noun.form)
    if not person or person.certain or (person.is_language and _is_no_language(noun, language)):
        return None
    if person.masculine_is_person and shown_value(noun, "gender", language) == "Masc":
        return None
    return None if HUMAN_MARK in noun.word.misc or _acts_as_person(noun, language) else noun


@rule
def acts_as_a_thing(noun: Node, language: Language) -> Node | None:
    said = [*noun.dependents("amod"), *[noun.head] * (noun.relation == "nsubj")]
    is_machine = singular_of(noun, language) in language.words["also_machines"]
    listed = language.words["said_of_machines"]
    return next((x for x in said if is_machine and x and {x.lemma, x.form} & listed), None)


@rule
def lemma_of_a_thing(noun: Node, language: Language) -> Node | None:
    is_spelled_alike = noun.lemma in language.words["lookalikes"]
    is_plural_alike = noun.lemma in language.words["plural_lookalikes"]
    is_plural = is_plural_alike and value_of(noun, "number", language) == "Plur"
    return noun if is_spelled_alike or is_plural else None


def _is_no_language(noun: Node, language: Language) -> bool:
    """A language has no plural, and seldom does anything."""
    if language.shows(noun, "number") == "Plur":
        return True
    verb = noun.head
    if not verb or noun.word.deprel != "nsubj" or verb.upos != "VERB":
        return False
    return not verb.dependent("expl") and verb.lemma not in language.words["state_verbs"]


def _acts_as_person(noun: Node, language: Language) -> bool:
    """Whether the sentence shows that "la técnica" is someone rather than something."""
    words, head = language.words, noun.head
    if language.names_person(noun):
        return True
    if any(child.lemma in words["personal_adjectives"] for child in noun.dependents("amod")):
        return True
    # The last word of "la política nacionalista" is an adjective, whatever its tag.
    appositions = (x for x in noun.dependents("appos") if x is not noun.next or x.upos != "NOUN")
    alike = [*conjuncts(noun), *appositions]
    if is_copular(noun):
        alike += noun.dependents("nsubj")
    elif head and noun.relation == "nsubj" and is_copular(head):
        alike.append(head)
    if any(is_person(node, language) or node.form in words["personal_pronouns"] for node in alike):
        return True
    verbs = [clause for clause in noun.dependents("acl") if _has_relative_subject(clause, language)]
    if head and noun.word.deprel == "nsubj":
        verbs += [head, *head.dependents("xcomp")]
    if any(verb.lemma in words["personal_verbs"] and not verb.dependent("expl") for verb in verbs):
        return True
    return head is not None and f"{head.lemma}+{noun.preposition}" in words["personal_verbs"]


def _has_relative_subject(clause: Node, language: Language) -> bool:
    subject = clause.subject
    return subject is not None and subject.form in language.words["relative_pronouns"]
