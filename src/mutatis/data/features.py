"""The vectors of both sides of some pairs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from mutatis.corpus.grouping import sentence_ids
from mutatis.corpus.pairs import Pair, Position
from mutatis.effects.estimators import individual_effects, with_rows
from mutatis.encoding.encoder import FrozenEncoder, Word
from mutatis.errors import MutatisError

POSITIONS: tuple[Position, ...] = ("focus", "cls", "det", "adj")
LARGE_RUN = 2000  # pairs
_BATCH_PAIRS = 1024


def words_at(pair: Pair, position: Position, masked: bool = False) -> list[Word]:
    """The word in the original and in the counterfactual, or nothing if the pair lacks it."""
    if position == "cls":
        return [Word(text) for text in pair.texts]
    spans = pair.spans.get(position, ())
    return [Word(text, span, masked) for text, span in zip(pair.texts, spans, strict=False)]


@dataclass(frozen=True)
class PairFeatures:
    """A view of the feature cache. It holds no vectors itself."""

    encoder: FrozenEncoder
    pairs: list[Pair]
    position: Position
    masked: bool = False
    skipped: Counter[str] = field(default_factory=Counter)
    rows: list[int] = field(default_factory=list)  # where `pairs` stood in the list asked for

    @cached_property
    def labels(self) -> Tensor:
        """[pair], of the original."""
        return torch.tensor([pair.label for pair in self.pairs], dtype=torch.long)

    @cached_property
    def sentences(self) -> np.ndarray:
        """[pair], the unit of resampling."""
        return sentence_ids(self.pairs)

    def require(self, what: str) -> None:
        if not self.pairs:
            reasons = ", ".join(f"{reason}: {count}" for reason, count in self.skipped.items())
            raise MutatisError(f"no {what} is usable at position={self.position} ({reasons})")

    @cached_property
    def _words(self) -> tuple[list[Word], list[str]]:
        words = [w for pair in self.pairs for w in words_at(pair, self.position, self.masked)]
        return words, [word.key for word in words]

    def vectors(self, layer: int, rows: slice = slice(None)) -> Tensor:
        """[pair, side, width], with the original first."""
        places = [2 * row + side for row in range(len(self.pairs))[rows] for side in (0, 1)]
        words, keys = ([each[place] for place in places] for each in self._words)
        return self.encoder.vectors(words, layer, keys).unflatten(0, (-1, 2))  # type: ignore[arg-type]

    def batches(self, layer: int, size: int = _BATCH_PAIRS) -> Iterator[Tensor]:
        for start in range(0, len(self.pairs), size):
            yield self.vectors(layer, slice(start, start + size))

    def effects(self, layer: int) -> Tensor:
        """The individual effects [pair, width]."""
        parts = with_rows(self.batches(layer))
        return torch.cat([individual_effects(each, self.labels[rows]) for rows, each in parts])


def extract(
    encoder: FrozenEncoder,
    pair_lists: Sequence[Sequence[Pair]],
    position: Position,
    masked: bool = False,
    layers: Sequence[int] | None = None,
    also: Sequence[Position] = (),
) -> list[PairFeatures]:
    """Features for each list of pairs, without (and counting) the pairs that have none.

    A large run stores only this position, those it will `also` read, and its `layers`. A small one
    keeps for later runs all that its passes give anyway.
    """
    is_large = sum(map(len, pair_lists)) > LARGE_RUN

    def stored(pair: Pair) -> list[Word]:
        asked = [word for each in (position, *also) for word in words_at(pair, each, masked)]
        is_stored = (encoder.cache.has(word.key, layers or encoder.layers) for word in asked)
        if is_large or masked or all(is_stored):  # a mask changes the input
            return asked
        words = [word for each in POSITIONS for word in words_at(pair, each)]
        if encoder.model.is_decoder:
            reach = {
                text: max((_end(x) for x in asked if x.text == text), default=0)
                for text in pair.texts
            }
            return [word for word in words if _end(word) <= reach[word.text]]
        return words

    words = (word for pairs in pair_lists for pair in pairs for word in stored(pair))
    refused = encoder.encode(words, layers if is_large else None)
    extracted = []
    for pairs in pair_lists:
        features = PairFeatures(encoder, [], position, masked)
        for row, pair in enumerate(pairs):
            both = words_at(pair, position, masked)
            reasons = [refused[word] for word in both if word in refused]
            if not both or reasons:
                features.skipped[reasons[0] if both else f"no {position} on both sides"] += 1
            else:
                features.pairs.append(pair)
                features.rows.append(row)
        extracted.append(features)
    return extracted


def _end(word: Word) -> int:
    return word.span[1] if word.span else len(word.text) + 1
