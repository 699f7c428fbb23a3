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
    paths: set[tuple[int, ...]] = field(default_factory=set)
    _places: dict[Hashable, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.tokens)

    def add(self, ids: Sequence[int], marks: Sequence[Hashable] | None = None) -> list[int]:
        """The places of a text's tokens. Two merge if all that they see, and their marks, agree."""
        marks = [None] * len(ids) if marks is None else marks
        parent: Hashable = None if self.causal else (tuple(ids), tuple(marks))
        path = []
        for depth, (token, mark) in enumerate(zip(ids, marks, strict=True)):
            parent = place = self._places.setdefault((parent, token, mark), len(self))
            if place == len(self):
                self.tokens.append(token)
                self.depths.append(depth)
            path.append(place)
        self.paths.add(tuple(path))
        return path

    def reordered(self, order: Sequence[int]) -> "Tree":
        """With the token at `order[0]` first, and so on. No text can be added afterwards."""
        moved = {old: new for new, old in enumerate(order)}
        tokens = [self.tokens[old] for old in order]
        depths = [self.depths[old] for old in order]
        paths = {tuple(moved[old] for old in path) for path in self.paths}
        return Tree(self.causal, tokens, depths, paths)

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
    ids, depths = torch.zeros(2, len(trees), width, dtype=torch.long)
    sees = torch.eye(width, dtype=torch.bool).repeat(len(trees), 1, 1)
    for row, tree in enumerate(trees):
        size = len(tree)
        ids[row, :size] = torch.tensor(tree.tokens)
        depths[row, :size] = torch.tensor(tree.depths)
        sees[row, :size, :size] = tree.sees()
    mask = torch.zeros(sees.shape, dtype=model.dtype).masked_fill(~sees, -torch.inf)
    device = model.network.device
    return {
        "input_ids": ids.to(device),
        "position_ids": (depths + model.first_position).to(device),
        "attention_mask": mask[:, None].to(device),
    }


def padded_arguments(model: LanguageModel, texts: Sequence[Sequence[int]]) -> dict[str, Any]:
    """The network's arguments for a batch with a text in each row, padded on the right."""
    width = max(map(len, texts))
    ids = torch.tensor([[*text, *[0] * (width - len(text))] for text in texts])
    lengths = torch.tensor([len(text) for text in texts])
    mask = (torch.arange(width) < lengths[:, None]).long()
    device = model.network.device
    return {"input_ids": ids.to(device), "attention_mask": mask.to(device)}
