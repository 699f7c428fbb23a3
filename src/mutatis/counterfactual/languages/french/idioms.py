"""Frames in which a noun's number is set by usage, whichever noun fills them.

No list holds every locution, so these frames admit only people and plainly countable things.
Each is refused in both numbers, so that the sample is the same in both directions.
"""

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages.french.articles import has_definite_article
from mutatis.counterfactual.rejection import Declined, Reason
from mutatis.counterfactual.syntax import conjuncts, first_word, is_name, is_person
from mutatis.counterfactual.tree import Node

_QUOTES = frozenset('«»"“”')


def refuse_set_number(noun: Node, language: Language) -> None:
    paradigm = language.paradigm(noun, "number")
    lemma = paradigm.lemma if paradigm else noun.lemma
    if _is_in_title(noun):
        raise Declined(Reason.NAME, noun.form)
    if noun.next and noun.next.form in ("«", "“") and lemma in language.words["wording_nouns"]:
        raise Declined(Reason.NAME, noun.form)  # "le mot « paix »"
    if is_person(noun, language):
        return
    if _is_dated(noun, lemma, language):
        raise Declined(Reason.NAME, noun.form)
    if lemma in language.words["countable_nouns"] or not _is_definite(noun, language):
        return
    if _governs_infinitive(noun):
        raise Declined(Reason.FIXED_EXPRESSION, noun.form)
    if noun.dependent("amod", "acl"):
        return  # a noun that is described is seldom frozen
    if _follows_support_verb(noun, language) or _is_locution(noun, language):
        raise Declined(Reason.FIXED_EXPRESSION, noun.form)
    if lemma in language.words["abstract_when_definite"] and _is_complement(noun):
        raise Declined(Reason.ONE_NUMBER, noun.form)


def _is_definite(noun: Node, language: Language) -> bool:
    owners = language.words["possessive_determiners"]
    return has_definite_article(noun) or any(word.form in owners for word in noun.dependents("det"))


def _is_complement(noun: Node) -> bool:
    return noun.preposition is not None or noun.relation == "obj"


def _governs_infinitive(noun: Node) -> bool:
    """As in "il a reçu l'ordre de partir"."""
    return any(
        clause.verb_form == "Inf" and clause.preposition == "de"
        for clause in noun.dependents("acl")
    )


def _follows_support_verb(noun: Node, language: Language) -> bool:
    """As in "faire sa valise" and "perdre les pédales"."""
    verb = noun.head
    if not verb or noun.relation != "obj":
        return False
    return verb.lemma in language.words["support_verbs"]


def _is_locution(noun: Node, language: Language) -> bool:
    """As in "dans le sillage de", "à la renverse" and "sous les verrous"."""
    if len(conjuncts(noun)) > 1:
        return False
    if any(complement.preposition == "de" for complement in noun.dependents("nmod")):
        return noun.preposition in language.words["locution_prepositions"]
    return noun.preposition in ("à", "sous") and noun.word.deprel != "obl:arg"


def _is_dated(noun: Node, lemma: str, language: Language) -> bool:
    """There is only one "recensement de 1999", and one "samedi" in "il part ce samedi"."""
    if lemma in language.words["time_nouns"] and not noun.preposition:
        return noun.relation in ("obl", "nmod")
    return has_definite_article(noun) and any(
        len(date.form) == 4 and date.form.isdigit() and date.preposition in (None, "de")
        for date in noun.dependents("nmod", "appos")
    )


def _is_in_title(noun: Node) -> bool:
    """As in "la Coupe des clubs champions", or a phrase that is quoted on its own."""
    start, head = first_word(noun), noun.head
    if noun.word.form.istitle() and noun.previous:
        return True
    if noun.previous and noun.previous.form in _QUOTES:
        return True
    is_closed = noun.next is not None and noun.next.form in _QUOTES
    is_heading = start.word.form.istitle() and noun.relation != "nsubj"
    if start.previous and start.previous.form in _QUOTES and (is_closed or is_heading):
        return True
    if not head or noun.relation != "nmod" or not has_definite_article(noun):
        return False
    has_capital = head.word.form.istitle() and head.previous is not None
    is_adjacent = start.previous is head or start.previous in head.dependents("amod", "nmod")
    return is_adjacent and (has_capital or is_name(head))
