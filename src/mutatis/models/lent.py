"""A stand-in for a matrix of weights, whose values are fetched and cast each time they are used.

To a network, and to autograd, it is a tensor of the arithmetic's dtype on the device that computes.
So no code has to know how the weights are held, and only one matrix at a time has a wide copy.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from mutatis.errors import MutatisError
from mutatis.models.products import product

_aten = torch.ops.aten
# These read no values, so they give another stand-in.
_VIEWS = {_aten.detach, _aten.alias, _aten.t, _aten.transpose, _aten.slice, _aten.select}
# These read a few rows, and only those are cast.
_LOOKUPS = {_aten.embedding, _aten.index, _aten.index_select}
_TILE = 2**21  # weights. On a CPU, fresh memory for a whole matrix costs more than a short product


class Lent(Tensor):
    """`own` is the network's tensor, which has no values if it is offloaded. `read` gives them."""

    own: Tensor
    read: Callable[[], Tensor]
    __torch_function__: Any = torch._C._disabled_torch_function_impl

    @staticmethod
    @torch.inference_mode(False)
    def __new__(
        cls: Any, own: Tensor, read: Callable[[], Tensor], dtype: torch.dtype, device: torch.device
    ) -> "Lent":
        lent = Tensor._make_wrapper_subclass(
            cls, own.shape, strides=own.stride(), dtype=dtype, device=device
        )
        lent.own, lent.read = own, read
        return lent  # type: ignore[return-value]

    def __repr__(self) -> str:  # type: ignore[override]
        return f"Lent({list(self.shape)}, {self.own.dtype} as {self.dtype})"

    @torch.inference_mode(False)
    def fetched(self) -> Tensor:
        return self.read().to(self.device).to(self.dtype)

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, operation: Any, _: Any, arguments: tuple = (), options: dict | None = None
    ) -> Any:
        (first, *rest), options = arguments, options or {}
        if isinstance(first, Lent) and operation.overloadpacket in _VIEWS:
            read = partial(_viewed, first.read, operation, rest)
            return Lent(operation(first.own.detach(), *rest), read, first.dtype, first.device)
        if not options and (layer := _large_layer(operation.name(), arguments)):
            return _in_tiles(*layer)
        rest, options = tree_map_only(Lent, Lent.fetched, (rest, options))
        if isinstance(first, Lent) and operation.overloadpacket in _LOOKUPS:
            return operation(first.read().to(first.device), *rest, **options).to(first.dtype)
        found = operation(tree_map_only(Lent, Lent.fetched, first), *rest, **options)
        if isinstance(first, Lent) and operation._schema.is_mutable:
            return first._overwritten(found)
        return found

    def _overwritten(self, values: Tensor) -> "Lent":
        """RWKV rescales its weights in its first pass, and afterwards counts on that."""
        if self.own.is_meta:
            raise MutatisError("this model edits its weights as it runs, so it cannot be offloaded")
        self.own.detach().copy_(values)
        return self


def own_tensor(weight: Tensor) -> Tensor:
    """The network's own, whether or not it has a stand-in at present."""
    return getattr(weight, "own", weight)


def stamp_of(weight: Tensor) -> tuple[int, int]:
    """It changes when the weight is replaced, cast or edited, unless through `.data`."""
    own = own_tensor(weight)
    return own.data_ptr(), 0 if own.is_inference() else own._version


def _large_layer(operation: str, arguments: tuple) -> tuple[Tensor, Tensor, Tensor | None] | None:
    """The input, the stored weights by output and the bias, if this is a product with a large
    stand-in on a CPU."""
    call: list[Any] = [operation, *arguments]
    match call:
        case ("aten::mm", x, matrix):
            bias, is_by_output = None, False
        case ("aten::addmm", bias, x, matrix):
            is_by_output = False
        case ("aten::linear" | "mkldnn::_linear_pointwise", x, matrix, *rest):
            bias, is_by_output = next(iter(rest), None), True
        case _:
            return None
    is_large = isinstance(matrix, Lent) and matrix.is_cpu and matrix.numel() > _TILE
    if not is_large or isinstance(x, Lent):
        return None
    stored = matrix.read() if is_by_output else matrix.read().T
    return (x, stored, bias) if bias is None or bias.shape == stored.shape[:1] else None


@torch.no_grad()  # autograd has already noted the whole product
def _in_tiles(x: Tensor, stored: Tensor, bias: Tensor | None) -> Tensor:
    """Casts the weights of a few outputs at a time."""
    width, parts = max(1, _TILE // stored.shape[1]), []
    for start in range(0, len(stored), width):
        tile = slice(start, start + width)
        parts.append(product(x, stored[tile].to(x), None if bias is None else bias[tile]))
    return torch.cat(parts, -1)


def _viewed(read: Callable[[], Tensor], view: Callable[..., Tensor], arguments: list) -> Tensor:
    return view(read(), *arguments)
