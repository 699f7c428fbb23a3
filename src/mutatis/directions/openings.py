"""Which tokens of a pass open their text. A decoder keeps huge activations there."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from mutatis.models.families import family_of


@contextmanager
def watching_openings(network: Any) -> Iterator[Callable[[Tensor], Tensor]]:
    """Yield a function from a value [batch, token, ...] of the current pass to such a mask.

    It follows padding on the left and a key-value cache. Only a decoder has openings.
    """
    family = family_of(network)
    if family.objective != "causal":
        yield lambda value: value.new_zeros((1, 1), dtype=torch.bool)
        return
    stack = network.get_submodule(family.blocks.rpartition(".")[0])
    names = list(inspect.signature(type(stack).forward).parameters)[1:]
    depths_of: list[Callable[[int], Tensor]] = [torch.arange]

    def note(_: Any, arguments: tuple, options: dict[str, Any]) -> None:
        depths_of[0] = _depths(dict(zip(names, arguments, strict=False)) | options)

    with stack.register_forward_pre_hook(note, with_kwargs=True):
        yield lambda value: depths_of[0](value.shape[1]).to(value.device) == 0


def _depths(given: Mapping[str, Any]) -> Callable[[int], Tensor]:
    """From the number of a pass's new tokens to how many tokens of its text precede each."""
    mask, positions = given.get("attention_mask"), given.get("position_ids")
    if isinstance(mask, Tensor) and mask.ndim == 2:
        return lambda count: mask.long().cumsum(1)[:, -count:] - 1
    if positions is not None:
        return lambda count: positions[0] if positions.ndim == 3 else positions
    cache = given.get("past_key_values")
    seen = 0 if cache is None else int(cache.get_seq_length())
    return lambda count: seen + torch.arange(count)
