"""German."""

from collections.abc import Mapping
from pathlib import Path

from mutatis.corpus.sentence import Sentence
from mutatis.counterfactual.context import Context
from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.features import Cell
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages.german import phrases
from mutatis.counterfactual.languages.german.declension import (
    Adjectives,
    adjective_stem,
    invariable,
)
from mutatis.counterfactual.languages.german.nouns import analyses, noun_paradigm
from mutatis.counterfactual.languages.german.people import GermanPersons
from mutatis.counterfactual.languages.german.trees import as_universal
from mutatis.counterfactual.languages.german.verbs import Verbs
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.rules import term
from mutatis.counterfactual.tables import read_word_lists
from mutatis.counterfactual.tree import Node

_OPTIONAL_CONTRACTIONS = ("aufs", "durchs", "fürs", "ums")


class German(Language):
    def __init__(self, *folders: Path, strict: bool = False) -> None:
        super().__init__(*folders, strict=strict)
        self._conjugations = Verbs(read_word_lists(folders, "verbs.txt"))

    def read_persons(self, table: Mapping[str, frozenset[str]]) -> GermanPersons:
        self._adjectives = Adjectives(self.tables)
        return GermanPersons(table, self._adjectives)

    def read(self, sentence: Sentence) -> Sentence:
        return as_universal(sentence)

    def verb_form(self, node: Node) -> str | None:
        """The plural looks like the infinitive, and some trees have no features."""
        if node.word.xpos.endswith("FIN"):
            return "Fin"
        if node.verb_form:
            return node.verb_form
        has_helper = node.dependent("aux") or node.relation in ("xcomp", "amod")
        return None if has_helper else "Fin"

    def verb_paradigm(self, form: str, lemma: str) -> Paradigm | None:
        return self._conjugations.paradigm(form, lemma, is_reported=False)

    def look_up(self, node: Node, feature: str) -> Paradigm | None:
        form = node.form
        if node.table:
            return self.tables[node.table].get(form)
        if node.upos in ("NOUN", "PROPN"):
            person = self.persons.paradigm(form, self.features[feature])
            return person or self._own_paradigm(node)
        if node.verb_form == "Fin":
            feats = node.word.feats
            if feats.get("Mood") == "Sub" and feats.get("Tense") == "Pres":
                return self._conjugations.paradigm(form, node.lemma, is_reported=True)
            return self.verb_paradigm(form, node.lemma)
        if node.relation == "det" and form in self.determiners:
            return self.determiners[form]
        if node.upos in ("PRON", "DET") and node.relation not in ("det", "amod"):
            return self.pronouns.get(form)
        stem = adjective_stem(form) if has_ending(node, self) else None
        return self._adjectives.paradigm(stem) if stem else invariable(form)

    def _own_paradigm(self, noun: Node) -> Paradigm | None:
        """None if its phrase leaves the choice between two nouns open."""
        found = {reading.paradigm for reading in self._readings(noun)}
        return found.pop() if len(found) == 1 else None

    def _readings(self, word: Node) -> list[phrases.Reading]:
        if word.known is None:
            return phrases.readings(word, self._paradigms(word), self)
        if "readings" not in word.known:
            word.known["readings"] = phrases.readings(word, self._paradigms(word), self)
        return word.known["readings"]

    def _paradigms(self, word: Node) -> dict[Paradigm, str]:
        """Each that the word's form may belong to, with its lemma."""
        if word.upos not in ("NOUN", "PROPN"):
            paradigm = self.paradigm(word, "number")
            return {paradigm: word.lemma} if paradigm else {}
        is_name = word.upos == "PROPN" and not word.dependent("det")
        entries = () if is_name and not self.persons.find(word.form) else analyses(word.form)
        paradigms = {}
        for lemma in dict.fromkeys(entry.lemma for entry in entries if not entry.is_adjectival):
            own = tuple(x for x in entries if x.lemma == lemma and not x.is_adjectival)
            paradigms[noun_paradigm(own, word.form)] = lemma
        if genders := tuple(entry.gender for entry in entries if entry.is_adjectival):
            stem = adjective_stem(word.form) or word.form
            paradigms[self._adjectives.paradigm(stem, genders)] = word.lemma
        if not paradigms and word.upos == "PROPN":
            paradigms[invariable(word.form)] = word.lemma
        return paradigms

    def values(self, noun: Node) -> Cell:
        """What all the readings of its phrase share."""
        bundles = [reading.values for reading in self._readings(noun)]
        if bundles:
            return frozenset.intersection(*bundles)
        annotated = {noun.word.feats.get(name) for name in ("Gender", "Number")}
        return frozenset(value for value in self.rivals if value in annotated)

    def phrase_shows(self, noun: Node, feature: str) -> str | None:
        return self.features[feature].value_in(self.values(noun))

    def contract(self, first: Node, second: Node, draft: Draft) -> str | None:
        """A relative pronoun never contracts, and "aufs" is kept but not made."""
        whole = super().contract(first, second, draft)
        if second.relation != "det" or first.upos != "ADP":
            return None
        if draft.form(second) == second.form:
            return whole if first.token == second.token else None
        is_apart = "Contracted=No" in draft.focus.word.misc and second.head is draft.focus
        return None if is_apart or whole in _OPTIONAL_CONTRACTIONS else whole


@term
def has_ending(word: Node, language: Language) -> bool:
    """Whether it stands as an adjective before a noun does. "Berliner" never changes."""
    first = word
    while first.relation == "conj" and first.head:
        first = first.head
    is_attribute = first.relation in ("amod", "det") and word.upos != "NUM"
    if not is_attribute or word.form in language.words["uninflected"]:
        return False
    written = word.word.form
    is_first = all(each.upos == "PUNCT" for each in word.words_before())
    is_of_a_place = written[:1].isupper() and (not is_first or word.word.lemma == written)
    is_fixed = word.form.endswith("er") and (is_of_a_place or word.form[:-2].isdigit())
    return not is_fixed and adjective_stem(word.form) is not None


@term
def written_apart(article: Node, context: Context) -> bool:
    """Whether the text has "in dem" where it could have had "im"."""
    before = article.previous
    if not before or before.token == article.token:
        return False
    return (before.form, article.form) in context.language.contractions.values()


@term
def could_stand_for(noun: Node, start: Node, language: Language) -> bool:
    """Whether the pronoun or possessive at which the pattern began fits this noun as it was."""
    return _refers(start, language.values(noun), language)


@term
def would_stand_for_focus(word: Node, context: Context) -> bool:
    values = context.language.values(context.draft.focus)
    return _refers(word, context.draft.flipped(values), context.language)


def _refers(word: Node, values: Cell, language: Language) -> bool:
    values &= language.agreement["acl"]
    if word.relation == "det":  # a possessive, whose stem shows its owner
        is_ihr = not values.isdisjoint(("Fem", "Plur"))
        is_open = values.isdisjoint(("Masc", "Fem", "Neut", "Plur"))
        return is_open or word.form.startswith("ihr") == is_ihr
    paradigm = language.paradigm(word, "number")
    own = language.values(word)
    values |= own & language.features["case"].values
    if word.relation == "nsubj" and not word.table:  # its verb tells "sie" from "sie"
        values |= own & language.features["number"].values
    return bool(paradigm and paradigm.readings(word.form, values))


@term
def adjective_base(word: Node) -> str | None:
    return adjective_stem(word.form)


@term
def looks_inflected(word: Node, language: Language) -> bool:
    """Whether it is spelled as a word that agrees with a noun, whatever the tree says."""
    is_bare_stem = word.form == word.lemma and word.upos != "DET"  # "sauber", but not "anderer"
    is_plain = is_bare_stem or word.form in language.words["uninflected"]
    return word.form in language.determiners or not (is_plain or adjective_stem(word.form) is None)
