"""A sparse autoencoder at one site, whose features can be patched as units."""

import importlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mutatis.errors import MutatisError
from mutatis.mediation.sites import Kind, grid, kind_named
from mutatis.models.loading import LanguageModel

ERROR = -1
"""As a unit of a dictionary: what its features fail to reconstruct."""

IN_MEMORY = "(in memory)"
"""What a run's settings hold in place of a dictionary that has no folder."""

_HOOKS = {
    "hook_resid_pre": "resid_pre",
    "hook_resid_post": "resid_post",
    "hook_mlp_out": "mlp_output",
    "hook_attn_out": "attention_output",
    "mlp.hook_post": "mlp_hidden",
}
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Dictionary:
    """`coder` has `encode` and `decode`, as SAELens's do. `decode` must be linear, with a bias."""

    site: Kind
    layer: int
    coder: Any
    centred: bool = False
    """Whether it was trained on vectors whose mean coordinate is 0, as TransformerLens's can be."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "site", kind_named(self.site, heads=False))
        if not all(callable(getattr(self.coder, name, None)) for name in ("encode", "decode")):
            raise MutatisError("a dictionary's coder needs the methods encode and decode")

    @torch.no_grad()
    def encode(self, values: Tensor) -> Tensor:
        """[..., feature] from [..., width]."""
        values = values - values.mean(-1, keepdim=True) if self.centred else values
        return self.coder.encode(self._as_coder(values)).to(values)

    @cached_property
    def _vectors(self) -> dict[int, Tensor]:
        return {}

    @torch.no_grad()
    def vectors(self, width: int) -> Tensor:
        """[feature, width]: what each feature writes."""
        if width not in self._vectors:
            size = self.encode(torch.zeros(1, width)).shape[-1]
            bias, rows = self._decode(torch.zeros(1, size)), []
            for numbers in torch.arange(size).split(_ROWS_AT_ONCE):
                rows.append(self._decode(nn.functional.one_hot(numbers, size).float()) - bias)
            self._vectors[width] = torch.cat(rows)
        return self._vectors[width]

    def steps(self, own: Tensor, new: Tensor, units: Sequence[Sequence[int]]) -> Tensor:
        """[row, token, width]: what gives each row's `units` the activations that `new` has."""
        own, new = (
            each[:1] if each.equal(each[:1].expand_as(each)) else each for each in (own, new)
        )
        changes = (self.encode(new) - self.encode(own)).expand(len(units), -1, -1)
        whole, vectors = (new - own).expand(len(units), -1, -1), self.vectors(own.shape[-1]).to(own)
        steps = []
        for change, difference, numbers in zip(changes, whole, units, strict=True):
            features = [number for number in numbers if number != ERROR]
            step = change[:, features] @ vectors[features]
            steps.append(step + difference - change @ vectors if ERROR in numbers else step)
        return torch.stack(steps)

    @torch.no_grad()
    def require_fit(self, model: LanguageModel) -> None:
        layers, width = grid(model, self.site)
        if not 0 <= self.layer < layers:
            raise MutatisError(
                f"no {self.site} layer {self.layer}: this model has 0 to {layers - 1}"
            )
        try:
            vectors = self.vectors(width)
        except (RuntimeError, ValueError) as error:
            raise MutatisError(
                f"the dictionary cannot encode the {width} coordinates of {self.site}: {error}"
            ) from error
        random = torch.Generator().manual_seed(0)
        self.encode(
            3 * torch.randn(1, width, generator=random)
        )  # a coder may keep this one's scale
        codes = torch.rand(1, len(vectors), generator=random)
        written = self._decode(codes) - self._decode(torch.zeros_like(codes))
        if vectors.shape[1] != width or not _is_close(written, codes @ vectors):
            raise MutatisError(
                f"the dictionary must decode linearly, into the {width} coordinates that it encodes"
            )

    def _decode(self, codes: Tensor) -> Tensor:
        return self.coder.decode(self._as_coder(codes)).float().cpu()

    def _as_coder(self, values: Tensor) -> Tensor:
        weights = self.coder.parameters() if isinstance(self.coder, nn.Module) else iter(())
        weight = next(weights, None)
        return values if weight is None else values.to(weight)


def load_dictionary(folder: Path) -> Dictionary:
    """One that SAELens saved."""
    if not (folder / "cfg.json").is_file():
        raise MutatisError(f"analysis.dictionary: {folder} has no cfg.json, as SAELens writes")
    try:
        sae_lens = importlib.import_module("sae_lens")
    except ImportError as error:
        raise MutatisError(
            "analysis.dictionary needs SAELens; install mutatis with its extra sae"
        ) from error
    try:
        coder = sae_lens.SAE.load_from_disk(str(folder), dtype="float32")
    except Exception as error:  # it has no error of its own
        raise MutatisError(f"SAELens cannot load {folder}: {error}") from error
    metadata = coder.cfg.metadata
    place = re.fullmatch(r"blocks\.(\d+)\.(.+)", metadata.hook_name or "")
    if not place or place[2] not in _HOOKS:
        raise MutatisError(
            f"the dictionary in {folder} reads {metadata.hook_name}, which is none of"
            f" {', '.join(_HOOKS)}; name its site with mutatis.Dictionary"
        )
    site, options = _HOOKS[place[2]], metadata.model_from_pretrained_kwargs or {}
    centred = bool(options.get("center_writing_weights")) and site != "mlp_hidden"
    return Dictionary(site, int(place[1]), coder, centred)


def _is_close(found: Tensor, expected: Tensor) -> bool:
    return bool(torch.dist(found, expected) <= 0.02 * expected.norm())
