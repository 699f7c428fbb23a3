"""What can be patched, and sets of such things. A head, a layer and a subset are all one patch."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

import torch
from torch import Tensor

from mutatis.errors import MutatisError

if TYPE_CHECKING:
    from mutatis.models.loading import LanguageModel

Kind = Literal["attention", "output", "neuron", "residual"]
KINDS: tuple[Kind, ...] = ("attention", "output", "neuron", "residual")
HEAD_KINDS = KINDS[:2]


class Site(NamedTuple):
    """One activation of the network.

    =========  ==========================  ====================================================
    kind       shape                       layer
    =========  ==========================  ====================================================
    attention  [batch, head, token, key]   0 to L - 1
    output     [batch, token, head, width] 0 to L - 1
    neuron     [batch, token, neuron]      0 is the word embedding, n belongs to block n - 1
    residual   [batch, token, width]       0 enters the first block, n leaves block n - 1
    =========  ==========================  ====================================================
    """

    kind: str
    layer: int

    @property
    def stage(self) -> int:
        """When the site is computed: 0 in the embedding, n in block n - 1."""
        return self.layer + (self.kind in HEAD_KINDS)


class Unit(NamedTuple):
    """One head or one coordinate of a site, or with no index all of them."""

    kind: Kind
    layer: int
    number: int | None = None


def grid(model: "LanguageModel", kind: str) -> tuple[int, int]:
    """How many layers have this kind of site, and how many units each has."""
    config = model.network.config
    if kind not in KINDS:
        raise MutatisError(f"no such kind of site: {kind!r}; choose from {', '.join(KINDS)}")
    if kind in HEAD_KINDS:
        return config.num_hidden_layers, config.num_attention_heads
    return config.num_hidden_layers + 1, config.hidden_size


@dataclass(frozen=True, eq=False)
class Patches:
    """A list of patches, each a set of units that are replaced together. `+` joins two lists."""

    count: int
    members: Tensor
    """One row (patch, kind, layer, unit) a member: a dense mask would grow as neurons squared."""

    @classmethod
    def of(cls, model: "LanguageModel", sets: Iterable[Iterable[Unit]]) -> Self:
        sets, rows = list(sets), []
        for patch, units in enumerate(sets):
            for kind, layer, number in units:
                layers, width = grid(model, kind)
                if not (0 <= layer < layers and 0 <= (number or 0) < width):
                    raise MutatisError(
                        f"no {kind} {layer}.{number}: this model has {layers} layers of {width}"
                    )
                numbers = range(width) if number is None else [number]
                rows += [(patch, KINDS.index(kind), layer, each) for each in numbers]
        return cls(len(sets), torch.tensor(rows, dtype=torch.long).reshape(-1, 4).unique(dim=0))

    @classmethod
    def from_masks(cls, kind: Kind, masks: Tensor) -> Self:
        """One patch for each [layer, unit] mask."""
        return cls._from_indices(kind, len(masks), *masks.nonzero().T)

    @classmethod
    def each(cls, model: "LanguageModel", kind: Kind, among: Tensor | None = None) -> Self:
        """Every unit alone, layer by layer; or those of a [layer, unit] mask."""
        layer, unit = (torch.ones(grid(model, kind)) if among is None else among).nonzero().T
        return cls._from_indices(kind, len(layer), torch.arange(len(layer)), layer, unit)

    @classmethod
    def layers(cls, model: "LanguageModel", kind: Kind) -> Self:
        """Every layer as a whole."""
        layers, width = grid(model, kind)
        return cls.from_masks(kind, torch.eye(layers)[:, :, None].expand(-1, -1, width))

    @classmethod
    def everything(cls, model: "LanguageModel", kind: Kind) -> Self:
        """One patch of all units."""
        return cls.from_masks(kind, torch.ones(1, *grid(model, kind)))

    @classmethod
    def _from_indices(
        cls, kind: Kind, count: int, patch: Tensor, layer: Tensor, unit: Tensor
    ) -> Self:
        kinds = torch.full_like(patch, KINDS.index(kind))
        return cls(count, torch.stack([patch, kinds, layer, unit], dim=1))

    def __len__(self) -> int:
        return self.count

    def __add__(self, other: "Patches") -> "Patches":
        later = other.members + torch.tensor([self.count, 0, 0, 0])
        return Patches(self.count + other.count, torch.cat([self.members, later]))

    def __getitem__(self, chosen: Tensor) -> "Patches":
        renumbered = torch.full((self.count,), -1)
        renumbered[chosen] = torch.arange(len(chosen))
        patch = renumbered[self.members[:, 0]]
        return Patches(len(chosen), torch.column_stack([patch, self.members[:, 1:]])[patch >= 0])

    @property
    def sites(self) -> list[Site]:
        codes = (self.members[:, 2] * len(KINDS) + self.members[:, 1]).unique().tolist()
        return [Site(KINDS[code % len(KINDS)], code // len(KINDS)) for code in codes]

    def masks(self, model: "LanguageModel") -> dict[Site, Tensor]:
        """For every site that is touched, a [patch, unit] mask on the model's device."""
        masks = {}
        patch, kind, layer, unit = self.members.T
        for site in self.sites:
            here = (kind == KINDS.index(site.kind)) & (layer == site.layer)
            mask = torch.zeros(self.count, grid(model, site.kind)[1], dtype=torch.bool)
            mask[patch[here], unit[here]] = True
            masks[site] = mask.to(model.network.device)
        return masks

    def factor(self, never: int) -> tuple["Patches", Tensor]:
        """The units that all patches share, and the stage at which each patch first adds to them.

        A patch that adds nothing starts at `never`.
        """
        patch, kind, layer, unit = self.members.T
        code = (unit * (never + 1) + layer) * len(KINDS) + kind
        _, same, counts = code.unique(return_inverse=True, return_counts=True)
        own = (counts[same] < self.count) | (self.count == 1)
        stage = layer + (kind < len(HEAD_KINDS))
        starts = torch.full((self.count,), never).scatter_reduce(0, patch[own], stage[own], "amin")
        return Patches(1, self.members[~own & (patch == 0)]), starts
