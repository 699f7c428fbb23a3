"""The log-probability of a whole word, as model inputs and what to read from them."""

from collections.abc import Iterator
from typing import Any

from mutatis.mediation.tasks.examples import WORD_END, Term
from mutatis.models.alignment import Ids


def word_inputs(form: Ids, mask: int | None, ends: bool) -> Iterator[tuple[Ids, Term]]:
    """Each term of a word's score: the tokens in its place, and a reading counted from there.

    A decoder, which has no `mask`, must also end a word that `ends`, or *es* would count *escribe*.
    A masked model fills the word in from left to right, with the rest of it masked.
    """
    if mask is None:
        for place, token in enumerate((*form, WORD_END) if ends else form):
            yield form, Term(place - 1, token, 1.0)
    else:
        for place, token in enumerate(form):
            yield form[:place] + (mask,) * (len(form) - place), Term(place, token, 1.0)


def contrast_inputs(first: Ids, second: Ids, mask: int | None, ends: bool) -> dict[Ids, list[Term]]:
    """The log-odds of the second form over the first, without the terms that cancel."""
    weights: dict[tuple[Ids, int, Any], float] = {}
    for sign, form in ((-1, first), (1, second)):
        for filling, (position, token, weight) in word_inputs(form, mask, ends):
            key = filling, position, token
            weights[key] = weights.get(key, 0) + sign * weight
    inputs: dict[Ids, list[Term]] = {}
    for (filling, position, token), weight in weights.items():
        if weight:
            inputs.setdefault(filling, []).append(Term(position, token, weight))
    return inputs
