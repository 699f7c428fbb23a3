"""Values to patch in, other than the counterfactual's: zero, or a mean over prompts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import torch

from mutatis.errors import MutatisError
from mutatis.mediation.engines.reference import tokens_of
from mutatis.mediation.engines.scoring import evaluating, log_odds, predictions
from mutatis.mediation.hooks import record
from mutatis.mediation.patches import Patches
from mutatis.mediation.sites import kind_of
from mutatis.mediation.tasks.examples import Example
from mutatis.models.loading import LanguageModel

Baseline = Literal["counterfactual", "mean", "zero"]


@torch.no_grad()
def with_baseline(
    model: LanguageModel, patches: Patches, baseline: Baseline, examples: Sequence[Example]
) -> Patches:
    """The mean is over the tokens of the examples' prompts.

    It leaves out a decoder's first token, whose activations can be a hundred times the others'.
    """
    if baseline == "counterfactual":
        return patches
    if baseline == "zero":
        return replace(patches, baseline=dict.fromkeys(patches.sites, torch.zeros(())))
    if baseline != "mean":
        raise MutatisError(f"baseline must be counterfactual, mean or zero, not {baseline!r}")
    if any(kind_of(site.kind).point == "pattern" for site in patches.sites):
        raise MutatisError("attention patterns have no mean over prompts of different lengths")
    sums, counts = (dict.fromkeys(patches.sites, torch.zeros(())) for _ in range(2))
    with evaluating(model):
        for example in examples:
            text = example.passes[0].original
            expected = predictions(model, [text])
            with record(model, patches.sites) as seen:
                log_odds(model, [text], expected)
            for site, value in seen.items():
                value = value[0, : example.prompt_length - tokens_of(model, site, text).start]
                value = value[int(model.is_decoder and len(value) > 1) :].double().cpu()
                sums[site], counts[site] = sums[site] + value.sum(0), counts[site] + len(value)
    return replace(patches, baseline={site: (sums[site] / counts[site]).float() for site in sums})
