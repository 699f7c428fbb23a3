"""Effects along the paths and edges of a model's graph."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from mutatis.mediation.circuits.streams import Run, Streams

IG_STEPS = 5


def path_effects(streams: Streams, receivers: Sequence[int], recompute_mlps: bool) -> Tensor:
    """[layer × head, example]: how far the outcome moves when one head's baseline output
    reaches these receivers alone, directly or with `recompute_mlps` also through MLPs."""
    graph, logits = streams.graph, len(streams.graph.receivers) - 1
    points = {receiver: graph.point_of(receiver) for receiver in receivers}
    shifts = torch.zeros(graph.layers, graph.heads, streams.examples, dtype=torch.float64)
    for layer in range(graph.layers):
        arrived = _from_heads(streams, layer, max(points.values()), recompute_mlps)
        inputs = {
            receiver: streams.original.streams[point] + arrived[point]
            for receiver, point in points.items()
            if point in arrived
        }
        if logits in inputs:  # which nothing else can then reach
            shifts[layer] = streams.shift(inputs[logits])
        elif inputs:
            by_head = ({k: v[head] for k, v in inputs.items()} for head in range(graph.heads))
            shifts[layer] = streams.shift(torch.stack([_rerun(streams, each) for each in by_head]))
    return shifts.flatten(0, 1)


def edge_effects(streams: Streams, edges: np.ndarray) -> Tensor:
    """[edge, example]: how far the outcome moves when each edge alone carries the baseline."""
    graph, finals = streams.graph, []
    for receiver, sender in np.argwhere(graph.edges)[edges].tolist():
        alone = (np.arange(len(graph.senders)) == sender)[None]
        (given,) = streams.received(
            streams.original, graph.point_of(receiver), alone, streams.changes
        )
        finals.append(_rerun(streams, {receiver: given}))
    return streams.shift(torch.stack(finals))


def edge_scores(streams: Streams, integrated: bool) -> Tensor:
    """[edge, example]: `edge_effects` estimated by EAP, or if `integrated` by EAP-IG."""
    start, end = streams.baseline.streams[0], streams.original.streams[0]
    offset = 0 if start.any() else 0.5  # a norm's gradient is unbounded at a stream of zeros
    fractions = [(step + offset) / IG_STEPS for step in range(IG_STEPS)] if integrated else [1.0]
    total = torch.zeros(streams.examples, int(streams.graph.edges.sum()), device=end.device)
    for fraction in fractions:
        run, gradients = _gradients(streams, start.lerp(end, fraction))
        by_token = torch.cat([_products(streams, run, *each) for each in gradients], 1)
        total.index_add_(0, streams.owners.to(end.device), by_token)
    return total.T.cpu() / len(fractions)


def circuit_outcome(streams: Streams, circuit: np.ndarray) -> Tensor:
    """[example]: the outcome when only the circuit's edges carry live values.

    Each receiver reads the baseline's stream, plus the changes of its senders.
    """
    graph, base = streams.graph, streams.baseline
    changes = base.streams[0].new_zeros(len(graph.senders), *base.streams[0].shape)
    changes[0] = streams.original.streams[0] - base.streams[0]

    def received(receivers: Sequence[int]) -> Tensor:
        point = graph.point_of(receivers[0])
        return streams.received(base, point, circuit[list(receivers)], changes)

    def mlp_input(layer: int, _: Tensor, heads: Tensor) -> Tensor:
        changes[graph.senders_at(2 * layer + 1)] = streams.head_steps(layer, heads)
        return received([graph.mlp_of(layer)])[0]

    for layer in range(graph.layers):
        within = graph.receivers_in(layer)
        if circuit[within].any():
            used = np.flatnonzero(circuit[within][:-1].any(1)).tolist()
            inputs = received([within.start + each for each in used]) if used else None
            feed = partial(mlp_input, layer)
            state = streams.block(layer, base.streams[2 * layer], used, inputs, feed)
            point = 2 * layer + 2
            changes[graph.senders_at(point)] = state.mlp_output - base.additions[point]
    return streams.outcome(received([len(graph.receivers) - 1])[0])


def _from_heads(streams: Streams, layer: int, last: int, recompute_mlps: bool) -> dict[int, Tensor]:
    """By later point up to `last`: [head, token, width], what each head's change has become."""
    graph, original, arrived = streams.graph, streams.original, dict[int, Tensor]()
    for point in range(2 * layer + 1, last + 1):
        change = arrived[point - 1] if arrived else streams.head_steps(layer)
        block = (point - 1) // 2
        read = graph.point_of(graph.mlp_of(block))
        if recompute_mlps and point % 2 == 0 and read in arrived:
            wiring = streams.wiring[block]
            output = wiring.mlp(wiring.mlp_norm(original.streams[read] + arrived[read]))
            change = change + output - original.additions[point]
        arrived[point] = streams.carried(original, point, change)
    return arrived


def _rerun(streams: Streams, inputs: Mapping[int, Tensor]) -> Tensor:
    """The final stream of an ordinary run in which these receivers have these inputs."""
    graph, first = streams.graph, streams.graph.layer_of(min(inputs))
    stream = streams.original.streams[2 * first]
    for layer in range(first, graph.layers):
        *heads, mlp = range(len(graph.receivers))[graph.receivers_in(layer)]
        used = [place for place, receiver in enumerate(heads) if receiver in inputs]
        given = torch.stack([inputs[heads[place]] for place in used]) if used else None
        feed = partial(lambda value, *_: value, inputs[mlp]) if mlp in inputs else None
        stream = streams.block(layer, stream, used, given, feed).stream
    return inputs.get(len(graph.receivers) - 1, stream)


def _gradients(streams: Streams, embedding: Tensor) -> tuple[Run, list[tuple[int, Tensor]]]:
    """An ordinary run from this embedding, and the gradient [receiver, token, width] at each
    block's heads, at its MLP and at the logits, each with the point that it reads."""
    graph, inputs, points, states = streams.graph, list[Tensor](), list[int](), []
    count = 3 * graph.heads

    def own_copy(receiver: int, value: Tensor, *_: Tensor) -> Tensor:
        inputs.append(value[None])
        points.append(graph.point_of(receiver))
        return inputs[-1][0]

    with torch.enable_grad():
        stream = embedding.requires_grad_()
        for layer in range(graph.layers):
            inputs.append(stream.expand(count, -1, -1))
            points.append(2 * layer)
            feed = partial(own_copy, graph.mlp_of(layer))
            states.append(streams.block(layer, stream, range(count), inputs[-1], feed))
            stream = states[-1].stream
        outcome = streams.outcome(own_copy(len(graph.receivers) - 1, stream)).sum()
        gradients = torch.autograd.grad(outcome, inputs)
    return streams.run_of(embedding, states), list(zip(points, gradients, strict=True))


def _products(streams: Streams, run: Run, point: int, gradient: Tensor) -> Tensor:
    """[token, receiver × sender]: each sender's change times each receiver's gradient."""
    parts = []
    for end, senders in reversed(streams.stretches(point)):
        if (norm := streams.norms[end]) is not None:
            before = (run.streams[end - 1] + run.additions[end]).detach().expand_as(gradient)
            (gradient,) = torch.func.vjp(norm, before)[1](gradient)
        changes = streams.changes[senders].permute(1, 2, 0)
        parts.append(torch.bmm(gradient.transpose(0, 1).float(), changes.float()))
    return torch.cat(parts[::-1], 2).flatten(1)
