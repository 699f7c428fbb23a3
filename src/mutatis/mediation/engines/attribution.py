"""Estimates every neuron's effect from one gradient a text, in place of one pass a neuron."""

from collections.abc import Sequence

import torch
from torch import Tensor

from mutatis.mediation.engines.reference import ReferenceEngine
from mutatis.mediation.engines.scoring import evaluating, finite, log_odds
from mutatis.mediation.hooks import intervene, record
from mutatis.mediation.sites import Site, grid
from mutatis.mediation.tasks.examples import Example, Text
from mutatis.models.loading import LanguageModel


def attribute(engine: ReferenceEngine, examples: Sequence[Example]) -> Tensor:
    """[example, 2, 1 + layer, neuron]: to first order, what `engine.sweep` gives for each neuron
    alone, on the example and on its reverse. That is the gradient times the neuron's change.
    """
    model = engine.model
    shifts = torch.zeros(len(examples), 2, *grid(model, "neuron"), dtype=torch.float32)
    runs = [(row, run) for row, example in enumerate(examples) for run in example.passes]
    # Passes with one counterfactual go together, since it is then run once.
    runs.sort(key=lambda each: (len(each[1].counterfactual.ids), each[1].counterfactual))
    longest = max(len(text.ids) for _, run in runs for text in run[:2])
    # Both texts of a pass keep every layer's activations for the backward pass.
    size = max(1, engine.batch_size(longest) // (2 * model.network.config.num_hidden_layers))
    for start in range(0, len(runs), size):
        batch = runs[start : start + size]
        texts = list(dict.fromkeys(text for _, run in batch for text in run[:2]))
        values, gradients = _differentiate(model, texts)
        for row, run in batch:
            here, there = torch.tensor(run.pairs("neuron")).T
            original, edited = texts.index(run.original), texts.index(run.counterfactual)
            change = values[edited, there] - values[original, here]
            shifts[row, 0] += (gradients[original, here] * change).sum(0)
            shifts[row, 1] -= (gradients[edited, there] * change).sum(0)
    return finite(shifts)


def _differentiate(model: LanguageModel, texts: list[Text]) -> tuple[Tensor, Tensor]:
    """The neurons and the outcome's gradient with respect to them: [text, token, layer, neuron]."""
    sites = [Site("neuron", layer) for layer in range(grid(model, "neuron")[0])]
    # The graph starts at the embedding's output, whether or not the weights take gradients.
    start = {sites[0]: lambda value: value.detach().requires_grad_()}
    with (
        torch.inference_mode(False),
        torch.enable_grad(),
        evaluating(model),
        intervene(model, start),
        record(model, sites) as seen,
    ):
        outcome = log_odds(model, texts).sum()
        values = [seen[site] for site in sites]
        gradients = torch.autograd.grad(outcome, values, materialize_grads=True)
    return torch.stack(values, 2).detach().float().cpu(), torch.stack(gradients, 2).float().cpu()
