"""How much memory a batch may take."""

import gc
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import torch

from mutatis.console import notify
from mutatis.errors import MutatisError
from mutatis.models.loading import LanguageModel
from mutatis.models.placement import devices_of

Found = TypeVar("Found")

_ON_A_CPU = 256  # megabytes. A larger batch is no quicker there
_SHARE_OF_FREE = 0.5  # the rest is for recorded passes, and for the matrix that is being cast
_SMALLEST = 0.1
_PLANNED_TOKENS = 2**15


@dataclass
class Budget:
    """It shrinks whenever the device runs out of memory."""

    megabytes: float

    @classmethod
    def of(cls, model: LanguageModel, megabytes: float | None = None) -> "Budget":
        """By default, what suits the fullest of the model's devices."""
        return cls(megabytes or min(map(_affordable, devices_of(model.network))))

    def rows(
        self, model: LanguageModel, tokens: int, context: int | None = None, more: int = 0
    ) -> int:
        """How many rows of `tokens` tokens fit, if each attends to `context` and also holds `more`
        numbers."""
        config, context = model.config, context or tokens
        activations = config.hidden_size * (20 * tokens + 4 * context)
        attention = 4 * getattr(config, "num_attention_heads", 0) * tokens * context
        return max(1, int(self.megabytes * 2**20 / 4 / (activations + attention + more)))

    def fitting(self, work: Callable[[], Found]) -> Found:
        """Do `work`, which sizes its batches by this budget, with halves until they fit."""
        while True:
            try:
                return work()
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            if self.megabytes <= _SMALLEST:
                raise MutatisError(
                    "the device ran out of memory on the smallest batch; use shorter prompts, or"
                    " offload some blocks with model.device_map"
                )
            gc.collect()  # the failed batch's tensors
            self.megabytes /= 2
            notify(f"Out of memory; going on with batches of {self.megabytes:g} MB.")


def planned_tokens(model: LanguageModel, on_a_cpu: int) -> int:
    """Of a batch of whole texts. Every process must plan alike, so free memory only decides in how
    many parts it runs."""
    return on_a_cpu if model.device.type == "cpu" else _PLANNED_TOKENS


def is_out_of_memory(error: Exception) -> bool:
    """Only CUDA has a class for it."""
    phrases = "out of memory", "can't allocate memory"
    return isinstance(error, torch.OutOfMemoryError) or any(x in str(error) for x in phrases)


def _affordable(device: torch.device) -> float:
    """In megabytes."""
    if device.type == "cuda":
        idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        free = torch.cuda.mem_get_info(device)[0] + idle
    elif device.type == "mps":
        free = torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    else:
        return _ON_A_CPU
    return max(_SMALLEST, _SHARE_OF_FREE * free / 2**20)
