"""A second word for the same referent: an apposition, a predicate noun, or its subject."""

from collections.abc import Iterator

from mutatis.counterfactual.agreement.referent import Link, Referent, Step
from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.rules import Declined
from mutatis.counterfactual.syntax import (
    conjuncts,
    is_name,
    is_person,
    value_of,
)
from mutatis.counterfactual.tree import Node


def same_referent(node: Node, role: Role, referent: Referent) -> Iterator[Link]:
    """A second noun or pronoun for the referent changes with it, stays, or blocks the change."""
    language = referent.language
    if is_name(node):
        raise Declined("same_as_a_name", node.form)
    if _is_neuter(node, referent):
        if referent.feature == "number":
            raise Declined("predicate_has_no_number", node.form)  # "lo que importa es el precio"
        return
    if referent.feature == "gender":
        if _is_thing(node, referent) or _is_part_of_things(node, referent):
            return
        own = referent._replace(number=value_of(node, "number", language))
        if own.fits(node) and all(map(own.fits, node.dependents("det"))):
            if node.upos != "NOUN" or own.number == referent.number:
                yield Link(Step.NOMINAL, node, role, own)
        elif is_person(node, language) and own.number == referent.number:
            raise Declined("disagreement", node.form)
        return
    number = value_of(node, "number", language)
    is_bare = node.upos == "NOUN" and not node.dependent("det") and not is_person(node, language)
    is_plain = not node.dependent("amod") and not language.persons.has_fixed_gender(node.form)
    if is_bare and is_plain and number == "Sing" and role is Role.PREDICATE:
        return  # "es parte de", "son motivo de"
    has_forms = node.upos in ("NOUN", "ADJ") or node.form in language.pronouns
    is_coordinated = len(conjuncts(node)) > 1 and node.relation != "conj"
    if is_bare or is_coordinated or not has_forms or number != referent.number:
        raise Declined("companion_cannot_change", node.form)
    if node.upos == "NOUN":
        referent.screen("companions", node)
    yield Link(Step.NOMINAL, node, role, referent._replace(gender=None))


def _is_neuter(node: Node, referent: Referent) -> bool:
    """As in "lo que importa", but not "lo nombró jefe"."""
    is_clitic = node.relation == "obj" and not node.children and referent.feature == "gender"
    neuters = referent.language.words["neuter_articles"]
    return not is_clitic and any(word.form in neuters for word in (node, *node.dependents("det")))


def _is_thing(node: Node, referent: Referent) -> bool:
    return node.upos == "NOUN" and not referent.language.persons.find(node.form)


def _is_part_of_things(node: Node, referent: Referent) -> bool:
    """In "es una de las víctimas" the part keeps the gender of the whole."""
    return referent.is_a("partitive_pronouns", node) and any(
        _is_thing(whole, referent)
        and whole.preposition in referent.language.words["partitive_markers"]
        and referent.language.shows(whole, "number") == "Plur"
        for whole in node.dependents("nmod")
    )
