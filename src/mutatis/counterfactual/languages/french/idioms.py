"""Frames in which a noun's number is set by usage, whichever noun fills them.

No list holds every locution, so these frames admit only people and plainly countable things.
Each is refused in both numbers, so that the sample is the same in both directions.
"""

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages.french.articles import has_definite_article
from mutatis.counterfactual.rules import rule
from mutatis.counterfactual.syntax import conjuncts, first_word, is_name, is_person, singular_of
from mutatis.counterfactual.tree import Node

_QUOTES = frozenset('«»"“”')


@rule
def title_or_date(noun: Node, language: Language) -> Node | None:
    lemma = singular_of(noun, language)
    is_quoted = (
        noun.next and noun.next.form in ("«", "“") and lemma in language.words["wording_nouns"]
    )
    is_dated = not is_person(noun, language) and _is_dated(noun)
    return noun if is_quoted or is_dated or _is_in_title(noun) else None


@rule
def locution(noun: Node, language: Language) -> Node | None:
    if not _may_be_set(noun, language):
        return None
    is_plain = not noun.dependent("amod", "acl")  # a noun that is described is seldom frozen
    is_framed = _follows_support_verb(noun, language) or _is_locution(noun, language)
    return noun if _governs_infinitive(noun) or (is_plain and is_framed) else None


@rule
def abstract_when_definite(noun: Node, language: Language) -> Node | None:
    is_listed = singular_of(noun, language) in language.words["abstract_when_definite"]
    is_plain = is_listed and not noun.dependent("amod", "acl")
    return noun if is_plain and _may_be_set(noun, language) and _is_complement(noun) else None


def _may_be_set(noun: Node, language: Language) -> bool:
    is_countable = singular_of(noun, language) in language.words["countable_nouns"]
    return not is_countable and not is_person(noun, language) and _is_definite(noun, language)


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


def _is_dated(noun: Node) -> bool:
    """There is only one "recensement de 1999"."""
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
