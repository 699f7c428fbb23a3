"""Causal questions for language models: naturalistic causal probing and causal mediation.

The names here are the public API. Each is imported on first use, so that rewriting sentences
never waits for torch.
"""

from importlib import import_module
from typing import Any

_API = {
    "mutatis.errors": ["MutatisError", "MutatisWarning"],
    "mutatis.corpus.pairs": ["Pair", "Change", "Contrast"],
    "mutatis.corpus.pair_files": ["read_pairs", "write_pairs"],
    "mutatis.corpus.treebank": ["read_treebank"],
    "mutatis.counterfactual": ["augment", "Rejection"],
    "mutatis.models.loading": ["LanguageModel", "ModelSpec"],
    "mutatis.effects.outcomes": ["treatment_effect"],
    "mutatis.mediation": ["mediate"],
    "mutatis.mediation.dictionary": ["Dictionary"],
    "mutatis.directions.direction": ["Direction"],
    "mutatis.directions.files": ["load_direction"],
    "mutatis.encoding.encoder": ["FrozenEncoder", "Word"],
    "mutatis.probes.text": ["load_probe"],
    "mutatis.jobs.api": ["run", "prepare"],
    "mutatis.results.record": ["Result"],
    "mutatis.results.folder": ["load_result"],
    "mutatis.results.frames": ["frame"],
    "mutatis.results.curves": ["plot"],
    "mutatis.results.comparison": ["compare"],
}
_MODULE_OF = {name: module for module, names in _API.items() for name in names}

__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'mutatis' has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
