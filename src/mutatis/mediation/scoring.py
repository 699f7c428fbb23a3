"""The outcome of a plain forward pass. Gradients flow through it, and edits apply to it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from mutatis.errors import MutatisError
from mutatis.mediation.examples import WORD_END, Text
from mutatis.mediation.hooks import swapped
from mutatis.mediation.linearity import require_linear_logits
from mutatis.models.families import family_of
from mutatis.models.loading import LanguageModel

CANCELLED = 1e-9
"""Weights at one position that sum to less than this need no softmax denominator."""


def log_odds(model: LanguageModel, texts: Sequence[Text]) -> Tensor:
    """Each text's outcome, in float64, from one batch padded on the right."""
    network = model.network
    device, unembedding = network.device, network.get_output_embeddings()
    ids = _padded([text.ids for text in texts], 0).to(device)
    seen = _padded([(1,) * len(text.ids) for text in texts], 0).to(device)
    terms = [(row, *reading) for row, text in enumerate(texts) for reading in text.readings]
    row, position, token = torch.tensor([term[:3] for term in terms], device=device).T
    weight = torch.tensor([term[3] for term in terms], dtype=torch.float64)

    inputs: dict[str, Any] = {"input_ids": ids, "attention_mask": seen}
    objective = family_of(network).objective
    if objective == "permutation":
        firsts = torch.tensor([min(text.readings).position for text in texts], device=device)
        inputs |= _left_to_right(firsts, seen, network.dtype)
        position = position - firsts[row]
    elif objective == "causal":
        inputs["use_cache"] = False
    features = final_features(model, inputs)

    places, place = (row * features.shape[1] + position).unique(return_inverse=True)
    owner = places.cpu() // features.shape[1]
    features, place = features.flatten(0, 1)[places], place.cpu()
    total = torch.zeros(len(places), dtype=torch.float64).index_add(0, place, weight)
    outcome = torch.zeros_like(total).index_add(
        0, place, weight * logits_of(model, features[place], token)
    )
    if (needed := total.abs() > CANCELLED).any():
        denominators = total[needed] * log_denominator(unembedding, features[needed])
        outcome = outcome.index_add(0, needed.nonzero()[:, 0], -denominators)
    return finite(torch.zeros(len(texts), dtype=torch.float64).index_add(0, owner, outcome))


def logits_of(model: LanguageModel, features: Tensor, tokens: Tensor) -> Tensor:
    """One token's logit for each row of features [..., row, width], in float64 on the CPU.

    GPT-2's logits lie near -100, where float32 would drown a single neuron's effect.
    """
    unembedding = model.network.get_output_embeddings()
    logits = (_exact(features) * _exact(unembedding.weight[tokens])).sum(-1)
    if unembedding.bias is not None:
        logits = logits + _exact(unembedding.bias[tokens])
    if (ends := tokens == WORD_END).any():
        logits[..., ends.cpu()] = log_denominator(
            unembedding, features[..., ends, :], model.word_ends
        )
    return logits


def log_denominator(
    unembedding: nn.Linear, features: Tensor, among: Tensor | None = None
) -> Tensor:
    """The log-sum-exp of each row's logits, or of those `among` some tokens, a tile at a time."""
    tiles = []
    width = 512 if features.device.type == "cpu" else 8192  # to stay in the processor's cache
    with torch.autocast(features.device.type, enabled=False):
        features = _at_least_float32(features)
        for start in range(0, len(unembedding.weight if among is None else among), width):
            tile = slice(start, start + width) if among is None else among[start : start + width]
            weight = unembedding.weight[tile].to(features.dtype)
            bias = None if unembedding.bias is None else unembedding.bias[tile].to(features.dtype)
            tiles.append(_logsumexp_in_place(nn.functional.linear(features, weight, bias)))
    return _exact(torch.stack(tiles)).logsumexp(0)


def _logsumexp_in_place(logits: Tensor) -> Tensor:
    """`Tensor.logsumexp` copies its input, which would take a tenth of a head sweep's time."""
    top = logits.detach().amax(-1).nan_to_num(neginf=0)  # a bias can rule out a whole tile
    return logits.sub_(top[..., None]).exp_().sum(-1).log() + top


def head_features(model: LanguageModel, hidden: Tensor) -> Tensor:
    """`final_features`, from the last block's output and by the family's `head` alone."""
    with without_logits(model):
        for path in family_of(model.network).head:
            hidden = model.network.get_submodule(path)(hidden)
    return hidden


def finite(values: Tensor) -> Tensor:
    if not values.isfinite().all():
        raise MutatisError(
            "the model gave NaN or infinite log-probabilities; in float16, try bfloat16 or float32"
        )
    return values


def final_features(model: LanguageModel, inputs: dict[str, Any]) -> Tensor:
    """[text, token, width]: what the output embedding's weight and bias turn into the logits."""
    unembedding, entered = model.network.get_output_embeddings(), []

    def pass_through(features: Tensor) -> Tensor:
        entered.append(features.detach().clone())  # a hook may edit in place
        return features

    with swapped(unembedding, "forward", pass_through):
        features = model.network(**inputs).logits
    require_linear_logits(unembedding, entered[-1], features.detach())
    return features


@contextmanager
def without_logits(model: LanguageModel) -> Iterator[None]:
    """Make the network return what enters its output embedding, and spare the vocabulary."""
    with swapped(model.network.get_output_embeddings(), "forward", lambda features: features):
        yield


@contextmanager
def evaluating(model: LanguageModel) -> Iterator[None]:
    """Switch dropout off, and put every module back in its mode afterwards."""
    training = [module for module in model.network.modules() if module.training]
    for module in training:
        module.training = False
    try:
        yield
    finally:
        for module in training:
            module.training = True


def _left_to_right(firsts: Tensor, seen: Tensor, dtype: torch.dtype) -> dict[str, Any]:
    """XLNet's inputs for predicting every token from `firsts` on, given those before it."""
    positions = torch.arange(seen.shape[1], device=seen.device)
    hidden = (positions >= positions[:, None]) & (positions >= firsts[:, None, None])
    targets = firsts[:, None] + positions[: int((seen.sum(1) - firsts).max())]
    return {
        "attention_mask": seen.to(dtype),
        "perm_mask": hidden.to(dtype),
        "target_mapping": (targets[:, :, None] == positions).to(dtype),
        "use_mems": False,
    }


def _padded(rows: Sequence[tuple[int, ...]], filler: int) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + (filler,) * (width - len(row)) for row in rows])


def _exact(values: Tensor) -> Tensor:
    return values.cpu().double()  # not every device has float64


def _at_least_float32(values: Tensor) -> Tensor:
    return values.to(torch.promote_types(values.dtype, torch.float32))
