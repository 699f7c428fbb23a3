"""English."""

import csv
import gzip
import re
from functools import cache
from importlib.metadata import distribution

from mutatis.corpus.pairs import Feature
from mutatis.corpus.sentence import Sentence
from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.features import Cell
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages.english.trees import as_universal, with_whole_tokens
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.tree import Node

# By sound: "an hour", "an MP", "an 8", but "a unit" and "a euro".
_TAKES_AN = re.compile(
    r"(?i:(?!eu|ewe|on(c?e\b|e-)|u([bfklmrstv][aeiou]|ni(?![dmn])|nesco|nanim|kr))[aeiou]"
    r"|hour|heir|hono|honest|8|1[18](?!\d)|x-)"
)
_INITIAL = re.compile(r"[A-Za-z]([-.&\d]|$)|[a-z][A-Z]{2}")  # "X-rated", "U.S.", "mRNA"
# Four capitals or more are said as a word if they open as one could: "NASA", "SWAT", not "NCAA".
_INITIALS = re.compile(r"(?!(?=.{4})(S[CHKLMNPTW]?|F[LR]?|[HLMNR]|UN)[AEIOU])[A-Z]{2,6}")
_LETTERS_WITH_AN = "AEFHILMNORSX"


@cache
def _plurals() -> dict[str, list[str]]:
    """LemmInflect's table. Its package would import spaCy, and with it torch."""
    path = distribution("lemminflect").locate_file("lemminflect/resources/infl_lu.csv.gz")
    with gzip.open(str(path), "rt", encoding="utf-8") as rows:
        return {row[0]: row[2].split("/") for row in csv.reader(rows) if row[1] == "noun"}


@cache
def _singulars() -> dict[str, str]:
    return {many: one for one, forms in _plurals().items() for many in forms if many != one}


class English(Language):
    def read(self, sentence: Sentence) -> Sentence:
        return as_universal(with_whole_tokens(sentence))

    def plural(self, singular: str) -> str:
        listed = (form for form in _plurals().get(singular, ()) if form != singular)
        regular = self._verbs.forward(singular) or singular
        return self._plurals.forward(singular) or next(listed, regular)

    def noun_paradigm(self, form: str, lemma: str) -> Paradigm | None:
        """A noun that the table lacks is taken for regular, and a rule checks that it is used."""
        person = self.persons.find(form)
        if (
            lemma == form
            and person
            and person.paradigm.readings(form)
            and not person.paradigm.readings(form, frozenset(["Sing"]))
        ):
            lemma = _singulars().get(form) or form.removesuffix("s")  # "Princes", as a name
        for one in filter(
            None, (self._plurals.backward(form), lemma.strip("_"), _singulars().get(form), form)
        ):
            if _plurals().get(one) == [one] or len(one) < 3:
                return None  # "sheep"
            if form in (one, self.plural(one), *_plurals().get(one, ())):
                return Paradigm.of(one, self.plural(one) if form == one else form)
        return None

    def adjective_paradigm(self, form: str, lemma: str) -> Paradigm:
        return Paradigm.of(form, form)

    def look_up(self, node: Node, feature: Feature) -> Paradigm | None:
        form, feats = node.form, node.word.feats
        if node.verb_form != "Fin":
            is_plain = node.upos in ("ADJ", "VERB", "ADV") and form not in self.determiners
            if is_plain and not node.table:
                return Paradigm.of(form, form)
            return super().look_up(node, feature)
        if listed := self.tables.get(node.table or "verbs", {}).get(form):
            return listed
        is_fixed = feats.get("Tense") == "Past" or feats.get("Mood") in ("Imp", "Sub")
        if is_fixed or form in self.words["modals"]:
            return Paradigm.of(form, form)
        third = self._verbs.forward(node.lemma)
        return Paradigm.of(third, node.lemma) if third and form in (third, node.lemma) else None

    def values(self, noun: Node) -> Cell:
        """A thing is neuter, and a person noun has a gender only if the lexicon shows one."""
        values = super().values(noun)
        is_thing = noun.upos == "NOUN" and not self.persons.find(noun.form)
        return values - self.features["gender"].values | {"Neut"} if is_thing else values

    def respell(self, node: Node, draft: Draft) -> str:
        form, following = draft.form(node), draft.following(node)
        while following and following.upos == "PUNCT":
            following = draft.following(following)
        if form not in ("a", "an") or node.relation != "det" or not following:
            return form
        word = draft.forms.get(following, following.word.form)
        is_shouted = following.upos == "ADJ" or draft.focus.word.form.isupper()
        is_spelled = _INITIAL.match(word) or (not is_shouted and _INITIALS.fullmatch(word))
        takes_an = word[0].upper() in _LETTERS_WITH_AN if is_spelled else _TAKES_AN.match(word)
        return "an" if takes_an else "a"
