"""Which words agree with a noun: one walk over UD relations, for every language.

Each step looks at one word and yields links to others. A queue rather than recursion follows
them, so the depth of a tree does not matter.
"""

from collections import deque
from collections.abc import Iterator

from mutatis.counterfactual.agreement.clause import predicate_links
from mutatis.counterfactual.agreement.context import context_links
from mutatis.counterfactual.agreement.phrase import adjective_links, phrase_links
from mutatis.counterfactual.agreement.referent import Link, Referent, Step
from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.syntax import value_of
from mutatis.counterfactual.tree import Node

__all__ = ["Referent", "agreeing_words"]


def agreeing_words(focus: Node, referent: Referent) -> dict[Node, tuple[Role, Referent]]:
    """Every word that agrees with the focus, and why. Raises Declined where that is unsafe."""
    found: dict[Node, tuple[Role, Referent]] = {}
    seen: set[tuple[Step, Node]] = set()
    queue = deque([(Link(Step.NOMINAL, focus, Role.FOCUS), referent)])
    while queue:
        (step, node, role, override), current = queue.popleft()
        if (step, node) in seen:
            continue
        seen.add((step, node))
        current = override or current
        if current.feature == "number" and node.upos == "NOUN" and node is not focus:
            # In "el coche es una maravilla" the two nouns share only their number.
            is_own = step is Step.NOMINAL
            gender = value_of(node, "gender", current.language) if is_own else current.gender
            current = current._replace(gender=gender)
        if step is not Step.CLAUSE:
            found.setdefault(node, (role, current))
        if step is not Step.WORD:
            queue.extend((link, current) for link in _links(step, node, role, current))
    return found


def _links(step: Step, node: Node, role: Role, referent: Referent) -> Iterator[Link]:
    if step is Step.NOMINAL:
        yield from phrase_links(node, role, referent)
        yield from context_links(node, role, referent)
    elif step is Step.ADJECTIVE:
        yield from adjective_links(node, role, referent)
    else:
        yield from predicate_links(node, referent)
