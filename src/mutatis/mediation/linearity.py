"""Both engines compute single logits from the output embedding's weights. This checks they may."""

from typing import Any

import torch
from torch import Tensor, nn

from mutatis.errors import MutatisError


def require_linear_logits(unembedding: Any, entered: Tensor, returned: Tensor) -> None:
    """`returned` is the network's output when its output embedding hands on `entered` as it is."""
    if not _is_linear(unembedding, entered[:1, :1]):
        raise MutatisError(
            f"the output embedding, a {type(unembedding).__name__}, computes more than its weight"
            " and bias give; merge any adapter into it, and leave it unquantised"
        )
    if torch.equal(entered, returned):
        return
    if not _is_multiple(returned, entered, may_scale=unembedding.bias is None):
        raise MutatisError(
            "the logits are changed after the output embedding, by a hook or a soft cap, and"
            " mediation would miss that; only a constant scale is supported"
        )


def is_close(found: Tensor, expected: Tensor) -> bool:
    """Equal but for rounding. NaN passes, since `finite` has the better message for it."""
    if found.shape != expected.shape:
        return False
    rounding = 8 * max(torch.finfo(each.dtype).eps for each in (found, expected))
    return not (found - expected).abs().max() > rounding * expected.abs().max()


@torch.no_grad()
def _is_linear(unembedding: Any, features: Tensor) -> bool:
    if type(unembedding).forward is nn.Linear.forward:
        return True
    if not unembedding.weight.is_floating_point():
        return False
    plain = nn.functional.linear(features, unembedding.weight, unembedding.bias)
    return is_close(unembedding.forward(features), plain)


def _is_multiple(returned: Tensor, entered: Tensor, may_scale: bool) -> bool:
    if returned.shape != entered.shape:
        return False
    largest = entered.abs().argmax()
    scale = returned.flatten()[largest] / entered.flatten()[largest] if may_scale else 1
    return is_close(returned, scale * entered)
