"""Finds a network's parts by watching one forward pass, and by what adds up to what."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import combinations, permutations
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from mutatis.models.placement import input_device
from mutatis.models.precision import lending

_TRIAL_IDS = (5, 6, 7, 8, 9)


class Call(NamedTuple):
    module: nn.Module
    input: Any  # a tensor, or None
    output: Any


def trace(network: Any) -> list[Call]:
    """The calls of the modules that ran exactly once, in the order in which they finished."""
    calls: list[Call] = []
    entered: dict[nn.Module, Tensor | None] = {}
    random = torch.Generator().manual_seed(0)

    def before(module: nn.Module, arguments: tuple, options: dict[str, Any]) -> None:
        entered[module] = _copy(arguments[0] if arguments else options.get("hidden_states"))

    def after(module: nn.Module, _: Any, output: Any) -> Any:
        # A layer of zeros, as in a pruned or hand-built model, would leave no trace in a sum.
        if is_linear(module) and isinstance(output, Tensor) and not output.any():
            output = torch.randn(output.shape, generator=random).to(output)
        calls.append(Call(module, entered[module], _copy(output)))
        return output

    ids = torch.tensor([_TRIAL_IDS], device=input_device(network))
    more = {"decoder_input_ids": ids[:, :3]} if network.config.is_encoder_decoder else {}
    with ExitStack() as stack, torch.no_grad(), lending(network, widen=False):
        for module in network.modules():
            stack.callback(setattr, module, "training", module.training)
            module.training = False
            stack.enter_context(module.register_forward_pre_hook(before, with_kwargs=True))
            stack.enter_context(module.register_forward_hook(after))
        network(input_ids=ids, attention_mask=torch.ones_like(ids), **more)
    counts = Counter(call.module for call in calls)
    return [call for call in calls if counts[call.module] == 1]


def largest_list(module: nn.Module) -> str:
    """The path of the list of modules that has the most weights: the blocks."""
    lists = {path: x for path, x in module.named_modules() if isinstance(x, nn.ModuleList)}
    sizes = {path: sum(w.numel() for w in each.parameters()) for path, each in lists.items()}
    return max(sizes, key=sizes.__getitem__, default="")


def attention_modules(block: nn.Module) -> list[nn.Module]:
    """The innermost ones: self-attention, and in a decoder with an encoder then cross-attention."""
    found = [each for each in block.modules() if type(each).__name__.endswith("Attention")]
    return [x for x in found if not any(y is not x and y in found for y in x.modules())]


def block_parts(block: nn.Module, calls: Sequence[Call]) -> dict[str, nn.Module]:
    """The modules whose outputs a block adds to the stream, and the one that reads its MLP's
    neurons. A part that no sum accounts for is left out.
    """
    inside = set(block.modules())
    *inner, whole = [call for call in calls if call.module in inside]
    addends = _addends(whole, inner)
    names = ["attention_output", "cross_attention_output"][: len(attention_modules(block))]
    if len(addends) != len(names) + 1:
        return {}
    parts = {name: call.module for name, call in zip([*names, "mlp_output"], addends, strict=True)}
    # An adapter's wrapper shows its layer's weight, and finishes after its own layers.
    last = next(x for x in reversed(inner) if is_linear(x.module))
    # Its output is what the MLP adds, or is normalised into that. An expert's is neither.
    if is_same(last.output, addends[-1].output) or is_same(last.output, addends[-1].input):
        parts["mlp_hidden"] = last.module
    return parts


def _addends(whole: Call, inner: Sequence[Call]) -> list[Call]:
    """Sums are compared exactly, since they are made here as the block makes them."""
    stream = whole.input
    if stream is None:
        return []
    seen = [each for call in (*inner, whole) for each in call[1:]]
    outputs = [
        call
        for call in inner
        if call.output is not None and call.output.shape == stream.shape and call.output.any()
        if not isinstance(call.module, nn.Dropout | nn.Identity)
    ]
    # Of the modules with one output, the outermost finishes last.
    outputs = [
        x for k, x in enumerate(outputs) if not any(is_same(x[2], y[2]) for y in outputs[k + 1 :])
    ]
    found, streams = [], [stream]
    for call in outputs:
        sums = (each + call.output for each in streams)
        total = next((x for x in sums if any(is_same(x, value) for value in seen)), None)
        if total is not None:
            found.append(call)
            streams = [total, *(x[2] for x in inner if is_same(x.input, total) and is_norm(x))]
    if len(found) > 1:
        return found
    for two in combinations(outputs, 2):  # attention and the MLP side by side
        for a, b, c in permutations((stream, two[0].output, two[1].output)):
            if is_same(a + b + c, whole.output):
                return sorted(two, key=lambda call: not attention_modules(call.module))
    return []


def is_linear(module: nn.Module) -> bool:
    return getattr(getattr(module, "weight", None), "ndim", 0) == 2


def is_norm(call: Call) -> bool:
    return "Norm" in type(call.module).__name__


def is_same(first: Tensor | None, second: Tensor | None) -> bool:
    return first is not None and second is not None and torch.equal(first, second)


def _copy(value: Any) -> Tensor | None:
    """A later step may add to it in place."""
    value = value[0] if isinstance(value, tuple | list) and value else value
    return value.clone() if isinstance(value, Tensor) else None
