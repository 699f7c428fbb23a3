"""Nouns that have no other number, where they stand."""

from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import rule
from mutatis.counterfactual.syntax import (
    is_person,
    opens_compound,
    singular_of,
)
from mutatis.counterfactual.tree import Node


@rule
def number_in_expression(noun: Node, language: Language) -> Node | None:
    is_fixed = noun.relation == "fixed" or noun.dependent("fixed") or opens_compound(noun)
    return noun if is_fixed or language.expressions["number"].contain(noun) else None


@rule
def split_compound(noun: Node, language: Language) -> Node | None:
    hyphen = noun.previous
    first = hyphen.previous if hyphen and hyphen.form == "-" else None
    is_second = first and first.upos in ("NOUN", "ADJ", "PROPN", "X")
    return noun if is_second or opens_compound(noun) else None


@rule
def numeral(noun: Node, language: Language) -> Node | None:
    return noun.dependent("nummod")


@rule
def one_number(noun: Node, language: Language) -> Node | None:
    listed, paradigm = language.words["one_number_nouns"], language.paradigm(noun, "number")
    is_listed = noun.form in listed or (
        paradigm and not all(map(listed.isdisjoint, paradigm.cells))
    )
    return noun if is_listed else None


@rule
def unknown_noun(noun: Node, language: Language) -> Node | None:
    is_foreign = noun.word.feats.get("Foreign") or noun.word.feats.get("Abbr")
    return noun if is_foreign or not language.paradigm(noun, "number") else None


@rule
def quantifying_modifier(noun: Node, language: Language) -> Node | None:
    for word in noun.dependents("amod", "det"):
        kind = "plural_modifiers" if word.index < noun.index else "partitive_pronouns"
        if word.form in language.words[kind]:
            return word
    return None


@rule
def every(noun: Node, language: Language) -> Node | None:
    determiners = noun.dependents("det")
    is_whole = bool(determiners) and determiners[0].form in language.words["predeterminers"]
    return (
        determiners[0]
        if is_whole and (len(determiners) == 1 or is_person(noun, language))
        else None
    )


@rule
def whole_or_all(noun: Node, language: Language) -> Node | None:
    words = language.words["predeterminers"]
    return next((word for word in noun.dependents("det") if word.form in words), None)


@rule
def mass_ending(noun: Node, language: Language) -> Node | None:
    lemma, words = singular_of(noun, language), language.words
    is_mass = lemma.endswith(tuple(words["mass_endings"])) and lemma not in words["count_nouns"]
    return noun if is_mass else None


@rule
def name_of_a_language(noun: Node, language: Language) -> Node | None:
    person = language.persons.find(noun.form)
    return noun if person and person.is_language and not language.names_person(noun) else None


@rule
def equated_with_a_clause(noun: Node, language: Language) -> Node | None:
    verb = noun.head
    if not verb or noun.relation != "nsubj" or verb.lemma not in language.words["copular_verbs"]:
        return None
    return noun if verb.dependent("ccomp", "csubj") else None


@rule
def approximate_one(noun: Node, language: Language) -> Node | None:
    article = noun.dependent("det")
    if (
        not article
        or article.form not in language.words["indefinite_articles"]
        or not article.previous
    ):
        return None
    before = article.previous
    phrase = f"{before.previous.form if before.previous else ''}+{before.form}"
    return None if language.words["approximators"].isdisjoint((before.form, phrase)) else article


@rule
def light_verb(noun: Node, language: Language) -> Node | None:
    verb, words = noun.head, language.words
    if not verb or noun.relation != "obj" or verb.lemma not in words["light_verbs"]:
        return None
    has_clause = any(
        clause.preposition == "de" and (clause.verb_form or clause.dependent("cop"))
        for clause in noun.dependents("acl", "nmod", "ccomp", "advcl")
    )
    return noun if has_clause and noun.lemma not in words["countable_chances"] else None


@rule
def bare_time_phrase(draft: Draft, language: Language) -> Node | None:
    noun = draft.focus
    is_bare = noun.relation in ("obl", "nmod", "advmod") and not noun.preposition
    return noun if is_bare and noun.form in language.words["time_nouns"] else None


@rule
def pronoun_as_noun(noun: Node, language: Language) -> Node | None:
    is_listed = noun.form in language.determiners or noun.form in language.pronouns
    return noun if is_listed and noun.form in language.words["partitive_pronouns"] else None
