"""Maps of indirect effects by layer and token, or by layer and region."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from mutatis.mediation.outcomes.passes import tokens_of
from mutatis.mediation.sites import Kind, Site
from mutatis.mediation.tasks.examples import Example
from mutatis.models.loading import LanguageModel

Align = Literal["edit", "start", "end"]


def by_block(kind: Kind) -> Kind:
    """In these maps a layer is a block, so the residual stream is its input."""
    return "resid_pre" if kind == "residual" else kind


def token_map(model: LanguageModel, example: Example, kind: Kind, shifts: np.ndarray) -> np.ndarray:
    """`shifts` [layer, token], with NaN where there is no such token or it has no counterpart."""
    found = np.full_like(shifts, np.nan)
    for layer, row in enumerate(shifts):
        places = [
            k for k in _patched(model, example, Site(kind, layer)) if k < example.prompt_length
        ]
        found[layer, places] = row[places]
    return found


def region_map(
    model: LanguageModel, examples: Sequence[Example | None], kind: Kind, shifts: np.ndarray
) -> np.ndarray:
    """[example, layer], from the `shifts` of those that have the region, with NaN for the others.

    It is NaN too in the layers that the region's tokens do not pass, as in T5's decoder.
    """
    found = np.full((len(examples), shifts.shape[1]), np.nan)
    present = [(row, example) for row, example in enumerate(examples) if example]
    for (row, example), values in zip(present, shifts, strict=True):
        layers = [n for n in range(len(values)) if _patched(model, example, Site(kind, n))]
        found[row, layers] = values[layers]
    return found


def anchor(example: Example, align: Align) -> int:
    """The token at which this prompt lines up with the others.

    At the edit, that is the last token of its first changed words, since those pair from the end.
    """
    if align != "edit":
        return 0 if align == "start" else example.prompt_length - 1
    run = example.passes[0]
    changed = {place for place, _ in run.vectors_at}
    ends = [place for place in changed if place + 1 not in changed]
    return min(ends, default=min(run.shared_opening, example.prompt_length - 1))


def lined_up(maps: np.ndarray, anchors: Sequence[int], lengths: Sequence[int]) -> np.ndarray:
    """`maps` [example, layer, token], each moved so that its anchor is in column `max(anchors)`."""
    starts = max(anchors) - np.array(anchors)
    found = np.full((*maps.shape[:2], max(starts + lengths)), np.nan)
    for row, (start, length) in enumerate(zip(starts, lengths, strict=True)):
        found[row, :, start : start + length] = maps[row, :, :length]
    return found


def _patched(model: LanguageModel, example: Example, site: Site) -> list[int]:
    run = example.passes[0]
    span = tokens_of(model, site, run.original)
    return [place for place, _ in run.heads_at if span.start <= place < span.stop]
