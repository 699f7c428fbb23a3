"""Quicker kernels for the same arithmetic, lent to a float32 model on a CPU during a sweep."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from mutatis.models.families import family_of
from mutatis.models.loading import LanguageModel
from mutatis.models.swapping import swapped

# With few rows, a product spends most of its time rearranging the weights. oneDNN can keep them
# rearranged, which costs a second copy, so only models up to this size get one.
_MAX_PACKED_BYTES = 2**30
_FEW_ROWS = 400
_GELU_SCALE = 2 * math.sqrt(2 / math.pi)

Derived = dict[nn.Module, tuple[tuple[int, int], Tensor]]
"""What was derived from each layer's weights, with their address and version at the time."""


def derived(module: Any, packed: Derived, make: Callable[[Tensor], Tensor]) -> Tensor:
    """`make(module.weight)`, kept until the weights change."""
    weight = module.weight
    stamp = weight.data_ptr(), 0 if weight.is_inference() else weight._version
    if packed.get(module, (None,))[0] != stamp:
        packed[module] = stamp, make(weight)
    return packed[module][1]


def is_cpu_float32(device: torch.device, dtype: torch.dtype) -> bool:
    return device.type == "cpu" and dtype == torch.float32 and not torch.is_autocast_enabled("cpu")


@contextmanager
def quick_kernels(model: LanguageModel, packed: Derived) -> Iterator[None]:
    network = model.network
    with ExitStack() as stack:
        if is_cpu_float32(network.device, network.dtype):
            blocks = network.get_submodule(family_of(network).blocks)
            size = sum(parameter.nbytes for parameter in blocks.parameters())
            pack = torch.backends.mkldnn.is_available() and size <= _MAX_PACKED_BYTES
            stack.enter_context(quick_activations(blocks))
            for module in _own(blocks, nn.Linear, Conv1D) if pack else ():
                stack.enter_context(swapped(module, "forward", _linear(module, packed)))
        yield


@contextmanager
def quick_activations(network: nn.Module) -> Iterator[None]:
    with ExitStack() as stack:
        for module in _own(network, NewGELUActivation):
            stack.enter_context(swapped(module, "forward", _gelu))
        yield


def _own(network: nn.Module, *kinds: type) -> list[nn.Module]:
    """Not those whose `forward` someone else has replaced."""
    return [x for x in network.modules() if type(x) in kinds and "forward" not in vars(x)]


def _gelu(x: Tensor) -> Tensor:
    """GPT-2's activation in four passes over memory, not eight: (1 + tanh u) / 2 = σ(2u)."""
    if x.requires_grad or not is_cpu_float32(x.device, x.dtype):
        return nn.functional.gelu(x, approximate="tanh")
    cubic = torch.addcmul(x.new_tensor(_GELU_SCALE), x, x, value=0.044715 * _GELU_SCALE)
    return cubic.mul_(x).sigmoid_().mul_(x)


def _linear(module: Any, packed: Derived) -> Callable[[Tensor], Tensor]:
    def rearrange(weight: Tensor) -> Tensor:
        matrix = weight.T.contiguous() if isinstance(module, Conv1D) else weight
        return torch.ops.mkldnn._reorder_linear_weight(matrix, _FEW_ROWS)

    ordinary, weights = module.forward, derived(module, packed, rearrange)

    def forward(x: Tensor) -> Tensor:
        if x.shape[:-1].numel() > _FEW_ROWS or x.requires_grad:
            return ordinary(x)
        return torch.ops.mkldnn._linear_pointwise(x, weights, module.bias, "none", [], "")

    return forward
