"""Nouns that are tied to a name, wherever the tree hangs it."""

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import rule
from mutatis.counterfactual.syntax import (
    conjuncts,
    first_word,
    is_copular,
    is_name,
    is_person,
    singular_of,
    value_of,
)
from mutatis.counterfactual.tree import Node


@rule
def name_follows(noun: Node, language: Language) -> Node | None:
    following = noun.next
    while following and _continues_title(following, noun, language):
        following = following.next
    if not following:
        return None
    is_argument = following.relation in ("nsubj", "obj", "root")
    # The capital of "el ministro De la Calle" tells more than the tag.
    is_named = is_name(following) or (
        following.word.form.istitle() and not noun.word.form.istitle()
    )
    if is_named and (not is_argument or (following.head is noun and not is_copular(noun))):
        return following
    is_listed = following.form == ":" and following.next and is_name(following.next)
    return following.next if is_listed else None


@rule
def part_of_a_name(noun: Node, language: Language) -> Node | None:
    return noun.head if noun.relation == "flat" and noun.head and is_name(noun.head) else None


@rule
def name_after_complement(noun: Node, language: Language) -> Node | None:
    complements = noun.dependents("nmod") if is_person(noun, language) else []
    for complement in complements:
        complements += complement.dependents("nmod")
        for name in complement.dependents("appos"):
            before = first_word(name).previous
            is_someone = is_name(name) or is_person(name, language)
            if is_someone and name.dependent("flat", "appos") and before and before.form == ",":
                return name
    return None


@rule
def acronym(noun: Node, language: Language) -> Node | None:
    form = noun.word.form
    if form[1:] == form[1:].lower():
        return None
    determiner = noun.dependent("det")
    return None if determiner and determiner.word.form.isupper() else noun


@rule
def capitalised_noun(noun: Node, language: Language) -> Node | None:
    is_capital = noun.word.form.istitle() and noun.previous
    return noun if is_capital and not is_person(noun, language) else None


@rule
def named_place(noun: Node, language: Language) -> Node | None:
    lemma, words = singular_of(noun, language), language.words
    if lemma not in words["naming_nouns"] or (noun.preposition and lemma in words["subdivisions"]):
        return None
    determiner = noun.dependent("det")
    if determiner and determiner.form in words["indefinite_articles"]:
        return None  # in "una ciudad de Perú" the name only tells where
    names = noun.dependents("nmod")
    return next((x for x in names if is_name(x) or x.word.form.istitle() or x.upos == "NUM"), None)


@rule
def title_of_a_name(noun: Node, language: Language) -> Node | None:
    bearer = _title_bearer(noun, language)
    return bearer if bearer and is_name(bearer) else None


@rule
def title_of_the_subject(noun: Node, language: Language) -> Node | None:
    return _title_bearer(noun, language)


def _title_bearer(noun: Node, language: Language) -> Node | None:
    """A bare title is someone's, though no relation says whose."""
    first = conjuncts(noun)[0]
    if noun.dependent("det") or value_of(noun, "number", language) != "Sing" or is_copular(first):
        return None
    if first.head and is_name(first.head) and not first.preposition:
        return first.head
    is_apposed = first.relation == "appos" and first.head and first.head.upos == "NOUN"
    is_marked = first.preposition in language.words["predicate_markers"]
    if is_apposed or is_marked or first.relation in ("xcomp", "obj"):
        return None
    for clause in noun.ancestors():
        for subject in clause.dependents("nsubj"):
            if subject.form in language.words["relative_pronouns"] and clause.relation == "acl":
                subject = clause.head or subject
            is_pronoun = subject.upos == "PRON" and language.shows(subject, "gender")
            if is_name(subject) or (
                subject is not first and (is_pronoun or is_person(subject, language))
            ):
                return subject
    return None


@rule
def compound_title(noun: Node, language: Language) -> Node | None:
    find = language.persons.find
    unknown = (x for x in conjuncts(noun) if "-" in x.form and not find(x.form))
    return next((other for other in unknown if find(other.form.partition("-")[0])), None)


def _continues_title(word: Node, noun: Node, language: Language) -> bool:
    """Whether it lies between a noun and its name: "el cantante y actor chileno Luis Paz"."""
    title = word.next if word.upos == "CCONJ" else word
    if title and title.previous and title.previous.upos == "CCONJ" and is_person(title, language):
        return is_person(noun, language)
    return word.upos == "ADJ"
