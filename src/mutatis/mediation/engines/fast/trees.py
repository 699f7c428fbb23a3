"""Packs inputs into trees, so that a token which several of them share is computed once."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from mutatis.mediation.engines.scoring import CANCELLED
from mutatis.mediation.tasks.examples import InputPair, effective_pairs


@dataclass(frozen=True)
class Tree:
    """Tokens in one row. Each has its depth as its position, and sees only its own input."""

    tokens: Tensor
    depths: Tensor
    sees: Tensor
    """[token, token], boolean."""


@dataclass(frozen=True)
class Plan:
    """Some passes packed for a sweep. The target's tokens come in three runs:

    fixed ones, which no patch can reach; live ones that are only attended to; and live ones that
    are read. `rows` count from the first of those.
    """

    donor: Tree
    target: Tree
    fixed: int
    first_read: int
    sources: dict[str, Tensor]
    """By kind of site, the donor token that each target token is patched from, or -1."""
    rows: Tensor
    tokens: Tensor
    weights: Tensor
    """[reading, example]: each reading, of `tokens` at `rows`, weighs this much in each outcome."""

    @property
    def denominators(self) -> Tensor:
        """[read token, example]: how much each softmax's denominator weighs."""
        read = len(self.target.tokens) - self.first_read
        total = self.weights.new_zeros(read, self.weights.shape[1])
        total = total.index_add(0, self.rows, self.weights)
        return total * (total.abs() > CANCELLED)

    def donor_keys(self, kind: str) -> Tensor:
        """[token, key]: the donor's key that stands where each key does in a token's own input."""
        donor, sources = self.donor, self.sources[kind]
        token, key = donor.sees.nonzero().T
        at_depth = torch.zeros(len(donor.tokens), len(self.target.tokens), dtype=torch.long)
        at_depth[token, donor.depths[key]] = key
        return at_depth[sources][:, self.target.depths]


@dataclass
class _Trie:
    causal: bool
    nodes: dict[Hashable, int] = field(default_factory=dict)
    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    paths: set[tuple[int, ...]] = field(default_factory=set)

    def add(self, ids: Sequence[int], marks: Sequence[Hashable]) -> list[int]:
        """The input's nodes. Tokens merge only if all that they see, and their marks, agree."""
        parent: Hashable = None if self.causal else (tuple(ids), tuple(marks))
        path = []
        for depth, (token, mark) in enumerate(zip(ids, marks, strict=True)):
            parent = node = self.nodes.setdefault((parent, token, mark), len(self.nodes))
            if node == len(self.tokens):
                self.tokens.append(token)
                self.depths.append(depth)
            path.append(node)
        self.paths.add(tuple(path))
        return path

    def tree(self, order: Tensor) -> Tree:
        depths = torch.tensor(self.depths)
        sees = torch.zeros(len(depths), len(depths), dtype=torch.bool)
        for path in map(torch.tensor, self.paths):
            sees[path[:, None], path] = True
        if self.causal:
            sees &= depths <= depths[:, None]
        return Tree(torch.tensor(self.tokens)[order], depths[order], sees[order][:, order])


def plan(runs: Sequence[tuple[int, InputPair]], kinds: Sequence[str], causal: bool) -> Plan:
    """Pack passes, each given with the number of the example that it belongs to."""
    donor, target = _Trie(causal), _Trie(causal)
    sources: dict[str, dict[int, int]] = {kind: {} for kind in kinds}
    live: set[int] = set()
    readings: dict[tuple[int, Any], dict[int, float]] = {}
    for example, run in runs:
        pairs = effective_pairs(run, kinds, causal)
        first = min(i for each in pairs.values() for i in each) if causal else 0
        last = max(j for each in pairs.values() for j in each.values())
        ids = run.counterfactual.ids[: last + 1 if causal else None]
        donors = donor.add(ids, [None] * len(ids))
        marks = [
            tuple(donors[each[i]] if i in each else -1 for each in pairs.values())
            for i in range(len(run.original.ids))
        ]
        path = target.add(run.original.ids, marks)
        live.update(path[first:])
        for kind, each in pairs.items():
            sources[kind].update({path[i]: donors[j] for i, j in each.items()})
        for position, token, weight in run.original.readings:
            if position >= first:
                weights = readings.setdefault((path[position], token), {})
                weights[example] = weights.get(example, 0.0) + weight

    read = {node for node, _ in readings}
    order = sorted(range(len(target.tokens)), key=lambda node: (node in live, node in read))
    first_read = len(order) - len(read)
    row = {node: place - first_read for place, node in enumerate(order)}
    examples = range(1 + max(example for example, _ in runs))
    return Plan(
        donor=donor.tree(torch.arange(len(donor.tokens))),
        target=target.tree(torch.tensor(order)),
        fixed=len(order) - len(live),
        first_read=first_read,
        sources={k: torch.tensor([each.get(n, -1) for n in order]) for k, each in sources.items()},
        rows=torch.tensor([row[node] for node, _ in readings], dtype=torch.long),
        tokens=torch.tensor([token for _, token in readings], dtype=torch.long),
        weights=torch.tensor(
            [[each.get(example, 0.0) for example in examples] for each in readings.values()],
            dtype=torch.float64,
        ),
    )
