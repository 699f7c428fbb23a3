"""The setting `model.device_map`, made ready for transformers."""

from collections.abc import Mapping
from typing import Any

import torch
import transformers

from mutatis.errors import MutatisError
from mutatis.models.architectures import is_decoder

DeviceMap = str | Mapping[str, str | int]

_WORDS = (None, "disk", "auto", "balanced", "balanced_low_0", "sequential")


def require_devices(device_map: DeviceMap | None) -> None:
    places: Any = device_map.values() if isinstance(device_map, Mapping) else [device_map]
    for place in (each for each in places if each not in _WORDS):
        try:
            torch.zeros(1, device=place).cpu()
        except (RuntimeError, AssertionError, ImportError):
            raise MutatisError(f"model.device_map: this machine has no device {place!r}") from None


def for_body(device_map: DeviceMap | None, config: Any) -> DeviceMap | None:
    """A map names the modules of the model with its head, also in a job that loads no head."""
    if not isinstance(device_map, Mapping) or type(config) not in transformers.MODEL_MAPPING:
        return device_map
    body: Any = transformers.MODEL_MAPPING[type(config)]
    split = ((*path.partition("."), place) for path, place in device_map.items())
    inner = {rest: place for first, _, rest, place in split if first == body.base_model_prefix}
    if not inner or "" in inner or is_decoder(config):
        return inner or device_map
    return {"pooler": "cpu"} | inner  # which an encoder has only with no head
