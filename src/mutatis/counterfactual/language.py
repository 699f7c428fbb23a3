"""What a language supplies: its forms, its word classes and its rules."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from mutatis.corpus.sentence import Sentence
from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.endings import Endings
from mutatis.counterfactual.expressions import Expressions
from mutatis.counterfactual.features import Cell, Feature
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.persons import Persons
from mutatis.counterfactual.rules import Declined, Rulebook
from mutatis.counterfactual.settings import read_settings
from mutatis.counterfactual.tables import (
    check_columns,
    index_paradigms,
    read_sections,
    read_word_lists,
)
from mutatis.counterfactual.tree import Node, Part
from mutatis.errors import MutatisError

_CACHED_FORMS = 20_000


class Language:
    """A folder of tables, which docs/languages.md describes.

    Words inflect by the endings in `inflection.txt`. A subclass overrides what endings cannot say.
    Forms are in lower case, with a straight apostrophe.
    """

    def __init__(self, *folders: Path, strict: bool = False) -> None:
        """A later folder adds to the tables and rules of an earlier one."""
        self.settings = settings = read_settings(folders)
        self.code, self.name, self.spacy_model = settings.code, settings.name, settings.spacy_model
        self.features, self.agreement = settings.features, settings.agreement
        self.rivals = {x: each.values for each in self.features.values() for x in each.values}
        self.flippable = {name: each for name, each in self.features.items() if each.flips}
        if not self.flippable:
            raise MutatisError(f"{folders[-1] / 'language.toml'}: no feature has flips")
        agreeing = frozenset[str]().union(*self.agreement.values())
        self._in_use = [x for x in self.features.values() if x.flips or x.values <= agreeing]
        # The feature whose paradigm is a word's own, with no lexicon of persons.
        self.inflection = min(self.flippable.values(), key=lambda feature: feature.of_persons)
        # The feature that the lexicon of persons gives, if there is one.
        self.of_persons = next((x for x in self.features.values() if x.of_persons), self.inflection)
        self.strict = strict
        endings = read_sections(folders, "inflection.txt")
        self._plurals, self._feminines, self._verbs = (
            Endings(endings[name]) for name in ("plurals", "feminines", "verbs")
        )
        rows = read_sections(folders, "paradigms.txt")
        self.contractions = {w: (a, b) for w, a, b in map(str.split, rows.pop("contractions", ()))}
        check_columns(rows, self.rivals)
        names = {"determiners", "pronouns", "adjectives", "nouns", "verbs", *rows}
        self.tables = {x: index_paradigms(rows[x], settings.columns, x) for x in names}
        self.determiners, self.pronouns = self.tables["determiners"], self.tables["pronouns"]
        self._contracted = {parts: whole for whole, parts in self.contractions.items()}
        self.words = read_word_lists(folders, "grammar.txt")
        self.words |= {name: frozenset(table) for name, table in self.tables.items()}
        self.persons = self.read_persons(read_word_lists(folders, "persons.txt"))
        self.persons.include(self.tables.get("relatives", {}))
        phrases = read_sections(folders, "expressions.txt")
        self.expressions = {
            name: Expressions(phrases[name], self.contractions) for name in self.features
        }
        self.rules = Rulebook(folders, self.words, settings)
        self._open_class = lru_cache(_CACHED_FORMS)(self._open_class_paradigm)

    def feature(self, name: str) -> Feature:
        """One that can be flipped."""
        if name not in self.flippable:
            raise MutatisError(f"unknown feature {name!r}; choose from {', '.join(self.flippable)}")
        return self.flippable[name]

    def read_persons(self, table: Mapping[str, frozenset[str]]) -> Persons:
        return Persons(table, self.feminine, self.plural, self.masculine_plural)

    # Forms

    def feminine(self, masculine: str) -> str:
        """The regular feminine singular of a person noun or an adjective."""
        return self._feminines.forward(masculine) or masculine

    def plural(self, singular: str) -> str:
        return self._plurals.forward(singular) or singular

    def masculine_plural(self, singular: str) -> str:
        """The plural of a masculine noun, where that is not `plural`'s: "poeta", "poeti"."""
        return self.plural(singular)

    def noun_paradigm(self, form: str, lemma: str) -> Paradigm | None:
        """A noun's singular and plural. The lemma is a hint that may be wrong or missing."""
        one = lemma if form in (lemma, self.plural(lemma)) else self._plurals.backward(form) or form
        return Paradigm.of(one, self.plural(one)) if form in (one, self.plural(one)) else None

    def adjective_paradigm(self, form: str, lemma: str) -> Paradigm | None:
        """The four forms of an adjective or a participle."""
        one = self._plurals.backward(form) or form
        for masculine in (lemma, self._feminines.backward(one) or one):
            singulars = masculine, self.feminine(masculine)
            if form in (cells := (*singulars, *map(self.plural, singulars))):
                return Paradigm.of(*cells)
        return None

    def verb_paradigm(self, form: str, lemma: str) -> Paradigm | None:
        """A finite verb's third person singular and plural; None for another person."""
        if one := self._verbs.backward(form):
            return Paradigm.of(one, form)
        return Paradigm.of(form, many) if (many := self._verbs.forward(form)) else None

    def paradigm(self, node: Node, feature: str) -> Paradigm | None:
        """The forms among which the word changes for this feature."""
        if (known := node.known) is None:
            return self.look_up(node, feature)
        if feature not in known:
            known[feature] = self.look_up(node, feature)
        return known[feature]

    def look_up(self, node: Node, feature: str) -> Paradigm | None:
        form = node.form
        if listed := node.table and self.tables.get(node.table, {}).get(form):
            return listed
        if node.upos in ("NOUN", "PROPN"):
            own = self.persons.paradigm(form, self.features[feature])
            own = own or self.tables["nouns"].get(form)
            return own or self._open_class("noun", form, node.lemma)
        if node.verb_form == "Fin":
            return self.tables["verbs"].get(form) or self._open_class("verb", form, node.lemma)
        is_pronoun = node.upos == "PRON" and node.relation != "det"
        if form in self.pronouns and (is_pronoun or form not in self.determiners):
            return self.pronouns[form]
        listed = self.determiners.get(form) or self.tables["adjectives"].get(form)
        if not listed and node.upos in ("NUM", "PRON") and not self._is_ordinal(form):
            return Paradigm.of("-", form) if node.upos == "NUM" else None
        return listed or self._open_class("adjective", form, node.lemma)

    def _open_class_paradigm(self, kind: str, form: str, lemma: str) -> Paradigm | None:
        if not (form.replace("-", "").isalpha() or self._is_ordinal(form)):
            return None
        if kind == "noun":
            return self.noun_paradigm(form, lemma)
        if kind == "verb":
            return self.verb_paradigm(form, lemma)
        return self.adjective_paradigm(form, lemma)

    def _is_ordinal(self, form: str) -> bool:
        """One that is written with digits, and still inflects: "20esimo"."""
        return form[:1].isdigit() and form.lstrip("0123456789") in self.words["ordinal_endings"]

    def lists(self, form: str) -> bool:
        """Whether a table has this very word, rather than a rule for its ending."""
        return self._plurals.names(form) or any(form in table for table in self.tables.values())

    def shows(self, node: Node, feature: str) -> str | None:
        """The feature's value, if the word's form alone tells it."""
        paradigm = self.paradigm(node, feature)
        return paradigm.shows(node.form, self.features[feature]) if paradigm else None

    def values(self, noun: Node) -> Cell:
        """A noun's bundle: by its form, else by its phrase, and then as annotated."""
        if noun.known and "values" in noun.known:
            return noun.known["values"]
        values: Cell = frozenset()
        for feature in self._in_use:
            value = self.phrase_shows(noun, feature.name) or noun.word.feats.get(feature.column)
            values |= feature.values & {value}
        if noun.known is not None:
            noun.known["values"] = values
        return values

    def phrase_shows(self, noun: Node, feature: str) -> str | None:
        own = self.shows(noun, feature)
        person = self.persons.find(noun.form) if own else None
        if own and (not person or person.certain):
            return own
        for child in (*noun.dependents("det"), *noun.dependents("amod")):
            if value := self.shows(child, feature):
                return value
        return own

    # Reading

    def read(self, sentence: Sentence) -> Sentence:
        """The sentence in the conventions that the rules expect."""
        return sentence

    def split(self, node: Node) -> Sequence[Part]:
        """The words inside a contraction, or a verb with clitics, that the treebank left whole."""
        if node.form not in self.contractions or node.upos in ("NOUN", "PROPN", "X", "SYM"):
            return ()
        preposition, article = self.contractions[node.form]
        relation = "case" if node.relation == "det" else node.relation
        return Part(preposition, "ADP", relation), Part(article, "DET", "det")

    def underlying(self, node: Node) -> str:
        """The full form of a word that its neighbour has shortened."""
        return node.form

    def verb_form(self, node: Node) -> str | None:
        """A verb's Fin, Inf, Part or Ger, where the tag may be wrong or missing."""
        return node.verb_form

    # Spelling

    def respell(self, node: Node, draft: Draft) -> str:
        """The word's form before `draft.following(node)`: elided, shortened or as it is.

        It is asked of each word that agrees and of the word before it, from right to left.
        A form that ends in an apostrophe is written with no space after it.
        """
        return draft.form(node)

    def contract(self, first: Node, second: Node, draft: Draft) -> str | None:
        """The one token that two adjacent words are written as, if any."""
        if second.upos != "DET" and second.relation != "det":
            return None
        return self._contracted.get((draft.form(first), draft.form(second)))

    def join_clitics(self, token: str, nodes: Sequence[Node], draft: Draft) -> str:
        """The new spelling of a token that is a verb with its clitics."""
        *rest, last = nodes
        if any(draft.form(node) != node.form for node in rest) or not token.endswith(last.form):
            raise Declined("unknown_form", token)
        return token.removesuffix(last.form) + draft.form(last)
