"""Engines measure a sweep. They have the methods of ReferenceEngine, and give its answers."""

from functools import partial
from typing import Any, Literal
from weakref import WeakKeyDictionary

import torch
from torch import nn

from mutatis.errors import MutatisError
from mutatis.mediation.engines.checks import is_within_rounding, trial
from mutatis.mediation.engines.fast import FastEngine
from mutatis.mediation.engines.reference import ReferenceEngine
from mutatis.mediation.intervention import Basis, Intervention
from mutatis.mediation.sites import Site
from mutatis.models.families import family_of
from mutatis.models.loading import LanguageModel
from mutatis.models.sharing import longest_shared
from mutatis.models.thinning import thinned
from mutatis.models.verdicts import failure_of

__all__ = ["EngineName", "FastEngine", "ReferenceEngine", "choose_engine"]

EngineName = Literal["auto", "fast", "reference"]

# What a trial found wrong, if anything: by network, and then by its row and its arithmetic.
_trials: WeakKeyDictionary[nn.Module, dict[Any, str]] = WeakKeyDictionary()


def choose_engine(
    model: LanguageModel,
    name: EngineName = "auto",
    memory_mb: float | None = None,
    longest: int = 1,
) -> ReferenceEngine:
    """The fast engine if it is exact for this model on texts of up to `longest` tokens.

    Otherwise the reference engine, whose `obstacle` says why.
    """
    if name not in ("auto", "fast", "reference"):
        raise MutatisError(f"engine must be auto, fast or reference, not {name!r}")
    model.warn_of_rounding()
    if name == "reference":
        return ReferenceEngine(model, memory_mb)
    engine = FastEngine(model, memory_mb)
    with thinned(model):  # once for both trials
        obstacle = obstacle_to_trees(model, longest) or _failure_on_a_trial(engine)
    if not obstacle:
        return engine
    if name == "fast":
        raise MutatisError(f"the fast engine cannot run: {obstacle}; use the reference engine")
    return ReferenceEngine(model, memory_mb, obstacle)


def obstacle_to_trees(model: LanguageModel, longest: int) -> str:
    """Why the model's blocks cannot be run again over a tree of tokens; empty if they can."""
    if model.has_hooks:
        return "the model has forward hooks, which expect whole inputs in order"
    if not (limit := longest_shared(model, keeps_windows=True)):
        return "the model's layers take no tree of tokens"
    if longest > limit:
        return f"the model computes otherwise on texts of over {limit} tokens"
    return ""


def _failure_on_a_trial(engine: FastEngine) -> str:
    model = engine.model
    known, key = _trials.setdefault(model.network, {}), (family_of(model.network), model.dtype)
    if key not in known:
        known[key] = failure_of(model, f"fast engine {key}", partial(_tried, engine))
    return known[key]


@torch.no_grad()
def _tried(engine: FastEngine) -> str:
    """Two inputs that share a tree, patched from the first block on."""
    model = engine.model
    examples = [trial(model)]
    patches = [
        [Intervention(Site("resid_pre", 0))],
        [Intervention(Site("resid_pre", 0), positions=(1,))],
        [Intervention(Site("head_output", 0), basis=Basis((0,)))],
        [Intervention(Site("resid_post", 0), basis=Basis((0,)))],
    ]
    try:
        found = engine.sweep(examples, patches)
        expected = ReferenceEngine(model).sweep(examples, patches)
    except Exception as error:  # it calls a block in ways that only some models allow
        return f"a trial failed ({error})"
    return "" if is_within_rounding(model, found, expected) else "on a trial it gives other numbers"
