"""A network's states by layer, counted alike in every family."""

from contextlib import ExitStack
from typing import Any

from torch import Tensor, nn

from mutatis.models.architectures import text_stack
from mutatis.models.inspection import largest_list


def hidden_states(body: Any, arguments: dict[str, Any]) -> list[Tensor]:
    """[text, token, width] for the embedding, and then after each block.

    The last includes any final norm. These are transformers' `hidden_states`, except where those
    start with the first block's output, as in Mamba and RWKV, or end with a projection to another
    width, as in OPT-350m.
    """
    first_block: dict[str, Any] = {}
    last_outputs: list[Tensor] = []

    def keep(_: nn.Module, given: tuple, output: Any) -> None:
        first_block["input"] = given[0] if given else None
        first_block["output"] = output[0] if isinstance(output, tuple) else output

    def keep_last(_: nn.Module, __: tuple, output: Any) -> None:
        last_outputs.append(output[0] if isinstance(output, tuple) else output)

    with ExitStack() as stack:
        if path := largest_list(layers := text_stack(body)):
            blocks = layers.get_submodule(path)
            stack.enter_context(blocks[0].register_forward_hook(keep))
            stack.enter_context(blocks[-1].register_forward_hook(keep_last))
        states = list(body(**arguments, output_hidden_states=True).hidden_states)
    if states[-1].shape[-1] != states[0].shape[-1]:
        states[-1] = last_outputs[-1]
    if states[0] is first_block.get("output"):
        return [first_block["input"], *states[:-2], states[-1]]
    return states
