"""Words that no relation ties to the focus, though nothing else in sight could be meant.

In "quiero ver al jefe, si no está ocupado" only the forms tell who is busy.
"""

from collections.abc import Container, Iterator
from functools import lru_cache

from mutatis.counterfactual.agreement.clause import shares_subject
from mutatis.counterfactual.agreement.referent import Link, Referent, Step
from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.syntax import (
    auxiliaries,
    controller,
    direct_object,
    finite_verb,
    is_person,
    shown_value,
    value_of,
)
from mutatis.counterfactual.tree import Node, Tree


def stray_links(
    tree: Tree, focus: Node, found: Container[Node], referent: Referent
) -> Iterator[Link]:
    if shown_value(focus, referent.feature, referent.language):  # else it is a guess upon a guess
        yield from _anaphor_links(tree, focus, found, referent)
        yield from _predicate_links(focus, found, referent)


@lru_cache(1)
def _pronouns(tree: Tree) -> list[Node]:
    return [node for node in tree.nodes if node.upos == "PRON"]


def _anaphor_links(
    tree: Tree, focus: Node, found: Container[Node], referent: Referent
) -> Iterator[Link]:
    """A later "éste" or "entre ellos", if it could stand for no other noun."""
    anaphors = referent.language.words["anaphors"]
    for node in _pronouns(tree):
        if node.index < focus.index or node in found:
            continue
        if node.form in anaphors or f"{node.preposition}+{node.form}" in anaphors:
            if referent.fits(node) and not node.dependent("acl", "nmod", "cop"):
                before = node.words_before()
                if not any(word not in found and _is_alike(word, referent) for word in before):
                    yield Link(Step.NOMINAL, node, Role.COREFERENT)
            return


def _predicate_links(focus: Node, found: Container[Node], referent: Referent) -> Iterator[Link]:
    if not is_person(focus, referent.language) or not referent.language.drops_subjects:
        return
    if any(_is_rival(node, referent) for node in focus.words_before() if node not in found):
        return
    for node in focus.words_after():
        if node in found:
            continue
        if _is_rival(node, referent):
            return
        clause = _clause_of(node, referent)
        if clause and _is_free(clause, referent) and shares_subject(clause, referent):
            yield Link(Step.CLAUSE, clause, Role.VERB)


def _is_rival(node: Node, referent: Referent) -> bool:
    """Another word that a dropped subject could stand for."""
    language = referent.language
    if node.upos == "PROPN" or node.form in language.words["personal_pronouns"]:
        return referent.number == "Sing" or node.upos != "PROPN"
    return _is_alike(node, referent) and (not node.preposition or is_person(node, language))


def _is_alike(node: Node, referent: Referent) -> bool:
    if node.upos not in ("NOUN", "PROPN"):
        return False
    gender, number = (value_of(node, name, referent.language) for name in ("gender", "number"))
    return gender in (referent.gender, None) and number in (referent.number, None)


def _clause_of(node: Node, referent: Referent) -> Node | None:
    """The subjectless finite clause in which this word describes a person's state."""
    if node.upos != "ADJ" and node.verb_form != "Part":
        return None
    clause = node if finite_verb(node) else node.head
    if not clause or not finite_verb(clause) or clause.subject or not referent.marks(node):
        return None
    verbs = auxiliaries(node) if clause is node else [clause]
    if not verbs or not referent.is_a("state_copulas", verbs[-1]) or node.dependent("case"):
        return None
    has_clause = clause.dependent("ccomp", "csubj") or direct_object(clause, referent.language)
    return None if has_clause or referent.is_a("adverbial_adjectives", node) else clause


def _is_free(clause: Node, referent: Referent) -> bool:
    """Whether the clause shares no subject with one above it, or cannot by its number."""
    top = controller(clause)
    verb = finite_verb(top)
    return not top.subject or bool(verb and not referent.fits(verb))
