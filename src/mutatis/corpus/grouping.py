"""Which pairs belong to one sentence. Splits and resamples never part them."""

from collections.abc import Sequence

import numpy as np
import xxhash
from scipy.cluster.hierarchy import DisjointSet

from mutatis.corpus.pairs import Pair


def text_key(text: str) -> str:
    """The same for one sentence under any spacing or capitals."""
    return xxhash.xxh3_64_hexdigest("".join(text.casefold().split()).encode())


def sentence_ids(pairs: Sequence[Pair]) -> np.ndarray:
    """One number for all the pairs that share a text, on either side, at any remove."""
    keys = [(text_key(pair.text), text_key(pair.counterfactual)) for pair in pairs]
    linked = DisjointSet(key for both in keys for key in both)
    for original, counterfactual in keys:
        linked.merge(original, counterfactual)
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(linked[key], len(numbers)) for key, _ in keys], dtype=int)
