"""Edits that stand on a user's network for a while, by name, so that caches can tell."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from torch import nn

_LIBRARIES = ("mutatis.", "accelerate.", "transformers", "peft.", "torch.")


class _Standing(NamedTuple):
    name: str
    hooks: set[int]


_edits: WeakKeyDictionary[nn.Module, list[_Standing]] = WeakKeyDictionary()


@contextmanager
def standing(network: Any, name: str, hooking: AbstractContextManager[Any]) -> Iterator[None]:
    """Enter `hooking`. The name must change with all that its hooks do."""
    before = foreign_hooks(network)
    with hooking:
        edits = _edits.setdefault(network.base_model, [])
        edits.append(_Standing(name, foreign_hooks(network) - before))
        try:
            yield
        finally:
            edits.pop()


def standing_edits(network: Any) -> list[str]:
    return [each.name for each in _edits.get(network.base_model, ())]


def foreign_hooks(network: Any) -> set[int]:
    """The ids of the user's forward hooks, and of the `forward`s that replace its parts' own."""
    parts = (x for x in network.modules() if x is not network and x is not network.base_model)
    forwards = (vars(module).get("forward") for module in parts)
    replaced = {id(x) for x in forwards if x and not _maker(x).startswith(_LIBRARIES)}
    return replaced | {
        number
        for module in network.modules()
        for number, hook in (*module._forward_hooks.items(), *module._forward_pre_hooks.items())
        if not _maker(hook).startswith("transformers.")
    }


def _maker(function: Any) -> str:
    return getattr(getattr(function, "func", function), "__module__", None) or ""


def unnamed_hooks(network: Any) -> set[int]:
    """Those that belong to no standing edit."""
    named = (each.hooks for each in _edits.get(network.base_model, ()))
    return foreign_hooks(network).difference(*named)
