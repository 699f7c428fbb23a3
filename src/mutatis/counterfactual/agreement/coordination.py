"""A noun among conjuncts: what it shares with them, and what they agree with together."""

from collections.abc import Iterator

from mutatis.counterfactual.agreement.coreference import same_referent
from mutatis.counterfactual.agreement.referent import Link, Referent, Step
from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.rules import Declined
from mutatis.counterfactual.syntax import finite_verb, is_copular, is_name, is_person, value_of
from mutatis.counterfactual.tree import Node


def coordination_links(noun: Node, members: list[Node], referent: Referent) -> Iterator[Link]:
    first, verb = members[0], members[0].head
    if first.relation == "nsubj" and verb and first.index < verb.index < members[-1].index:
        raise Declined(
            "verb_between_conjuncts", members[-1].form
        )  # the verb goes by the first alone
    others = [member for member in members if member is not noun]
    if referent.feature == "number":
        yield from _number_links(noun, members, referent)
    else:
        yield from _gender_links(noun, members, others, referent)


def _number_links(noun: Node, members: list[Node], referent: Referent) -> Iterator[Link]:
    """The verb of a coordination stays plural. Nouns that share a determiner change together."""
    language = referent.language
    first, later = members[0], members[members.index(noun) + 1 :]
    is_subject = first.relation == "nsubj"
    if later and _is_bare(later[0]) and (noun.dependent("det") or is_copular(first)):
        sharer = later[0]
        if is_subject or value_of(sharer, "number", language) != referent.number:
            raise Declined("shared_determiner", sharer.form)
        referent.screen("companions", sharer)
        yield Link(Step.NOMINAL, sharer, Role.COREFERENT)
    for child in noun.dependents("amod", "acl"):
        if later and child.index > later[0].index:
            raise Declined("shared_modifier", child.form)
    names_one = first.relation == "appos" and is_person(first, language)
    if names_one or (is_copular(first) and not all(map(_is_bare, members[1:]))):
        raise Declined("coordinated_predicate", first.form)
    if is_copular(first) and noun is not first and not first.dependent("det"):
        raise Declined("coordinated_predicate", first.form)
    verb = finite_verb(first.head) if first.head and is_subject else None
    if verb and language.shows(verb, "number") == "Sing":
        raise Declined("singular_verb_of_conjuncts", verb.form)


def _gender_links(
    noun: Node, members: list[Node], others: list[Node], referent: Referent
) -> Iterator[Link]:
    language, first = referent.language, members[0]
    paradigm = language.paradigm(noun, "gender")
    for other in others:
        is_twin = other.upos == "NOUN" and language.paradigm(other, "gender") == paradigm
        if is_twin and language.shows(other, "gender"):
            raise Declined("both_genders", other.form)  # "niños y niñas"

    # "El presidente y director" is one person, and so is "es pintor y poeta".
    is_one_person = referent.number == "Sing" and (
        is_copular(first)
        or first.relation in ("appos", "xcomp")
        or (is_name(first) and _is_bare(noun))
        or (bool(language.persons.find(first.form)) and all(map(_is_bare, members[1:])))
    )
    if is_one_person:
        for other in others:
            is_title = language.persons.find(other.form)  # "y Secretario de Estado"
            if other is first or (not other.preposition and (is_title or other.upos == "NOUN")):
                yield from same_referent(other, Role.COREFERENT, referent)
    elif first is not noun and (is_copular(first) or first.relation == "appos"):
        raise Declined("listed_people", first.form)

    if first.relation != "nsubj" or not first.head:
        return
    verb = finite_verb(first.head)
    if verb and language.shows(verb, "number") == "Sing":
        if is_one_person or (noun is first and is_person(noun, language)):
            yield Link(Step.CLAUSE, first.head, Role.VERB)
    elif all(value_of(other, "gender", language) == "Fem" for other in others):
        # One masculine conjunct makes the predicate masculine.
        yield Link(Step.CLAUSE, first.head, Role.VERB, referent._replace(number="Plur"))


def _is_bare(noun: Node) -> bool:
    return noun.upos == "NOUN" and not noun.dependent("det", "case", "nummod")
