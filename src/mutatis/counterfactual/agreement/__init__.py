"""Which words agree with a noun: one walk over UD relations, for every language.

Each step looks at one word and yields links to others. A queue rather than recursion follows
them, so the depth of a tree does not matter.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import repeat

from mutatis.counterfactual.agreement.clause import predicate_links
from mutatis.counterfactual.agreement.context import context_links
from mutatis.counterfactual.agreement.leftovers import refuse_leftovers
from mutatis.counterfactual.agreement.loose_ends import loose_links, refuse_loose_ends
from mutatis.counterfactual.agreement.phrase import adjective_links, phrase_links
from mutatis.counterfactual.agreement.referent import Link, Referent, Step
from mutatis.counterfactual.agreement.stray import stray_links
from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.syntax import value_of
from mutatis.counterfactual.tree import Node, Tree

__all__ = ["Referent", "agreeing_words"]


def agreeing_words(
    tree: Tree, focus: Node, referent: Referent
) -> dict[Node, tuple[Role, Referent]]:
    """Every word that agrees with the focus, and why. Raises Declined where that is unsafe."""
    found: dict[Node, tuple[Role, Referent]] = {}
    seen: set[tuple[Step, Node]] = set()

    def follow(links: Iterable[Link]) -> None:
        queue = deque(zip(links, repeat(referent)))
        while queue:
            (step, node, role, override), current = queue.popleft()
            if (step, node) in seen:
                continue
            seen.add((step, node))
            current = override or current
            if step is Step.NOMINAL and current.feature == "number" and node is not focus:
                current = _with_own_gender(node, current)
            if step is not Step.CLAUSE:
                found.setdefault(node, (role, current))
            if step is not Step.WORD:
                queue.extend(zip(_links(step, node, role, current), repeat(current)))

    follow([Link(Step.NOMINAL, focus, Role.FOCUS)])
    follow(stray_links(tree, focus, found, referent))
    if referent.language.ties_loose_ends:
        follow(loose_links(tree, found, referent))
        refuse_loose_ends(tree, found, referent)
    refuse_leftovers(tree, focus, found)
    return found


def _with_own_gender(node: Node, referent: Referent) -> Referent:
    """In "el coche es una maravilla" the two nouns share only their number."""
    if node.upos != "NOUN":
        return referent
    return referent._replace(gender=value_of(node, "gender", referent.language))


def _links(step: Step, node: Node, role: Role, referent: Referent) -> Iterator[Link]:
    if step is Step.NOMINAL:
        yield from phrase_links(node, role, referent)
        yield from context_links(node, role, referent)
    elif step is Step.ADJECTIVE:
        yield from adjective_links(node, role, referent)
    else:
        yield from predicate_links(node, referent)
