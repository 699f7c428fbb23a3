"""Subject pronouns that repeat a noun."""

import re

from mutatis.counterfactual.draft import Draft, Role
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import Declined, rule
from mutatis.counterfactual.syntax import conjuncts, finite_verb
from mutatis.counterfactual.tree import Node

_INVERTED = re.compile(r"(-?(?:t-)?)(il|elle)(s?)")
_SUBJECTS = ("il", "elle", "ils", "elles")
_LINKS = ("-", "-t", "t", "-t-")


@rule
def repeated_pronoun(draft: Draft, language: Language) -> Node | None:
    changed = {node.form for node in draft.forms if node.form in _SUBJECTS}
    for node in draft.nodes:
        if node.form in changed and node.relation == "nsubj" and node not in draft.forms:
            return node
    return None


@rule
def agree_inverted_pronouns(draft: Draft, language: Language) -> None:
    """The pronoun after the verb of "le train part-il ?"."""
    for subject in [node for node in draft.forms if node.relation == "nsubj"]:
        verb = finite_verb(subject.head) if subject.head else None
        if not verb or verb.index < subject.index:
            continue
        pronoun = verb.next
        while pronoun and pronoun.form in _LINKS:
            pronoun = pronoun.next
        found = _INVERTED.fullmatch(pronoun.form) if pronoun else None
        if not pronoun or not found or not (found[1] or pronoun is not verb.next):
            continue
        if len(conjuncts(subject)) > 1:
            raise Declined("coordinated_subject", pronoun.form)
        draft.replace(pronoun, _inverted(found, pronoun, verb, draft), Role.CLITIC)


def _inverted(found: re.Match[str], pronoun: Node, verb: Node, draft: Draft) -> str:
    link, stem, plural = found.groups()
    if draft.feature == "gender":
        return link + ("il" if draft.target == "Masc" else "elle") + plural
    if pronoun is not verb.next:
        raise Declined("unknown_form", pronoun.form)
    link = "-" if draft.form(verb).endswith(("t", "d")) else "-t-"
    return link + stem + "s" * (draft.target == "Plur")
