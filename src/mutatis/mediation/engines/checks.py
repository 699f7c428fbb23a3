"""Identities that a wrongly found part would break. An inspected model passes them on first use."""

from collections.abc import Collection
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from mutatis.errors import MutatisError
from mutatis.mediation.hooks import intervene, open_attention, record
from mutatis.mediation.outcomes.passes import evaluating, outcomes
from mutatis.mediation.sites import Site, kind_of, layer_count
from mutatis.mediation.tasks.examples import Example, InputPair, Own, Text
from mutatis.mediation.tasks.labels import classified
from mutatis.models.architectures import is_classifier
from mutatis.models.families import FAMILIES, encoder_depth
from mutatis.models.loading import LanguageModel

_passed: WeakKeyDictionary[nn.Module, set[str]] = WeakKeyDictionary()


def trial(model: LanguageModel) -> Example:
    """A short edit, with two endings."""
    start = (model.network.config.decoder_start_token_id,) if encoder_depth(model.network) else ()
    passes = []
    for ending in ((8, 9), (10, 11)):
        first, second = (_read(model, (5, word, 12, *start, *ending)) for word in (6, 7))
        everywhere = tuple((k, k) for k in range(len(first.ids)))
        passes.append(InputPair(first, second, everywhere, ((1, 1),), everywhere))
    return Example(tuple(passes))


def _read(model: LanguageModel, ids: tuple[int, ...]) -> Text:
    if is_classifier(model.network):
        return classified(model, ids, [(Own(lambda logits, _: logits[:, 0], {}), 1.0)])
    return Text.choice(ids, len(ids) - 1, 5, 8)


def is_within_rounding(model: LanguageModel, found: Tensor, expected: Tensor) -> bool:
    """Loose in half precision, whose rounding is no fault of the parts."""
    tolerance = max(1e-3, 50 * torch.finfo(model.dtype).eps)
    return bool((found - expected).abs().max() <= tolerance * (1 + expected.abs().max()))


@torch.no_grad()
def require_sound(model: LanguageModel, kinds: Collection[str]) -> None:
    network = model.network
    if network.config.model_type in FAMILIES:
        return
    passed = _passed.setdefault(network, set())
    parts = {"stream", *(kind_of(kind).part for kind in kinds if kind_of(kind).has_heads)}
    with evaluating(model):
        for part in sorted(parts - passed, reverse=True):
            for claim, (found, expected) in _identities(model, part).items():
                if not is_within_rounding(model, found, expected):
                    raise MutatisError(
                        f"{type(network).__name__} fails a check of its parts, so it cannot be"
                        f" patched there: {claim} ({float(found):.4g} for {float(expected):.4g})"
                    )
            passed.add(part)


def _identities(model: LanguageModel, part: str) -> dict[str, tuple[Tensor, Tensor]]:
    original, edited = trial(model).passes[0].texts

    def patched(site: Site) -> Tensor:
        with record(model, [site]) as seen:
            outcomes(model, [edited])
        with intervene(model, {site: lambda _: seen[site]}):
            return outcomes(model, [original])

    if part == "stream":
        claim = "patching all of the first residual should give the total effect"
        return {claim: (patched(Site("residual", 0)), outcomes(model, [edited]))}
    heads = "cross_output" if part == "cross_attention" else "head_output"
    layers = range(layer_count(model, heads))
    with open_attention(model):
        ours = outcomes(model, [original])
    with open_attention(model, "eager"):
        found = {"opening attention should change nothing": (ours, outcomes(model, [original]))}
    with record(model, [Site(heads, layer) for layer in layers]) as seen:
        outcomes(model, [original])
    if len(seen) < len(layers):
        raise MutatisError(f"not every layer of {model.name} calls the attention interface")
    try:
        whole = patched(Site(f"{part}_output", 0))
    except MutatisError:
        return found  # the block adds no module's output as it is
    claim = "patching all heads should equal patching the attention output"
    return found | {claim: (patched(Site(heads, 0)), whole)}
