"""The lists of patches that sweeps measure. A head, a layer and a token are all one patch."""

from collections.abc import Iterable

import numpy as np

from mutatis.mediation.intervention import Basis, Intervention, Patch
from mutatis.mediation.sites import Kind, Site, Unit, grid, kind_named, kind_of, layer_count
from mutatis.mediation.sources import COUNTERFACTUAL, Source
from mutatis.models.loading import LanguageModel


def all_sites(model: LanguageModel, kind: Kind) -> list[Site]:
    return [Site(kind_named(kind), layer) for layer in range(layer_count(model, kind))]


def of_units(units: Iterable[Unit], source: Source = COUNTERFACTUAL) -> Patch:
    """One patch of these units, whose tokens count from the start."""
    patch = []
    for kind, layer, number, tokens, directions in units:
        positions = None if tokens is None else tuple(np.ravel(tokens).tolist())
        basis = Basis(None if number is None else (int(number),), directions)
        patch.append(Intervention(Site(kind, layer), positions, basis, source))
    return patch


def each_unit(
    model: LanguageModel,
    kind: Kind,
    source: Source = COUNTERFACTUAL,
    among: np.ndarray | None = None,
) -> list[Patch]:
    """Every unit alone, layer by layer; or those of a [layer, unit] mask."""
    chosen = np.argwhere(np.ones(grid(model, kind)) if among is None else among).tolist()
    return [
        [Intervention(Site(kind, layer), None, Basis((unit,)), source)] for layer, unit in chosen
    ]


def each_layer(model: LanguageModel, kind: Kind, source: Source = COUNTERFACTUAL) -> list[Patch]:
    return [[Intervention(site, source=source)] for site in all_sites(model, kind)]


def each_token(
    model: LanguageModel, kind: Kind, length: int, source: Source = COUNTERFACTUAL
) -> list[Patch]:
    """Every token alone, layer by layer."""
    sites = all_sites(model, kind)
    return [[Intervention(site, (k,), source=source)] for site in sites for k in range(length)]


def everything(model: LanguageModel, kind: Kind, source: Source = COUNTERFACTUAL) -> list[Patch]:
    """One patch of all units."""
    return [[Intervention(site, source=source) for site in all_sites(model, kind)]]


def each_mask(kind: Kind, masks: np.ndarray, source: Source = COUNTERFACTUAL) -> list[Patch]:
    """One patch for each [layer, unit] mask.

    Each head is an intervention of its own, so that the fast engine finds those that all share.
    """
    patches: list[Patch] = []
    for mask in masks:
        patch = []
        for layer in np.flatnonzero(mask.any(1)).tolist():
            units = np.flatnonzero(mask[layer]).tolist()
            sets = [(unit,) for unit in units] if kind_of(kind).has_heads else [tuple(units)]
            patch += [Intervention(Site(kind, layer), None, Basis(each), source) for each in sets]
        patches.append(patch)
    return patches
