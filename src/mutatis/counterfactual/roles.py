"""A noun that is said of something cannot change unless that something does.

A language calls `refuse_loose_role` from `restructure`, once all that agrees has its new form.
"""

from mutatis.counterfactual.agreement import Referent
from mutatis.counterfactual.caution import refuse_mass, refuse_named
from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rejection import Declined, Reason
from mutatis.counterfactual.syntax import (
    conjuncts,
    controller,
    is_copular,
    is_name,
    is_person,
    value_of,
)
from mutatis.counterfactual.tree import Node


def refuse_loose_role(draft: Draft, language: Language) -> None:
    noun = draft.focus
    target = noun.head.dependent("obj") if noun.head and is_copular(noun) else None
    if target and noun.preposition in language.words["predicate_markers"]:
        raise Declined(Reason.LINKED_NOUN, target.form)  # "il cite Paul comme étant l'auteur"
    if draft.feature == "number":
        for other in draft.forms:
            if other.upos == "NOUN" and other is not noun:  # "le château de Blois est un musée"
                refuse_mass(other, language)
                refuse_named(other, language)
        return
    _refuse_quantity(noun, draft, language)
    _refuse_part_alone(draft, language)
    if bearer := _bearer(noun, draft, language):
        raise Declined(Reason.LINKED_NOUN, bearer.form)


def _refuse_quantity(noun: Node, draft: Draft, language: Language) -> None:
    """In "un tiers des soldats sont blessés" the participle goes by the sense, not the subject."""
    referent = Referent(language, "gender", value_of(noun, "gender", language), "Plur")
    amount = noun
    while amount.head and amount.preposition in language.words["partitive_markers"]:
        amount = amount.head
        if not (amount.upos in ("ADV", "NUM", "SYM") or referent.is_a("partitive_nouns", amount)):
            return
        clause = amount.head if amount.relation == "nsubj" else None
        for word in filter(None, (clause, *amount.dependents("acl"))):
            agrees = word.upos == "ADJ" or word.verb_form == "Part"
            if agrees and word not in draft.forms and referent.fits(noun) and referent.marks(word):
                raise Declined(Reason.UNCLEAR, word.form)


def _refuse_part_alone(draft: Draft, language: Language) -> None:
    """The first word of "un de mes cousins est avocat" cannot change without the cousins."""
    for part, form in draft.forms.items():
        if form == part.form or part.form not in language.words["partitive_pronouns"]:
            continue
        for whole in part.dependents("nmod"):
            is_whole = whole.preposition in language.words["partitive_markers"]
            is_someone = is_person(whole, language) or whole.upos == "PRON"
            are_people = is_someone and language.shows(whole, "number") == "Plur"
            if is_whole and are_people and whole not in draft.forms:
                raise Declined(Reason.LINKED_NOUN, whole.form)


def _bearer(noun: Node, draft: Draft, language: Language) -> Node | None:
    """The word that stays as it is, though the noun is said of it."""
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
