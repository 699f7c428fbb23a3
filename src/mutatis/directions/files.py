"""Directions on disk: one safetensors file holds one of them, or all those of a run."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from mutatis.directions.direction import Direction
from mutatis.errors import MutatisError
from mutatis.files import write_bytes

FORMAT_VERSION = 1
FILE_NAME = "directions.safetensors"
_TENSORS = ("vectors", "readers", "centre", "witness")

Directions = Mapping[str, Mapping[int, Direction]]
"""By method, and then by layer."""


def write_directions(path: Path, directions: Directions) -> None:
    cards: list[dict[str, Any]] = []
    tensors: dict[str, Tensor] = {}
    for name, by_layer in directions.items():
        for each in by_layer.values():
            parts = {part: getattr(each, part) for part in _TENSORS}
            own = {part: value for part, value in parts.items() if value is not None}
            tensors |= {f"{len(cards)}.{k}": v.contiguous().clone() for k, v in own.items()}
            place = {"name": name, "site": each.site, "layer": int(each.layer)}
            cards.append(place | {"origin": dict(each.origin)})
    card = json.dumps({"version": FORMAT_VERSION, "directions": cards}, default=str)
    write_bytes(path, save(tensors, {"mutatis": card}))


def read_directions(path: Path) -> dict[str, dict[int, Direction]]:
    """From the file, or from the folder of the run that wrote it."""
    path = path / FILE_NAME if path.is_dir() else path
    if not path.is_file():
        raise MutatisError(f"{path} does not exist")
    found: dict[str, dict[int, Direction]] = {}
    try:
        with safe_open(path, "pt") as stored:
            card, keys = json.loads(stored.metadata()["mutatis"]), set(stored.keys())
            cards = card["directions"]
            if (version := card["version"]) != FORMAT_VERSION:
                raise MutatisError(f"{path} has format version {version}; it needs a newer mutatis")
            for number, each in enumerate(cards):
                parts = [part for part in _TENSORS if f"{number}.{part}" in keys]
                tensors = {part: stored.get_tensor(f"{number}.{part}").clone() for part in parts}
                by_layer = found.setdefault(each.pop("name"), {})
                by_layer[each["layer"]] = Direction(**each, **tensors)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise MutatisError(f"{path} is no file of directions, or is damaged") from error
    return found


def load_direction(
    path: str | Path, method: str | None = None, layer: int | None = None
) -> Direction:
    """A saved direction, or by its `method` and `layer` one of a run's."""
    found = read_directions(Path(path).expanduser())
    fitting = [
        direction
        for name, by_layer in found.items()
        for direction in by_layer.values()
        if method in (None, name) and layer in (None, direction.layer)
    ]
    if len(fitting) != 1:
        layers = sorted({number for by_layer in found.values() for number in by_layer})
        methods = ", ".join(name for name in found if "/" not in name)
        raise MutatisError(f"{path} has the methods {methods} at layers {layers}; name one of each")
    return fitting[0]
