"""Logits, computed only as far as they are asked for. The vocabulary is the largest product."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from mutatis.mediation.outcomes.linearity import has_linear_logits
from mutatis.models.architectures import is_classifier, text_config
from mutatis.models.loading import LanguageModel
from mutatis.models.products import product
from mutatis.models.swapping import swapped


@dataclass(frozen=True)
class Logits:
    """Methods that give one number a place do so in float64, on the CPU.

    GPT-2's logits lie near -100, where float32 would drown a single neuron's effect.
    """

    features: Tensor
    """[..., place, width]: what `unembedding` turns into logits, or with none the logits."""
    unembedding: Any = None

    def at(self, places: Tensor) -> "Logits":
        return Logits(self.features[..., places, :], self.unembedding)

    def whole(self) -> Tensor:
        """[..., place, vocabulary]"""
        features = _at_least_float32(self.features)
        return features if self.unembedding is None else self._part(features, slice(None))

    def of(self, tokens: Tensor) -> Tensor:
        """[..., place]: the logit of each place's own token."""
        if self.unembedding is None:
            return exact(self.features[..., torch.arange(len(tokens)), tokens])
        weight, bias = self.unembedding.weight, self.unembedding.bias
        logits = (exact(self.features) * exact(weight[tokens])).sum(-1)
        return logits if bias is None else logits + exact(bias[tokens])

    def log_sum(self, among: Tensor | None = None) -> Tensor:
        """[..., place]: the log-sum-exp of all logits, or of those `among` some tokens."""
        features = _at_least_float32(self.features)
        if self.unembedding is None:
            return exact(features if among is None else features[..., among]).logsumexp(-1)
        count = len(self.unembedding.weight if among is None else among)
        width = 512 if features.device.type == "cpu" else 8192  # to stay in the processor's cache
        sums = []
        for start in range(0, count, width):
            tile = slice(start, start + width)
            logits = self._part(features, tile if among is None else among[tile])
            sums.append(_log_sum_in_place(logits))
        return exact(torch.stack(sums)).logsumexp(0)

    def average(self, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        """A vector and a number: its product with the features, plus that, is the mean logit."""
        if self.unembedding is None:
            return exact(probabilities), torch.zeros((), dtype=torch.float64)
        weight, bias = self.unembedding.weight, self.unembedding.bias
        is_possible = probabilities > 0  # a bias of minus infinity rules a token out
        offset = probabilities[:0] if bias is None else (probabilities * bias)[is_possible]
        return exact(probabilities @ weight.to(probabilities.dtype)), exact(offset).sum()

    def _part(self, features: Tensor, tokens: Tensor | slice) -> Tensor:
        weight, bias = self.unembedding.weight, self.unembedding.bias
        bias = None if bias is None else bias[tokens].to(features.dtype)
        return product(features, weight[tokens].to(features.dtype), bias)


def logits_of(model: LanguageModel, inputs: dict[str, Any]) -> Logits:
    """[text, token, ...] from one pass. A classifier's have one place a text."""
    network = model.network
    if is_classifier(network):
        return Logits(network(**inputs).logits[:, None])
    if (features := _features(network, inputs)) is None:
        return Logits(network(**inputs).logits)
    unembedding = network.get_output_embeddings()
    return Logits(features.to(unembedding.weight.device), unembedding)  # a model may span devices


def exact(values: Tensor) -> Tensor:
    return values.cpu().double()  # not every device has float64


def _features(network: Any, inputs: dict[str, Any]) -> Tensor | None:
    """What the output embedding's weight and bias turn into the logits.

    None if the logits are more than that, as with a soft cap, an adapter or a hook.
    """
    unembedding, entered = network.get_output_embeddings(), []

    def pass_through(features: Tensor) -> Tensor:
        entered.append(features.detach().clone())  # a hook may edit in place
        return features

    if getattr(text_config(network), "final_logit_softcapping", None):
        return None  # which small features would hide
    with swapped(unembedding, "forward", pass_through):
        try:
            features = network(**inputs).logits
        except RuntimeError:
            if not entered:
                raise
            return None  # something of the vocabulary's width was added to them
    return features if has_linear_logits(unembedding, entered[-1], features.detach()) else None


def _log_sum_in_place(logits: Tensor) -> Tensor:
    """`Tensor.logsumexp` copies its input, which would take a tenth of a head sweep's time."""
    top = logits.detach().amax(-1).nan_to_num(neginf=0)  # a bias can rule out a whole tile
    return logits.sub_(top[..., None]).exp_().sum(-1).log() + top


def _at_least_float32(values: Tensor) -> Tensor:
    return values.to(torch.promote_types(values.dtype, torch.float32))
