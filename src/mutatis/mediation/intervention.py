"""The one record of what is changed, and the edits that carry a batch of them out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mutatis.errors import MutatisError
from mutatis.mediation.dictionary import Dictionary
from mutatis.mediation.hooks import Edit
from mutatis.mediation.sites import Site, grid, kind_named, kind_of
from mutatis.mediation.sources import COUNTERFACTUAL, Source
from mutatis.models.loading import LanguageModel
from mutatis.models.transfers import sent


class Basis(NamedTuple):
    """The part of a site's value that is replaced. By default, all of it."""

    units: tuple[int, ...] | None = None
    """Heads, or coordinates."""
    directions: Tensor | None = None
    """[width] or [count, width]: only what lies in their span. Gradients reach them."""
    dictionary: Dictionary | None = None
    """With one, the units are its features."""


@dataclass(frozen=True, slots=True)
class Intervention:
    """At these positions of a site, the part in the basis takes the source's value."""

    site: Site
    positions: tuple[int, ...] | None = None
    """Counted from the text's start. By default, all at which the example patches this kind."""
    basis: Basis = field(default_factory=Basis)
    source: Source = COUNTERFACTUAL

    def __post_init__(self) -> None:
        object.__setattr__(self, "site", Site(kind_named(self.site[0]), self.site[1]))
        if self.positions and min(self.positions) < 0:
            raise MutatisError("an intervention's positions count from the text's start, from 0")

    @property
    def way(self) -> tuple[int, ...]:
        """Interventions at one site that share this may be made in any order."""
        return id(self.source), id(self.basis.directions), id(self.basis.dictionary)


Patch = Sequence[Intervention]
"""Interventions that are made together; at one site, in order. A sweep measures a list of them."""


class Places(NamedTuple):
    """The tokens of a site's value in one pass, as an engine has laid them out."""

    positions: Tensor
    """[token]: where each stands in its own text."""
    is_open: Tensor
    """[token]: whether the example lets it be patched."""
    counterfactual: Tensor | None
    """The site's value at each one's counterpart, if any source reads it."""


def sites_of(patches: Iterable[Patch]) -> list[Site]:
    return list(dict.fromkeys(each.site for patch in patches for each in patch))


def sources_of(patches: Iterable[Patch]) -> list[Source]:
    return list({id(each.source): each.source for patch in patches for each in patch}.values())


def takes_gradients(patches: Sequence[Patch]) -> bool:
    """Whether gradients are on, and a basis or a source asks for them."""
    directions = (each.basis.directions for patch in patches for each in patch)
    held = (value for source in sources_of(patches) for value in vars(source).values())
    tensors = (each for each in (*directions, *held) if isinstance(each, Tensor))
    return torch.is_grad_enabled() and any(each.requires_grad for each in tensors)


def require_valid(model: LanguageModel, patches: Sequence[Patch]) -> None:
    grids = {kind: grid(model, kind) for kind in {site.kind for site in sites_of(patches)}}
    for each in (each for patch in patches for each in patch):
        kind, layer = each.site
        units = (None if each.basis.dictionary else each.basis.units) or (0,)
        layers, width = grids[kind]
        if not (0 <= layer < layers and min(units) >= 0 and max(units) < width):
            name = f"{layer}.{max(units, key=abs)}" if each.basis.units else layer
            raise MutatisError(f"no {kind} {name}: this model has {layers} layers of {width}")
        if each.basis.directions is not None and kind_of(kind).point == "pattern":
            raise MutatisError("an attention pattern has no directions")


@dataclass
class _Group:
    """The interventions of a batch at one site that differ only in their units and positions."""

    source: Source
    directions: Tensor | None
    dictionary: Dictionary | None
    members: dict[int, list[Intervention]] = field(default_factory=dict)
    """By row of the batch."""


def edits_of(patches: Sequence[Patch], places_of: Callable[[Site], Places]) -> dict[Site, Edit]:
    """The edits for a batch that has a row for each patch."""
    # A group's turn is its place among its own patch's, so no patch depends on the others.
    groups: dict[Site, dict[tuple[int, ...], _Group]] = {}
    for row, patch in enumerate(patches):
        turns: dict[Site, dict[tuple[int, ...], int]] = {}
        for each in patch:
            taken = turns.setdefault(each.site, {})
            turn = taken.setdefault(each.way, len(taken))
            group = groups.setdefault(each.site, {}).setdefault(
                (turn, *each.way), _Group(each.source, each.basis.directions, each.basis.dictionary)
            )
            group.members.setdefault(row, []).append(each)
    edits: dict[Site, Edit] = {}
    for site in sorted(groups):  # two kinds may name one place, as resid_post and resid_pre do
        found = groups[site]
        in_turn = [found[key] for key in sorted(found, key=lambda key: key[0])]
        edits[site] = partial(_edited, site, in_turn, places_of(site), len(patches))
    return edits


def _edited(site: Site, groups: list[_Group], places: Places, count: int, value: Tensor) -> Tensor:
    value = value.expand(count, *value.shape[1:])  # a pass may have had one row until here
    for group in groups:
        if len(group.members) == count:
            value = _replaced(site, group, places, value)
        else:
            rows = sent(torch.tensor(list(group.members)), value.device)
            value = value.index_copy(0, rows, _replaced(site, group, places, value[rows]))
    return value


def _replaced(site: Site, group: _Group, places: Places, own: Tensor) -> Tensor:
    counterfactual = own if places.counterfactual is None else places.counterfactual
    new = group.source.written(site, own, counterfactual)
    if group.dictionary:
        return own + _feature_steps(group.dictionary, group, places, own, new.expand_as(own))
    where = _mask(site, group, places, own)
    if kind_of(site.kind).point == "pattern" and group.source != COUNTERFACTUAL:
        where = where & (own + counterfactual > 0)  # a hidden key stays hidden
    if group.directions is None:
        return torch.where(where, new, own)
    directions = torch.atleast_2d(torch.as_tensor(group.directions)).cpu().double()
    if directions.shape[-1] != own.shape[-1]:
        raise MutatisError(f"a direction of {site.kind} has {own.shape[-1]} coordinates")
    coordinates = ((new - own) * where) @ _inverse(directions).to(own)
    return own + coordinates @ directions.to(own)


def _inverse(directions: Tensor) -> Tensor:
    """One direction needs no decomposition, which would slow a search."""
    if len(directions) > 1:
        return torch.linalg.pinv(directions)
    return directions.T / directions.square().sum().clamp(min=1e-300)


def _feature_steps(
    dictionary: Dictionary, group: _Group, places: Places, own: Tensor, new: Tensor
) -> Tensor:
    members = [each for row in group.members.values() for each in row]
    if len(members) != len(own) or any(x.positions or not x.basis.units for x in members):
        raise MutatisError("a patch names its features in one intervention, with no positions")
    steps = dictionary.steps(own, new, [each.basis.units or () for each in members])
    return steps * sent(places.is_open, own.device)[:, None]


def _mask(site: Site, group: _Group, places: Places, own: Tensor) -> Tensor:
    """Where the group's rows are replaced, in a shape that spreads over `own`."""
    kind, positions = kind_of(site.kind), places.positions.numpy()
    has_units = any(each.basis.units is not None for row in group.members.values() for each in row)
    width = own.shape[3 - kind.token_axis] if has_units else 1
    mask = np.zeros((len(group.members), len(positions), width), dtype=bool)
    for row, members in zip(mask, group.members.values(), strict=True):
        for each in members:
            units = slice(None) if each.basis.units is None else list(each.basis.units)
            if each.positions is None:
                row[:, units] = True
            else:
                row[:, units] |= np.isin(positions, each.positions)[:, None]
    where = sent(torch.from_numpy(mask) & places.is_open[:, None], own.device)
    if kind.point == "pattern":
        where = where.mT
    return where[..., None] if kind.has_heads else where
