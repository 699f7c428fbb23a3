"""What a language supplies: forms, word tables and exceptions. Agreement itself is shared."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar

from mutatis.corpus.pairs import Feature
from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.expressions import Expressions
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.persons import Persons
from mutatis.counterfactual.rejection import Declined, Reason
from mutatis.counterfactual.tables import index_paradigms, read_sections, read_word_lists
from mutatis.counterfactual.tree import Node, Part, Tree

_CACHED_FORMS = 20_000


class Language(ABC):
    """A subclass lives in its own package under `languages/`, beside four tables.

    `paradigms.txt` has the contractions and the forms of function words, `grammar.txt` the word
    classes that the shared rules ask about, `persons.txt` the person nouns, and `expressions.txt`
    the fixed expressions. Forms are in lower case, with a straight apostrophe.
    """

    code: ClassVar[str]
    name: ClassVar[str]
    spacy_model: ClassVar[str]
    drops_subjects: ClassVar[bool] = True  # a finite verb needs no subject pronoun
    ties_loose_ends: ClassVar[bool] = False  # see agreement/loose_ends.py

    def __init__(self) -> None:
        package = type(self).__module__
        rows = read_sections(package, "paradigms.txt")
        self.determiners = index_paradigms(rows["determiners"])
        self.pronouns = index_paradigms(rows["pronouns"])
        self.adjectives = index_paradigms(rows["adjectives"])
        self.contractions = {w: (a, b) for w, a, b in map(str.split, rows["contractions"])}
        self._contracted = {parts: whole for whole, parts in self.contractions.items()}
        self.words = read_word_lists(package, "grammar.txt")
        persons = read_word_lists(package, "persons.txt")
        self.persons = Persons(persons, self.feminine, self.plural, self.masculine_plural)
        self.expressions = {
            feature: Expressions(lines, self.contractions)
            for feature, lines in read_sections(package, "expressions.txt").items()
        }
        self._open_class = lru_cache(_CACHED_FORMS)(self._open_class_paradigm)

    # Forms

    @abstractmethod
    def feminine(self, masculine: str) -> str:
        """The regular feminine singular of a person noun."""

    @abstractmethod
    def plural(self, singular: str) -> str:
        """The plural of a noun."""

    def masculine_plural(self, singular: str) -> str:
        """The plural of a masculine noun, where that is not `plural`'s: "poeta", "poeti"."""
        return self.plural(singular)

    @abstractmethod
    def noun_paradigm(self, form: str, lemma: str) -> Paradigm | None:
        """A noun's singular and plural. The lemma is a hint that may be wrong or missing."""

    @abstractmethod
    def adjective_paradigm(self, form: str, lemma: str) -> Paradigm | None:
        """The four forms of an adjective or a participle."""

    @abstractmethod
    def verb_paradigm(self, form: str, lemma: str) -> Paradigm | None:
        """A finite verb's third person singular and plural; None for another person."""

    def paradigm(self, node: Node, feature: Feature) -> Paradigm | None:
        """The word's forms. Only for `gender` does a person noun have both genders."""
        form = node.form
        if node.upos in ("NOUN", "PROPN"):
            if feature == "gender" and (person := self.persons.find(form)):
                return person.paradigm
            return self._open_class("noun", form, node.lemma)
        if node.verb_form == "Fin":
            return self._open_class("verb", form, node.lemma)
        is_pronoun = node.upos == "PRON" and node.relation != "det"
        if form in self.pronouns and (is_pronoun or form not in self.determiners):
            return self.pronouns[form]
        listed = self.determiners.get(form) or self.adjectives.get(form)
        is_amount = listed and feature == "number" and form in self.words["amounts"]
        if is_amount and node.head and node.head.lemma in self.words["mass_and_count_nouns"]:
            listed = None  # "mucha ayuda" is the singular of "muchas ayudas"
        if not listed and node.upos in ("NUM", "PRON"):
            return Paradigm.of("-", form) if node.upos == "NUM" else None
        return listed or self._open_class("adjective", form, node.lemma)

    def _open_class_paradigm(self, kind: str, form: str, lemma: str) -> Paradigm | None:
        if not form.replace("-", "").isalpha():
            return None
        if kind == "noun":
            return self.noun_paradigm(form, lemma)
        if kind == "verb":
            return self.verb_paradigm(form, lemma)
        return self.adjective_paradigm(form, lemma)

    def shows(self, node: Node, feature: Feature) -> str | None:
        """The feature's value, if the word's form alone tells it."""
        paradigm = self.paradigm(node, feature)
        return paradigm.shows(node.form, feature) if paradigm else None

    # Syntax

    def split(self, node: Node) -> Sequence[Part]:
        """The words inside a contraction, or a verb with clitics, that the treebank left whole."""
        if node.form not in self.contractions or node.upos in ("NOUN", "PROPN", "X", "SYM"):
            return ()
        preposition, article = self.contractions[node.form]
        relation = "case" if node.relation == "det" else node.relation
        return Part(preposition, "ADP", relation), Part(article, "DET", "det")

    def prepare(self, tree: Tree) -> None:  # noqa: B027
        """Correct the tags, and set underlying forms, before the shared repairs run."""

    def participle_agrees(self, participle: Node, auxiliaries: Sequence[Node]) -> bool:
        """Whether a participle agrees with its subject, given the auxiliaries before it."""
        return not auxiliaries or auxiliaries[-1].lemma not in self.words["perfect_auxiliaries"]

    def agrees_with_object(self, participle: Node, pronoun: Node) -> bool:
        """Whether a perfect's participle agrees with this clitic or relative object before it."""
        return False

    def names_person(self, noun: Node) -> bool:
        """Whether the spelling shows that an ambiguous noun is a person: French "un Russe"."""
        return False

    def stands_bare(self, noun: Node) -> bool:
        """Whether this bare noun needs no determiner, or gets one from `restructure`."""
        return False

    def screen(self, noun: Node, feature: Feature) -> None:  # noqa: B027
        """Raise Declined for a noun that this language alone rules out."""

    # Spelling

    def restructure(self, draft: Draft) -> None:  # noqa: B027
        """Insert, delete or replace words once all that agrees has its new form."""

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
            raise Declined(Reason.UNKNOWN_FORM, token)
        return token.removesuffix(last.form) + draft.form(last)
