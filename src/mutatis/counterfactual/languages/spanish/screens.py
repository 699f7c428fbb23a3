"""Spanish nouns whose surroundings rule out a change."""

from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rejection import Declined, Reason
from mutatis.counterfactual.syntax import (
    conjuncts,
    controller,
    finite_verb,
    is_copular,
    is_name,
    is_person,
    is_speech_act,
    opens_compound,
    value_of,
)
from mutatis.counterfactual.tree import Node


def refuse_compound(noun: Node) -> None:
    """Either half of "los hispano - romanos"."""
    hyphen = noun.previous
    first = hyphen.previous if hyphen and hyphen.form == "-" else None
    if opens_compound(noun) or (first and first.upos in ("NOUN", "ADJ", "PROPN", "X")):
        raise Declined(Reason.FIXED_EXPRESSION, noun.form)


def refuse_counted(noun: Node, language: Language) -> None:
    """The "un" of "más de un año" is a numeral."""
    article = noun.dependent("det")
    if not article or article.form not in language.words["indefinite_articles"]:
        return
    if before := article.previous:
        phrase = f"{before.previous.form if before.previous else ''}+{before.form}"
        if not language.words["approximators"].isdisjoint((before.form, phrase)):
            raise Declined(Reason.NUMERAL, article.form)


def refuse_light_verb(noun: Node, language: Language) -> None:
    """In "tiene la intención de ir" the verb and its object are one phrase."""
    verb = noun.head
    if not verb or noun.relation != "obj" or verb.lemma not in language.words["light_verbs"]:
        return
    if noun.lemma not in language.words["countable_chances"] and any(
        clause.preposition == "de" and (clause.verb_form or clause.dependent("cop"))
        for clause in noun.dependents("acl", "nmod", "ccomp", "advcl")
    ):
        raise Declined(Reason.FIXED_EXPRESSION, noun.form)


def refuse_predicate_alone(draft: Draft, language: Language) -> None:
    """A predicate noun cannot change while what it is said of stays in sight, unchanged."""
    noun = conjuncts(draft.focus)[0]
    if is_copular(noun):
        bearer = _earlier_subject(noun, draft, language)
    elif noun.relation == "appos" and noun.head and noun.head.upos in ("ADJ", "DET"):
        bearer = noun.head if noun.head.dependent("det") else None  # "el último, gran pintor"
    elif _follows_name(noun, language):
        raise Declined(Reason.NAME, noun.form)
    else:
        bearer = _object_or_participle(noun, draft, language)
    if bearer and bearer not in draft.forms:
        raise Declined(Reason.LINKED_NOUN, bearer.form)
    if draft.feature == "gender" and any(_is_unnamed(word, language) for word in draft.forms):
        for other in draft.tree.nodes:  # "fue pintor, y luego fue uno de los mejores"
            if other not in draft.forms and _is_unnamed(other, language):
                raise Declined(Reason.LINKED_NOUN, other.form)


def _is_unnamed(predicate: Node, language: Language) -> bool:
    """A singular predicate noun that shows the gender of a dropped subject."""
    if predicate.upos not in ("NOUN", "PRON") or not is_copular(predicate):
        return False
    is_someone = is_person(predicate, language) or predicate.form in ("uno", "una")
    is_one = language.shows(predicate, "number") == "Sing"
    return is_someone and is_one and not controller(predicate).subject


def _follows_name(noun: Node, language: Language) -> bool:
    """As in "con Luis como entrenador"."""
    marker = noun.previous
    if not marker or marker.form not in language.words["predicate_markers"] or not marker.previous:
        return False
    before = marker.previous
    return before.upos in ("PROPN", "NOUN") and before.word.form[0].isupper()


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
