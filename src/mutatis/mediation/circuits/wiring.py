"""How a block reads the residual stream and writes to it, found by inspection."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import takewhile
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from mutatis.mediation.circuits.graph import HEAD_INPUTS
from mutatis.mediation.hooks import record, until
from mutatis.mediation.sites import Site
from mutatis.models.families import blocks_of, part_of
from mutatis.models.inspection import Call, is_linear, is_norm, is_same, trace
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
    """A norm that is absent is the identity."""

    attention_norm: nn.Module
    projections: list[Projection]
    sharing: int
    """How many heads share their keys and values."""
    head_weights: Tensor
    """[head, head width, width]: from a head's output to what it adds to the stream."""
    mlp_norm: nn.Module
    mlp: nn.Sequential
    is_parallel: bool
    stream_norms: tuple[nn.Module | None, nn.Module | None]
    """Those of the stream itself, after the heads and after the MLP, as in BERT."""


def find_wiring(model: LanguageModel) -> list[Wiring]:
    calls = trace(model.network)
    return [_wiring(model, layer, calls) for layer in range(len(blocks_of(model.network)))]


def _wiring(model: LanguageModel, layer: int, calls: Sequence[Call]) -> Wiring:
    network, block = model.network, blocks_of(model.network)[layer]
    inside = set(block.modules())
    *inner, whole = (call for call in calls if call.module in inside)
    call_of = {call.module: call for call in inner}
    attention, added, mlp_end = (
        call_of[part_of(network, layer, name)]
        for name in ("attention", "attention_output", "mlp_output")
    )
    linear = [call for call in inner if is_linear(call.module)]
    readers = [
        call
        for call in linear
        if call.module in set(attention.module.children()) and is_same(call.input, attention.input)
    ]
    writer = next((call for call in reversed(linear) if is_same(call.output, added.output)), None)
    if not readers or writer is None:
        raise NoWiring("what its heads add to the stream is not a plain sum of them")
    attention_norm = _norm_giving(attention.input, inner)
    if not is_same(attention_norm.input if attention_norm else attention.input, whole.input):
        raise NoWiring("its heads do not read the stream itself")

    mlp, mlp_norm = _mlp_up_to(mlp_end, inner)
    last_norm = _norm_giving(whole.output, inner)
    projections = _projections(model, layer, readers)
    users = torch.cat([each.columns.flatten().bincount() for each in projections])
    return Wiring(
        attention_norm=attention_norm.module if attention_norm else nn.Identity(),
        projections=projections,
        sharing=int(users.max()),
        head_weights=_affine(writer)[0].unflatten(0, (model.config.num_attention_heads, -1)),
        mlp_norm=nn.Identity() if last_norm else mlp_norm.module,
        mlp=nn.Sequential(*(call.module for call in mlp)),
        is_parallel=is_same(mlp_norm.input, whole.input),
        stream_norms=(mlp_norm.module, last_norm.module) if last_norm else (None, None),
    )


def _norm_giving(value: Tensor, inner: Sequence[Call]) -> Call | None:
    return next((call for call in inner if is_norm(call) and is_same(call.output, value)), None)


def _mlp_up_to(last: Call, inner: Sequence[Call]) -> tuple[list[Call], Call]:
    """The calls that make the MLP, each fed by the one before, and the norm that feeds them."""
    chain = [last]
    while (norm := _norm_giving(chain[0].input, inner)) is None:
        earlier = takewhile(lambda call: call is not chain[0], inner)
        feeding = [call for call in earlier if is_same(call.output, chain[0].input)]
        if not feeding:
            raise NoWiring("its MLPs do not read the stream through a norm")
        chain.insert(0, feeding[-1])  # of those with one output, the outermost finishes last
    return chain, norm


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
        until(model, sites[-1], lambda: network(torch.arange(5, 8, device=model.device)[None]))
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
