"""Stricter screens, which a language may call from `screen` to trade coverage for precision."""

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rejection import Declined, Reason
from mutatis.counterfactual.syntax import conjuncts, is_copular, is_name, is_person, value_of
from mutatis.counterfactual.tree import Node


def refuse_unique(noun: Node, language: Language) -> None:
    """A noun for one thing, or for a mass, reads badly in the other number."""
    words, paradigm = language.words, language.paradigm(noun, "number")
    lemma = paradigm.lemma if paradigm else noun.lemma
    if lemma.endswith(tuple(words["mass_endings"])) and lemma not in words["count_nouns"]:
        raise Declined(Reason.ONE_NUMBER, noun.form)
    if noun.word.form.istitle() and noun.previous and not is_person(noun, language):
        raise Declined(Reason.NAME, noun.form)  # "le Conseil de sécurité"
    if lemma in words["naming_nouns"]:  # "la ville de Lyon"
        for name in noun.dependents("nmod"):
            if is_name(name) or name.word.form.istitle() or name.upos == "NUM":
                raise Declined(Reason.NAME, name.form)
    for determiner in noun.dependents("det"):
        if determiner.form in words["predeterminers"]:  # "tous les pays" is not "tout le pays"
            raise Declined(Reason.NUMERAL, determiner.form)
    verb = noun.head
    is_equated = verb and verb.lemma in words["copular_verbs"] and verb.dependent("ccomp", "csubj")
    if noun.relation == "nsubj" and is_equated:  # "la verità è che piove"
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
    is_predicate = first.relation in ("xcomp", "obj") or (
        first.relation == "appos" and first.head and first.head.upos == "NOUN"
    )
    if is_predicate or first.preposition in language.words["predicate_markers"]:
        return
    for clause in noun.ancestors():
        for subject in clause.dependents("nsubj"):
            is_pronoun = subject.upos == "PRON" and language.shows(subject, "gender")
            if subject is not first and (
                is_pronoun or is_name(subject) or is_person(subject, language)
            ):
                raise Declined(Reason.LINKED_NOUN, subject.form)
