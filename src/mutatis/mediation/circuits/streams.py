"""The residual stream as a sum of what its senders add, with each receiver given its own input.

Paths, edge scores and circuits are all this one primitive. Only the tokens that may change are
held, and they are those of several examples end to end.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mutatis.mediation.circuits.graph import HEAD_INPUTS, Graph
from mutatis.mediation.circuits.wiring import Projection, Wiring
from mutatis.mediation.engines.layout import Layout
from mutatis.mediation.engines.replay import Replay
from mutatis.mediation.hooks import Edit, record
from mutatis.mediation.intervention import Intervention, Places, edits_of
from mutatis.mediation.outcomes.outcome import Outcome
from mutatis.mediation.outcomes.passes import predictions
from mutatis.mediation.sites import Site
from mutatis.mediation.sources import Source
from mutatis.models.kernels import Derived
from mutatis.models.loading import LanguageModel
from mutatis.models.swapping import swapped

SENT = "senders"
"""The key of a layout's pairs, for the tokens at which senders take the source's values."""

MlpInput = Callable[[Tensor, Tensor], Tensor]
"""From what a block's MLP would read and its heads' outputs, what the MLP is to read."""


class Run(NamedTuple):
    """By point of the stream, each [token, width]."""

    additions: list[Tensor]
    streams: list[Tensor]


class State(NamedTuple):
    """One block's values, each [token, ...]."""

    heads: Tensor
    attention_output: Tensor
    mlp_output: Tensor
    stream: Tensor


def sender_sites(layers: int) -> list[Site]:
    """One for each point of the stream."""
    blocks = [
        Site(kind, layer) for layer in range(layers) for kind in ("head_output", "mlp_output")
    ]
    return [Site("residual", 0), *blocks]


class Streams:
    """The `original` run, and the `baseline` in which every sender has the source's value.

    A token that the source does not patch keeps, in every sender, its value in the original run.
    """

    def __init__(
        self,
        model: LanguageModel,
        graph: Graph,
        wiring: Sequence[Wiring],
        layout: Layout,
        source: Source,
        kept: Derived,
    ) -> None:
        self.model, self.graph, self.wiring = model, graph, wiring
        self.layout, self.source, self.kept = layout, source, kept
        owners = {
            place: entry.example
            for entry, (path, _) in zip(layout.entries, layout.paths, strict=True)
            for place in path[entry.first :]
        }
        self.rows = torch.tensor(sorted(owners))
        self.owners = torch.tensor([owners[place] for place in sorted(owners)])
        self.examples = 1 + max(owners.values())
        self._partners = layout.partners(SENT)[self.rows]
        self._depths = torch.tensor(layout.tree.depths)[self.rows]
        self.norms = [None, *(norm for each in wiring for norm in each.stream_norms)]
        self._expected = predictions(model, [entry.run.original for entry in layout.entries])
        reads, readings = layout.readings()
        self._reads = torch.searchsorted(self.rows, reads)
        self._outcome = Outcome(model, readings, self.examples, self._expected)

        added = [Site("attention_output", layer) for layer in range(graph.layers)]
        self.replay = Replay(model, layout.tree, layout.size, [*sender_sites(graph.layers), *added])
        states = []
        for layer in range(graph.layers):
            kinds = "head_output", "attention_output", "mlp_output"
            sites = [*(Site(kind, layer) for kind in kinds), Site("residual", layer + 1)]
            states.append(State(*map(self._own, sites)))
        self.original = self.run_of(self._own(Site("residual", 0)), states)

    def run_of(self, embedding: Tensor, states: Sequence[State]) -> Run:
        run = Run([embedding], [embedding])
        for state in states:
            between, norm = run.streams[-1] + state.attention_output, self.norms[len(run.streams)]
            run.additions.extend([state.attention_output, state.mlp_output])
            run.streams.extend([norm(between) if norm else between, state.stream])
        return run

    @cached_property
    def baseline(self) -> Run:
        run, change = Run([], []), self.original.streams[0].new_zeros(())
        for point, site in enumerate(sender_sites(self.graph.layers)):
            own = self.original.additions[point]
            if point % 2:
                heads = (self.sourced(site) - self._own(site)).flatten(1)
                step = heads @ self.wiring[site.layer].head_weights.flatten(0, 1)
            else:
                step = self.sourced(site) - own
            change = self.carried(self.original, point, change + step)
            run.additions.append(own + step)
            run.streams.append(self.original.streams[point] + change)
        return run

    @cached_property
    def changes(self) -> Tensor:
        """[sender, token, width]: its output in the baseline, less that in the original."""
        parts = []
        for point, own in enumerate(self.original.additions):
            if point % 2:
                parts.append(self.head_steps(point // 2))
            else:
                parts.append((self.baseline.additions[point] - own)[None])
        return torch.cat(parts)

    def sourced(self, site: Site) -> Tensor:
        """A sender's value at the live tokens, with the source patched in."""
        counterfactual = self.replay.seen[site][:, self._partners]
        places = Places(self._depths, self._partners >= 0, counterfactual)
        edits = edits_of([[Intervention(site, source=self.source)]], lambda _: places)
        return edits[site](self._own(site)[None])[0]

    def head_steps(self, layer: int, heads: Tensor | None = None) -> Tensor:
        """[head, token, width]: how what each head adds changes from the original to the
        baseline, or from the baseline to `heads`."""
        site = Site("head_output", layer)
        baseline = self.sourced(site)
        change = baseline - self._own(site) if heads is None else heads - baseline
        return change.transpose(0, 1) @ self.wiring[layer].head_weights

    def carried(self, run: Run, point: int, change: Tensor) -> Tensor:
        """What a change to the sum at a point becomes, after any norm of the stream there."""
        if (norm := self.norms[point]) is None:
            return change
        return norm(run.streams[point - 1] + run.additions[point] + change) - run.streams[point]

    def stretches(self, point: int) -> list[tuple[int, slice]]:
        """The plain sums that lead to a point: where each ends, and the senders that it adds."""
        ends = [each for each in range(point) if self.norms[each] is not None] + [point]
        stops = [self.graph.senders_at(end).stop for end in ends]
        return list(zip(ends, map(slice, [0, *stops], stops), strict=True))

    def received(self, run: Run, point: int, edges: np.ndarray, changes: Tensor) -> Tensor:
        """[receiver, token, width]: the stream at a point, as each would read it if the senders'
        `changes` reached it along `edges` [receiver, sender] alone."""
        change = changes.new_zeros(())
        for end, senders in self.stretches(point):
            used = senders.start + np.flatnonzero(edges[:, senders].any(0))
            mask = torch.from_numpy(edges[:, used]).to(changes)
            change = self.carried(run, end, change + torch.tensordot(mask, changes[used], 1))
        return run.streams[point] + change

    def block(
        self,
        layer: int,
        stream: Tensor,
        receivers: Sequence[int] = (),
        inputs: Tensor | None = None,
        mlp_input: MlpInput | None = None,
    ) -> State:
        """`inputs` [receiver, token, width] go to these queries, keys and values, numbered
        within the block in ascending order. The others read `stream`."""
        wiring, unnormed = self.wiring[layer], list[Tensor]()
        sites = [Site(kind, layer) for kind in ("head_output", "attention_output", "mlp_output")]
        edits = {} if inputs is None or not len(receivers) else self._feed(layer, receivers, inputs)

        def feed_mlp(_: Any, given: tuple) -> tuple:
            assert mlp_input is not None
            own = unnormed[0] if unnormed else given[0]
            fed = mlp_input(own[0], seen[sites[0]][0])
            return wiring.mlp_norm(fed[None]), *given[1:]

        with ExitStack() as stack:
            seen = stack.enter_context(record(self.model, sites))
            if mlp_input is not None:
                note = wiring.mlp_norm.register_forward_pre_hook(lambda _, x: unnormed.append(x[0]))
                stack.enter_context(note)
                stack.enter_context(wiring.mlp[0].register_forward_pre_hook(feed_mlp))
            stream = self.replay.block(layer, stream[None], self.rows, edits)[0]
        heads, attention_output, mlp_output = (seen[site][0] for site in sites)
        return State(heads, attention_output, mlp_output, stream)

    def outcome(self, stream: Tensor) -> Tensor:
        """[example] in float64, from the final stream [token, width]."""
        return self._outcome(self.replay.logits(stream[self._reads]))

    def shift(self, streams: Tensor) -> Tensor:
        """[batch, example]: how far final streams [batch, token, width] move the outcome."""
        after = self.replay.logits(streams[:, self._reads])
        return self._outcome.change(self._before, after, self.kept)

    def totals(self) -> Tensor:
        """[2, example]: the outcome on the original and on the counterfactual."""
        reads, readings = self.layout.readings(side=1)
        outcome = Outcome(self.model, readings, self.examples, self._expected)
        counterfactual = outcome(self.replay.logits(self.replay.states[-1][0, reads]))
        return torch.stack([self._outcome(self._before), counterfactual])

    @cached_property
    def _before(self) -> Any:
        return self.replay.logits(self.original.streams[-1][self._reads])

    def _own(self, site: Site) -> Tensor:
        return self.replay.seen[site][0, self.rows]

    def _feed(self, layer: int, receivers: Sequence[int], inputs: Tensor) -> dict[Site, Edit]:
        """The edits that give some heads' queries, keys and values their own inputs.

        The block itself turns them by position. Heads that share keys take a copy of it each.
        """
        wiring, numbers = self.wiring[layer], torch.as_tensor(receivers, device=inputs.device)
        count, normed = len(wiring.head_weights), wiring.attention_norm(inputs)
        heads = numbers % count
        copies = heads % wiring.sharing

        def project(part: Projection, _: Tensor) -> Tensor:
            asked, own = torch.isin(numbers, part.receivers), torch.isin(part.receivers, numbers)
            found = _chosen(normed, asked) @ _chosen(part.weights, own)
            whole = found.new_zeros(wiring.sharing, len(part.bias), len(self.rows))
            whole[copies[asked, None], part.columns[own]] = found.mT
            return (whole.mT + part.bias).contiguous()

        sites = [Site(kind, layer) for kind in HEAD_INPUTS]
        unread = inputs[0].detach().repeat(wiring.sharing, 1, 1)
        with ExitStack() as stack, record(self.model, sites) as seen:
            for part in wiring.projections:
                stack.enter_context(swapped(part.module, "forward", partial(project, part)))
            self.replay.until(sites[-1], unread, self.rows, {})
        edits: dict[Site, Edit] = {}
        for kind, site in enumerate(sites):
            if (own := numbers // count == kind).any():
                values = seen[site][copies[own], :, heads[own]].transpose(0, 1)[None]
                edits[site] = partial(torch.index_copy, dim=2, index=heads[own], source=values)
        return edits


def _chosen(values: Tensor, mask: Tensor) -> Tensor:
    return values if mask.all() else values[mask]  # a mask would copy them
