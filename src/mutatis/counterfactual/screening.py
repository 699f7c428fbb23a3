"""Nouns that cannot change, whatever agrees with them."""

from mutatis.corpus.pairs import Feature
from mutatis.counterfactual.bare import stands_bare
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.persons import HUMAN_MARK
from mutatis.counterfactual.rejection import Declined, Reason
from mutatis.counterfactual.syntax import (
    conjuncts,
    first_word,
    is_copular,
    is_name,
    is_person,
    opens_compound,
    shown_value,
)
from mutatis.counterfactual.tree import Node


def screen_focus(noun: Node, feature: Feature, language: Language) -> None:
    if noun.upos != "NOUN":
        raise Declined(Reason.NAME if is_name(noun) else Reason.NOT_A_NOUN, noun.form)
    if feature == "gender":
        _screen_gender(noun, language)
    else:
        screen_number(noun, language)
        if not noun.dependent("det") and not stands_bare(noun, language):
            raise Declined(Reason.BARE_NOUN, noun.form)
    refuse_name(noun, feature, language)
    language.screen(noun, feature)


def screen_number(noun: Node, language: Language) -> None:
    if noun.relation == "fixed" or noun.dependent("fixed") or opens_compound(noun):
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
    if not all(map(language.words["one_number_nouns"].isdisjoint, paradigm.cells)):
        raise Declined(Reason.ONE_NUMBER, noun.form)
    for word in noun.dependents("amod", "det"):
        if word.index < noun.index and word.form in language.words["plural_modifiers"]:
            raise Declined(Reason.NUMERAL, word.form)
        if word.index > noun.index and word.form in language.words["partitive_pronouns"]:
            raise Declined(Reason.NUMERAL, word.form)  # "sin duda alguna"
    determiners = noun.dependents("det")
    # Neither "todo niño" nor "todo el niño" is the singular of "todos los niños".
    is_whole = bool(determiners) and determiners[0].form in language.words["predeterminers"]
    if is_whole and (len(determiners) == 1 or is_person(noun, language)):
        raise Declined(Reason.NUMERAL, determiners[0].form)


def _screen_gender(noun: Node, language: Language) -> None:
    person = language.persons.find(noun.form)
    if not person:
        is_fixed = language.persons.has_fixed_gender(noun.form)
        raise Declined(Reason.FIXED_GENDER if is_fixed else Reason.NOT_A_PERSON, noun.form)
    if noun.relation == "fixed" or language.expressions["gender"].contain(noun):
        raise Declined(Reason.FIXED_EXPRESSION, noun.form)
    if person.certain or (person.is_language and _is_no_language(noun, language)):
        return
    refuse_name(noun, "gender", language)
    if person.masculine_is_person and shown_value(noun, "gender", language) == "Masc":
        return
    if HUMAN_MARK not in noun.word.misc and not _acts_as_person(noun, language):
        raise Declined(Reason.FALSE_FRIEND, noun.form)


def _is_no_language(noun: Node, language: Language) -> bool:
    """A language has no plural, and seldom does anything."""
    if language.shows(noun, "number") == "Plur":
        return True
    verb = noun.head
    if not verb or noun.word.deprel != "nsubj" or verb.upos != "VERB":
        return False
    return not verb.dependent("expl") and verb.lemma not in language.words["state_verbs"]


def _acts_as_person(noun: Node, language: Language) -> bool:
    """Whether the sentence shows that "la técnica" is someone rather than something."""
    words, head = language.words, noun.head
    if language.names_person(noun):
        return True
    if any(child.lemma in words["personal_adjectives"] for child in noun.dependents("amod")):
        return True
    # The last word of "la política nacionalista" is an adjective, whatever its tag.
    appositions = (x for x in noun.dependents("appos") if x is not noun.next or x.upos != "NOUN")
    alike = [*conjuncts(noun), *appositions]
    if is_copular(noun):
        alike += noun.dependents("nsubj")
    elif head and noun.relation == "nsubj" and is_copular(head):
        alike.append(head)
    if any(is_person(node, language) or node.form in words["personal_pronouns"] for node in alike):
        return True
    verbs = [clause for clause in noun.dependents("acl") if _has_relative_subject(clause, language)]
    if head and noun.word.deprel == "nsubj":
        verbs += [head, *head.dependents("xcomp")]
    if any(verb.lemma in words["personal_verbs"] and not verb.dependent("expl") for verb in verbs):
        return True
    return head is not None and f"{head.lemma}+{noun.preposition}" in words["personal_verbs"]


def _has_relative_subject(clause: Node, language: Language) -> bool:
    subject = clause.subject
    return subject is not None and subject.form in language.words["relative_pronouns"]


def refuse_name(noun: Node, feature: Feature, language: Language) -> None:
    """A name next to the noun, wherever the tree hangs it, and a noun that is part of a name."""
    following = noun.next
    while following and _continues_title(following, noun, language):
        following = following.next
    is_argument = following and following.relation in ("nsubj", "obj", "root")
    if following and (not is_argument or (following.head is noun and not is_copular(noun))):
        # The capital of "el ministro De la Calle" tells more than the tag.
        is_capital = following.word.form.istitle() and not noun.word.form.istitle()
        if is_name(following) or is_capital:
            raise Declined(Reason.NAME, following.form)
    if following and following.form == ":" and following.next and is_name(following.next):
        raise Declined(Reason.NAME, following.next.form)  # "dos hijos: Juan y Luis"
    if noun.relation == "flat" and noun.head and is_name(noun.head):
        raise Declined(Reason.NAME, noun.head.form)
    # In "el jefe de la banda, Pedro Ruiz," the name often hangs from "banda".
    complements = noun.dependents("nmod") if is_person(noun, language) else []
    for complement in complements:
        complements += complement.dependents("nmod")
        for name in complement.dependents("appos"):
            before = first_word(name).previous
            is_set_off = before and before.form == ","
            is_full = name.dependent("flat", "appos") and (
                is_name(name) or is_person(name, language)
            )
            if is_full and is_set_off:
                raise Declined(Reason.NAME, name.form)
    form = noun.word.form
    if feature == "number" and form[1:] != form[1:].lower():
        determiner = noun.dependent("det")
        if not determiner or not determiner.word.form.isupper():
            raise Declined(Reason.NAME, noun.form)  # an acronym


def _continues_title(word: Node, noun: Node, language: Language) -> bool:
    """Whether it lies between a noun and its name: "el cantante y actor chileno Luis Paz"."""
    title = word.next if word.upos == "CCONJ" else word
    if title and title.previous and title.previous.upos == "CCONJ" and is_person(title, language):
        return is_person(noun, language)
    return word.upos == "ADJ"
