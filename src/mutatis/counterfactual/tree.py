"""The rewriter's working copy of a sentence: linked words, with every contraction split."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from sys import intern
from typing import Any, NamedTuple

from mutatis.corpus.sentence import ORIGINAL_COMMENT, Sentence, Word

TAGS = frozenset((
    "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN",
    "PUNCT", "SCONJ", "SYM", "VERB", "X",
))  # fmt: skip
RELATIONS = frozenset((
    "acl", "advcl", "advmod", "amod", "appos", "aux", "case", "cc", "ccomp", "clf", "compound",
    "conj", "cop", "csubj", "dep", "det", "discourse", "dislocated", "expl", "fixed", "flat",
    "goeswith", "iobj", "list", "mark", "nmod", "nsubj", "nummod", "obj", "obl", "orphan",
    "parataxis", "punct", "reparandum", "root", "vocative", "xcomp",
))  # fmt: skip
SUBJECTS = "nsubj", "csubj"
VERB_FORMS = frozenset(("Fin", "Inf", "Part", "Ger"))

APOSTROPHES = "’ʼ´"  # as people type them

RELATION_BITS = {relation: 2 << place for place, relation in enumerate(sorted(RELATIONS))}
"""The lowest bit is for any relation that UD lacks."""
_STRAIGHT = str.maketrans(dict.fromkeys(APOSTROPHES, "'"))


@lru_cache(50_000)
def _normalised(form: str, lemma: str, deprel: str) -> tuple[str, str, str]:
    relation = deprel.partition(":")[0].lower()
    return form.lower().translate(_STRAIGHT), lemma.lower(), intern(relation)


class Part(NamedTuple):
    """One of the words inside a word that the treebank left whole, such as "del"."""

    form: str
    upos: str
    relation: str


class Node:
    """A word as the rules see it. Repairs change the node, never the `word` behind it."""

    __slots__ = (
        "child_relations", "children", "form", "head", "index", "known", "lemma", "next", "part",
        "previous", "relation", "table", "token", "upos", "verb_form", "word", "written",
    )  # fmt: skip

    def __init__(self, word: Word, token: int, index: int) -> None:
        self.word = word
        self.token = token  # its place in Sentence.tokens
        self.index = index  # its place in Tree.nodes
        self.part: int | None = None  # its place within `word`, if that was split
        self.written, self.lemma, self.relation = _normalised(word.form, word.lemma, word.deprel)
        self.form = self.written  # a language may put the underlying form here
        self.upos = intern(word.upos)  # labels are compared millions of times
        self.verb_form = word.feats.get("VerbForm")
        self.table = ""  # the section of paradigms.txt that has its forms, if not the usual one
        self.known: dict[object, Any] | None = None  # answers that are kept, once repairs are done
        self.head: Node | None = None
        self.children: list[Node] = []
        self.child_relations = 0  # their RELATION_BITS. `note_children` keeps it true
        self.previous: Node | None = None
        self.next: Node | None = None

    def __repr__(self) -> str:
        return f"Node({self.word.id}, {self.form!r}, {self.upos}, {self.relation})"

    def dependents(self, *relations: str) -> list[Node]:
        found = []
        for child in self.children:  # faster than a comprehension on so few
            if child.relation in relations:
                found.append(child)
        return found

    def dependent(self, *relations: str) -> Node | None:
        for child in self.children:
            if child.relation in relations:
                return child
        return None

    @property
    def subject(self) -> Node | None:
        return self.dependent(*SUBJECTS)

    @property
    def preposition(self) -> str | None:
        """The word that introduces this phrase, such as "de" or "como"."""
        for child in self.children:
            if child.relation in ("case", "mark") and child.index < self.index:
                return child.form
        return None

    def ancestors(self) -> Iterator[Node]:
        node = self.head
        while node:
            yield node
            node = node.head

    def words_before(self) -> Iterator[Node]:
        """Nearest first."""
        node = self.previous
        while node:
            yield node
            node = node.previous

    def words_after(self) -> Iterator[Node]:
        node = self.next
        while node:
            yield node
            node = node.next

    def attach(self, head: Node, relation: str) -> None:
        """Make this word a dependent of `head`, which takes its place if it was below it."""
        if self in head.ancestors():
            head._move(self.head, self.relation)
        self._move(head, relation)

    def claim(self, word: Node, relation: str) -> None:
        """Take a word as a dependent. If it was this one's head, its dependents follow."""
        dependents = list(word.children) if self.head is word else []
        word.attach(self, relation)
        for child in dependents:
            if child is not self and child.relation != "advmod":
                child.attach(self, child.relation)

    def note_children(self) -> None:
        """Due after a child's relation is set."""
        self.child_relations = 0
        for child in self.children:
            self.child_relations |= RELATION_BITS.get(child.relation, 1)

    def _move(self, head: Node | None, relation: str) -> None:
        if self.head:
            self.head.children.remove(self)
            self.head.note_children()
        self.head, self.relation = head, relation
        if head:
            head.children.append(self)
            head.children.sort(key=lambda child: child.index)
            head.note_children()


class Tree:
    def __init__(self, sentence: Sentence, split: Callable[[Node], Sequence[Part]]) -> None:
        self.sentence = sentence
        self.original_id = sentence.comment(ORIGINAL_COMMENT)  # if it is a counterfactual
        self.nodes: list[Node] = []
        self.by_id: dict[int, Node] = {}
        for position, token in enumerate(sentence.tokens):
            for word in sentence.words[token.first - 1 : token.last]:
                node = self.by_id[word.id] = Node(word, position, len(self.nodes))
                if not word.form:
                    continue  # white space
                self.nodes.append(node)
                if token.first == token.last and (parts := split(node)):
                    self._split(node, parts)
        previous = None
        for node in self.nodes:
            # A clitic belongs to its verb, but a contraction's article to the preposition's head.
            is_clitic = node.part and node.upos == "PRON"
            node.head = self.by_id.get(node.word.id if is_clitic else node.word.head)
            if node.head:
                node.head.children.append(node)
                node.head.child_relations |= RELATION_BITS.get(node.relation, 1)
            if previous:
                previous.next, node.previous = node, previous
            previous = node

    def _split(self, first: Node, parts: Sequence[Part]) -> None:
        self.nodes.pop()
        for place, part in enumerate(parts):
            node = Node(first.word, first.token, len(self.nodes)) if place else first
            node.part, node.form, node.written = place, part.form, part.form
            node.upos, node.relation = part.upos, part.relation
            if node.upos not in ("VERB", "AUX"):
                node.lemma, node.verb_form = part.form, None
            else:
                node.lemma = re.split("[ -]", node.lemma)[0]  # spaCy's has the clitic too
            self.nodes.append(node)
