"""A trained probe on disk: its tensors and what it was trained on, but no encoder weights."""

import json
from dataclasses import dataclass, fields
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from mutatis.corpus.pairs import VALUES, Contrast, Feature, Position
from mutatis.encoding.encoder import FrozenEncoder, Word
from mutatis.errors import MutatisError
from mutatis.files import atomic_path
from mutatis.models.loading import ModelSpec
from mutatis.probes.classifiers import PROBES, Probe

FORMAT_VERSION = 2
FILE_NAME = "probe.safetensors"

# Its vector tells whether an encoder is the one that the probe was trained on. Unlike a hash of
# the weights, that test survives a new transformers release, device or precision.
WITNESS = Word("Una vecina nueva llegó ayer.", (4, 10))


def layer_file_name(layer: int) -> str:
    """Of a run with `layer=all`, whose last layer's probe is in `FILE_NAME`."""
    return f"probes/layer-{layer}.safetensors"


def probe_file(path: str | Path, layer: int | str | None = None) -> Path:
    """In a run's folder, that of `layer` if it has one."""
    path = Path(path).expanduser()
    if isinstance(layer, int) and (path / layer_file_name(layer)).is_file():
        return path / layer_file_name(layer)
    return path / FILE_NAME if path.is_dir() else path


@dataclass(frozen=True)
class Checkpoint:
    probe: Probe
    model: ModelSpec
    contrast: Contrast
    position: Position
    layer: int
    data: str
    corpus: str
    witness: Tensor
    training_texts: frozenset[str]  # their `text_key`s, so that no test set can include them

    @property
    def feature(self) -> Feature:
        return self.contrast.feature

    def save(self, path: str | Path) -> None:
        model = {each.name: getattr(self.model, each.name) for each in fields(ModelSpec)}
        del model["device_map"]  # which is this machine's
        if (folder := Path(self.model.name).expanduser()).is_dir():
            model["name"] = str(folder.resolve())
        card = {
            "version": FORMAT_VERSION,
            "probe": {"name": self.probe.name, "C": self.probe.C, "seed": self.probe.seed},
            "model": model,
            "feature": self.feature,
            "position": self.position,
            "layer": self.layer,
            "data": self.data,
            "corpus": self.corpus,
            "training_texts": sorted(self.training_texts),
        }
        card |= {} if self.contrast.is_built_in else {"values": self.contrast.values}
        tensors = {**dict(self.probe.named_buffers()), "witness": self.witness}
        with atomic_path(Path(path)) as scratch:
            scratch.write_bytes(save(tensors, {"mutatis": json.dumps(card)}))

    @classmethod
    def load(cls, path: str | Path) -> "Checkpoint":
        """From the file, or from the folder of the run that wrote it."""
        if not (path := probe_file(path)).is_file():
            raise MutatisError(f"checkpoint: {path} does not exist")
        try:
            with safe_open(path, "pt") as stored:
                card = json.loads(stored.metadata()["mutatis"])
                tensors = {name: stored.get_tensor(name).clone() for name in stored.keys()}  # noqa: SIM118
            if (version := card.pop("version")) not in (1, FORMAT_VERSION):
                raise MutatisError(f"{path} has format version {version}; it needs a newer mutatis")
            if version == 1:
                card["model"]["start_token"] = False
            settings, witness = card.pop("probe"), tensors.pop("witness")
            probe = PROBES[settings.pop("name")](**settings)
            probe.set_solution(tensors)
            model, texts = ModelSpec(**card.pop("model")), frozenset(card.pop("training_texts"))
            feature = card.pop("feature")
            contrast = Contrast(feature, *(card.pop("values", None) or VALUES[feature]))
            return cls(probe, model, contrast, witness=witness, training_texts=texts, **card)
        except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
            raise MutatisError(f"{path} is not a probe checkpoint, or is damaged") from error

    def check_encoder(self, encoder: FrozenEncoder) -> None:
        is_half = self.model.dtype.endswith("16") or encoder.model.dtype.itemsize == 2
        if self.layer in encoder.layers:
            (vector,) = encoder.vectors([WITNESS], self.layer)
            tolerance = (0.1 if is_half else 0.002) * self.witness.norm()
            if vector.shape == self.witness.shape and torch.dist(vector, self.witness) <= tolerance:
                return
        raise MutatisError(
            f"{encoder.model.name} does not have the weights that this probe was trained on "
            f"({self.model.name}, as it was then)"
        )
