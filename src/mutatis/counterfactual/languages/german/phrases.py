"""A noun's gender, number, case and declension, which no one word of its phrase shows."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from mutatis.counterfactual.features import Cell
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages.german.declension import CASES, DECLENSIONS
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.rules.syntax import conjuncts, controller, finite
from mutatis.counterfactual.tree import Node

_GOVERNED = {"Acc": "takes_accusative", "Dat": "takes_dative", "Gen": "takes_genitive"}
_ANY_DECLENSION = frozenset(DECLENSIONS)


class Reading(NamedTuple):
    lemma: str
    paradigm: Paradigm
    values: Cell


def readings(word: Node, paradigms: dict[Paradigm, str], language: Language) -> list[Reading]:
    """Forms count first, then the word's place, and its annotation last."""
    left = [
        Reading(lemma, paradigm, cell | {declension})
        for paradigm, lemma in paradigms.items()
        for cell in paradigm.readings(word.form)
        for declension in [_declension(word, cell, language)]
        if cell & _ANY_DECLENSION <= {declension}
    ]
    for fits in _evidence(word, language):
        left = [reading for reading in left if fits(reading)] or left
    return left


def _evidence(word: Node, language: Language) -> Iterator[Callable[[Reading], object]]:
    for child in word.dependents("det", "amod"):
        if child.index < word.index and (forms := language.paradigm(child, "number")):
            yield _agrees_with(child.form, forms)
    cases = _cases_by_place(word, language)
    yield lambda reading: not reading.values.isdisjoint(cases)
    numbers = _numbers_by_place(word, language)
    yield lambda reading: not reading.values.isdisjoint(numbers)
    feats = word.word.feats
    yield lambda reading: feats.get("Number") in reading.values
    yield lambda reading: reading.lemma == word.lemma
    if (person := language.persons.find(word.form)) and person.certain:  # "Koch" is a dish too
        yield lambda reading: "Neut" not in reading.values
    if word.upos != "PROPN":
        yield lambda reading: feats.get("Gender") in reading.values
    if len(cases) > 1 and word.relation != "obj":
        yield lambda reading: feats.get("Case") in reading.values
    if word.relation == "obj" and not word.preposition:  # "helfen" is the exception
        yield lambda reading: "Acc" in reading.values


def _agrees_with(form: str, paradigm: Paradigm) -> Callable[[Reading], object]:
    return lambda reading: paradigm.readings(form, reading.values)


def _declension(word: Node, cell: Cell, language: Language) -> str:
    for child in word.dependents("det"):
        for name in ("Weak", "Mixed", "Indefinite"):
            if child.form in language.words[f"{name.lower()}_determiners"]:
                return name
    has_owner = any(
        x.index < word.index and x.upos in ("PRON", "PROPN") for x in word.dependents("nmod")
    )
    first = conjuncts(word)[0]
    if first is not word and first.dependent("det") and not word.preposition:
        return _declension(first, cell, language)  # "die Arbeiter und Angestellten"
    return "Indefinite" if "Plur" in cell and not has_owner else "Strong"


def _numbers_by_place(word: Node, language: Language) -> list[str]:
    if word.dependent("nummod"):
        return ["Plur"]
    if word.relation == "nsubj" and word.head and len(conjuncts(word)) == 1:
        verb = finite(word.head)
        if verb and (shown := language.shows(verb, "number")):
            return [shown]
    if word.upos == "NOUN" and not word.dependent("det") and language.persons.find(word.form):
        first = conjuncts(word)[0]  # a bare title has the number of its bearer
        if first is not word and not first.dependent("det") and language.persons.find(first.form):
            return list(language.values(first) & language.features["number"].values)
        is_said_of_the_subject = word.preposition == "als" or word.relation == "xcomp"
        verb = finite(word.head if is_said_of_the_subject and word.head else word)
        if verb and (shown := language.shows(verb, "number")):
            return [shown]
    return ["Sing"] if word.upos == "PROPN" and not word.dependent("det") else []


def _cases_by_place(word: Node, language: Language) -> list[str]:
    """Those that the word's preposition or relation allows."""
    for marker in word.dependents("case"):
        if cases := [x for x, name in _GOVERNED.items() if marker.form in language.words[name]]:
            return cases
    head, relation = word.head, word.relation
    if word.preposition in ("als", "wie"):
        describes_object = head and head.lemma in language.words["object_predicate_verbs"]
        return ["Acc"] if head and describes_object and head.dependent("obj") else ["Nom"]
    if relation == "nsubj" or word.dependent("cop"):
        return ["Nom"]
    if relation in ("conj", "appos") and head and head.upos in ("NOUN", "PROPN", "PRON"):
        return [case for case in CASES if case in language.values(head)] or list(CASES)
    if relation == "obj" and head:
        if finite(head) and not controller(head).subject:
            return ["Nom", "Acc", "Dat"]
        return ["Dat"] if head.lemma in language.words["dative_verbs"] else ["Acc", "Dat"]
    if relation == "iobj" or word.word.deprel == "obl:arg":
        return ["Dat"]
    if relation == "nmod" and head and head.upos in ("NOUN", "PROPN", "PRON", "DET"):
        return ["Gen"]
    return list(CASES)
