"""Inputs and their counterfactuals in one tree of tokens, and which token is patched from which."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from mutatis.mediation.intervention import Patch, sites_of, sources_of
from mutatis.mediation.outcomes.outcome import Reading
from mutatis.mediation.sites import Kind, Site, kind_of
from mutatis.mediation.sources import Counterfactual
from mutatis.mediation.tasks.examples import InputPair
from mutatis.models.families import family_of
from mutatis.models.loading import LanguageModel
from mutatis.models.trees import Tree

OpenPairs = Mapping[Kind, Mapping[int, int]]
"""By kind of site, the tokens that may be patched, each with its counterpart."""


def open_pairs(model: LanguageModel, run: InputPair, patches: Sequence[Patch]) -> OpenPairs:
    """Without a decoder's shared opening, where the counterfactual's values are its own."""
    kinds = sorted({site.kind for site in sites_of(patches)})
    pairs = {kind: dict(run.pairs(kind)) for kind in kinds}
    only_copies = all(type(source) is Counterfactual for source in sources_of(patches))
    if family_of(model.network).objective != "causal" or not only_copies:
        return pairs
    shared = run.shared_opening
    moving = [i for each in pairs.values() for i, j in each.items() if i != j or i >= shared]
    # A self-patch keeps its last pair, so that it shows the engine's true rounding noise.
    first = min(moving, default=max(max(each) for each in pairs.values()))
    return {kind: {i: j for i, j in each.items() if i >= first} for kind, each in pairs.items()}


class Entry(NamedTuple):
    """One pass of one example, to be laid out."""

    example: int
    run: InputPair
    pairs: OpenPairs
    first: int
    """The first position that may change."""
    donor_length: int
    """How much of the counterfactual is needed."""


@dataclass(frozen=True)
class Layout:
    """The originals' tokens come first in the tree, and there are `size` of them."""

    entries: Sequence[Entry]
    tree: Tree
    size: int
    paths: list[tuple[list[int], list[int]]]
    """For each entry, where its two texts' tokens are."""

    @classmethod
    def of(cls, model: LanguageModel, entries: Sequence[Entry], apart: bool = False) -> "Layout":
        """With `apart`, examples share no token that may change."""
        tree = Tree(causal=model.is_decoder)
        originals = []
        for entry in entries:
            text = entry.run.original
            marks = [_mark(entry, place, tree.causal, apart) for place in range(len(text.ids))]
            originals.append(tree.add(text.ids, marks, text.types))
        size, donors = len(tree), []
        for entry in entries:
            text, length = entry.run.counterfactual, entry.donor_length
            donors.append(tree.add(text.ids[:length], types=text.types[:length]) if length else [])
        return cls(entries, tree, size, list(zip(originals, donors, strict=True)))

    def partners(self, kind: Kind) -> Tensor:
        """[token]: where its counterpart is, or -1 if it is not patched. With no donor, itself."""
        found = [-1] * self.size
        for entry, (own, donor) in zip(self.entries, self.paths, strict=True):
            for here, there in entry.pairs[kind].items():
                found[own[here]] = donor[there] if donor else own[here]
        return torch.tensor(found)

    def counterparts(self, site: Site, value: Tensor, partners: Tensor) -> Tensor:
        """From a site's value over the whole tree, that of each original token's counterpart."""
        if kind_of(site.kind).point != "pattern":
            return value[:, partners]
        # A token's keys become those that stand at the same depths in its counterpart's text.
        sees, depths = self.tree.sees(), torch.tensor(self.tree.depths)
        token, key = sees.nonzero().T
        at_depth = torch.zeros(len(depths), 1 + int(depths.max()), dtype=torch.long)
        at_depth[token, depths[key]] = key
        keys = at_depth[partners][:, depths[: self.size]]
        return value[:, :, partners[:, None], keys] * sees[: self.size, : self.size].to(
            value.device
        )

    def readings(self, side: int = 0) -> tuple[Tensor, list[Reading]]:
        """The tokens at which one side's outcomes are read, and the readings among those.

        An original's terms that cannot change are left out.
        """
        places: dict[int, int] = {}
        readings = []
        for entry, paths in zip(self.entries, self.paths, strict=True):
            for position, token, weight in entry.run.texts[side].readings:
                if side or position >= entry.first:
                    place = places.setdefault(paths[side][position], len(places))
                    readings.append(Reading(entry.example, place, token, weight))
        return torch.tensor(list(places), dtype=torch.long), readings


def tree_size(runs: Iterable[InputPair], causal: bool) -> int:
    """About how many tokens the originals make in one tree."""
    tree = Tree(causal)
    for run in runs:
        tree.add(run.original.ids)
    return len(tree)


def _mark(entry: Entry, place: int, causal: bool, apart: bool) -> Hashable:
    """Two tokens may merge only if they would be patched with the same values."""
    if place < entry.first:
        return None
    donor, sources = entry.run.counterfactual, list[Hashable]()
    for pairs in entry.pairs.values():
        if place not in pairs:
            sources.append(None)
        elif causal:
            sources.append(donor.ids[: pairs[place] + 1])
        else:
            sources.append((donor.ids, donor.types, pairs[place]))
    return entry.example if apart else None, *sources
