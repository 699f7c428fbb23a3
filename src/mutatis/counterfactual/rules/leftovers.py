"""A last look at the finished sentence, for words that keep the old value and may not."""

import re

from mutatis.counterfactual.agreement import Referent
from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import rule
from mutatis.counterfactual.syntax import (
    controller,
    finite_verb,
    is_adjectival,
    is_person,
    reflexive,
    value_of,
)
from mutatis.counterfactual.tree import Node

_ORDINAL = re.compile(r"\d+\.?(?:[ºª°oa]|[eè]?r[eoa]?|esim[oa])s?")


@rule
def predicative_left_behind(draft: Draft, language: Language) -> Node | None:
    noun, words = draft.focus, language.words
    verb, old = noun.head, _old(draft, language)
    if not verb or noun.relation not in ("obj", "obl", "iobj"):
        return None
    is_object = not noun.preposition or noun.preposition in words["object_markers"]
    if not is_object or not (
        old.is_a("object_predicate_verbs", verb) or old.is_a("copular_verbs", verb)
    ):
        return None
    for word in verb.dependents("obj", "xcomp", "advmod", "compound"):
        is_said = (is_person(word, language) or is_adjectival(word)) and not word.dependent(
            "det", "case"
        )
        if is_said and word not in draft.forms and old.marks(word):
            return word
    return None


@rule
def verb_left_behind(draft: Draft, language: Language) -> Node | None:
    """After a clause that has no subject to share, "y crece rápido" can only be about its noun."""
    old, host = _old(draft, language), draft.focus.head
    if not host or not language.drops_subjects or controller(host).subject:
        return None
    if not (old.is_a("impersonal_verbs", host) or reflexive(host, language)):
        return None
    for clause in (*host.dependents("conj", "parataxis"), *draft.focus.dependents("conj")):
        verb = finite_verb(clause)
        is_free = not clause.subject and not old.is_a("impersonal_verbs", clause)
        is_later = verb and verb.index > draft.focus.index and verb not in draft.forms
        if verb and is_free and is_later and old.marks(verb):
            return verb
    return None


@rule
def ordinal_left_behind(draft: Draft, language: Language) -> Node | None:
    modifiers = (word for noun in draft.forms for word in noun.dependents("amod", "nummod", "det"))
    return next(
        (w for w in modifiers if draft.form(w) == w.form and _ORDINAL.fullmatch(w.form)), None
    )


def _old(draft: Draft, language: Language) -> Referent:
    gender, number = (value_of(draft.focus, name, language) for name in ("gender", "number"))
    return Referent(language, draft.feature, gender, number)
