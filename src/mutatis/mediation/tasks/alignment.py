"""Which tokens of a text correspond to which of its counterfactual."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from mutatis.mediation.tasks.examples import Pairs, from_the_end
from mutatis.models.alignment import Ids, Tokens
from mutatis.models.words import word_numbers


class Alignment(NamedTuple):
    paired: Pairs
    changed: Pairs
    """Those of `paired` that belong to changed words."""


class _Word(NamedTuple):
    ids: Ids
    places: list[int]


def align(texts: Sequence[str], tokens: Sequence[Tokens]) -> Alignment:
    """Texts of as many words correspond word by word, and others by their longest common runs.

    Where a change alters the number of tokens, they are paired from its end.
    """
    first, second = map(_words, texts, tokens)
    stretches = [(first, second)]
    if len(first) != len(second):
        spellings = [word.ids for word in first], [word.ids for word in second]
        opcodes = SequenceMatcher(None, *spellings, autojunk=False).get_opcodes()
        stretches = [(first[a:b], second[c:d]) for _, a, b, c, d in opcodes]
    paired: list[tuple[int, int]] = []
    changed: list[tuple[int, int]] = []
    for left, right in stretches:
        if len(left) != len(right):
            left, right = [_as_one(left)], [_as_one(right)]
        for here, there in zip(left, right, strict=True):
            pairs = from_the_end(here.places, there.places)
            paired += pairs
            if here.ids != there.ids:
                changed += pairs
    return Alignment(tuple(paired), tuple(changed))


def _words(text: str, tokens: Tokens) -> list[_Word]:
    numbers = word_numbers(text, tokens.offsets)
    runs = (list(places) for _, places in groupby(range(len(tokens)), numbers.__getitem__))
    return [_Word(tuple(tokens.ids[place] for place in places), places) for places in runs]


def _as_one(words: Sequence[_Word]) -> _Word:
    ids = tuple(token for word in words for token in word.ids)
    return _Word(ids, [place for word in words for place in word.places])
