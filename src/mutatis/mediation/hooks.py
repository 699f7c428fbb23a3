"""The one patching primitive: read or edit activations inside a `with` block.

Nothing here outlives its block, even after an exception, and gradients flow through every edit.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from mutatis.errors import MutatisError
from mutatis.mediation.sites import HEAD_KINDS, Site, grid
from mutatis.models.families import family_of
from mutatis.models.loading import PATCHED_ATTENTION, LanguageModel

Edit = Callable[[Any], Any]
"""Takes an activation and returns its replacement, or None to leave it. Not in place."""

MEMORY = "memory"
"""A further kind of site, for engines: the (keys, values, additive mask) that attention reads."""

_chains: dict[tuple[nn.Module, str], list[Edit]] = {}


@contextmanager
def intervene(model: LanguageModel, edits: Mapping[Site, Edit]) -> Iterator[None]:
    """Apply each edit to its site in every forward pass. Blocks nest, and outer edits run first."""
    with ExitStack() as stack:
        if any(site.kind in (*HEAD_KINDS, MEMORY) for site in edits):
            stack.enter_context(open_attention(model))
        for site, edit in edits.items():
            stack.enter_context(_attach(model, site, edit))
        yield


@contextmanager
def record(model: LanguageModel, sites: Iterable[Site]) -> Iterator[dict[Site, Any]]:
    """Yield a dictionary that each forward pass fills with the sites' activations."""
    seen: dict[Site, Any] = {}

    def keep(site: Site) -> Edit:
        return lambda value: seen.__setitem__(site, value)

    with intervene(model, {site: keep(site) for site in sites}):
        yield seen


def overwrite(kind: str, donor: Tensor, tokens: Tensor, units: Tensor) -> Edit:
    """The edit that takes the donor's value where both masks, [token] and [batch, unit], hold."""
    if kind == "attention":
        where = units[:, :, None, None] & tokens[:, None]
    else:
        where = units[:, None, :] & tokens[:, None]
        where = where[..., None] if kind == "output" else where
    return lambda value: torch.where(where, donor, value)


@contextmanager
def open_attention(model: LanguageModel) -> Iterator[None]:
    """Select the attention function that can be edited."""
    network = model.network
    before = network.config._attn_implementation
    if before == PATCHED_ATTENTION or family_of(network).objective == "permutation":
        yield
        return
    network.set_attn_implementation(PATCHED_ATTENTION)
    try:
        if network.config._attn_implementation != PATCHED_ATTENTION:
            raise MutatisError(
                f"{type(network).__name__} does not use transformers' attention interface,"
                " so its heads cannot be patched"
            )
        yield
    finally:
        network.set_attn_implementation(before)


@contextmanager
def swapped(module: nn.Module, method: str, replacement: Callable[..., Any]) -> Iterator[None]:
    """Replace a method of one module. Its hooks stay, and so does an earlier replacement."""
    attributes = vars(module)
    before = attributes.get(method)
    attributes[method] = replacement
    try:
        yield
    finally:
        del attributes[method]
        if before is not None:
            attributes[method] = before


@contextmanager
def _attach(model: LanguageModel, site: Site, edit: Edit) -> Iterator[None]:
    key = _place(model, site)
    with ExitStack() as stack:
        if key not in _chains:
            _chains[key] = []
            stack.callback(_chains.pop, key)
            _tap(stack, *key, two_streams=family_of(model.network).objective == "permutation")
        _chains[key].append(edit)
        stack.callback(_chains[key].pop)
        yield


def _place(model: LanguageModel, site: Site) -> tuple[nn.Module, str]:
    """The module that holds a site, and where in it: "before", "after", or inside attention."""
    family = family_of(model.network)
    blocks = model.network.get_submodule(family.blocks)
    layers = len(blocks) if site.kind == MEMORY else grid(model, site.kind)[0]
    if not 0 <= site.layer < layers:
        raise MutatisError(f"no {site.kind} layer {site.layer}: this model has 0 to {layers - 1}")
    if site.kind == "residual":
        return (blocks[site.layer - 1], "after") if site.layer else (blocks[0], "before")
    if site.kind != "neuron":
        return blocks[site.layer].get_submodule(family.attention), site.kind
    if site.layer == 0:
        return model.network.get_input_embeddings(), "after"
    return blocks[site.layer - 1].get_submodule(family.neurons), "after"


def _edited(module: nn.Module, point: str, value: Any) -> Any:
    for edit in _chains.get((module, point), ()):
        replacement = edit(value)
        value = value if replacement is None else replacement
    return value


def _tap(stack: ExitStack, module: Any, point: str, two_streams: bool) -> None:
    """Make the module call its chain of edits. `_attend` does so without being asked."""

    def edited(value: Tensor) -> Tensor:
        if two_streams and point != "attention":  # XLNet puts tokens before the batch
            return _edited(module, point, value.transpose(0, 1)).transpose(0, 1)
        return _edited(module, point, value)

    def on_input(_: nn.Module, arguments: tuple) -> tuple:
        return (edited(arguments[0]), *arguments[1:])

    def on_output(_: nn.Module, __: tuple, output: Any) -> Any:
        return (edited(output[0]), *output[1:]) if isinstance(output, tuple) else edited(output)

    if point == "before":
        stack.enter_context(module.register_forward_pre_hook(on_input))
    elif point == "after":
        # First in line, so that `output_hidden_states` and the user's hooks see the edit.
        stack.enter_context(module.register_forward_hook(on_output, prepend=True))
    elif two_streams:
        _tap_content_stream(stack, module, point, edited)


def _tap_content_stream(stack: ExitStack, module: Any, point: str, edited: Edit) -> None:
    """XLNet attends twice a layer, content stream first. Only that stream is a site."""
    calls = count()
    finish = module.post_attention

    def restart(*_: Any) -> None:
        nonlocal calls
        calls = count()

    def on_dropout(_: nn.Module, __: tuple, output: Tensor) -> Tensor:
        return edited(output) if next(calls) == 0 else output

    def post_attention(hidden: Tensor, heads: Tensor, **options: Any) -> Tensor:
        return finish(hidden, edited(heads) if next(calls) == 0 else heads, **options)

    stack.enter_context(module.register_forward_pre_hook(restart))
    if point == "attention":
        stack.enter_context(module.dropout.register_forward_hook(on_dropout))
    else:
        stack.enter_context(swapped(module, "post_attention", post_attention))


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    **options: Any,
) -> tuple[Tensor, Tensor | None]:
    for option in ("softcap", "sliding_window", "s_aux"):
        if options.get(option) is not None:
            raise MutatisError(f"attention with {option} cannot be patched")
    key, value, mask = _edited(module, MEMORY, (key, value, attention_mask))
    if (groups := query.shape[1] // key.shape[1]) > 1:
        key, value = key.repeat_interleave(groups, 1), value.repeat_interleave(groups, 1)
    # As in the fused kernels: Pythia's scores overflow float16.
    wide = torch.promote_types(query.dtype, torch.float32)
    query = query.to(wide) * (query.shape[-1] ** -0.5 if scaling is None else scaling)
    with torch.autocast(query.device.type, enabled=False):
        scores = query @ key.to(wide).mT
    weights = (scores if mask is None else scores + mask).softmax(-1).to(value.dtype)
    weights = _edited(module, "attention", weights)
    return _edited(module, "output", (weights @ value).transpose(1, 2)), weights


AttentionInterface.register(PATCHED_ATTENTION, _attend)
# Without a mask function of the same name, padding and causality are silently lost.
AttentionMaskInterface.register(PATCHED_ATTENTION, eager_mask)
