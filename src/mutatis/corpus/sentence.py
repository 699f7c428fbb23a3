"""A sentence with its dependency tree, and the place of each token in its text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

ORIGINAL_COMMENT = "counterfactual_of"

# Marks of a place in the file, renderings of the text, and a counterfactual's own marks.
_NO_LABEL = re.compile(
    r"new(doc|par)|global\.|parallel_id|text[_\[]|translit|(counterfactual_of|feature|focus)$"
)


class Word(NamedTuple):
    """A syntactic word: one numbered row of CoNLL-U."""

    id: int
    form: str
    lemma: str
    upos: str
    xpos: str
    feats: Mapping[str, str]
    head: int
    deprel: str
    deps: str = "_"
    misc: str = "_"


class Token(NamedTuple):
    """What is written for the words `first` to `last`: "del" stands for "de" and "el"."""

    first: int
    last: int
    form: str
    misc: str = "_"


class Mark(NamedTuple):
    """What was typed in place of `text[start:end]`. For a tag, that stretch is empty."""

    start: int
    end: int
    typed: str

    @property
    def growth(self) -> int:
        return len(self.typed) - (self.end - self.start)

    def moved(self, by: int) -> "Mark":
        return Mark(self.start + by, self.end + by, self.typed)


@dataclass(frozen=True, slots=True)
class Sentence:
    sent_id: str
    text: str
    words: tuple[Word, ...]  # words[i].id == i + 1
    tokens: tuple[Token, ...]
    starts: tuple[int, ...]  # where each token begins in `text`
    comments: tuple[str, ...] = ()  # other than sent_id and text, without the "#"
    empty_nodes: tuple[tuple[str, ...], ...] = ()  # the columns of rows such as 4.1
    marks: tuple[Mark, ...] = ()  # the markup that plain text had, in order

    def comment(self, key: str) -> str | None:
        """The value of the comment `# key = value`."""
        return find_comment(self.comments, key)

    @property
    def labels(self) -> dict[str, str]:
        """The comments `# key = value` that still hold if a word changes."""
        parts = (map(str.strip, comment.partition("=")) for comment in self.comments)
        return {key: value for key, equals, value in parts if equals and not _NO_LABEL.match(key)}


def find_comment(comments: Iterable[str], key: str) -> str | None:
    for comment in comments:
        name, equals, value = comment.partition("=")
        if equals and name.strip() == key:
            return value.strip()
    return None


def lay_out(tokens: Sequence[Token], text: str | None) -> tuple[str, tuple[int, ...]]:
    """The text and each token's start: `text` if the tokens spell it, else their own spacing."""
    if text and (starts := _find_tokens(tokens, text)):
        return text, starts
    spaced = "".join(token.form + " " * ("SpaceAfter=No" not in token.misc) for token in tokens)
    return spaced.rstrip(), _find_tokens(tokens, spaced)


def _find_tokens(tokens: Sequence[Token], text: str) -> tuple[int, ...]:
    starts, end = [], 0
    for token in tokens:
        start = text.find(token.form, end)
        if start < 0 or text[end:start].strip():
            return ()
        starts.append(start)
        end = start + len(token.form)
    return () if text[end:].strip() else tuple(starts)
