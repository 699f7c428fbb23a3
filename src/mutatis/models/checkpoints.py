"""What a checkpoint's files tell without their weights being read, and what loading must mend."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from accelerate import init_empty_weights
from transformers.modeling_utils import load_state_dict

from mutatis.models.precision import is_half


def stored_dtype(folder: Path) -> torch.dtype:
    """The narrowest dtype, up to float32, that holds all of a checkpoint's weights exactly."""
    files = [*folder.glob("model*.safetensors")] or [*folder.glob("pytorch_model*.bin")]
    tensors = (each for file in files for each in load_state_dict(str(file), "meta").values())
    dtypes = {each.dtype for each in tensors if each.is_floating_point()}
    return dtypes.pop() if dtypes in ({torch.float16}, {torch.bfloat16}) else torch.float32


def restore_buffers(network: Any, kind: Any) -> None:
    """Make again in float32 the constants that loading rounded, such as Gemma's embedding scale."""
    stored = network.state_dict().keys()
    rounded = {k: x for k, x in network.named_buffers() if is_half(x) and k not in stored}
    if not rounded:
        return
    with init_empty_weights(include_buffers=False):
        skeleton = kind.from_config(deepcopy(network.config), dtype=torch.float32)
    for path, buffer in rounded.items():
        module, _, name = path.rpartition(".")
        setattr(network.get_submodule(module), name, skeleton.get_buffer(path).to(buffer.device))
