"""The product of a linear layer, by the quickest library for a CPU."""

from typing import Any

import torch
from torch import Tensor, nn


def is_cpu_float32(values: Tensor) -> bool:
    return values.is_cpu and values.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None, packed: Any = None) -> Tensor:
    """`linear`, through oneDNN where it can be, which on AMD's processors is twice as fast.

    No gradient reaches the weights. `packed` is their rearranged copy, if there is one.
    """
    if not (is_cpu_float32(x) and x.numel() and torch.backends.mkldnn.is_available()):
        return nn.functional.linear(x, weight, bias)
    if torch.is_grad_enabled():
        fixed = weight.detach(), None if bias is None else bias.detach(), packed
        return _Product.apply(x.reshape(-1, x.shape[-1]), *fixed).view(*x.shape[:-1], -1)
    matrix = weight if packed is None else packed
    return torch.ops.mkldnn._linear_pointwise(x, matrix, bias, "none", [], "")


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Any, packed: Any) -> Tensor:
        context.weight = weight
        return product(x, weight, bias, packed).detach()  # so that it is no view, and may be edited

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return product(gradient, context.weight.T), None, None, None
