"""Lays out token sequences so that a model computes as little as it can, and nothing twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile
from operator import eq
from typing import Any, Literal

import torch

Layout = Literal["tree", "padded", "plain"]
"""In a tree, a decoder's inputs end at their last wanted token and share their openings. Padded
inputs are of nearly one length, and plain ones of exactly one."""

_ROW_TOKENS = 256  # attention grows as its square, and a new row repeats an opening
_MOST_PADDING = 1.08
_WINDOWS = ("sliding_window", "window_size", "attention_chunk_size", "max_position_embeddings")


@dataclass
class Input:
    """One token sequence, and which of its tokens to average for each cache key."""

    ids: tuple[int, ...]
    tokens_of: dict[str, range] = field(default_factory=dict)

    @property
    def wanted(self) -> tuple[int, ...]:
        return self.ids[: max(tokens.stop for tokens in self.tokens_of.values())]


@dataclass
class Batch:
    inputs: list[Input] = field(default_factory=list)
    rows: list[list[int]] = field(default_factory=list)
    places: list[tuple[int, Sequence[int]]] = field(default_factory=list)
    """For each input, its row and where its tokens are in that."""
    is_tree: bool = False

    @property
    def tokens(self) -> int:
        return len(self.rows) * max(map(len, self.rows))

    def arguments(self, network: Any) -> dict[str, Any]:
        width = max(map(len, self.rows))
        ids = torch.tensor([row + row[-1:] * (width - len(row)) for row in self.rows])
        found = {"input_ids": ids}
        if self.is_tree:
            sees = torch.eye(width, dtype=torch.bool).repeat(len(ids), 1, 1)
            for row, places in self.places:
                path = torch.tensor(places)
                sees[row, path[:, None], path] = True
            found["position_ids"] = sees.tril_().sum(2) - 1
            mask = torch.zeros(sees.shape, dtype=network.dtype).masked_fill(~sees, -torch.inf)
            found["attention_mask"] = mask[:, None]
        else:
            lengths = torch.tensor([*map(len, self.rows)])
            found["attention_mask"] = (torch.arange(width) < lengths[:, None]).long()
        return {name: value.to(network.device) for name, value in found.items()}


def pack(inputs: Sequence[Input], layout: Layout, tokens: int, config: Any) -> list[Batch]:
    """Batches of about so many tokens."""
    limits = [getattr(config, name, None) or 0 for name in _WINDOWS]
    width = min(_ROW_TOKENS, *(limit for limit in (*limits, tokens) if limit > 0))
    fits = [layout == "tree" and len(each.wanted) <= width for each in inputs]
    short = [each for each, fit in zip(inputs, fits, strict=True) if fit]
    others = [each for each, fit in zip(inputs, fits, strict=True) if not fit]
    if layout == "tree":
        others = [Input(each.wanted, each.tokens_of) for each in others]
    slack = 1.0 if layout == "plain" else _MOST_PADDING
    return [*_by_length(others, tokens, slack), *_trees(short, width, max(1, tokens // width))]


def _by_length(inputs: Sequence[Input], tokens: int, slack: float) -> Iterator[Batch]:
    queue, start = sorted(inputs, key=lambda each: -len(each.ids)), 0
    while start < len(queue):
        longest = len(queue[start].ids)
        chosen = queue[start : start + max(1, tokens // longest)]
        chosen = [each for each in chosen if len(each.ids) * slack >= longest]
        places = [(row, range(len(each.ids))) for row, each in enumerate(chosen)]
        yield Batch(chosen, [list(each.ids) for each in chosen], list(places))
        start += len(chosen)


def _trees(inputs: Sequence[Input], width: int, rows: int) -> Iterator[Batch]:
    """In sorted order, an input shares with the one before it all that it shares with any."""
    batch, before, path = Batch(is_tree=True), tuple[int, ...](), list[int]()
    for ids, alike in groupby(sorted(inputs, key=lambda x: x.wanted), lambda x: x.wanted):
        shared = sum(takewhile(bool, map(eq, before, ids)))
        if not batch.rows or len(batch.rows[-1]) + len(ids) - shared > width:
            if len(batch.rows) == rows:
                yield batch
                batch = Batch(is_tree=True)
            batch.rows.append([])
            shared = 0
        row, before = batch.rows[-1], ids
        path = [*path[:shared], *range(len(row), len(row) + len(ids) - shared)]
        row += ids[shared:]
        for each in alike:
            batch.inputs.append(each)
            batch.places.append((len(batch.rows) - 1, path))
    if batch.rows:
        yield batch
