"""Arithmetic in one dtype, in a network whose weights are held in another, or are offloaded."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from mutatis.models.lent import Lent
from mutatis.models.placement import Held, held_tensors, offloading_hooks

_NARROWEST_MATRIX = 16


def is_half(values: Tensor) -> bool:
    return values.dtype in (torch.float16, torch.bfloat16)


@contextmanager
def lending(network: Any, widen: bool = True) -> Iterator[None]:
    """Lend every module weights that can be used at any time, and with `widen` none in half
    precision. Afterwards the network is as it was."""
    stand_ins: dict[Tensor, Tensor] = {}  # so that tied weights stay tied
    head = getattr(network.get_output_embeddings(), "weight", None)
    with ExitStack() as stack:
        for held in list(held_tensors(network)):
            own = held.tensor
            dtype = torch.float32 if widen and is_half(own) else own.dtype
            if dtype == own.dtype and not own.is_meta:
                continue
            if own not in stand_ins:
                stand_ins[own] = _stand_in(held, dtype, is_head=own is head)
            setattr(held.module, held.attribute, stand_ins[own])
            stack.callback(setattr, held.module, held.attribute, own)
        for hook in offloading_hooks(network):
            hook.offload = False  # the stand-ins fetch from its store, also outside a forward pass
            stack.callback(setattr, hook, "offload", True)
        yield


@torch.inference_mode(False)
def _stand_in(held: Held, dtype: torch.dtype, is_head: bool) -> Tensor:
    """Biases, norms and filters are small, so they get plain copies, which any kernel can read."""
    own = held.tensor
    read = cache(held.read) if is_head and own.is_meta else held.read  # logits are read in tiles
    lent = Lent(own.detach(), read, dtype, held.device)
    is_matrix = own.ndim > 1 and min(own.shape[-2:]) >= _NARROWEST_MATRIX
    values = lent if is_matrix else lent.fetched()
    if isinstance(own, nn.Parameter):
        values = nn.Parameter(values, requires_grad=False)
    vars(values).update(own=own, read=read)  # by which the model's identity stays its own
    return values
