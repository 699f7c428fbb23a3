"""Texts in one row of a batch, so that a token which several of them share is computed once."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from mutatis.models.loading import LanguageModel


@dataclass
class Tree:
    """Each token has its depth as its position, and sees only its own text."""

    causal: bool
    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    types: list[int] = field(default_factory=list)
    paths: set[tuple[int, ...]] = field(default_factory=set)
    _places: dict[Hashable, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.tokens)

    def add(
        self, ids: Sequence[int], marks: Sequence[Hashable] = (), types: Sequence[int] = ()
    ) -> list[int]:
        """The places of a text's tokens. Two merge if all that they see, and their marks, agree.

        `types` say which of two texts each token belongs to, for a model that asks.
        """
        nodes = tuple(zip(ids, marks or [None] * len(ids), types or [0] * len(ids), strict=True))
        parent: Hashable = None if self.causal else nodes
        path = []
        for depth, node in enumerate(nodes):
            parent = place = self._places.setdefault((parent, node), len(self))
            if place == len(self):
                self.tokens.append(node[0])
                self.types.append(node[2])
                self.depths.append(depth)
            path.append(place)
        self.paths.add(tuple(path))
        return path

    def only(self, places: Sequence[int]) -> "Tree":
        """A tree of these tokens alone, in this order. No text can be added to it."""
        moved = {old: new for new, old in enumerate(places)}
        return Tree(
            self.causal,
            tokens=[self.tokens[old] for old in places],
            depths=[self.depths[old] for old in places],
            types=[self.types[old] for old in places],
            paths={tuple(moved[old] for old in path if old in moved) for path in self.paths} - {()},
        )

    def sees(self) -> Tensor:
        """[token, token], boolean."""
        sees = torch.zeros(len(self), len(self), dtype=torch.bool)
        for path in map(torch.tensor, self.paths):
            sees[path[:, None], path] = True
        depths = torch.tensor(self.depths)
        return sees & (depths <= depths[:, None]) if self.causal else sees


def tree_arguments(model: LanguageModel, trees: Sequence[Tree]) -> dict[str, Any]:
    """The network's arguments for a batch with a tree in each row."""
    width = max(map(len, trees))
    ids, depths, types = torch.zeros(3, len(trees), width, dtype=torch.long)
    sees = torch.eye(width, dtype=torch.bool).repeat(len(trees), 1, 1)
    for row, tree in enumerate(trees):
        size = len(tree)
        ids[row, :size] = torch.tensor(tree.tokens)
        depths[row, :size] = torch.tensor(tree.depths)
        types[row, :size] = torch.tensor(tree.types)
        sees[row, :size, :size] = tree.sees()
    mask = torch.zeros(sees.shape, dtype=model.dtype).masked_fill(~sees, -torch.inf)
    arguments = {
        "input_ids": ids,
        "position_ids": depths + model.first_position,
        "attention_mask": mask[:, None],
    }
    if types.any():
        arguments["token_type_ids"] = types
    return {name: value.to(model.device) for name, value in arguments.items()}


def padded_arguments(model: LanguageModel, texts: Sequence[Sequence[int]]) -> dict[str, Any]:
    """The network's arguments for a batch with a text in each row, padded on the right."""
    mask = [[1] * len(text) for text in texts]
    return {"input_ids": padded(model, texts), "attention_mask": padded(model, mask)}


def padded(model: LanguageModel, rows: Sequence[Sequence[int]]) -> Tensor:
    """With zeros on the right, on the model's device."""
    width = max(map(len, rows))
    filled = [[*row, *[0] * (width - len(row))] for row in rows]
    return torch.tensor(filled, device=model.device)
