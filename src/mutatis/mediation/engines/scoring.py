"""The outcome of a plain forward pass. Gradients flow through it, and edits apply to it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from mutatis.errors import MutatisError
from mutatis.mediation.engines.linearity import has_linear_logits
from mutatis.mediation.hooks import open_attention, swapped
from mutatis.mediation.tasks.examples import WORD_END, Prediction, Term, Text
from mutatis.models.families import family_of
from mutatis.models.loading import LanguageModel

CANCELLED = 1e-9
"""Weights at one position that sum to less than this need no softmax denominator."""


def log_odds(
    model: LanguageModel, texts: Sequence[Text], expected: Mapping[Prediction, Tensor] | None = None
) -> Tensor:
    """Each text's outcome, in float64, from one batch padded on the right.

    `expected` is what `predictions` gave for these texts, before any edit.
    """
    inputs, row, position = _inputs(model, texts)
    terms = [term for text in texts for term in text.readings]
    is_plain = all(isinstance(term.token, int) for term in terms)
    if not is_plain or (features := final_features(model, inputs)) is None:
        logits = model.network(**inputs).logits[row, position]
        scores = zip(_exact(logits).log_softmax(-1), terms, strict=True)
        each = torch.stack([_score(model, x, term.token, expected or {}) for x, term in scores])
        weight = torch.tensor([term.weight for term in terms], dtype=torch.float64)
        return finite(weight.new_zeros(len(texts)).index_add(0, row.cpu(), weight * each))

    places, place = (row * features.shape[1] + position).unique(return_inverse=True)
    owner = places.cpu() // features.shape[1]
    outcome = outcome_by_place(model, features.flatten(0, 1)[places], terms, place.cpu())
    return finite(outcome.new_zeros(len(texts)).index_add(0, owner, outcome))


def outcome_by_place(
    model: LanguageModel, features: Tensor, terms: Sequence[Term], place: Tensor
) -> Tensor:
    """[..., place]: the sum of the terms read at each, from `features` [..., place, width]."""
    token = torch.tensor([term.token for term in terms], device=features.device)
    weight = torch.tensor([term.weight for term in terms], dtype=torch.float64)
    total = weight.new_zeros(features.shape[-2]).index_add(0, place, weight)
    logits = logits_of(model, features[..., place, :], token)
    outcome = weight.new_zeros(features.shape[:-1]).index_add(-1, place, weight * logits)
    if (needed := total.abs() > CANCELLED).any():
        denominators = log_denominator(
            model.network.get_output_embeddings(), features[..., needed, :]
        )
        outcome = outcome.index_add(-1, needed.nonzero()[:, 0], -total[needed] * denominators)
    return outcome


def predictions(model: LanguageModel, texts: Sequence[Text]) -> dict[Prediction, Tensor]:
    """The probabilities of every token, for each Prediction that the texts name."""
    found = {}
    for text in texts:
        for position, token, weight in text.readings:
            if isinstance(token, Prediction) and token not in found:
                place = position + len(token.ids) - len(text.ids)
                inputs, *at = _inputs(model, [Text(token.ids, (Term(place, 0, weight),))])
                found[token] = _exact(model.network(**inputs).logits[tuple(at)][0]).softmax(-1)
    return found


def decoder_start(model: LanguageModel, ids: Sequence[int]) -> int:
    """Where the decoder's input begins, in a text that holds an encoder's and then its own."""
    return len(ids) - 1 - ids[::-1].index(model.network.config.decoder_start_token_id)


def _inputs(model: LanguageModel, texts: Sequence[Text]) -> tuple[dict[str, Any], Tensor, Tensor]:
    """The network's arguments, and the row and position in its logits of each term."""
    network, rows = model.network, [text.ids for text in texts]
    objective, device = family_of(network).objective, network.device
    places = [(row, term.position) for row, text in enumerate(texts) for term in text.readings]
    row, position = torch.tensor(places, device=device).T
    inputs: dict[str, Any] = {"use_cache": False} if objective in ("causal", "seq2seq") else {}
    if objective == "seq2seq":
        starts = [decoder_start(model, ids) for ids in rows]
        answers = [ids[start:] for ids, start in zip(rows, starts, strict=True)]
        inputs["decoder_input_ids"] = padded(answers, 0).to(device)
        rows = [ids[:start] for ids, start in zip(rows, starts, strict=True)]
        position = position - torch.tensor(starts, device=device)[row]
    seen = padded([(1,) * len(ids) for ids in rows], 0).to(device)
    inputs |= {"input_ids": padded(rows, 0).to(device), "attention_mask": seen}
    if objective == "permutation":
        firsts = torch.tensor([min(x.position for x in t.readings) for t in texts], device=device)
        inputs |= _left_to_right(firsts, seen, network.dtype)
        position = position - firsts[row]
    return inputs, row, position


def _score(
    model: LanguageModel, scores: Tensor, token: Any, expected: Mapping[Prediction, Tensor]
) -> Tensor:
    if isinstance(token, Prediction):
        return (expected[token] * scores)[expected[token] > 0].sum()
    return scores[model.word_ends if token == WORD_END else torch.tensor(token)].logsumexp(0)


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


def final_features(model: LanguageModel, inputs: dict[str, Any]) -> Tensor | None:
    """[text, token, width]: what the output embedding's weight and bias turn into the logits.

    None if the logits are more than that, as with a soft cap, an adapter or a hook.
    """
    unembedding, entered = model.network.get_output_embeddings(), []

    def pass_through(features: Tensor) -> Tensor:
        entered.append(features.detach().clone())  # a hook may edit in place
        return features

    if getattr(model.network.config, "final_logit_softcapping", None):
        return None  # which small features would hide
    with swapped(unembedding, "forward", pass_through):
        try:
            features = model.network(**inputs).logits
        except RuntimeError:
            if not entered:
                raise
            return None  # something of the vocabulary's width was added to them
    return features if has_linear_logits(unembedding, entered[-1], features.detach()) else None


@contextmanager
def without_logits(model: LanguageModel) -> Iterator[None]:
    """Make the network return what enters its output embedding, and spare the vocabulary."""
    with swapped(model.network.get_output_embeddings(), "forward", lambda features: features):
        yield


@contextmanager
def evaluating(model: LanguageModel) -> Iterator[None]:
    """Switch dropout off, and put every module back in its mode afterwards."""
    # The fused attention kernels leave out a soft cap, so patched runs would differ from others.
    is_capped = getattr(model.network.config, "attn_logit_softcapping", None)
    is_fused = model.network.config._attn_implementation != "eager"
    with model.running(), open_attention(model) if is_capped and is_fused else nullcontext():
        yield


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


def padded(rows: Sequence[tuple[int, ...]], filler: int) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + (filler,) * (width - len(row)) for row in rows])


def _exact(values: Tensor) -> Tensor:
    return values.cpu().double()  # not every device has float64


def _at_least_float32(values: Tensor) -> Tensor:
    return values.to(torch.promote_types(values.dtype, torch.float32))
