"""A noun that is said of something cannot change unless that something does."""

from mutatis.counterfactual.agreement import Referent
from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import apply, rule
from mutatis.counterfactual.syntax import (
    conjuncts,
    controller,
    is_copular,
    is_name,
    is_person,
    value_of,
)
from mutatis.counterfactual.tree import Node


@rule
def predicate_of_an_object(draft: Draft, language: Language) -> Node | None:
    noun = draft.focus
    is_marked = noun.preposition in language.words["predicate_markers"]
    return noun.head.dependent("obj") if noun.head and is_marked and is_copular(noun) else None


@rule
def unique_companion(draft: Draft, language: Language) -> Node | None:
    for other in draft.forms:
        if other.upos == "NOUN" and other is not draft.focus:
            apply(("mass_ending", "named_place"), other, language)
    return None


@rule
def agreement_by_sense(draft: Draft, language: Language) -> Node | None:
    noun = draft.focus
    referent = Referent(language, "gender", value_of(noun, "gender", language), "Plur")
    amount = noun
    while amount.head and amount.preposition in language.words["partitive_markers"]:
        amount = amount.head
        if not (amount.upos in ("ADV", "NUM", "SYM") or referent.is_a("partitive_nouns", amount)):
            return None
        clause = amount.head if amount.relation == "nsubj" else None
        for word in filter(None, (clause, *amount.dependents("acl"))):
            agrees = word.upos == "ADJ" or word.verb_form == "Part"
            if agrees and word not in draft.forms and referent.fits(noun) and referent.marks(word):
                return word
    return None


@rule
def part_without_whole(draft: Draft, language: Language) -> Node | None:
    for part, form in draft.forms.items():
        if form == part.form or part.form not in language.words["partitive_pronouns"]:
            continue
        for whole in part.dependents("nmod"):
            is_whole = whole.preposition in language.words["partitive_markers"]
            is_someone = is_person(whole, language) or whole.upos == "PRON"
            are_people = is_someone and language.shows(whole, "number") == "Plur"
            if is_whole and are_people and whole not in draft.forms:
                return whole
    return None


@rule
def bearer_stays(draft: Draft, language: Language) -> Node | None:
    noun = draft.focus
    is_part = noun.head in draft.forms and noun.preposition in language.words["partitive_markers"]
    role = conjuncts(noun.head if noun.head and is_part else noun)[0]  # "un des joueurs"
    if role.upos == "ADJ" and role.relation == "conj" and role.head and not role.dependent("cop"):
        role = role.head  # "est un témoin, ou le pire des menteurs"
    is_bare = not noun.dependent("det") and not role.dependent("det")
    if is_copular(role) or role.relation == "xcomp":
        subject = _resolve(controller(role).subject, language)
        if not subject or subject in draft.forms or (role.head and role.head.dependent("obj")):
            return None
        is_thing = subject.upos == "NOUN" and not language.persons.find(subject.form)
        # "L'équipe est championne" agrees, but "la France est un partenaire" need not.
        is_bound = is_bare and is_thing and language.shows(noun, "gender")
        return subject if is_bound or is_name(subject) else None
    is_marked = role.preposition in language.words["predicate_markers"]
    if not is_bare or not is_marked or value_of(noun, "number", language) != "Sing":
        return None
    # In "après ses débuts comme apprenti, il partit" no verb ties the two.
    subjects = [_resolve(clause.subject, language) for clause in noun.ancestors()]
    if any(word.upos == "PRON" or word in subjects for word in draft.forms):
        return None
    return next((x for x in subjects if x and _has_a_gender(x, language)), None)


def _resolve(subject: Node | None, language: Language) -> Node | None:
    """The subject, or the word that a relative pronoun stands for."""
    if subject and subject.head and subject.form in language.words["relative_pronouns"]:
        return subject.head.head if subject.head.relation == "acl" else None
    return subject


def _has_a_gender(subject: Node, language: Language) -> bool:
    is_pronoun = subject.upos == "PRON" and language.shows(subject, "gender") is not None
    return is_pronoun or is_name(subject) or is_person(subject, language)
