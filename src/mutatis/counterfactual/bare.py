"""Where a noun with no determiner is as good in the singular as in the plural."""

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.syntax import conjuncts, first_word, is_copular, is_person, value_of
from mutatis.counterfactual.tree import Node


def stands_bare(noun: Node, language: Language) -> bool:
    """As in "es médico", "a precio bajo" and "pidió ayuda", but not "vende libro"."""
    if language.stands_bare(noun):
        return True
    if is_copular(noun):
        return is_person(noun, language)
    paradigm, members = language.paradigm(noun, "number"), conjuncts(noun)
    first = members[0]
    if not paradigm or not first.head or is_person(noun, language):
        return False
    if noun.previous and noun.word.form.istitle():
        return False  # part of a name
    if noun.word.feats.get("Gender") not in (None, value_of(noun, "gender", language)):
        return False  # the adjective that shows its gender is another noun's
    if first.dependent("det", "nummod") or is_copular(first):
        return False  # it shares what the first conjunct has
    if paradigm.lemma in language.words["mass_and_count_nouns"] and _admits_mass(noun, language):
        return True
    return len(members) == 1 and _is_listed_context(noun, paradigm.lemma, language)


def _admits_mass(noun: Node, language: Language) -> bool:
    """An object, a subject after its verb, or a preposition's complement that is no idiom."""
    first = conjuncts(noun)[0]
    preposition = noun.preposition or first.preposition
    if not preposition:
        follows_verb = first.head and first.head.verb_form and first.head.index < first.index
        return bool(follows_verb) and first.relation in ("obj", "nsubj")
    if preposition in language.words["free_prepositions"] or noun.dependent("amod"):
        return True
    return _classifies(first, language)


def _is_listed_context(noun: Node, lemma: str, language: Language) -> bool:
    contexts, preposition, head = language.words["bare_contexts"], noun.preposition, noun.head
    if head and f"{head.lemma}+{preposition}" in contexts:
        return head.next is first_word(noun)
    if noun.dependent("amod"):
        return f"{preposition}+{lemma}" in contexts
    is_plain = not noun.dependent("acl")
    return is_plain and lemma in language.words["classifying_nouns"] and _classifies(noun, language)


def _classifies(noun: Node, language: Language) -> bool:
    """Whether it tells the kind of the word before it, as in "fondo de inversión"."""
    before = first_word(noun).previous
    if not before or before.lemma in language.words["collective_nouns"]:
        return False
    is_nominal = before.upos in ("NOUN", "ADJ") or before.verb_form == "Part"
    return is_nominal and noun.preposition in language.words["classifying_prepositions"]
