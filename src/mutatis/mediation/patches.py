"""Sets of units that are replaced together. A head, a layer and a token are all one patch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from mutatis.errors import MutatisError
from mutatis.mediation.sites import KINDS, Kind, Site, Unit, grid, kind_of
from mutatis.models.loading import LanguageModel

ALL = -1
"""In place of a unit or a token: all of them."""


@dataclass(frozen=True, eq=False)
class Patches:
    """A list of patches. `+` joins two lists."""

    count: int
    members: Tensor
    """One row (patch, kind, layer, unit, token) a member: a mask would grow as neurons squared."""
    baseline: Mapping[Site, Tensor] | None = None
    """The values to patch in, if not the counterfactual's. They spread over the tokens."""
    projections: Mapping[Site, Tensor] = field(default_factory=dict)
    """[width, width]: at these sites, only a subspace is replaced."""

    @classmethod
    def of(cls, model: LanguageModel, sets: Iterable[Iterable[Unit]]) -> Self:
        """Tokens are positions from the start."""
        sets, rows, spans = list(sets), [], dict[Site, list[Tensor | None]]()
        for patch, units in enumerate(sets):
            for unit in units:
                kind, layer, number = unit[:3]
                layers, width = grid(model, kind)
                if not (0 <= layer < layers and 0 <= (number or 0) < width):
                    raise MutatisError(
                        f"no {kind} {layer}.{number}: this model has {layers} layers of {width}"
                    )
                row = patch, KINDS.index(kind), layer, ALL if number is None else number
                rows += [
                    (*row, token)
                    for token in (np.ravel(ALL if unit.tokens is None else unit.tokens))
                ]
                spans.setdefault(Site(kind, layer), []).append(unit.directions)
        members = torch.tensor(rows, dtype=torch.long).reshape(-1, 5).unique(dim=0)
        projections = {
            site: _projection(site, each)
            for site, each in spans.items()
            if any(directions is not None for directions in each)
        }
        return cls(len(sets), members, projections=projections)

    @classmethod
    def from_masks(cls, kind: Kind, masks: Tensor) -> Self:
        """One patch for each [layer, unit] mask."""
        return cls._from_indices(kind, len(masks), *masks.nonzero().T)

    @classmethod
    def each(cls, model: LanguageModel, kind: Kind, among: Tensor | None = None) -> Self:
        """Every unit alone, layer by layer; or those of a [layer, unit] mask."""
        layer, unit = (torch.ones(grid(model, kind)) if among is None else among).nonzero().T
        return cls._from_indices(kind, len(layer), torch.arange(len(layer)), layer, unit)

    @classmethod
    def layers(cls, model: LanguageModel, kind: Kind) -> Self:
        """Every layer as a whole."""
        return cls.of(model, ([Unit(kind, layer)] for layer in range(grid(model, kind)[0])))

    @classmethod
    def tokens(cls, model: LanguageModel, kind: Kind, length: int) -> Self:
        """Every token alone, layer by layer."""
        layer, token = torch.ones(grid(model, kind)[0], length).nonzero().T
        return cls._from_indices(kind, len(layer), torch.arange(len(layer)), layer, ALL, token)

    @classmethod
    def everything(cls, model: LanguageModel, kind: Kind) -> Self:
        """One patch of all units."""
        return cls.of(model, [[Unit(kind, layer) for layer in range(grid(model, kind)[0])]])

    @classmethod
    def _from_indices(cls, kind: Kind, count: int, patch: Tensor, *others: Tensor | int) -> Self:
        columns = map(torch.as_tensor, (patch, KINDS.index(kind), *others, ALL)[:5])
        return cls(count, torch.stack(torch.broadcast_tensors(*columns), dim=1))

    def __len__(self) -> int:
        return self.count

    def __add__(self, other: "Patches") -> "Patches":
        later = other.members + torch.tensor([self.count, 0, 0, 0, 0])
        members = torch.cat([self.members, later])
        return replace(self, count=self.count + other.count, members=members)

    def __getitem__(self, chosen: Tensor) -> "Patches":
        renumbered = torch.full((self.count,), -1)
        renumbered[chosen] = torch.arange(len(chosen))
        patch = renumbered[self.members[:, 0]]
        members = torch.column_stack([patch, self.members[:, 1:]])[patch >= 0]
        return replace(self, count=len(chosen), members=members)

    @property
    def sites(self) -> list[Site]:
        codes = (self.members[:, 2] * len(KINDS) + self.members[:, 1]).unique().tolist()
        return [Site(KINDS[code % len(KINDS)], code // len(KINDS)) for code in codes]

    def touching(self, positions: Tensor) -> Tensor:
        """The patches that can act at one of these positions."""
        patch, token = self.members[:, 0], self.members[:, 4]
        return patch[(token == ALL) | torch.isin(token, positions)].unique()

    def masks(self, model: LanguageModel, positions: Tensor) -> dict[Site, Tensor]:
        """For every site that is touched, a mask [patch, one of the positions, unit].

        An axis that all patches take whole has size 1.
        """
        masks = {}
        for site in self.sites:
            is_here = self.members[:, 1:3] == torch.tensor([KINDS.index(site.kind), site.layer])
            patch, _, _, unit, token = self.members[is_here.all(1)].T
            width = grid(model, site.kind)[1] if (unit != ALL).any() else 1
            places = positions if (token != ALL).any() else positions[:1]
            member, place = ((token[:, None] == places) | (token[:, None] == ALL)).nonzero().T
            # The last column stands for all units, since that is where -1 points.
            mask = torch.zeros(self.count, len(places), width + 1, dtype=torch.bool)
            mask[patch[member], place, unit[member]] = True
            masks[site] = (mask[..., :-1] | mask[..., -1:]).to(model.network.device)
        return masks

    def factor(self, never: int) -> tuple["Patches", Tensor]:
        """The units that all patches share, and the stage at which each patch first adds to them.

        A patch that adds nothing starts at `never`.
        """
        patch, kind, layer, unit, token = self.members.T
        places = (token + 1) * (int(unit.max()) + 2) + unit + 1
        code = (places * (never + 1) + layer) * len(KINDS) + kind
        _, same, counts = code.unique(return_inverse=True, return_counts=True)
        own = (counts[same] < self.count) | (self.count == 1)
        stage = layer + torch.tensor([Site(name, 0).stage for name in KINDS])[kind]
        starts = torch.full((self.count,), never).scatter_reduce(0, patch[own], stage[own], "amin")
        return Patches(1, self.members[~own & (patch == 0)]), starts


def _projection(site: Site, given: list[Tensor | None]) -> Tensor:
    first = given[0]
    if kind_of(site.kind).point == "pattern" or any(each is not first for each in given):
        raise MutatisError(
            f"{site.kind} {site.layer}: the units of a site must share one tensor of directions,"
            " and an attention pattern has none"
        )
    directions = torch.atleast_2d(torch.as_tensor(first)).detach().double().cpu()
    return torch.linalg.pinv(directions) @ directions
