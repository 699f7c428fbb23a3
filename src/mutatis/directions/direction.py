"""A subspace at one site of one model, which can be added or erased while the model runs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import torch
from torch import Tensor

from mutatis.directions.openings import watching_openings
from mutatis.errors import MutatisError
from mutatis.mediation.hooks import intervene
from mutatis.mediation.sites import Kind, Site, grid, kind_named
from mutatis.mediation.sweeps.names import digest
from mutatis.models.families import blocks_of
from mutatis.models.loading import LanguageModel
from mutatis.models.standing import standing

_WITNESS_TOKENS, _WITNESS_WIDTH = 16, 32
_WITNESS_TOLERANCE = 0.01  # bfloat16 rounds by under 0.4%


@dataclass(frozen=True, eq=False)
class Direction:
    site: Kind
    layer: int
    vectors: Tensor
    """[rank, width]. One vector may be given as [width]."""
    _: KW_ONLY
    readers: Tensor | None = None
    """[rank, width]: what measures each vector's share of a value, if erasing is oblique."""
    centre: Tensor | None = None
    """[width]: the value that erasing leaves as it is. By default, zero."""
    origin: Mapping[str, Any] = field(default_factory=dict)
    """Its method, model and data."""
    witness: Tensor | None = None
    """`witness_of` its model. With none, it fits any model of its width."""

    def __post_init__(self) -> None:
        vectors = torch.atleast_2d(torch.as_tensor(self.vectors)).detach().cpu().float()
        if vectors.ndim != 2 or not vectors.numel() or not vectors.isfinite().all():
            raise MutatisError("a direction's vectors are finite numbers, [width] or [rank, width]")
        object.__setattr__(self, "vectors", vectors.clone())
        object.__setattr__(self, "site", kind_named(self.site, heads=False))

    def __repr__(self) -> str:
        origin = "".join(f", {key}={value!r}" for key, value in self.origin.items())
        return f"Direction({self.site!r}, {self.layer}, rank {self.rank}{origin})"

    @property
    def rank(self) -> int:
        return len(self.vectors)

    def save(self, path: str | Path) -> None:
        from mutatis.directions.files import write_directions  # which builds on this module

        write_directions(Path(path).expanduser(), {"direction": {self.layer: self}})

    def added(
        self, network: Any, strength: float | Sequence[float] = 1.0
    ) -> AbstractContextManager[Self]:
        """Add `strength` times the vector at every token but a decoder's first."""
        strengths = torch.atleast_1d(torch.as_tensor(strength)).cpu().float()
        if strengths.shape != (self.rank,):
            raise MutatisError(f"this direction has {self.rank} vectors; give a strength for each")
        step = strengths @ self.vectors
        name = f"added {digest(step)[:12]}"
        return self._applied(network, name, lambda value: step.to(value.device))

    def erased(self, network: Any) -> AbstractContextManager[Self]:
        """Take it out of every token but a decoder's first."""
        name = f"erased {digest(self.vectors, self.readers, self.centre)[:12]}"
        return self._applied(network, name, self.erasure())

    def erasure(self) -> Callable[[Tensor], Tensor]:
        """From values [..., width] to the steps that take the direction out of them."""
        readers = self.readers
        if readers is None:
            readers = torch.linalg.pinv(self.vectors.double()).T
        centre = torch.zeros(()) if self.centre is None else self.centre

        def steps(values: Tensor) -> Tensor:
            values = values.to(torch.promote_types(values.dtype, torch.float32))
            with torch.autocast(values.device.type, enabled=False):
                shares = (values - centre.to(values)) @ readers.to(values).T
                return -shares @ self.vectors.to(values)

        return steps

    def require_fit(self, network: Any) -> None:
        model = _bare(network)
        layers, width = grid(model, self.site)
        if not 0 <= self.layer < layers or width != self.vectors.shape[1]:
            raise MutatisError(
                f"this direction has {self.vectors.shape[1]} coordinates at {self.site} layer"
                f" {self.layer}, but {model.name} has {layers} such layers of {width}"
            )
        if self.witness is not None and not _is_near(witness_of(model.network), self.witness):
            raise MutatisError(
                f"this direction was found in {self.origin.get('model', 'another model')}, and"
                f" {model.name} has other weights; to use it all the same, make a"
                " mutatis.Direction(its.site, its.layer, its.vectors)"
            )

    @contextmanager
    def _applied(
        self, network: Any, name: str, step_of: Callable[[Tensor], Tensor]
    ) -> Iterator[Self]:
        self.require_fit(network)
        model, site = _bare(network), Site(self.site, self.layer)
        name = f"{name} at {self.site} {self.layer}"
        with standing(model.network, name, _stepping(model, site, step_of)):
            yield self


@contextmanager
def _stepping(
    model: LanguageModel, site: Site, step_of: Callable[[Tensor], Tensor]
) -> Iterator[None]:
    with watching_openings(model.network) as is_opening:

        def edit(value: Tensor) -> Tensor:
            moved = (value + step_of(value)).to(value.dtype)
            return torch.where(is_opening(value)[..., None], value, moved)

        with intervene(model, {site: edit}):
            yield


@torch.no_grad()
def witness_of(network: Any) -> Tensor:
    """Its depth and some of its embeddings, which unlike a hash survive a change of precision."""
    embedding = network.get_input_embeddings()
    tokens = torch.linspace(0, embedding.num_embeddings - 1, _WITNESS_TOKENS).long()
    device = "cpu" if embedding.weight.is_meta else embedding.weight.device  # meta: offloaded
    sample = embedding.forward(tokens.to(device))[:, :_WITNESS_WIDTH].flatten().float().cpu()
    return torch.cat([torch.tensor([len(blocks_of(network))]), sample])


def _is_near(found: Tensor, witness: Tensor) -> bool:
    if found.shape != witness.shape or found[0] != witness[0]:
        return False
    return bool(torch.dist(found, witness) <= _WITNESS_TOLERANCE * witness[1:].norm())


def _bare(given: Any) -> LanguageModel:
    network = given.network if isinstance(given, LanguageModel) else given
    return LanguageModel(network, SimpleNamespace(is_fast=True))  # hooks read no text
