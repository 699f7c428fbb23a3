"""How long a model will take over some tokens, before it starts."""

from timeit import repeat

import torch

from mutatis.models.loading import LanguageModel
from mutatis.models.products import product

LARGE_OPERATIONS = 2e13
"""Work beyond this takes minutes on a CPU, and is announced."""
_EFFICIENCY = 0.7  # of a pass, as a share of a large product's speed


def operations(model: LanguageModel, tokens: float) -> float:
    """Of floating-point arithmetic, to take so many tokens through every block."""
    modules = model.network.base_model.modules()
    linear = (each for each in modules if not isinstance(each, torch.nn.Embedding))
    return 2 * tokens * sum(w.numel() for x in linear for w in x.parameters(recurse=False))


def minutes_for(model: LanguageModel, work: float) -> float:
    """For so many operations, by the quickest of a few products on the model's device."""
    size = 1024 if model.device.type == "cpu" else 4096
    factor = torch.ones(size, size, dtype=model.dtype, device=model.device)
    seconds = min(repeat(lambda: product(factor, factor)[0, 0].item(), number=1, repeat=6))
    return work / (_EFFICIENCY * 2 * size**3 / seconds) / 60
