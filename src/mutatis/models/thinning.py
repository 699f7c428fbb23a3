"""A large network with most of its weights left out, for trials of how its parts are wired."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from mutatis.models.kernels import own_modules
from mutatis.models.lent import own_tensor
from mutatis.models.loading import LanguageModel
from mutatis.models.products import product
from mutatis.models.swapping import swapped

_MOST_WHOLE = 2**28  # weights. A smaller network is tried as it is
_INPUTS = 64


@contextmanager
def thinned(model: LanguageModel) -> Iterator[None]:
    """Each linear layer reads about 64 of its inputs, evenly spread, so a pass costs little.

    That is another network of the same architecture, whose tokens meet in the same ways. Blocks
    nest, and the outermost does the work.
    """
    layers = own_modules(model.network.base_model, nn.Linear, Conv1D)
    is_large = sum(each.weight.numel() for each in layers) > _MOST_WHOLE
    with ExitStack() as stack:
        for layer in layers if is_large else ():
            stack.enter_context(swapped(layer, "forward", _thin(layer, model.dtype)))
        yield


def _thin(layer: Any, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    weight = own_tensor(layer.weight).detach()
    by_output = weight.T if isinstance(layer, Conv1D) else weight
    stride = max(1, by_output.shape[1] // _INPUTS)

    @cache  # and not before a trial needs it
    @torch.inference_mode(False)
    def kept() -> Tensor:
        return by_output[:, ::stride].to(dtype) * stride**0.5  # so that outputs keep their size

    return lambda x: product(x[..., ::stride], kept().to(x.dtype), layer.bias)
