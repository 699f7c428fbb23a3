"""A model as a graph, whose edges run through the residual stream."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mutatis.errors import MutatisError

HEAD_INPUTS = ("query", "key", "value")


@dataclass(frozen=True)
class Graph:
    """A circuit is a mask [receiver, sender].

    The senders are the embedding, and then each block's heads and MLP. The receivers are each
    block's queries, keys, values and MLP, and then the logits. A point of the stream comes after
    the embedding (0), and after each block's heads and its MLP.
    """

    layers: int
    heads: int
    is_parallel: bool = False
    """Whether a block's MLP runs beside its heads, and so cannot read them."""

    @cached_property
    def senders(self) -> list[str]:
        names = ["embedding"]
        for layer in range(self.layers):
            names += [*(f"head:{layer}.{head}" for head in range(self.heads)), f"mlp:{layer}"]
        return names

    @cached_property
    def receivers(self) -> list[str]:
        names: list[str] = []
        for layer in range(self.layers):
            names += [f"{kind}:{layer}.{n}" for kind in HEAD_INPUTS for n in range(self.heads)]
            names.append(f"mlp:{layer}")
        return [*names, "logits"]

    def senders_in(self, layer: int) -> slice:
        return slice(1 + layer * (self.heads + 1), 1 + (layer + 1) * (self.heads + 1))

    def receivers_in(self, layer: int) -> slice:
        return slice(layer * (3 * self.heads + 1), (layer + 1) * (3 * self.heads + 1))

    def layer_of(self, receiver: int) -> int:
        """The logits come one layer after the last."""
        return receiver // (3 * self.heads + 1)

    def senders_at(self, point: int) -> slice:
        """Those that add to the stream just before this point."""
        if point == 0:
            return slice(0, 1)
        block = self.senders_in((point - 1) // 2)
        return (
            slice(block.start, block.stop - 1) if point % 2 else slice(block.stop - 1, block.stop)
        )

    def point_of(self, receiver: int) -> int:
        """Where it reads the stream."""
        is_after_heads = self.is_mlp(receiver) and not self.is_parallel
        return 2 * self.layer_of(receiver) + is_after_heads

    def mlp_of(self, layer: int) -> int:
        """As a receiver."""
        return self.receivers_in(layer).stop - 1

    def is_mlp(self, receiver: int) -> bool:
        return self.receivers[receiver].startswith("mlp")

    @cached_property
    def edges(self) -> np.ndarray:
        """The full circuit."""
        earlier = []
        for layer in range(self.layers):
            first = self.senders_in(layer).start
            earlier += [first] * 3 * self.heads + [first + self.heads * (not self.is_parallel)]
        return np.arange(len(self.senders)) < np.array([*earlier, len(self.senders)])[:, None]

    @cached_property
    def owners(self) -> np.ndarray:
        """[receiver]: the sender whose input it is, or for the logits one past the last."""
        numbers = {name: number for number, name in enumerate([*self.senders, "logits"])}
        return np.array([numbers[re.sub("query|key|value", "head", x)] for x in self.receivers])

    def receiver(self, name: str) -> int:
        if (plain := "".join(name.lower().split())) not in self.receivers:
            raise MutatisError(
                f"no receiver {name!r}: give logits, mlp:LAYER, or query:LAYER.HEAD and the like"
                f" for key and value; this model has {self.layers} layers of {self.heads} heads"
            )
        return self.receivers.index(plain)

    def circuit(self, edges: np.ndarray) -> np.ndarray:
        """Of these edges, numbered along `self.edges`, those on a path from input to logits."""
        mask = np.zeros_like(self.edges)
        mask.flat[np.flatnonzero(self.edges)[edges]] = True
        is_fed, is_read = np.zeros((2, len(self.senders) + 1), dtype=bool)
        is_fed[0] = is_read[-1] = True
        used = np.flatnonzero(mask.any(1))
        for receiver in used:
            is_fed[self.owners[receiver]] |= (mask[receiver] & is_fed[:-1]).any()
        for receiver in used[::-1]:
            is_read[:-1] |= mask[receiver] & is_read[self.owners[receiver]]
        return mask & is_fed[:-1] & is_read[self.owners, None]

    def random_circuit(self, size: int, random: np.random.Generator) -> np.ndarray:
        """Edges are drawn until `size` lie on paths, since a few random edges form no path."""
        order = random.permutation(self.edges.sum())
        count = bisect_left(range(len(order)), size, key=lambda n: self.circuit(order[:n]).sum())
        return self.circuit(order[:count])


def ranked(scores: np.ndarray) -> np.ndarray:
    """Edge numbers, the strongest first."""
    return np.argsort(-np.abs(scores), kind="stable")
