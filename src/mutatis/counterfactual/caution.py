"""Stricter screens, which a language may call from `screen` to trade coverage for precision."""

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rejection import Declined, Reason
from mutatis.counterfactual.syntax import conjuncts, is_copular, is_name, is_person, value_of
from mutatis.counterfactual.tree import Node


def refuse_unique(noun: Node, language: Language) -> None:
    """A noun for one thing, or for a mass, reads badly in the other number."""
    refuse_mass(noun, language)
    person = language.persons.find(noun.form)
    if person and person.is_language and not language.names_person(noun):
        raise Declined(Reason.ONE_NUMBER, noun.form)  # "le hongrois"
    if noun.word.form.istitle() and noun.previous and not is_person(noun, language):
        raise Declined(Reason.NAME, noun.form)  # "le Conseil de sécurité"
    refuse_named(noun, language)
    for determiner in noun.dependents("det"):
        if determiner.form in language.words["predeterminers"]:
            raise Declined(Reason.NUMERAL, determiner.form)  # "tous les pays", "tout le pays"
    refuse_equated(noun, language)


def refuse_mass(noun: Node, language: Language) -> None:
    lemma, words = _singular(noun, language), language.words
    if lemma.endswith(tuple(words["mass_endings"])) and lemma not in words["count_nouns"]:
        raise Declined(Reason.ONE_NUMBER, noun.form)


def refuse_named(noun: Node, language: Language) -> None:
    """There is only one "ville de Lyon"."""
    lemma = _singular(noun, language)
    is_within = noun.preposition and lemma in language.words["subdivisions"]
    if lemma in language.words["naming_nouns"] and not is_within:
        for name in noun.dependents("nmod"):
            is_named = is_name(name) or name.word.form.istitle() or name.upos == "NUM"
            if is_named and not _is_one_of_many(noun, language):
                raise Declined(Reason.NAME, name.form)


def refuse_equated(noun: Node, language: Language) -> None:
    """A clause is one thing, and so is what it is equated with: "la verità è che piove"."""
    verb = noun.head
    is_copula = verb and verb.lemma in language.words["copular_verbs"]
    if verb and is_copula and noun.relation == "nsubj" and verb.dependent("ccomp", "csubj"):
        raise Declined(Reason.LINKED_NOUN, noun.form)


def refuse_role(noun: Node, language: Language) -> None:
    """A bare title is someone's, though no relation says whose: "il a le titre de maître"."""
    members = conjuncts(noun)
    for other in members:
        is_unknown = "-" in other.form and not language.persons.find(other.form)
        if is_unknown and language.persons.find(other.form.partition("-")[0]):
            raise Declined(Reason.COORDINATION, other.form)  # "auteur-interprète et acteur"
    first = members[0]
    if noun.dependent("det") or value_of(noun, "number", language) != "Sing" or is_copular(first):
        return
    if first.head and is_name(first.head) and not first.preposition:
        raise Declined(Reason.NAME, first.head.form)
    is_predicate = first.relation in ("xcomp", "obj") or (
        first.relation == "appos" and first.head and first.head.upos == "NOUN"
    )
    if is_predicate or first.preposition in language.words["predicate_markers"]:
        return
    for clause in noun.ancestors():
        for subject in clause.dependents("nsubj"):
            if subject.form in language.words["relative_pronouns"] and clause.relation == "acl":
                subject = clause.head or subject
            if is_name(subject):
                raise Declined(Reason.NAME, subject.form)
            is_pronoun = subject.upos == "PRON" and language.shows(subject, "gender")
            if subject is not first and (is_pronoun or is_person(subject, language)):
                raise Declined(Reason.LINKED_NOUN, subject.form)


def _singular(noun: Node, language: Language) -> str:
    paradigm = language.paradigm(noun, "number")
    return paradigm.lemma if paradigm else noun.lemma


def _is_one_of_many(noun: Node, language: Language) -> bool:
    """In "una ciudad de Perú" the name only tells where."""
    determiner = noun.dependent("det")
    return determiner is not None and determiner.form in language.words["indefinite_articles"]
