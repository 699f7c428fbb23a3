"""The one way to run later blocks from a changed state.

A pass over a tree of tokens is recorded once. A block can then run again on some of its tokens,
for a batch of other states, while the other tokens give their recorded keys and values. It is
transformers' own block that runs.
"""

import inspect
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from mutatis.mediation.hooks import MEMORY, Edit, intervene, record, until
from mutatis.mediation.outcomes.logits import Logits, logits_of
from mutatis.mediation.sites import Site
from mutatis.models.families import blocks_of
from mutatis.models.loading import LanguageModel
from mutatis.models.swapping import swapped
from mutatis.models.transfers import picked, sent
from mutatis.models.trees import Tree, tree_arguments

Edits = Mapping[Site, Edit]
Memory = tuple[Tensor, Tensor]
"""A block's keys and values, each [batch, head, token, width]."""


class Replay:
    """Attention must be open. Only the tree's first `size` tokens can be run again.

    `seen` has the values of `sites` over the whole tree, and `states` the stream before each block
    and after the last. `edits` apply to the recorded pass.
    """

    @torch.no_grad()
    def __init__(
        self,
        model: LanguageModel,
        tree: Tree,
        size: int,
        sites: Iterable[Site] = (),
        edits: Edits | None = None,
    ) -> None:
        self.model, self.tree, self.size = model, tree, size
        self.blocks = blocks_of(model.network)
        self._rotations: dict[Any, Any] = {}
        self._gives_tuples = False
        states = [Site("residual", stage) for stage in range(len(self.blocks) + 1)]
        memories = [Site(MEMORY, layer) for layer in range(len(self.blocks))]
        within_tree = partial(_within_tree, tree.sees(), torch.tensor(tree.depths), {})
        with ExitStack() as stack:
            for block in self.blocks:
                noting = block.register_forward_hook(self._note, with_kwargs=True, prepend=True)
                stack.enter_context(noting)
            stack.enter_context(intervene(model, dict.fromkeys(memories, within_tree)))
            stack.enter_context(intervene(model, edits or {}))
            self.seen = stack.enter_context(record(model, [*states, *memories, *sites]))
            model.network.base_model(**self._arguments(tree))
        self.states = [self.seen[site] for site in states]
        self._memories, self._masks = list[Memory](), list[Tensor]()
        for site in memories:
            keys, values, mask = self.seen.pop(site)
            self._memories.append(
                (keys[:, :, :size].contiguous(), values[:, :, :size].contiguous())
            )
            self._masks.append(mask[:, :, :size, :size])

    def embed(self, rows: Tensor, count: int, edits: Edits) -> Tensor:
        """[count, row, width]: the stream before the first block."""
        arguments = self._arguments(self.tree.only(rows.tolist()), count)
        run = partial(self.model.network.base_model, **arguments)
        with intervene(self.model, edits):
            return until(self.model, Site("residual", 0), run)

    def block(
        self, layer: int, hidden: Tensor, rows: Tensor, edits: Edits, memory: Memory | None = None
    ) -> Tensor:
        """The stream after one block, from `hidden` [batch, row, width] at the tokens `rows`.

        `rows` must ascend. The other tokens give `memory`, by default the recorded one.
        """
        with intervene(self.model, self._attending(layer, rows, edits, memory)):
            return self._call(layer, hidden, rows)

    def until(self, site: Site, hidden: Tensor, rows: Tensor, edits: Edits) -> Any:
        """Run a block only as far as one of its sites, and return the value there."""
        with intervene(self.model, self._attending(site.layer, rows, edits, None)):
            return until(self.model, site, partial(self._call, site.layer, hidden, rows))

    def logits(self, hidden: Tensor) -> Logits:
        """From the stream [..., place, width] after the last block.

        Every family ends differently, so the network runs on dummy tokens, its blocks replaced.
        """
        states = hidden.reshape(-1, 1, hidden.shape[-1])
        output = (states,) if self._gives_tuples else states
        ids = torch.zeros(states.shape[:2], dtype=torch.long, device=hidden.device)
        inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids), **self.model.no_cache}
        with ExitStack() as stack:
            for block in self.blocks:
                stack.enter_context(swapped(block, "forward", lambda *_, **__: output))
            found = logits_of(self.model, inputs)
        return Logits(found.features.reshape(*hidden.shape[:-1], -1), found.unembedding)

    def _arguments(self, tree: Tree, count: int = 1) -> dict[str, Any]:
        """The model makes its own mask, of one plain text as long as the tree."""
        arguments = tree_arguments(self.model, [tree])
        arguments["attention_mask"] = torch.ones_like(arguments["input_ids"])
        repeated = {name: value.repeat(count, 1) for name, value in arguments.items()}
        return repeated | self.model.no_cache

    def _note(self, block: Any, _: Any, options: dict[str, Any], output: Any) -> None:
        self._rotations[block] = options.get("position_embeddings")
        self._gives_tuples = isinstance(output, tuple)

    def _attending(self, layer: int, rows: Tensor, edits: Edits, memory: Memory | None) -> Edits:
        def joined(others: Tensor, own: Tensor) -> Tensor:
            if len(rows) == self.size:
                return own
            return others.expand(len(own), -1, -1, -1).index_copy(2, sent(rows, own.device), own)

        def attend(own: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            keys, values = memory or self._memories[layer]
            return joined(keys, own[0]), joined(values, own[1]), picked(self._masks[layer], 2, rows)

        return {**edits, Site(MEMORY, layer): attend}

    def _call(self, layer: int, hidden: Tensor, rows: Tensor) -> Tensor:
        block: Any = self.blocks[layer]
        options: dict[str, Any] = dict.fromkeys(_required_options(block.__class__))
        if (rotations := self._rotations[block]) is not None:
            options["position_embeddings"] = tuple(picked(each, 1, rows) for each in rotations)
        output = block(hidden.contiguous(), **options)
        return output[0] if self._gives_tuples else output


@cache
def _required_options(kind: Any) -> list[str]:
    """What a block must be given besides the stream, if only as None, as Falcon's mask."""
    _, _, *options = inspect.signature(kind.forward).parameters.values()
    return [x.name for x in options if x.default is x.empty and x.kind is x.POSITIONAL_OR_KEYWORD]


def _within_tree(sees: Tensor, depths: Tensor, made: dict[int, Any], memory: tuple) -> tuple:
    """Two tokens of one text get the model's own mask for their depths, so a window still holds."""
    keys, values, own = memory
    if id(own) not in made:
        plain = (
            keys.new_zeros(1, 1, *sees.shape) if own is None else own[:, :, depths[:, None], depths]
        )
        made[id(own)] = own, plain.masked_fill(~sees.to(plain.device), -torch.inf)
    return keys, values, made[id(own)][1]
