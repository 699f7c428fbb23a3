"""Questions about a tree that several rules ask."""

from mutatis.corpus.pairs import VALUES, Feature
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.tree import Node

NOMINAL_TAGS = ("NOUN", "PROPN", "PRON", "NUM")


def value_of(noun: Node, feature: Feature, language: Language) -> str | None:
    """A noun's gender or number: by its form, else by its phrase, and only then as annotated."""
    if value := shown_value(noun, feature, language):
        return value
    value = noun.word.feats.get(feature.title())
    return value if value in VALUES[feature] else None


def shown_value(noun: Node, feature: Feature, language: Language) -> str | None:
    own = language.shows(noun, feature)
    person = language.persons.find(noun.form) if own and feature == "gender" else None
    if own and (not person or person.certain):
        return own
    for relation in ("det", "amod"):
        for child in noun.children:
            if child.relation == relation and (value := language.shows(child, feature)):
                return value
    return own


def is_person(node: Node, language: Language) -> bool:
    person = language.persons.find(node.form) if node.upos == "NOUN" else None
    return bool(person and person.certain)


def is_name(node: Node) -> bool:
    return node.upos == "PROPN"


def is_adjectival(node: Node) -> bool:
    """An adjective or participle that is not the head of a clause of its own."""
    return (node.upos == "ADJ" or node.verb_form == "Part") and not node.dependent(
        "aux", "cop", "nsubj", "csubj"
    )


def is_copular(node: Node) -> bool:
    """Whether the word is itself the predicate of a copula, as in "es un problema"."""
    copula = node.dependent("cop")
    if not copula:
        return False
    start = copula.index if copula.index < node.index else -1  # past the "de" of "ha de ser"
    return not any(
        child.upos == "ADP" and start < child.index < node.index
        for child in node.dependents("case")
    )


def finite_verb(clause: Node) -> Node | None:
    for child in clause.children:
        if child.verb_form == "Fin" and child.relation in ("aux", "cop"):
            return child
    return clause if clause.verb_form == "Fin" else None


def auxiliaries(clause: Node) -> list[Node]:
    """The clause's auxiliaries and copula. In "ha cantado y bailado" both verbs have "ha"."""
    own = clause.dependents("aux", "cop")
    if own or clause.relation != "conj" or not clause.head or clause.verb_form == "Fin":
        return own
    earlier = [clause.head, *clause.head.dependents("conj")]
    for conjunct in reversed(earlier[: earlier.index(clause)]):
        if shared := conjunct.dependents("aux", "cop"):
            return shared
    return []


def conjuncts(noun: Node) -> list[Node]:
    """The nouns coordinated with this one, itself included, in order."""
    if noun.relation != "conj" and not noun.dependent("conj"):
        return [noun]
    first = noun
    while first.relation == "conj" and first.head and not first.dependent("cop"):
        if first.head.upos not in NOMINAL_TAGS:
            break
        first = first.head
    members = [first]
    for member in members:
        members += [
            child
            for child in member.dependents("conj")
            if child.upos in NOMINAL_TAGS and not child.dependent("cop")
        ]
    return members if noun in members else [noun]


def relative_pronoun(clause: Node, language: Language) -> Node | None:
    """The word that opens a relative clause, as in "que llegó" or "con el cual hablé"."""
    verb = finite_verb(clause) or clause
    found, pending = [], [child for child in clause.children if child.index < verb.index]
    for node in pending:
        if node.form in language.words["relative_pronouns"] and node.relation != "fixed":
            found.append(node)
        if not node.verb_form:
            pending += node.children
    return min(found, key=lambda node: node.index, default=None)


def clitics(verb: Node, language: Language) -> list[Node]:
    """The unstressed pronouns of a verb, with those that climbed: "le quiere dar"."""
    hosts = [verb, *verb.dependents("aux", "cop")]
    if verb.relation == "xcomp" and verb.head:
        hosts.append(verb.head)
    return [
        child
        for host in hosts
        for child in host.children
        if child.form in language.words["clitics"] and child.upos == "PRON"
    ]


def reflexive(verb: Node, language: Language) -> Node | None:
    forms = language.words["reflexive_clitics"]
    return next((clitic for clitic in clitics(verb, language) if clitic.form in forms), None)


def direct_object(verb: Node, language: Language) -> Node | None:
    for child in verb.dependents("obj"):
        if child.upos in NOMINAL_TAGS and child.form not in language.words["reflexive_clitics"]:
            preposition = child.preposition
            if not preposition or preposition in language.words["object_markers"]:
                return child
    return None


def controller(clause: Node) -> Node:
    """The clause whose subject this one shares: itself, or one above it."""
    while clause.head and not clause.subject:
        is_open = clause.relation in ("advcl", "ccomp", "obj", "obl") and not finite_verb(clause)
        if not is_open and clause.relation not in ("xcomp", "conj"):
            break
        clause = clause.head
    return clause


def first_word(node: Node) -> Node:
    """The leftmost word of a phrase, punctuation and conjunctions aside."""
    while True:
        for child in node.children:
            if child.index < node.index and child.relation not in ("punct", "cc"):
                node = child
                break
        else:
            return node


def in_brackets(phrase: Node) -> bool:
    before = first_word(phrase).previous
    return before is not None and before.form in ("(", "[")


def is_aside(apposition: Node, language: Language) -> bool:
    """An apposition that keeps its own number: a bracket, a list, an amount or a bare gloss."""
    if in_brackets(apposition):
        return True
    before = first_word(apposition).previous
    if not before or before.upos != "PUNCT" or is_person(apposition, language):
        return False
    if any(is_name(name) for name in apposition.dependents("appos", "flat")):
        return False  # "el ministro, general Ruiz"
    is_bare = apposition.upos == "NOUN" and not apposition.dependent("det")
    is_amount = apposition.upos in ("NUM", "SYM") or apposition.dependent("nummod") is not None
    return is_bare or is_amount or len(conjuncts(apposition)) > 1


def opens_compound(node: Node) -> bool:
    """Whether a hyphen joins the word to one of its kind, as in "físico - químico"."""
    if not node.next or not _is_hyphen(node.next):
        return False
    # Otherwise it is the first of two dashes.
    return all(_is_hyphen(word) for word in node.words_after() if word.form == "-")


def _is_hyphen(mark: Node) -> bool:
    before, after = mark.previous, mark.next
    if mark.form != "-" or not before or not after:
        return False
    return after.upos == before.upos and not after.dependent("det", "case")


def is_speech_act(verb: Node | None, language: Language) -> bool:
    """Whether a finite verb is in the first or second person."""
    return verb is not None and language.paradigm(verb, "number") is None


def singular_of(noun: Node, language: Language) -> str:
    paradigm = language.paradigm(noun, "number")
    return paradigm.lemma if paradigm else noun.lemma
