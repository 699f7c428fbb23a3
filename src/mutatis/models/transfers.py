"""Indices and masks are worked out on the CPU. These carry each to a device once."""

from functools import lru_cache

import torch
from torch import Tensor

_MOST_KEPT = 2**16  # bytes of one tensor


def sent(values: Tensor, device: torch.device) -> Tensor:
    """A copy on the device, which must not be edited. Every block asks for the same few, and a
    transfer would make the host wait for the device."""
    if values.device == device or not values.is_cpu or not 0 < values.nbytes <= _MOST_KEPT:
        return values.to(device)
    return _kept(values.numpy().tobytes(), values.dtype, values.shape, device)


def picked(values: Tensor, axis: int, rows: Tensor) -> Tensor:
    return values.index_select(axis, sent(rows, values.device))


@lru_cache(maxsize=256)
@torch.inference_mode(False)
def _kept(content: bytes, dtype: torch.dtype, shape: torch.Size, device: torch.device) -> Tensor:
    return torch.frombuffer(bytearray(content), dtype=dtype).reshape(shape).to(device)
