"""Which pairs belong to one sentence. Splits and resamples never part them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xxhash
from scipy.cluster.hierarchy import DisjointSet

from mutatis.corpus.pairs import Pair


def text_key(text: str) -> str:
    """The same for one sentence under any spacing or capitals."""
    return xxhash.xxh3_64_hexdigest("".join(text.casefold().split()).encode())


def prompts_key(prompt: Any, counterfactual: Any) -> str:
    """The same for a prompt and its mirror image."""
    return repr(sorted((repr(prompt), repr(counterfactual))))


def sentence_ids(pairs: Sequence[Pair]) -> np.ndarray:
    """One number for all the pairs that share a text or a `group`, at any remove."""
    return linked_ids([[*map(text_key, p.texts), *[f"={p.group}"] * bool(p.group)] for p in pairs])


def lemma_ids(pairs: Sequence[Pair]) -> np.ndarray:
    """The same for pairs that share their focus's lemma, or one of its forms."""
    words = ([*pair.words("focus"), *[pair.lemma] * bool(pair.lemma)] for pair in pairs)
    return linked_ids([[word.casefold() for word in each] for each in words])


def linked_ids(keys: list[list[str]]) -> np.ndarray:
    """One number for all the items that share any of their keys, at any remove."""
    linked = DisjointSet(key for each in keys for key in each)
    for first, *others in keys:
        for other in others:
            linked.merge(first, other)
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(linked[each[0]], len(numbers)) for each in keys], dtype=int)
