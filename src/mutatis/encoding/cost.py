"""What a large extraction will cost, said before it starts."""

import shutil
from pathlib import Path

import torch

from mutatis.console import insist, notify
from mutatis.errors import MutatisError
from mutatis.models.cost import LARGE_OPERATIONS, minutes_for, operations
from mutatis.models.loading import LanguageModel

_LARGE_ROWS = 4000


def announce(model: LanguageModel, tokens: int, rows: int, layers: int, folder: Path) -> None:
    """Or refuse, if the cache's disk lacks the room."""
    size, free = 4 * rows * layers * model.config.hidden_size, shutil.disk_usage(folder).free
    if size > free:
        raise MutatisError(
            f"these features need {size / 1e9:.1f} GB, and {folder} has {free / 1e9:.1f} GB free;"
            " lower max_pairs, ask for one layer, or set MUTATIS_CACHE"
        )
    work = operations(model, tokens)
    if rows <= _LARGE_ROWS and work <= LARGE_OPERATIONS:
        return
    minutes = minutes_for(model, work)
    insist(
        f"Encoding {tokens:,} tokens will take about {max(1, round(minutes))} min, and"
        f" {size / 1e9:.2f} GB of disk in {folder}."
    )
    is_slow = model.device.type == "cpu" and model.dtype == torch.float32 and minutes > 5
    if is_slow and (torch.cpu._is_amx_tile_supported() or torch.cpu._is_avx512_bf16_supported()):
        notify("This processor has bfloat16: trainer.precision=bf16 is quicker, and less exact.")
