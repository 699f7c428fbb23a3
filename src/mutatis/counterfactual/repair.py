"""Corrections to a tree where word order and word forms contradict its annotation."""

from mutatis.counterfactual.agreement import Referent
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.syntax import (
    direct_object,
    finite_verb,
    first_word,
    is_adjectival,
    relative_pronoun,
    value_of,
)
from mutatis.counterfactual.tree import Node, Tree


def repair(tree: Tree, language: Language) -> None:
    language.prepare(tree)
    for node in tree.nodes:
        if node.upos == "NOUN":
            _claim_words_before(node, language)
            _raise_partitive(node, language)
        elif node.form in language.words["relative_pronouns"]:
            _claim_article(node, language)
    for node in tree.nodes:
        if node.upos == "NOUN":
            _claim_adjective_after(node, language)
            _relabel_subject(node, language)
        elif node.relation == "acl":
            _relabel_relative(node, language)


def _claim_words_before(noun: Node, language: Language) -> None:
    """The determiners and adjectives that run up to a noun are its own."""
    node, run = noun.previous, []
    while node and node.upos in ("ADJ", "ADV", "NUM") and node.form not in language.determiners:
        run.append(node)
        node = node.previous
    determiners = []
    while node and node.form in language.determiners and _may_determine(node, language):
        if determiners and _opens_phrase(determiners[-1], node, language):
            break
        determiners.append(node)
        node = node.previous
    if not determiners or noun.relation == "fixed":
        return
    if any(word.dependent("det") and word.relation != "amod" for word in run):
        if noun.dependent("det") or not all(_agree(word, noun, language) for word in run):
            return
    for word in determiners:
        if not _agree(word, noun, language):
            return
        if word.head is not noun or word.relation != "det":
            word.attach(noun, "det")
    for word in run:
        if word.upos == "ADJ" and word.head is not noun and _agree(word, noun, language):
            _hand_over(word, noun, "amod")
        elif word.upos == "NUM" and word.head is not noun:
            _hand_over(word, noun, "nummod")


def _may_determine(node: Node, language: Language) -> bool:
    return node.upos in ("DET", "ADJ", "NUM") or (
        node.upos == "PRON" and node.relation not in ("nsubj", "obj", "iobj", "obl")
    ) or node.form in language.words["articles"]  # fmt: skip


def _opens_phrase(determiner: Node, before: Node, language: Language) -> bool:
    """Only a word such as "todos" comes before an article."""
    is_article = determiner.form in language.words["articles"]
    return is_article and before.form not in language.words["predeterminers"]


def _hand_over(word: Node, noun: Node, relation: str) -> None:
    """Attach a word to the noun. If it was the noun's head, its dependents go to the noun."""
    dependents = list(word.children) if noun.head is word else []
    word.attach(noun, relation)
    for child in dependents:
        if child is not noun and child.relation != "advmod":
            child.attach(noun, child.relation)


def _claim_adjective_after(noun: Node, language: Language) -> None:
    """An adjective right after a noun is its own, if it agrees with it and not with its head."""
    adjective = noun.next
    if not adjective or adjective.head is noun or not is_adjectival(adjective):
        return
    head = adjective.head
    if not head or adjective.dependent("det", "case", "fixed") or head.index > adjective.index:
        return
    if adjective.relation in ("amod", "acl") and _agree(adjective, noun, language):
        if head.upos != "NOUN" or not _agree(adjective, head, language):
            adjective.attach(noun, "amod")


def _claim_article(pronoun: Node, language: Language) -> None:
    """In "con el que" the article and the preposition belong to the pronoun."""
    article = pronoun.previous
    if not article or article.form not in language.words["articles"]:
        return
    if article.head is pronoun or article in pronoun.ancestors():
        if article.head is pronoun:
            article.relation = "det"
        return
    article.attach(pronoun, "det")
    if (preposition := article.previous) and preposition.upos == "ADP":
        if preposition not in pronoun.ancestors():
            preposition.attach(pronoun, "case")


def _raise_partitive(noun: Node, language: Language) -> None:
    """Some treebanks hang "uno de" from the noun in "uno de los niños"."""
    marker = noun.dependent("case")
    part = marker.previous if marker else None
    if not marker or not part or marker.form not in language.words["partitive_markers"]:
        return
    if part.head is noun and part.relation in ("det", "nummod", "nmod"):
        outside = [
            child
            for child in noun.children
            if child.index < part.index or child.relation in ("cop", "aux", "nsubj")
        ]
        noun.attach(part, "nmod")
        for child in outside:
            child.attach(part, child.relation)


def _relabel_subject(noun: Node, language: Language) -> None:
    """An intransitive verb's "object" is its subject, as is that of a reflexive passive."""
    verb = noun.head
    if not verb or noun.relation != "obj" or noun.preposition or verb.subject:
        return
    is_passive = any(child.word.deprel == "expl:pass" for child in verb.children)
    if is_passive or verb.lemma in language.words["intransitive_verbs"]:
        finite = finite_verb(verb)
        if finite and noun.form not in language.words["time_nouns"]:
            if _agree(finite, noun, language):
                noun.relation = "nsubj"


def _relabel_relative(clause: Node, language: Language) -> None:
    """A bare relative pronoun is the subject of a clause that has no room for an object."""
    pronoun = relative_pronoun(clause, language)
    verb, noun = finite_verb(clause), clause.head
    if not pronoun or not verb or not noun or clause.subject or pronoun.head is not clause:
        return
    if pronoun is not first_word(clause) or pronoun.relation not in ("mark", "obj"):
        return
    if noun.form in language.words["time_nouns"] or not _agree(verb, noun, language):
        return
    relation, pronoun.relation = pronoun.relation, "nsubj"
    is_complete = (
        clause.dependent("cop")
        or direct_object(clause, language)
        or clause.lemma in language.words["intransitive_verbs"]
        or any(child.word.deprel in ("aux:pass", "expl:pass") for child in clause.children)
    )
    if not is_complete or not language.drops_subjects:
        pronoun.relation = relation


def _agree(word: Node, noun: Node, language: Language) -> bool:
    if word.upos in ("ADV", "NUM"):
        return True
    gender = language.shows(noun, "gender") if language.persons.find(noun.form) else None
    if word.form not in language.determiners:
        gender = value_of(noun, "gender", language)
    return Referent(language, "number", gender, language.shows(noun, "number")).fits(word)
