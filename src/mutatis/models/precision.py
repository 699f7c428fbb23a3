"""Arithmetic in one dtype, in a network whose weights are held in another, or are offloaded."""

from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from mutatis.models.lent import Lent, stamp_of
from mutatis.models.placement import Held, held_tensors, offloading_hooks

_NARROWEST_MATRIX = 16
_MOST_COPIED = 2**30  # bytes


def is_half(values: Tensor) -> bool:
    return values.dtype in (torch.float16, torch.bfloat16)


@contextmanager
def lending(
    network: Any, widen: bool = True, kept: dict[Hashable, Tensor] | None = None
) -> Iterator[None]:
    """Lend every module weights that can be used at any time, and with `widen` none in half
    precision. Afterwards the network is as it was.

    With somewhere to keep them, a small network on a CPU gets whole copies, which are quicker.
    """
    weights = list(held_tensors(network))
    halves = {held.tensor for held in weights if is_half(held.tensor)}
    if 2 * sum(x.nbytes for x in halves) > _MOST_COPIED or not all(x.is_cpu for x in halves):
        kept = None
    stand_ins: dict[Tensor, Tensor] = {}  # so that tied weights stay tied
    head = getattr(network.get_output_embeddings(), "weight", None)
    with ExitStack() as stack:
        for held in weights:
            own = held.tensor
            dtype = torch.float32 if widen and is_half(own) else own.dtype
            if dtype == own.dtype and not own.is_meta:
                continue
            if own not in stand_ins and kept is not None and own in halves:
                stand_ins[own] = stack.enter_context(_copy(held, kept))
            elif own not in stand_ins:
                stand_ins[own] = _stand_in(held, dtype, is_head=own is head)
            setattr(held.module, held.attribute, stand_ins[own])
            stack.callback(setattr, held.module, held.attribute, own)
        for hook in offloading_hooks(network):
            hook.offload = False  # the stand-ins fetch from its store, also outside a forward pass
            stack.callback(setattr, hook, "offload", True)
        yield


@contextmanager
def _copy(held: Held, kept: dict[Hashable, Tensor]) -> Iterator[Tensor]:
    key = stamp_of(held.tensor), held.tensor.shape
    if key not in kept:
        kept[key] = _stand_in(held, torch.float32, is_whole=True)
    try:
        yield kept[key]
    finally:
        if kept[key]._version:  # RWKV rescales its weights, and afterwards counts on that
            held.tensor.detach().copy_(kept.pop(key))


@torch.inference_mode(False)
def _stand_in(
    held: Held, dtype: torch.dtype, is_head: bool = False, is_whole: bool = False
) -> Tensor:
    """Biases, norms and filters are small, so they get plain copies, which any kernel can read."""
    own = held.tensor
    read = cache(held.read) if is_head and own.is_meta else held.read  # logits are read in tiles
    lent = Lent(own.detach(), read, dtype, held.device)
    is_matrix = own.ndim > 1 and min(own.shape[-2:]) >= _NARROWEST_MATRIX
    values = lent if is_matrix and not is_whole else lent.fetched()
    if isinstance(own, nn.Parameter):
        values = nn.Parameter(values, requires_grad=False)
    vars(values).update(own=own, read=read)  # by which the model's identity stays its own
    return values
