"""Pairs that are grammatical, but often odd. Most of these rules apply only with `strict`.

Gender pairs are judged by structure alone: frequency would select on the bias under study.
"""

from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.frequencies import frequency
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import rule
from mutatis.counterfactual.syntax import conjuncts, singular_of, value_of
from mutatis.counterfactual.tree import Node

# A quarter of an ordinary noun's uses are plural.
_USUAL_PLURAL_SHARES = (0.1, 0.6)


@rule
def ranked(draft: Draft, language: Language) -> Node | None:
    ordinals = (word for word in draft.focus.dependents("amod") if word.word.feats.get("NumType"))
    return next(ordinals, None)


@rule
def mentioned_again(draft: Draft, language: Language) -> Node | None:
    others = (word for word in draft.tree.nodes if word.upos == "NOUN" and word not in draft.forms)
    lemma = singular_of(draft.focus, language)
    return next((word for word in others if singular_of(word, language) == lemma), None)


@rule
def in_a_list(draft: Draft, language: Language) -> Node | None:
    return next((word for word in conjuncts(draft.focus) if word not in draft.forms), None)


@rule
def a_people_or_a_title(draft: Draft, language: Language) -> Node | None:
    noun = draft.focus
    person, is_plural = (
        language.persons.find(noun.form),
        value_of(noun, "number", language) == "Plur",
    )
    is_people = is_plural and person and not person.certain
    return noun if is_people or (noun.previous and noun.word.form.istitle()) else None


@rule
def two_nouns(draft: Draft, language: Language) -> Node | None:
    return next((x for x in draft.forms if x.upos == "NOUN" and x is not draft.focus), None)


@rule
def lopsided_use(draft: Draft, language: Language) -> Node | None:
    noun = draft.focus
    if language.persons.find(noun.form) and draft.target == "Plur":
        return None
    old, new = (frequency(form, language.code) for form in (noun.form, draft.forms[noun]))
    share = (new if draft.target == "Plur" else old) / (old + new) if old and new else 0
    return None if _USUAL_PLURAL_SHARES[0] <= share <= _USUAL_PLURAL_SHARES[1] else noun


@rule
def the_only_one(draft: Draft, language: Language) -> Node | None:
    """A definite thing is often unique, and most of all where it is another word's complement."""
    noun = draft.focus
    if (
        draft.target != "Plur"
        or language.persons.find(noun.form)
        or not _is_definite(noun, language)
    ):
        return None
    is_owned = any(
        x.preposition in language.words["partitive_markers"] for x in noun.dependents("nmod")
    )
    return noun if noun.preposition or is_owned else None


@rule
def a_whole_class(draft: Draft, language: Language) -> Node | None:
    noun = draft.focus
    is_class = language.persons.find(noun.form) and _is_definite(noun, language)
    return noun if draft.target == "Sing" and is_class else None


def _is_definite(noun: Node, language: Language) -> bool:
    words = language.words
    definite = (words["articles"] - words["indefinite_articles"]) | words["possessive_determiners"]
    return any(word.form in definite for word in noun.dependents("det"))
