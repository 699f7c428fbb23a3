"""How a block reads the residual stream and writes to it, found by inspection."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from mutatis.mediation.circuits.graph import HEAD_INPUTS
from mutatis.mediation.hooks import record, until
from mutatis.mediation.sites import Site
from mutatis.models.families import blocks_of, part_of
from mutatis.models.inspection import Call, is_linear, is_same, trace
from mutatis.models.loading import LanguageModel


class NoWiring(Exception):
    """Why a model is no graph of heads and MLPs."""


class Projection(NamedTuple):
    """A linear layer that makes queries, keys or values, cut up by the receiver that it serves."""

    module: nn.Module
    receivers: Tensor
    """Their numbers within the block."""
    columns: Tensor
    """[receiver, head width]: its places in the layer's output."""
    weights: Tensor
    """[receiver, width, head width]"""
    bias: Tensor
    """Of the whole output."""


class Wiring(NamedTuple):
    attention_norm: nn.Module
    projections: list[Projection]
    sharing: int
    """How many heads share their keys and values."""
    head_weights: Tensor
    """[head, head width, width]: from a head's output to what it adds to the stream."""
    mlp_norm: nn.Module
    mlp: nn.Module
    is_parallel: bool


def find_wiring(model: LanguageModel) -> list[Wiring]:
    calls = trace(model.network)
    return [_wiring(model, layer, calls) for layer in range(len(blocks_of(model.network)))]


def _wiring(model: LanguageModel, layer: int, calls: Sequence[Call]) -> Wiring:
    network, call_of = model.network, {call.module: call for call in calls}
    block, heads = blocks_of(network)[layer], network.config.num_attention_heads
    mlp, attention = (part_of(network, layer, name) for name in ("mlp_output", "attention"))

    def norm_before(call: Call) -> Call:
        inner = (call_of[each] for each in block.modules() if each in call_of)
        found = (x for x in inner if is_same(x.output, call.input) and not is_same(*x[1:]))
        if (norm := next(found, None)) is None or "Norm" not in type(norm.module).__name__:
            raise NoWiring("its heads and MLPs do not read the stream through a norm of their own")
        return norm

    linear = [call_of[x] for x in attention.children() if is_linear(x) and x in call_of]
    readers = [call for call in linear if is_same(call.input, call_of[attention].input)]
    added = call_of[part_of(network, layer, "attention_output")].output
    writer = next((call for call in linear if is_same(call.output, added)), None)
    if not readers or writer is None:
        raise NoWiring("what its heads add to the stream is not a plain sum of them")
    projections = _projections(model, layer, readers)
    users = torch.cat([each.columns.flatten().bincount() for each in projections])
    mlp_norm = norm_before(call_of[mlp])
    return Wiring(
        attention_norm=norm_before(readers[0]).module,
        projections=projections,
        sharing=int(users.max()),
        head_weights=_affine(writer)[0].unflatten(0, (heads, -1)),
        mlp_norm=mlp_norm.module,
        mlp=mlp,
        is_parallel=is_same(mlp_norm.input, call_of[block].input),
    )


def _projections(model: LanguageModel, layer: int, readers: Sequence[Call]) -> list[Projection]:
    """Families lay out their heads differently. A gradient shows which outputs each one takes."""
    network, outputs = model.network, {}
    sites = [Site(kind, layer) for kind in HEAD_INPUTS]

    def cut(module: nn.Module, _: Any, output: Tensor) -> Tensor:
        noise = torch.randn(output.shape, generator=torch.Generator().manual_seed(0))
        outputs[module] = noise.to(output).requires_grad_()
        return outputs[module]

    with torch.enable_grad(), ExitStack() as stack, record(model, sites) as seen:
        for call in readers:
            stack.enter_context(call.module.register_forward_hook(cut))
        until(model, sites[-1], lambda: network(torch.arange(5, 8, device=network.device)[None]))
        leaves = [outputs[call.module] for call in readers]
        uses = [
            torch.autograd.grad(
                head.square().sum(), leaves, retain_graph=True, materialize_grads=True
            )
            for site in sites
            for head in seen[site].unbind(2)
        ]
    found = []
    for call, gradients in zip(readers, zip(*uses, strict=True), strict=True):
        used = (torch.stack(gradients) != 0).flatten(1, 2).any(1)
        receivers, width = used.any(1).nonzero()[:, 0], seen[sites[0]].shape[-1]
        if (used[receivers].sum(1) != width).any():
            raise NoWiring("a head's query, key or value depends on those of other heads")
        columns, (weight, bias) = used.nonzero()[:, 1].view(-1, width), _affine(call)
        weights = weight[:, columns].transpose(0, 1).contiguous()
        found.append(Projection(call.module, receivers, columns, weights, bias))
    return found


def _affine(call: Call) -> tuple[Tensor, Tensor]:
    """A layer's weight [input, output] and bias, with those of an adapter included."""
    module: Any = call.module
    width = call.input.shape[-1]
    bias = module(call.input.new_zeros(1, width))[0]
    if type(module) in (nn.Linear, Conv1D):
        return (module.weight if isinstance(module, Conv1D) else module.weight.T).detach(), bias
    return module(torch.eye(width).to(call.input)) - bias, bias
