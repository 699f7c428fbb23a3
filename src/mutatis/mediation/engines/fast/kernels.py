"""Quicker kernels for the same arithmetic, lent to a float32 model on a CPU during a sweep."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from mutatis.mediation.hooks import swapped
from mutatis.models.families import family_of
from mutatis.models.loading import LanguageModel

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
            for module in blocks.modules():
                if "forward" in vars(module):
                    continue  # someone else's replacement
                if type(module) is NewGELUActivation:
                    stack.enter_context(swapped(module, "forward", _gelu))
                elif pack and type(module) in (nn.Linear, Conv1D):
                    stack.enter_context(swapped(module, "forward", _linear(module, packed)))
        yield


def _gelu(x: Tensor) -> Tensor:
    """GPT-2's activation in four passes over memory, not eight: (1 + tanh u) / 2 = σ(2u)."""
    cubic = torch.addcmul(x.new_tensor(_GELU_SCALE), x, x, value=0.044715 * _GELU_SCALE)
    return cubic.mul_(x).sigmoid_().mul_(x)


def _linear(module: Any, packed: Derived) -> Callable[[Tensor], Tensor]:
    def rearrange(weight: Tensor) -> Tensor:
        matrix = weight.T.contiguous() if isinstance(module, Conv1D) else weight
        return torch.ops.mkldnn._reorder_linear_weight(matrix, _FEW_ROWS)

    ordinary, weights = module.forward, derived(module, packed, rearrange)

    def forward(x: Tensor) -> Tensor:
        if x.shape[:-1].numel() > _FEW_ROWS:
            return ordinary(x)
        return torch.ops.mkldnn._linear_pointwise(x, weights, module.bias, "none", [], "")

    return forward
