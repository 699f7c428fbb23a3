"""Engines measure a sweep. They have the methods of ReferenceEngine, and give its answers."""

from dataclasses import replace
from typing import Literal

import torch

from mutatis.console import notify
from mutatis.errors import MutatisError
from mutatis.mediation.engines.checks import tolerance, trial
from mutatis.mediation.engines.fast import FastEngine
from mutatis.mediation.engines.linearity import is_close
from mutatis.mediation.engines.reference import ReferenceEngine
from mutatis.mediation.engines.scoring import evaluating, final_features, head_features
from mutatis.mediation.hooks import record
from mutatis.mediation.patches import Patches
from mutatis.mediation.sites import Site, Unit
from mutatis.models.families import FAMILIES, family_of
from mutatis.models.loading import LanguageModel
from mutatis.models.sharing import longest_shared

__all__ = ["EngineName", "FastEngine", "ReferenceEngine", "choose_engine"]

EngineName = Literal["auto", "fast", "reference"]


def choose_engine(
    model: LanguageModel, name: EngineName = "auto", memory_mb: float = 256
) -> ReferenceEngine:
    """The fast engine wherever it is exact, and otherwise the reference engine."""
    if name not in ("auto", "fast", "reference"):
        raise MutatisError(f"engine must be auto, fast or reference, not {name!r}")
    model.warn_of_rounding()
    if name == "reference":
        return ReferenceEngine(model, memory_mb)
    engine = FastEngine(model, memory_mb)
    obstacle = _obstacle(engine)
    if not obstacle:
        return replace(engine, falls_back=name == "auto")
    if name == "fast":
        raise MutatisError(f"the fast engine cannot run: {obstacle}; use the reference engine")
    notify(f"Using the slower reference engine, since {obstacle}.")
    return ReferenceEngine(model, memory_mb)


def _obstacle(engine: FastEngine) -> str | None:
    model = engine.model
    if family_of(model.network).objective in ("permutation", "seq2seq"):
        return "the model's attention takes no tree"
    if model.has_hooks:
        return "the model has forward hooks, which expect whole inputs in order"
    if not longest_shared(model):
        return "the model's layers take no tree of tokens"
    try:
        if not _head_is_whole(model):
            return "the model does more after its last block than its family's `head` lists"
        return None if _agrees_on_a_trial(engine) else "on a trial it differs from the reference"
    except Exception as error:  # it calls a block in ways that only some models allow
        return f"a trial failed ({error})"


@torch.no_grad()
def _head_is_whole(model: LanguageModel) -> bool:
    """Some models scale their logits in `forward`, which the fast engine does not run."""
    network = model.network
    last = Site("residual", network.config.num_hidden_layers)
    ids = torch.arange(4, device=network.device)[None]
    with evaluating(model), record(model, [last]) as seen:
        features = final_features(model, {"input_ids": ids, "attention_mask": torch.ones_like(ids)})
        return features is not None and is_close(head_features(model, seen[last]), features)


def _agrees_on_a_trial(engine: FastEngine) -> bool:
    """Two inputs that share a tree, patched from the first block on. A row is trusted further."""
    model, example = engine.model, trial(engine.model)
    units = [Unit("resid_pre", 0)]
    if model.network.config.model_type not in FAMILIES:
        units += [Unit("resid_pre", 0, tokens=1), Unit("output", 0, 0), Unit("resid_post", 0, 0)]
    patches = Patches.of(model, [[unit] for unit in units])
    found = engine.sweep([example], patches)
    if len(units) == 1:
        expected = engine.totals([example]).diff()
    else:
        expected = ReferenceEngine(model).sweep([example], patches)
    return bool((found - expected).abs().max() <= tolerance(model) * (1 + expected.abs().max()))
