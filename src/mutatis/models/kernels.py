"""Quicker kernels for the same arithmetic, lent to a float32 model on a CPU."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from mutatis.models.lent import stamp_of
from mutatis.models.products import is_cpu_float32, product
from mutatis.models.swapping import swapped

# With few rows, a product spends much of its time rearranging the weights. oneDNN can keep them
# rearranged, which costs a second copy, so only models up to this size get one.
_MAX_PACKED_BYTES = 2**30
_USUAL_ROWS = 400
_GELU_SCALE = 2 * math.sqrt(2 / math.pi)

Derived = dict[nn.Module, tuple[tuple[int, int], Tensor]]
"""What was derived from each layer's weights, with their address and version at the time."""


def derived(module: Any, kept: Derived, make: Callable[[Tensor], Tensor]) -> Tensor:
    """`make(module.weight)`, kept until the weights change."""
    weight = module.weight
    stamp = stamp_of(weight)
    if kept.get(module, (None,))[0] != stamp:
        kept[module] = stamp, make(weight.detach())
    return kept[module][1]


@contextmanager
def quick_kernels(network: nn.Module, kept: Derived | None = None) -> Iterator[None]:
    """With somewhere to keep them, a small network's weights are rearranged once."""
    layers = [
        each for each in own_modules(network, nn.Linear, Conv1D) if is_cpu_float32(each.weight)
    ]
    is_small = sum(each.weight.nbytes for each in layers) <= _MAX_PACKED_BYTES
    if not (is_small and torch.backends.mkldnn.is_available()):
        kept = None
    with ExitStack() as stack:
        for module in layers:
            stack.enter_context(swapped(module, "forward", _linear(module, kept)))
        for module in own_modules(network, NewGELUActivation):
            stack.enter_context(swapped(module, "forward", _gelu))
        yield


def own_modules(network: nn.Module, *kinds: type) -> list[Any]:
    """Not those whose `forward` someone else has replaced."""
    return [x for x in network.modules() if type(x) in kinds and "forward" not in vars(x)]


def _gelu(x: Tensor) -> Tensor:
    """GPT-2's activation in four passes over memory, not eight: (1 + tanh u) / 2 = σ(2u)."""
    if x.requires_grad or not is_cpu_float32(x):
        return nn.functional.gelu(x, approximate="tanh")
    cubic = torch.addcmul(x.new_tensor(_GELU_SCALE), x, x, value=0.044715 * _GELU_SCALE)
    return cubic.mul_(x).sigmoid_().mul_(x)


def _linear(module: Any, kept: Derived | None) -> Callable[[Tensor], Tensor]:
    def by_output(weight: Tensor) -> Tensor:
        return weight.T if isinstance(module, Conv1D) else weight

    def rearranged(weight: Tensor) -> Tensor:
        return torch.ops.mkldnn._reorder_linear_weight(by_output(weight).contiguous(), _USUAL_ROWS)

    packed = None if kept is None else derived(module, kept, rearranged)
    return lambda x: product(x, by_output(module.weight), module.bias, packed)
