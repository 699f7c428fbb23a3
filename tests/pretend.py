"""A device that needs no GPU. As on Apple's MPS, mixing devices and float64 are errors there.

torch cannot forget a device, so only a process of its own may import this.
"""

from collections import Counter
from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("pretend")
DEVICE, CPU = torch.device("pretend", 0), torch.device("cpu")
torch.pretend.get_amp_supported_dtype = lambda: [torch.float16, torch.bfloat16]
torch.accelerator.empty_cache = lambda: None  # it has no allocator
aten = torch.ops.aten
_INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
_COPYING = {aten._to_copy, aten.copy_, aten.to, aten._has_compatible_shallow_copy_type}
_WAITING = {aten._local_scalar_dense, aten.nonzero, aten.equal, aten.is_nonzero}
crossings = Counter()
"""The operations that moved values between host and device, or made the host wait."""


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, values):
        if values.dtype == torch.float64:
            raise TypeError("the pretend device has no float64")
        with torch.inference_mode(values.is_inference()):
            made = torch.Tensor._make_wrapper_subclass(
                cls, values.shape, values.stride(), dtype=values.dtype, device=DEVICE
            )
        made.on_host = values
        return made

    def __repr__(self):
        return f"OnDevice({self.on_host})"

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, _, arguments=(), options=None):
        return _run(operation, arguments, options or {})


def _run(operation, arguments, options):
    leaves = tree_leaves((arguments, options))
    tensors = [each for each in leaves if isinstance(each, torch.Tensor)]
    if any(type(each).__name__ == "Lent" for each in tensors):
        return NotImplemented
    named = [each for each in leaves if isinstance(each, torch.device)]
    is_there = any(isinstance(each, OnDevice) for each in tensors)
    goes_there = named[0].type == DEVICE.type if named else is_there
    if not (is_there or goes_there):
        return operation(*arguments, **options)
    packet = operation.overloadpacket
    is_mixed = any(each.ndim and not isinstance(each, OnDevice) for each in tensors)
    if (is_mixed and goes_there) or not goes_there or packet in _WAITING:
        crossings[packet] += 1
    if is_there and packet not in _COPYING:
        checked = tensors
        if packet in _INDEXING:  # indices may come from the host
            checked = [each for each in arguments if isinstance(each, torch.Tensor)]
            if not isinstance(arguments[0], OnDevice):
                raise RuntimeError(f"{operation}: a tensor on the CPU has indices on the device")
        if any(each.ndim and not isinstance(each, OnDevice) for each in checked):
            raise RuntimeError(f"{operation} got tensors on two devices")
    given = tree_map_only(OnDevice, lambda each: each.on_host, (arguments, options))
    given = tree_map_only(torch.device, lambda each: CPU if each.type != "meta" else each, given)
    found = operation(*given[0], **given[1])
    written = operation._schema.arguments[0].alias_info
    if written is not None and written.is_write:
        return arguments[0]
    return tree_map_only(torch.Tensor, OnDevice, found) if goes_there else found


class _Operations(TorchDispatchMode):
    def __torch_dispatch__(self, operation, _, arguments=(), options=None):
        return _run(operation, arguments, options or {})


class _Literals(TorchFunctionMode):
    """Tensors that are made from lists reach their device by a way that no dispatch sees."""

    def __torch_function__(self, function, _, arguments=(), options=None):
        options = dict(options or {})
        if function in (torch.tensor, torch.as_tensor) and options.get("device"):
            device = options.pop("device")
            return function(*arguments, **options).to(device)
        if function is torch.Tensor.new_tensor:
            like, values = arguments
            return torch.tensor(values, **{"dtype": like.dtype} | options).to(like.device)
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
            arguments = (arguments[0], _as_tensors(arguments[1]), *arguments[2:])
            if len(arguments) == 3 and isinstance(arguments[2], int | float):
                arguments = (*arguments[:2], torch.tensor(arguments[2], dtype=arguments[0].dtype))
        return function(*arguments, **options)


def _as_tensors(index):
    if isinstance(index, tuple):
        return tuple(map(_as_tensors, index))
    if isinstance(index, list | range) or type(index).__name__ == "ndarray":
        return torch.as_tensor(index) if len(index) else torch.zeros(0, dtype=torch.long)
    return index


@contextmanager
def pretending():
    with _Literals(), _Operations(), torch.autograd.set_multithreading_enabled(False):
        yield
