"""Lays texts out in batches, so that a model computes as little as it exactly can."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from operator import eq
from typing import Any

from mutatis.models.alignment import Ids
from mutatis.models.loading import LanguageModel
from mutatis.models.sharing import longest_shared
from mutatis.models.trees import Tree, padded_arguments, tree_arguments

ROW_TOKENS = 256  # attention grows as its square, and a new row repeats an opening
_MOST_PADDING = 1.08


@dataclass
class Batch:
    """Its rows are all trees, or all single texts."""

    rows: list[Any] = field(default_factory=list)
    places: dict[int, tuple[int, Sequence[int]]] = field(default_factory=dict)
    """By a text's number: its row, and where its tokens are in that."""

    @property
    def width(self) -> int:
        return max(map(len, self.rows))

    @property
    def tokens(self) -> int:
        return len(self.rows) * self.width

    def flat(self, number: int) -> list[int]:
        """Where a text's tokens are, with the rows laid end to end."""
        row, places = self.places[number]
        start = row * self.width
        return [start + place for place in places]

    def parts(self, rows: int) -> Iterator["Batch"]:
        """Of at most so many rows each."""
        for start in range(0, len(self.rows), rows):
            places = {
                number: (row - start, within)
                for number, (row, within) in self.places.items()
                if start <= row < start + rows
            }
            yield Batch(self.rows[start : start + rows], places)

    def arguments(self, model: LanguageModel) -> dict[str, Any]:
        arrange = tree_arguments if isinstance(self.rows[0], Tree) else padded_arguments
        return arrange(model, self.rows) | model.no_cache


def pack(
    model: LanguageModel, texts: Sequence[Ids], tokens: int, needed: Sequence[int] | None = None
) -> list[Batch]:
    """Batches of about so many tokens. A decoder may stop after each text's `needed` tokens."""
    longest = longest_shared(model)
    width = min(ROW_TOKENS, tokens, model.max_tokens)
    branches, others = dict[int, Ids](), dict[int, Ids]()
    for number, ids in enumerate(texts):
        may_branch = model.is_decoder and len(ids) <= longest
        if may_branch and needed is not None:
            ids = ids[: needed[number]]
        group = branches if may_branch and len(ids) <= width else others
        group[number] = ids
    return [*_rows(others, tokens, longest), *_trees(branches, width, tokens // width)]


def alike(
    lengths: Sequence[int], longest: int, size: Callable[[int], int], padding: float = _MOST_PADDING
) -> Iterator[list[int]]:
    """The numbers of texts that may be padded to one length, in batches of `size(length)`.

    `longest` is what `longest_shared` gives.
    """
    queue = sorted(range(len(lengths)), key=lambda number: -lengths[number])
    start = 0
    while start < len(queue):
        width = lengths[queue[start]]
        shortest = width / padding if width <= longest else width
        batch = queue[start : start + max(1, size(width))]
        batch = [number for number in batch if lengths[number] >= shortest]
        yield batch
        start += len(batch)


def _rows(texts: dict[int, Ids], tokens: int, longest: int) -> Iterator[Batch]:
    numbers = list(texts)
    lengths = [len(ids) for ids in texts.values()]
    for chosen in alike(lengths, longest, lambda width: tokens // width):
        batch = Batch()
        for row, place in enumerate(chosen):
            batch.rows.append(texts[numbers[place]])
            batch.places[numbers[place]] = row, range(lengths[place])
        yield batch


def _trees(texts: dict[int, Ids], width: int, rows: int) -> Iterator[Batch]:
    """In sorted order, a text shares with the one before it all that it shares with any."""
    batch, before = Batch(), tuple[int, ...]()
    for number, ids in sorted(texts.items(), key=lambda item: item[1]):
        shared = sum(takewhile(bool, map(eq, before, ids)))
        if not batch.rows or len(batch.rows[-1]) + len(ids) - shared > width:
            if len(batch.rows) == rows:
                yield batch
                batch = Batch()
            batch.rows.append(Tree(causal=True))
        batch.places[number] = len(batch.rows) - 1, batch.rows[-1].add(ids)
        before = ids
    if batch.rows:
        yield batch
