"""The checks of a model's parts, made once: a checkpoint that has passed one is not tried again."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import torch
import xxhash

from mutatis.errors import MutatisError
from mutatis.files import write_text
from mutatis.locations import cache_folder
from mutatis.models.loading import LanguageModel
from mutatis.models.thinning import thinned


def setting_of(model: LanguageModel) -> tuple[str, list[str]]:
    """What a number depends on besides the model: its device, and the libraries."""
    device = model.device
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    return hardware, _versions()


def failure_of(model: LanguageModel, name: str, check: Callable[[], str]) -> str:
    """What `check` finds wrong, if anything. `name` is all else that it depends on."""
    check = thinned(model)(check)
    if model.seal is None or model.has_hooks:
        return check()
    key = repr((model.identity, model.config._attn_implementation, setting_of(model), name))
    passed: Path = cache_folder() / "checks" / xxhash.xxh3_128_hexdigest(key.encode())
    if passed.exists():
        return ""
    if not (failure := check()):
        with suppress(MutatisError):  # it can be made again
            write_text(passed, name)
    return failure


@cache
def _versions() -> list[str]:
    return [version(name) for name in ("mutatis", "torch", "transformers")]
