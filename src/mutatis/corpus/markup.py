"""What a parser is not shown of a typed text: tags, footnote marks and invisible characters."""

import html
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from unicodedata import normalize

from mutatis.corpus.sentence import Mark, Sentence
from mutatis.files import INVISIBLE

_ATTRIBUTES = r"""(?:\s+[\w:-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s<>]+))*\s*/?"""
_BLOCK_TAG = rf"</?(?i:br|p|div|hr|li|[ou]l|t[dhr]|h\d|blockquote){_ATTRIBUTES}>"
_ZERO_WIDTH = "".join(chr(code) for code, shown in INVISIBLE.items() if not shown)
_HIDDEN = (
    rf"</?[A-Za-z][\w:-]*{_ATTRIBUTES}>",  # <b>
    r"\[/?(?:[bius]|url|quote)(?:=[^\]\s]*)?\]",  # BBCode
    r"\[(?=[^\[\]]+\]\([^\s()]+\))|\]\([^\s()]+\)",  # around the text of a Markdown link
    r"\[(?:\^?\d[\d,– -]{0,10}|[a-z]|note \d+|citation needed)\](?![a-z])",  # wife[1]
    r"(?<=[^\s\d])[¹²³⁰⁴-⁹†‡]+",
    r"(?<![\w*~`])[*_~`]{1,3}(?=[^\s*_~`])|(?<=[^\s*_~`])[*_~`]{1,3}(?![\w*~`])",  # **He**
    f"[{_ZERO_WIDTH}\u200c\u200d\u200e\u200f]",
)
_MARKUP = re.compile(
    rf"(?P<gap>\s|{_BLOCK_TAG})|(?P<entity>&(?:[a-zA-Z]+|#\d{{1,6}}|#x[\da-fA-F]{{1,5}});)|"
    + "|".join(_HIDDEN)
)


def strip_markup(text: str) -> tuple[str, list[Mark]]:
    """The words with single spaces between them, and the marks that give the text back."""
    text = normalize("NFC", text)
    plain, marks, end = "", [], 0
    for found in _MARKUP.finditer(text):
        plain += text[end : found.start()]
        shown = _shown(found)
        if shown == " " and plain[-1:] in ("", " "):
            shown = ""
        if shown != found[0]:
            marks.append(Mark(len(plain), len(plain) + len(shown), found[0]))
        plain += shown
        end = found.end()
    return plain + text[end:], marks


def _shown(found: re.Match[str]) -> str:
    if found["entity"]:
        character = html.unescape(found[0])
        return " " if character.isspace() else character.translate(INVISIBLE)
    return " " if found["gap"] else ""


def with_markup(plain: str, marks: Sequence[Mark]) -> str:
    for mark in reversed(marks):
        plain = plain[: mark.start] + mark.typed + plain[mark.end :]
    return plain


def placed(sentences: Iterable[Sentence], text: str) -> Iterator[tuple[Sentence, int, int]]:
    """Each sentence of a typed text with its own marks, and where it lies in the text's NFC."""
    plain, marks = strip_markup(text)
    waiting, end, growth = deque(marks), 0, 0
    for sentence in sentences:
        start = plain.index(sentence.text, end)
        end = start + len(sentence.text)
        while waiting and _lies_before(waiting[0], start):
            growth += waiting.popleft().growth
        own = []
        while waiting and waiting[0].end <= end:
            own.append(waiting.popleft().moved(-start))
        typed_start = start + growth
        growth += sum(mark.growth for mark in own)
        yield replace(sentence, marks=tuple(own)), typed_start, end + growth


def _lies_before(mark: Mark, start: int) -> bool:
    """A tag that touches a sentence's first word is the sentence's, but a space is not."""
    return mark.start < start or (mark.end == start and mark.typed.isspace())
