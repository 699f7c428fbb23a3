"""Where a network's weights are: on devices, or offloaded by accelerate."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
from accelerate.utils import has_offloaded_params
from torch import Tensor, nn

from mutatis.errors import MutatisError
from mutatis.models.lent import own_tensor


class Held(NamedTuple):
    """One weight or buffer of one module."""

    module: nn.Module
    attribute: str
    path: str
    tensor: Tensor
    """Without values, if it is offloaded."""
    read: Callable[[], Tensor]
    """Its values, in the dtype and on the device in which they are kept."""
    device: torch.device
    """On which it is used."""


def held_tensors(network: nn.Module) -> Iterator[Held]:
    """A tied weight comes once for each module that has it."""
    for prefix, module in network.named_modules(remove_duplicate=False):
        weights = module.named_parameters(recurse=False, remove_duplicate=False)
        buffers = module.named_buffers(recurse=False, remove_duplicate=False)
        for attribute, tensor in [*weights, *buffers]:
            path = f"{prefix}.{attribute}".removeprefix(".")
            yield Held(module, attribute, path, tensor, *_source(module, attribute, tensor))


def offloading_hooks(network: nn.Module) -> list[Any]:
    """Those by which accelerate fetches a module's weights before it runs."""
    return [module._hf_hook for module in network.modules() if has_offloaded_params(module)]


def input_device(network: nn.Module) -> torch.device:
    """transformers' `device` is "meta" if the first weight is offloaded."""
    first = next(network.parameters())
    return next(each.device for each in held_tensors(network) if each.tensor is first)


def devices_of(network: nn.Module) -> list[torch.device]:
    """All on which it computes."""
    weights = (each for each in held_tensors(network) if isinstance(each.tensor, nn.Parameter))
    return list(dict.fromkeys(each.device for each in weights))


def resident_bytes(network: nn.Module) -> int:
    """Of the weights that are not offloaded, as they are held."""
    weights = map(own_tensor, network.parameters())
    return sum(weight.nbytes for weight in weights if not weight.is_meta)


def _source(
    module: nn.Module, attribute: str, tensor: Tensor
) -> tuple[Callable[[], Tensor], torch.device]:
    if own_tensor(tensor) is not tensor:
        return vars(tensor)["read"], tensor.device
    if not tensor.is_meta:
        return tensor.detach, tensor.device
    if not has_offloaded_params(module):
        raise MutatisError(
            f"the {attribute} of a {type(module).__name__} has no values, and no hook of accelerate"
            " on that module to fetch them; load the model with from_pretrained"
        )
    hook: Any = module._hf_hook
    device = torch.empty(0, device=hook.execution_device).device  # which may be a GPU's number
    return partial(hook.weights_map.__getitem__, attribute), device
