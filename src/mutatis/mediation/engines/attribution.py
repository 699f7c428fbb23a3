"""Estimates every unit's effect from one gradient a text, in place of one pass a unit."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from mutatis.errors import MutatisError
from mutatis.mediation.engines.reference import ReferenceEngine
from mutatis.mediation.hooks import intervene
from mutatis.mediation.outcomes.passes import batches, outcomes
from mutatis.mediation.sites import Kind, Site, grid
from mutatis.mediation.sources import COUNTERFACTUAL, Source
from mutatis.mediation.tasks.examples import Example, Prediction, Text
from mutatis.models.families import encoder_depth

_Slopes = dict[Text, tuple[Tensor, Tensor]]
"""By text: the sites' values, and the outcome's gradient there, each [layer, token, unit]."""


def attribute(
    engine: ReferenceEngine,
    examples: Sequence[Example],
    kind: Kind = "neuron",
    source: Source = COUNTERFACTUAL,
) -> Tensor:
    """[example, 2, layer, unit]: to first order, what `engine.sweep` gives for each unit alone,
    on the example and on its reverse. That is the gradient times the unit's change.
    """
    model = engine.model
    targets = (x.token for each in examples for x in each.passes[0].original.readings)
    if encoder_depth(model.network) or any(isinstance(each, Prediction) for each in targets):
        raise MutatisError(
            "neither an encoder-decoder nor a KL divergence, whose gradient is 0, can be screened;"
            " set analysis.method=exact"
        )
    layers, width = grid(model, kind)
    sites = [Site(kind, layer) for layer in range(layers)]
    shifts = torch.zeros(len(examples), 2, layers, width, dtype=torch.float32)
    runs = [(row, run) for row, example in enumerate(examples) for run in example.passes]
    # Passes with one counterfactual go together, since it is then run once.
    runs.sort(key=lambda each: (len(each[1].counterfactual.ids), each[1].counterfactual.ids))
    # Both texts of a pass keep every layer's activations for the backward pass.
    size = max(1, engine.batch_size(max(each.length for each in examples)) // (2 * layers))
    for start in range(0, len(runs), size):
        chunk = runs[start : start + size]
        slopes: _Slopes = {}
        for texts in batches(model, (x for _, run in chunk for x in run.texts), lambda _: 2 * size):
            slopes |= _differentiate(engine, texts, sites)
        for row, run in chunk:
            for side, turned in enumerate((run, run.reversed())):
                here, there = torch.tensor(turned.pairs(kind)).T
                values, gradients = slopes[turned.original]
                donors = slopes[turned.counterfactual][0]
                for site in sites:
                    own = values[site.layer, here]
                    new = source.written(site, own[None], donors[site.layer, there][None])
                    change = (new - own).reshape(own.shape)
                    shifts[row, side, site.layer] += (gradients[site.layer, here] * change).sum(0)
    return shifts


def _differentiate(engine: ReferenceEngine, texts: list[Text], sites: list[Site]) -> _Slopes:
    model, seen = engine.model, dict[Site, Tensor]()

    def keep(site: Site, value: Tensor) -> Tensor:
        # The graph starts at the first site, whether or not the weights take gradients.
        seen[site] = value if value.requires_grad else value.detach().requires_grad_()
        return seen[site]

    edits = {site: partial(keep, site) for site in sites}
    with torch.inference_mode(False), torch.enable_grad(), engine.computing():
        with intervene(model, edits):
            outcome = outcomes(model, texts).sum()
        values = [seen[site] for site in sites]
        gradients = torch.autograd.grad(outcome, values, materialize_grads=True)
    both = (torch.stack(each, 1).detach().float().cpu() for each in (values, list(gradients)))
    return dict(zip(texts, zip(*both, strict=True), strict=True))
