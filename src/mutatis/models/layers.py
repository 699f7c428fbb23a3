"""A network's states by layer, counted alike in every family."""

from contextlib import ExitStack
from typing import Any

from torch import Tensor, nn

from mutatis.models.inspection import largest_list


def hidden_states(body: Any, arguments: dict[str, Any]) -> list[Tensor]:
    """[text, token, width] for the embedding, and then after each block.

    The last includes any final norm. These are transformers' `hidden_states`, except where those
    start with the first block's output, as in Mamba and RWKV.
    """
    first_block: dict[str, Any] = {}

    def keep(_: nn.Module, given: tuple, output: Any) -> None:
        first_block["input"] = given[0] if given else None
        first_block["output"] = output[0] if isinstance(output, tuple) else output

    with ExitStack() as stack:
        if path := largest_list(body):
            stack.enter_context(body.get_submodule(path)[0].register_forward_hook(keep))
        states = list(body(**arguments, output_hidden_states=True).hidden_states)
    if states[0] is first_block.get("output"):
        return [first_block["input"], *states[:-2], states[-1]]
    return states
