"""Runs a decoder's blocks with each receiver given an input of its own.

Paths, edge scores and circuits are all this one primitive. The tokens before the edit are the
same in every run, so they are recorded once and give only their keys and values.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from mutatis.mediation.circuits.graph import HEAD_INPUTS
from mutatis.mediation.circuits.wiring import Projection, Wiring
from mutatis.mediation.engines.scoring import padded
from mutatis.mediation.hooks import MEMORY, Edit, intervene, record, swapped, until
from mutatis.mediation.sites import Site
from mutatis.mediation.tasks.examples import InputPair, Text
from mutatis.models.families import blocks_of
from mutatis.models.loading import LanguageModel

MlpInput = Callable[[Tensor, Tensor], Tensor]
"""From what the MLP would read and the block's head outputs, what it is to read."""


class State(NamedTuple):
    """One block's values, each [text, token, ...]."""

    heads: Tensor
    mlp_input: Tensor
    mlp_output: Tensor
    stream: Tensor
    """After the block."""


class Run(NamedTuple):
    embedding: Tensor
    states: list[State]

    def stream(self, layer: int) -> Tensor:
        """Before that block; or for one past the last, after all."""
        return self.states[layer - 1].stream if layer else self.embedding


def first_change(run: InputPair) -> int:
    """Or the first token that is read, if that comes earlier."""
    both = zip(run.original.ids, run.counterfactual.ids, strict=True)
    changes = [place for place, (a, b) in enumerate(both) if a != b]
    return min(*changes[:1], *(term.position for term in run.original.readings), len(run[0].ids))


class Streams:
    """A batch of inputs whose tokens line up, from their edits on. Attention must be open."""

    def __init__(
        self, model: LanguageModel, wiring: Sequence[Wiring], runs: Sequence[InputPair]
    ) -> None:
        self.model, self.wiring, self.blocks = model, wiring, blocks_of(model.network)
        self.texts: list[Text] = [run.original for run in runs]
        ids = [
            padded([x.ids for x in side], 0) for side in zip(*(r[:2] for r in runs), strict=True)
        ]
        self.starts = torch.tensor([first_change(run) for run in runs])
        count = int((torch.tensor([len(text.ids) for text in self.texts]) - self.starts).max())
        places = (self.starts[:, None] + torch.arange(count)).clamp(max=ids[0].shape[1] - 1)
        device = model.network.device
        self._live = torch.arange(len(runs), device=device)[:, None], places.to(device)
        self.original = self._record(ids[0].to(device))
        start = Site("residual", 0)
        edited = until(model, start, lambda: model.network(ids[1].to(device), use_cache=False))
        self.counterfactual = Run(edited[self._live], [])
        for layer in range(len(self.blocks)):
            self.counterfactual.states.append(self.block(layer, self.counterfactual.stream(layer)))

    def block(
        self,
        layer: int,
        stream: Tensor,
        receivers: Sequence[int] = (),
        inputs: Tensor | None = None,
        mlp_input: MlpInput | None = None,
    ) -> State:
        """`inputs` [receiver, text, token, width] go to these queries, keys and values, numbered
        within the block in ascending order. The others read `stream`."""
        wiring, own = self.wiring[layer], self._head_inputs(layer, receivers, inputs)
        heads, mlp = Site("output", layer), Site("mlp_output", layer)
        normalised: list[Tensor] = []

        def replaced(kind: str, value: Tensor) -> Tensor:
            return value.index_copy(2, *own[kind]) if kind in own else value

        def remember(memory: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            *earlier, mask = self._memories[layer]
            keys, values = (
                torch.cat([old, replaced(kind, self._by_head(layer, new))], 1).transpose(1, 2)
                for kind, old, new in zip(HEAD_INPUTS[1:], earlier, memory, strict=False)
            )
            return keys, values, mask

        def note(_: Any, given: tuple) -> None:
            normalised.append(given[0])

        def feed(_: Any, given: tuple) -> tuple:
            assert mlp_input is not None
            return wiring.mlp_norm(mlp_input(normalised[0], seen[heads])), *given[1:]

        edits: dict[Site, Edit] = {Site("query", layer): partial(replaced, "query")}
        edits[Site(MEMORY, layer)] = remember
        with ExitStack() as stack:
            stack.enter_context(intervene(self.model, edits))
            seen = stack.enter_context(record(self.model, [heads, mlp]))
            stack.enter_context(wiring.mlp_norm.register_forward_pre_hook(note))
            if mlp_input is not None:
                stack.enter_context(wiring.mlp.register_forward_pre_hook(feed))
            stream = self._call(layer, stream)
        return State(seen[heads], normalised[-1], seen[mlp], stream)

    def head_changes(self, layer: int, after: Tensor, before: Tensor) -> Tensor:
        """[head, text, token, width]: the change in what each head adds to the stream."""
        return torch.einsum("bthc,hcd->hbtd", after - before, self.wiring[layer].head_weights)

    def _head_inputs(
        self, layer: int, receivers: Sequence[int], inputs: Tensor | None
    ) -> Mapping[str, tuple[Tensor, Tensor]]:
        """By kind, some heads and their values [text, token, head, head width].

        The block itself turns them by position. Heads that share keys take a copy of it each.
        """
        if inputs is None or not len(receivers):
            return {}
        wiring, numbers = self.wiring[layer], torch.as_tensor(receivers, device=inputs.device)
        count, (_, texts, tokens, _) = len(wiring.head_weights), inputs.shape
        heads, normed = numbers % count, wiring.attention_norm(inputs).flatten(1, 2)
        copies = heads % wiring.sharing

        def project(part: Projection, _: Tensor) -> Tensor:
            asked, own = torch.isin(numbers, part.receivers), torch.isin(part.receivers, numbers)
            found = _chosen(normed, asked) @ _chosen(part.weights, own)
            whole = found.new_zeros(wiring.sharing, len(part.bias), texts * tokens)
            whole[copies[asked, None], part.columns[own]] = found.mT
            return (whole.mT + part.bias).reshape(-1, tokens, len(part.bias)).contiguous()

        sites = [Site(kind, layer) for kind in HEAD_INPUTS]
        unread = inputs[0].detach().repeat(wiring.sharing, 1, 1)
        with ExitStack() as stack, record(self.model, sites) as seen:
            for part in wiring.projections:
                stack.enter_context(swapped(part.module, "forward", partial(project, part)))
            until(self.model, sites[-1], lambda: self._call(layer, unread))
        found = {}
        for kind, site in enumerate(sites):
            if (own := numbers // count == kind).any():
                values = seen[site].unflatten(0, (-1, texts))[copies[own], :, :, heads[own]]
                found[site.kind] = heads[own], values.permute(1, 2, 0, 3)
        return found

    def _by_head(self, layer: int, memory: Tensor) -> Tensor:
        return memory.repeat_interleave(self.wiring[layer].sharing, 1).transpose(1, 2)

    def _call(self, layer: int, stream: Tensor) -> Tensor:
        copies, options = len(stream) // len(self.texts), {}
        if rotations := self._rotations[self.blocks[layer]]:
            options["position_embeddings"] = tuple(x.repeat(copies, 1, 1) for x in rotations)
        output = self.blocks[layer](stream, **options)
        return output[0] if isinstance(output, tuple) else output

    def _record(self, ids: Tensor) -> Run:
        """Padding follows every token that is read, so it needs no mask."""
        live, layers, before_norm = self._live, range(len(self.blocks)), {}
        self._rotations: dict[Any, list[Tensor]] = {}

        def keep_rotations(block: Any, _: Any, options: dict[str, Any]) -> None:
            found = options.get("position_embeddings") or ()
            self._rotations[block] = [each.expand(len(ids), -1, -1)[live] for each in found]

        def note(norm: Any, given: tuple) -> None:
            before_norm[norm] = given[0][live]

        kinds, start = ("output", "mlp_output", "resid_post"), Site("residual", 0)
        sites = [Site(kind, layer) for layer in layers for kind in (MEMORY, *kinds)]
        with ExitStack() as stack, record(self.model, [start, *sites]) as seen:
            for block, wiring in zip(self.blocks, self.wiring, strict=True):
                keep = block.register_forward_pre_hook(keep_rotations, with_kwargs=True)
                stack.enter_context(keep)
                stack.enter_context(wiring.mlp_norm.register_forward_pre_hook(note))
            until(self.model, sites[-1], lambda: self.model.network(ids, use_cache=False))
        self._memories = [self._earlier(layer, *seen[Site(MEMORY, layer)]) for layer in layers]
        states = []
        for layer, wiring in enumerate(self.wiring):
            heads, mlp, stream = (seen[Site(kind, layer)][live] for kind in kinds)
            states.append(State(heads, before_norm[wiring.mlp_norm], mlp, stream))
        return Run(seen[start][live], states)

    def _earlier(self, layer: int, keys: Tensor, values: Tensor, mask: Tensor) -> list[Tensor]:
        """The keys and values before the edits, and the model's own mask over all."""
        places, count = self._live[1], int(self.starts.max())
        mask = mask[:, 0].expand(len(places), -1, -1)[self._live]
        is_live = (torch.arange(count) >= self.starts[:, None, None]).to(mask.device)
        is_later = torch.ones(places.shape[1], places.shape[1]).triu(1).bool().to(mask.device)
        parts = [
            mask[..., :count].masked_fill(is_live, -torch.inf),
            mask.take_along_dim(places[:, None], 2).masked_fill(is_later, -torch.inf),
        ]
        earlier = [self._by_head(layer, each[:, :, :count]) for each in (keys, values)]
        return [*earlier, torch.cat(parts, 2)[:, None]]


def _chosen(values: Tensor, mask: Tensor) -> Tensor:
    return values if mask.all() else values[mask]  # a mask would copy them
