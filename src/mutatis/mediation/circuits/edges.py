"""Effects along the paths and edges of a decoder's graph."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from mutatis.mediation.circuits.batch import Batch

IG_STEPS = 5


def path_effects(batch: Batch, receivers: Sequence[int], recompute_mlps: bool) -> Tensor:
    """[layer × head, text]: how far the outcome moves when one head's counterfactual output
    reaches these receivers alone, directly or with `recompute_mlps` also through MLPs."""
    graph, streams, original = batch.graph, batch.streams, batch.streams.original
    last, before = len(graph.receivers) - 1, batch.outcome(original.stream(graph.layers))
    shifts = before.new_zeros(graph.layers, graph.heads, len(before))
    for layer, (old, new) in enumerate(
        zip(original.states, batch.streams.counterfactual.states, strict=True)
    ):
        sender = graph.senders_in(layer).start
        if not graph.edges[receivers, sender].any():
            break
        change, inputs = streams.head_changes(layer, new.heads, old.heads), {}
        for receiver in range(last + 1):
            is_reached, block = graph.edges[receiver, sender], graph.layer_of(receiver)
            if receiver in receivers:
                inputs[receiver] = batch.input(original, receiver) + change * bool(is_reached)
            if (
                recompute_mlps
                and is_reached
                and graph.is_mlp(receiver)
                and receiver < receivers[-1]
            ):
                wiring, state = streams.wiring[block], original.states[block]
                normed = wiring.mlp_norm((state.mlp_input + change).flatten(0, 1))
                change = change + wiring.mlp(normed).view_as(change) - state.mlp_output
        if last in inputs:  # which nothing else can then reach
            shifts[layer] = batch.outcome(inputs[last]) - before
            continue
        for head in range(graph.heads):
            shifts[layer, head] = _rerun(batch, {k: v[head] for k, v in inputs.items()}) - before
    return shifts.flatten(0, 1)


def edge_effects(batch: Batch, edges: np.ndarray) -> Tensor:
    """[edge, text]: how far the outcome moves when each edge alone carries the counterfactual."""
    original, changes = batch.streams.original, _changes(batch)
    outcomes = [
        _rerun(batch, {receiver: batch.input(original, receiver) + changes[sender]})
        for receiver, sender in np.argwhere(batch.graph.edges)[edges].tolist()
    ]
    return torch.stack(outcomes) - batch.outcome(original.stream(batch.graph.layers))


def edge_scores(batch: Batch, integrated: bool) -> Tensor:
    """[edge, text]: `edge_effects` estimated by EAP, or if `integrated` by EAP-IG."""
    start, end = batch.streams.counterfactual.embedding, batch.streams.original.embedding
    fractions = [step / IG_STEPS for step in range(IG_STEPS)] if integrated else [1.0]
    total = _gradients(batch, start.lerp(end, fractions[0]))
    for fraction in fractions[1:]:
        torch._foreach_add_(total, _gradients(batch, start.lerp(end, fraction)))
    changes, scores, first = _changes(batch).flatten(2).transpose(0, 1).float(), [], 0
    for gradients in total:  # [receiver, ...], whose receivers have the same senders
        senders, first = int(batch.graph.edges[first].sum()), first + len(gradients)
        products = gradients.flatten(2).transpose(0, 1).float() @ changes[:, :senders].mT
        scores.append(products.flatten(1))
    return torch.cat(scores, 1).T.cpu() / len(fractions)


def circuit_outcome(batch: Batch, circuit: np.ndarray) -> Tensor:
    """[text]: the outcome when only the circuit's edges carry live values.

    Each receiver reads the counterfactual's stream, plus the changes of its senders.
    """
    graph, streams, base = batch.graph, batch.streams, batch.streams.counterfactual
    changes = base.embedding.new_zeros(len(graph.senders), *base.embedding.shape)
    changes[0] = streams.original.embedding - base.embedding

    def arriving(receivers: np.ndarray) -> Tensor:
        senders = np.flatnonzero(circuit[receivers].any(0))
        mask = torch.from_numpy(circuit[np.ix_(receivers, senders)]).to(changes)
        return torch.tensordot(mask, changes[senders], 1)

    def mlp_input(layer: int, _: Tensor, heads: Tensor) -> Tensor:
        old, sent = base.states[layer], graph.senders_in(layer)
        changes[sent][:-1] = streams.head_changes(layer, heads, old.heads)
        return old.mlp_input + arriving(np.array([graph.receivers_in(layer).stop - 1]))[0]

    for layer, old in enumerate(base.states):
        if circuit[within := graph.receivers_in(layer)].any():
            used = np.flatnonzero(circuit[within][:-1].any(1))
            inputs = base.stream(layer) + arriving(used + within.start)
            new = streams.block(
                layer, base.stream(layer), used.tolist(), inputs, partial(mlp_input, layer)
            )
            changes[graph.senders_in(layer).stop - 1] = new.mlp_output - old.mlp_output
    return batch.outcome(base.stream(graph.layers) + arriving(np.array([-1]))[0])


def _rerun(batch: Batch, inputs: Mapping[int, Tensor]) -> Tensor:
    """The outcome of an ordinary run in which these receivers have these inputs."""
    graph, first = batch.graph, batch.graph.layer_of(min(inputs))
    stream = batch.streams.original.stream(first)
    for layer in range(first, graph.layers):
        *heads, mlp = range(len(graph.receivers))[graph.receivers_in(layer)]
        used = [place for place, receiver in enumerate(heads) if receiver in inputs]
        given = torch.stack([inputs[heads[place]] for place in used]) if used else None
        feed = partial(lambda value, *_: value, inputs[mlp]) if mlp in inputs else None
        stream = batch.streams.block(layer, stream, used, given, feed).stream
    return batch.outcome(inputs.get(len(graph.receivers) - 1, stream))


@torch.enable_grad()
def _gradients(batch: Batch, embedding: Tensor) -> list[Tensor]:
    """At each block's heads, at its MLP, and at the logits: each [receiver, text, token, width]."""
    stream, inputs, count = embedding.requires_grad_(), list[Tensor](), 3 * batch.graph.heads

    def own_copy(value: Tensor, *_: Tensor) -> Tensor:
        inputs.append(value[None])
        return inputs[-1][0]

    for layer in range(batch.graph.layers):
        inputs.append(stream.expand(count, -1, -1, -1))
        stream = batch.streams.block(layer, stream, range(count), inputs[-1], own_copy).stream
    outcome = batch.outcome(own_copy(stream)).sum()
    return [each.contiguous() for each in torch.autograd.grad(outcome, inputs)]


def _changes(batch: Batch) -> Tensor:
    """[sender, text, token, width]: its output on the counterfactual, less that on the original."""
    original, edited = batch.streams.original, batch.streams.counterfactual
    parts = [(edited.embedding - original.embedding)[None]]
    for layer, (old, new) in enumerate(zip(original.states, edited.states, strict=True)):
        parts.append(batch.streams.head_changes(layer, new.heads, old.heads))
        parts.append((new.mlp_output - old.mlp_output)[None])
    return torch.cat(parts)
