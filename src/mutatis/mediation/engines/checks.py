"""Identities that a wrongly found part would break. An inspected model passes them on first use."""

from collections.abc import Collection
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from mutatis.errors import MutatisError
from mutatis.mediation.engines.scoring import evaluating, log_odds
from mutatis.mediation.hooks import intervene, open_attention, record
from mutatis.mediation.sites import Site, grid, kind_of
from mutatis.mediation.tasks.examples import Example, InputPair, Text
from mutatis.models.families import FAMILIES, encoder_depth
from mutatis.models.loading import LanguageModel

_passed: WeakKeyDictionary[nn.Module, set[str]] = WeakKeyDictionary()


def trial(model: LanguageModel) -> Example:
    """A short edit, with two endings."""
    start = (model.network.config.decoder_start_token_id,) if encoder_depth(model.network) else ()
    passes = []
    for ending in ((8, 9), (10, 11)):
        ids = [(5, word, 12, *start, *ending) for word in (6, 7)]
        first, second = (Text.choice(each, len(each) - 1, 5, 8) for each in ids)
        everywhere = tuple((k, k) for k in range(len(first.ids)))
        passes.append(InputPair(first, second, everywhere, ((1, 1),)))
    return Example(tuple(passes))


def tolerance(model: LanguageModel) -> float:
    """Loose in half precision, whose rounding is no fault of the parts."""
    return max(1e-3, 50 * torch.finfo(model.dtype).eps)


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
                if not abs(found - expected) <= tolerance(model) * (1 + abs(expected)):
                    raise MutatisError(
                        f"{type(network).__name__} fails a check of its parts, so it cannot be"
                        f" patched there: {claim} ({float(found):.4g} for {float(expected):.4g})"
                    )
            passed.add(part)


def _identities(model: LanguageModel, part: str) -> dict[str, tuple[Tensor, Tensor]]:
    original, edited = trial(model).passes[0][:2]

    def patched(site: Site) -> Tensor:
        with record(model, [site]) as seen:
            log_odds(model, [edited])
        with intervene(model, {site: lambda _: seen[site]}):
            return log_odds(model, [original])

    if part == "stream":
        claim = "patching all of the first residual should give the total effect"
        return {claim: (patched(Site("residual", 0)), log_odds(model, [edited]))}
    prefix = "cross_" * (part == "cross_attention")
    layers = range(grid(model, f"{prefix}output")[0])
    with open_attention(model):
        ours = log_odds(model, [original])
    with open_attention(model, "eager"):
        found = {"opening attention should change nothing": (ours, log_odds(model, [original]))}
    with record(model, [Site(f"{prefix}output", layer) for layer in layers]) as seen:
        log_odds(model, [original])
    if len(seen) < len(layers):
        raise MutatisError(f"not every layer of {model.name} calls the attention interface")
    try:
        whole = patched(Site(f"{prefix}attention_output", 0))
    except MutatisError:
        return found  # the block adds no module's output as it is
    claim = "patching all heads should equal patching the attention output"
    return found | {claim: (patched(Site(f"{prefix}output", 0)), whole)}
