"""Tokens as a reader sees them: their characters, their words, and where a word ends."""

import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

import regex
from tokenizers.decoders import DecodeStream
from transformers.convert_slow_tokenizer import bytes_to_unicode

from mutatis.corpus.alignment import UNSPACED
from mutatis.corpus.pairs import Span
from mutatis.models.alignment import NOWHERE, Tokens

_BROKEN = "\ufffd"  # what part of a character is decoded as
_WORD = regex.compile(rf" ?[^\W{UNSPACED}]+| ?\S\p{{M}}*|\s")
_BYTE_OF = {character: byte for byte, character in bytes_to_unicode().items()}


def word_numbers(text: str, offsets: Sequence[Span]) -> list[int]:
    """Each token's word, counted from 1, or 0 for a token that the text does not hold.

    A mark of punctuation is a word, and so is each character of a script without spaces.
    """
    starts = [match.start() for match in _WORD.finditer(text)]
    # By its last character, so that it does not matter whether the span holds the space.
    return [
        0 if (start, end) == NOWHERE else bisect_right(starts, max(start, end - 1))
        for start, end in offsets
    ]


def spelled_out(tokenizer: Any, ids: Sequence[int]) -> tuple[str, Tokens]:
    """The text of some tokens, and their offsets in it. A character's pieces share its span."""
    stream = DecodeStream(skip_special_tokens=False)
    text, offsets = "", list[Span]()
    for count, token in enumerate(ids, start=1):
        if piece := stream.step(tokenizer.backend_tokenizer, token):
            span = len(text), len(text) + len(piece)
            offsets += [span] * (count - len(offsets))
            text += piece
    offsets += [(len(text), len(text))] * (len(ids) - len(offsets))
    return text, Tokens(list(ids), offsets)


def readable_tokens(tokenizer: Any, ids: Sequence[int]) -> list[str]:
    """Each token as text. One that holds part of a character shows the whole character."""
    alone = [tokenizer.decode([token]) for token in ids]
    if not any(_BROKEN in each for each in alone):
        return alone
    text, tokens = spelled_out(tokenizer, ids)
    shown = []
    for token, own, (start, end) in zip(ids, alone, tokens.offsets, strict=True):
        whole = text[start:end] or tokenizer.convert_ids_to_tokens(token)
        shown.append(whole if _BROKEN in own else own)
    return shown


def marks_its_end(word: str) -> bool:
    """Whether the next character shows that this word is over. In Chinese it does not."""
    return not regex.search(rf"[{UNSPACED}]\p{{M}}*$", word)


def word_ends(tokenizer: Any) -> list[int]:
    """The tokens that cannot go on with a word: they start with no letter, digit or mark."""
    backend = tokenizer.backend_tokenizer
    # After another token, since a text's first one may lose its space.
    anchor = backend.encode("a", add_special_tokens=False).ids[:1]
    start = len(backend.decode(anchor, skip_special_tokens=False))
    pairs = [[*anchor, token] for token in range(len(tokenizer))]
    ends = []
    for token, text in enumerate(backend.decode_batch(pairs, skip_special_tokens=False)):
        first = text[start : start + 1] or " "
        if first == _BROKEN:
            goes_on = _is_part_of_a_letter(_bytes_of(backend.id_to_token(token)))
        else:
            goes_on = _goes_on(first)
        if not goes_on:
            ends.append(token)
    return ends


def _goes_on(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN"


def _bytes_of(token: str) -> bytes:
    """From either way that vocabularies write bytes: <0xE2>, or a stand-in character for each."""
    if named := regex.fullmatch(r"<0x(\w\w)>", token):
        return bytes.fromhex(named[1])
    if all(character in _BYTE_OF for character in token):
        return bytes(_BYTE_OF[character] for character in token)
    return token.encode()


@cache
def _is_part_of_a_letter(part: bytes) -> bool:
    """Whether most of the characters that start with these bytes go on with a word."""
    lead = part[0]
    if lead < 0xC0:
        return True  # the later bytes of a character, which begin nothing
    if lead >= 0xF0:
        return part[1:2] not in (b"", b"\x9f")  # by use, these are emoji
    missing = (2 if lead < 0xE0 else 3) - len(part)
    rests = product(range(0x80, 0xC0), repeat=max(0, missing))
    characters = [(part + bytes(rest)).decode(errors="replace")[0] for rest in rests]
    assigned = [each for each in characters if unicodedata.category(each) != "Cn"]
    return 2 * sum(map(_goes_on, assigned)) > len(assigned)
