"""Single logits can come from the output embedding's weights alone. This checks that they may."""

from typing import Any

import torch
from torch import Tensor, nn


def has_linear_logits(unembedding: Any, entered: Tensor, returned: Tensor) -> bool:
    """`returned` is the network's output when its output embedding hands on `entered` as it is."""
    returned = returned.to(entered.device)  # a model may span devices
    return _is_linear(unembedding, entered[:1, :1]) and (
        torch.equal(entered, returned)
        or _is_multiple(returned, entered, may_scale=unembedding.bias is None)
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
