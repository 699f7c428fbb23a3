"""Nouns that cannot change, whatever agrees with them."""

from mutatis.corpus.pairs import Feature
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rejection import Declined, Reason
from mutatis.counterfactual.syntax import conjuncts, is_copular, is_name, is_person
from mutatis.counterfactual.tree import Node


def screen_focus(noun: Node, feature: Feature, language: Language) -> None:
    if noun.upos != "NOUN":
        raise Declined(Reason.NAME if is_name(noun) else Reason.NOT_A_NOUN, noun.form)
    if feature == "gender":
        _screen_gender(noun, language)
    else:
        screen_number(noun, language)
        if not noun.dependent("det"):
            raise Declined(Reason.BARE_NOUN, noun.form)
    _refuse_name(noun, feature)
    language.screen(noun, feature)


def screen_number(noun: Node, language: Language) -> None:
    if noun.relation == "fixed" or noun.dependent("fixed"):
        raise Declined(Reason.FIXED_EXPRESSION, noun.form)
    if language.expressions["number"].contain(noun):
        raise Declined(Reason.FIXED_EXPRESSION, noun.form)
    if numeral := noun.dependent("nummod"):
        raise Declined(Reason.NUMERAL, numeral.form)
    if noun.form in language.words["one_number_nouns"]:
        raise Declined(Reason.ONE_NUMBER, noun.form)
    paradigm = language.paradigm(noun, "number")
    if not paradigm or noun.word.feats.get("Foreign") or noun.word.feats.get("Abbr"):
        raise Declined(Reason.UNKNOWN_FORM, noun.form)
    if paradigm.lemma in language.words["one_number_nouns"]:
        raise Declined(Reason.ONE_NUMBER, noun.form)
    for modifier in noun.dependents("amod"):
        if modifier.index < noun.index and modifier.form in language.words["plural_modifiers"]:
            raise Declined(Reason.NUMERAL, modifier.form)


def _screen_gender(noun: Node, language: Language) -> None:
    person = language.persons.find(noun.form)
    if not person:
        is_fixed = language.persons.has_fixed_gender(noun.form)
        raise Declined(Reason.FIXED_GENDER if is_fixed else Reason.NOT_A_PERSON, noun.form)
    if noun.relation == "fixed" or language.expressions["gender"].contain(noun):
        raise Declined(Reason.FIXED_EXPRESSION, noun.form)
    if not person.certain and not _acts_as_person(noun, language):
        raise Declined(Reason.FALSE_FRIEND, noun.form)


def _acts_as_person(noun: Node, language: Language) -> bool:
    """Whether the sentence shows that "la técnica" is someone rather than something."""
    words, head = language.words, noun.head
    if any(child.lemma in words["personal_adjectives"] for child in noun.dependents("amod")):
        return True
    if any(is_person(other, language) for other in conjuncts(noun)):
        return True
    if is_copular(noun):
        subject = noun.subject
        return bool(subject) and any(
            is_person(node, language) or node.form in words["personal_pronouns"]
            for node in noun.dependents("nsubj")
        )
    if not head:
        return False
    if noun.relation == "nsubj":
        verbs = (head, *head.dependents("xcomp"))
        is_said = any(verb.lemma in words["personal_verbs"] for verb in verbs)
        is_active = noun.word.deprel == "nsubj" and not head.dependent("expl")
        return (is_said and is_active) or (is_copular(head) and is_person(head, language))
    return f"{head.lemma}+{noun.preposition}" in words["personal_verbs"]


def _refuse_name(noun: Node, feature: Feature) -> None:
    """A name next to the noun, wherever the tree hangs it, and a noun that is part of a name."""
    following = noun.next
    while following and following.upos == "ADJ":
        following = following.next
    if following and is_name(following) and following.relation not in ("nsubj", "obj"):
        raise Declined(Reason.NAME, following.form)
    if noun.relation == "flat" and noun.head and is_name(noun.head):
        raise Declined(Reason.NAME, noun.head.form)
    form = noun.word.form
    if feature == "number" and form[1:] != form[1:].lower():
        determiner = noun.dependent("det")
        if not determiner or not determiner.word.form.isupper():
            raise Declined(Reason.NAME, noun.form)  # an acronym
