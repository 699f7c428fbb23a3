"""Spanish predicates, which cannot change while what they are said of stays in sight."""

from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import rule
from mutatis.counterfactual.syntax import (
    conjuncts,
    controller,
    finite_verb,
    is_copular,
    is_name,
    is_person,
    is_speech_act,
    value_of,
)
from mutatis.counterfactual.tree import Node


@rule
def predicate_alone(draft: Draft, language: Language) -> Node | None:
    noun = conjuncts(draft.focus)[0]
    if is_copular(noun):
        bearer = _earlier_subject(noun, draft, language)
    elif noun.relation == "appos" and noun.head and noun.head.upos in ("ADJ", "DET"):
        bearer = noun.head if noun.head.dependent("det") else None  # "el último, gran pintor"
    else:
        bearer = _object_or_participle(noun, draft, language)
    return None if bearer in draft.forms else bearer


@rule
def second_unnamed_predicate(draft: Draft, language: Language) -> Node | None:
    if not any(_is_unnamed(word, language) for word in draft.forms):
        return None
    others = (word for word in draft.tree.nodes if word not in draft.forms)
    return next((word for word in others if _is_unnamed(word, language)), None)


def _is_unnamed(predicate: Node, language: Language) -> bool:
    """A singular predicate noun that shows the gender of a dropped subject."""
    if predicate.upos not in ("NOUN", "PRON") or not is_copular(predicate):
        return False
    is_someone = is_person(predicate, language) or predicate.form in ("uno", "una")
    is_one = language.shows(predicate, "number") == "Sing"
    return is_someone and is_one and not controller(predicate).subject


@rule
def role_after_a_name(draft: Draft, language: Language) -> Node | None:
    noun = conjuncts(draft.focus)[0]
    marker = None if is_copular(noun) else noun.previous
    if not marker or marker.form not in language.words["predicate_markers"] or not marker.previous:
        return None
    before = marker.previous
    return before if before.upos in ("PROPN", "NOUN") and before.word.form[0].isupper() else None


def _earlier_subject(predicate: Node, draft: Draft, language: Language) -> Node | None:
    """The dropped subject of "pienso en ustedes, son mis amigos"."""
    clause = controller(predicate)
    verb = finite_verb(clause)
    if clause.subject or not verb or is_speech_act(verb, language):
        return None
    number = value_of(predicate, "number", language)
    for word in verb.words_before():
        is_someone = is_person(word, language) or word.form in language.words["personal_pronouns"]
        is_thing = draft.feature == "number" and word.upos == "NOUN" and word.relation != "nmod"
        is_named = is_name(word) and word.relation in ("nsubj", "obj", "root")
        if (is_someone or is_thing or is_named) and value_of(word, "number", language) in (
            number,
            None,
        ):
            return word
    return None


def _object_or_participle(noun: Node, draft: Draft, language: Language) -> Node | None:
    """As in "nombró jefe a Luis", "lo ve como un éxito" and "tumbas tenidas como romanas"."""
    verb, words = noun.head, language.words
    if not verb or not verb.verb_form or noun.relation == "nsubj":
        return None
    determiner = noun.dependent("det")
    is_marked = noun.preposition in words["predicate_markers"]
    if determiner and (not is_marked or determiner.form not in words["indefinite_articles"]):
        return None
    if not is_marked and (noun.preposition or verb.lemma not in words["copular_verbs"]):
        return None
    if verb.verb_form == "Part" and not verb.dependent("aux"):
        return verb
    if is_marked and draft.feature == "number" and not verb.dependent("obj"):
        return finite_verb(verb)  # "lloraba como un niño"
    return next(
        (
            target
            for target in verb.dependents("obj")
            if target is not noun
            and target.form not in words["reflexive_clitics"]
            and (draft.feature == "number" or target.upos != "NOUN" or target.preposition)
        ),
        None,
    )
