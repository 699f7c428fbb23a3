"""Float32 arithmetic in a network whose weights are held in half precision."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn


def is_half(values: Tensor) -> bool:
    return values.dtype in (torch.float16, torch.bfloat16)


@contextmanager
def in_float32(network: nn.Module) -> Iterator[None]:
    """Lend every module float32 copies of its half-precision weights and buffers."""
    copies: dict[Tensor, Tensor] = {}  # so that tied weights stay tied
    with ExitStack() as stack:
        for module in network.modules():
            weights = module.named_parameters(recurse=False, remove_duplicate=False)
            buffers = module.named_buffers(recurse=False, remove_duplicate=False)
            for name, own in [*weights, *buffers]:
                if not is_half(own):
                    continue
                if own not in copies:
                    copies[own] = _widened(own)
                    stack.callback(_keep_changes, own, copies[own])
                setattr(module, name, copies[own])
                stack.callback(setattr, module, name, own)
        yield


@torch.inference_mode(False)
def _widened(own: Tensor) -> Tensor:
    copy = own.detach().float()
    return nn.Parameter(copy, requires_grad=False) if isinstance(own, nn.Parameter) else copy


def _keep_changes(own: Tensor, copy: Tensor) -> None:
    """RWKV rescales its weights in its first pass, and afterwards counts on that."""
    if copy._version:
        own.data.copy_(copy)
