"""What a large extraction will cost, said before it starts."""

import shutil
from pathlib import Path
from timeit import repeat

import torch

from mutatis.console import notify
from mutatis.errors import MutatisError
from mutatis.models.kernels import product
from mutatis.models.loading import LanguageModel

_LARGE_ROWS, _LARGE_OPERATIONS = 4000, 2e13
_EFFICIENCY = 0.7  # of extraction, as a share of a large product's speed


def announce(
    model: LanguageModel, device: torch.device, tokens: int, rows: int, layers: int, folder: Path
) -> None:
    """Or refuse, if the cache's disk lacks the room."""
    network = model.network
    size, free = 4 * rows * layers * network.config.hidden_size, shutil.disk_usage(folder).free
    if size > free:
        raise MutatisError(
            f"these features need {size / 1e9:.1f} GB, and {folder} has {free / 1e9:.1f} GB free;"
            " lower max_pairs, ask for one layer, or set MUTATIS_CACHE"
        )
    linear = (x for x in network.modules() if not isinstance(x, torch.nn.Embedding))
    weights = sum(w.numel() for x in linear for w in x.parameters(recurse=False))
    if rows <= _LARGE_ROWS and 2 * tokens * weights <= _LARGE_OPERATIONS:
        return
    minutes = 2 * tokens * weights / (_EFFICIENCY * _speed(device, model.dtype)) / 60
    notify(
        f"Encoding {tokens:,} tokens will take about {max(1, round(minutes))} min, and"
        f" {size / 1e9:.2f} GB of disk in {folder}."
    )
    is_slow = device.type == "cpu" and model.dtype == torch.float32 and minutes > 5
    if is_slow and (torch.cpu._is_amx_tile_supported() or torch.cpu._is_avx512_bf16_supported()):
        notify("This processor has bfloat16: trainer.precision=bf16 is quicker, and less exact.")


def _speed(device: torch.device, dtype: torch.dtype) -> float:
    """Operations a second, in the quickest of a few products."""
    size = 1024 if device.type == "cpu" else 8192
    factor = torch.ones(size, size, dtype=dtype, device=device)
    return (
        2 * size**3 / min(repeat(lambda: product(factor, factor)[0, 0].item(), number=1, repeat=6))
    )
