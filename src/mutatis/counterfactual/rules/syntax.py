"""Steps through a tree, for patterns. terms.toml builds more from these."""

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import term
from mutatis.counterfactual.rules.names import kept
from mutatis.counterfactual.tree import Node

_NOMINAL_TAGS = ("NOUN", "PROPN", "PRON", "NUM")
_INNER = ("amod", "nmod", "flat", "fixed", "compound", "nummod")


@term
def above(word: Node) -> list[Node]:
    return list(word.ancestors())


@term
def holds_start(word: Node, start: Node) -> bool:
    return word in start.ancestors()


@term
def before_head(word: Node) -> bool:
    return word.head is not None and word.index < word.head.index


@term
def distance(word: Node, start: Node) -> int:
    return abs(word.index - start.index)


@term
def copular(word: Node) -> bool:
    """Whether the word is itself the predicate of a copula, as in "es un problema"."""
    copula = word.dependent("cop")
    if not copula:
        return False
    start = copula.index if copula.index < word.index else -1  # past the "de" of "ha de ser"
    return not any(
        child.upos == "ADP" and start < child.index < word.index
        for child in word.dependents("case")
    )


@term
def finite(clause: Node) -> Node | None:
    for child in clause.children:
        if child.verb_form == "Fin" and child.relation in ("aux", "cop"):
            return child
    return clause if clause.verb_form == "Fin" else None


@term
def last_auxiliary(verb: Node) -> Node | None:
    """The one that governs this verb. In "ha cantado y bailado" both verbs have "ha"."""
    head, own = verb.head, verb.dependents("aux", "cop")
    if head and verb.relation in ("aux", "cop"):
        own = [other for other in head.dependents("aux", "cop") if other.index < verb.index]
    elif head and not own and verb.relation == "conj" and verb.verb_form != "Fin":
        earlier = [head, *head.dependents("conj")]
        own = [x for each in earlier[: earlier.index(verb)] for x in each.dependents("aux", "cop")]
    return own[-1] if own else None


@term
def conjuncts(noun: Node) -> list[Node]:
    """The nouns coordinated with this one, itself included, in order."""
    if noun.relation != "conj" and not noun.dependent("conj"):
        return [noun]
    first = noun
    while first.relation == "conj" and first.head and not first.dependent("cop"):
        if first.head.upos not in _NOMINAL_TAGS:
            break
        first = first.head
    members = [first]
    for member in members:
        members += [
            child
            for child in member.dependents("conj")
            if child.upos in _NOMINAL_TAGS and not child.dependent("cop")
        ]
    return members if noun in members else [noun]


@term
@kept
def relative_pronoun(clause: Node, language: Language) -> Node | None:
    """The word that opens a relative clause, as in "que llegó" or "con el cual hablé"."""
    verb = finite(clause) or clause
    found, pending = [], [child for child in clause.children if child.index < verb.index]
    listed = language.words["relative_pronouns"]
    for node in pending:
        is_relative = (
            node.form in listed if listed else "Rel" in node.word.feats.get("PronType", "")
        )
        if is_relative and node.relation != "fixed":
            found.append(node)
        if not node.verb_form:
            pending += node.children
    return min(found, key=lambda node: node.index, default=None)


@term
def controller(clause: Node) -> Node:
    """The clause whose subject this one shares: itself, or one above it."""
    while clause.head and not clause.subject:
        is_open = clause.relation in ("advcl", "ccomp", "obj", "obl") and not finite(clause)
        if not is_open and clause.relation not in ("xcomp", "conj"):
            break
        clause = clause.head
    return clause


@term
def first_word(node: Node) -> Node:
    """The leftmost word of a phrase, punctuation and conjunctions aside."""
    while True:
        for child in node.children:
            if child.index < node.index and child.relation not in ("punct", "cc"):
                node = child
                break
        else:
            return node


@term
def last_word(node: Node) -> Node:
    """The rightmost word of a phrase, before any comma or conjunct."""
    while later := [x for x in node.children if x.index > node.index and x.relation in _INNER]:
        node = later[-1]
    return node
