"""The one patching primitive: read or edit activations inside a `with` block.

Nothing here outlives its block, even after an exception, and gradients flow through every edit.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from mutatis.errors import MutatisError
from mutatis.mediation.sites import Site, kind_of, layer_count
from mutatis.models.families import blocks_of, encoder_depth, family_of, part_of
from mutatis.models.loading import PATCHED_ATTENTION, LanguageModel, not_a_language_model
from mutatis.models.standing import standing_edits
from mutatis.models.swapping import swapped

Edit = Callable[[Any], Any]
"""Takes an activation and returns its replacement, or None to leave it. Not in place."""

MEMORY = "memory"
"""A further kind of site, for engines: the (keys, values, additive mask) that attention reads,
after any edits. Keys and values are [batch, head, token, width]."""

_chains: dict[tuple[nn.Module, str], list[Edit]] = {}


@contextmanager
def intervene(model: LanguageModel, edits: Mapping[Site, Edit]) -> Iterator[None]:
    """Apply each edit to its site in every forward pass. Blocks nest, and outer edits run first."""
    if not isinstance(model, LanguageModel):
        raise not_a_language_model(model, "intervene and record take")
    with ExitStack() as stack:
        places = [_place(model, site) for site in edits]  # which may run the model, to inspect it
        if any(point not in ("before", "after") for _, point in places):
            stack.enter_context(open_attention(model))
        for place, edit in zip(places, edits.values(), strict=True):
            stack.enter_context(_attach(model, place, edit))
        yield


@contextmanager
def record(model: LanguageModel, sites: Iterable[Site]) -> Iterator[dict[Site, Any]]:
    """Yield a dictionary that each forward pass fills with the sites' activations."""
    seen: dict[Site, Any] = {}

    def keep(site: Site) -> Edit:
        return lambda value: seen.__setitem__(site, value)

    with intervene(model, {site: keep(site) for site in sites}):
        yield seen


class _Enough(Exception):
    """Ends a forward pass that has given what was wanted of it."""


def until(model: LanguageModel, site: Site, run: Callable[[], Any]) -> Any:
    """Run only as far as a site, and return its value."""
    seen = []

    def stop(value: Any) -> None:
        seen.append(value)
        raise _Enough

    with suppress(_Enough), intervene(model, {site: stop}):
        run()
    return seen[0]


@contextmanager
def open_attention(model: LanguageModel, name: str = PATCHED_ATTENTION) -> Iterator[None]:
    """Select the attention function that can be edited."""
    network = model.network
    before = network.config._attn_implementation
    if before == name or family_of(network).objective == "permutation":
        yield
        return
    # T5's two stacks have copies of its config, which transformers leaves as they are.
    stacks = (network.get_encoder(), network.get_decoder()) if encoder_depth(network) else ()
    try:
        for each in (network, *stacks):
            each.set_attn_implementation(name)
        if network.config._attn_implementation != name:
            raise MutatisError(
                f"{type(network).__name__} does not use transformers' attention interface,"
                " so its heads cannot be patched"
            )
        yield
    finally:
        for each in (network, *stacks):
            each.set_attn_implementation(before)


@contextmanager
def _attach(model: LanguageModel, key: tuple[nn.Module, str], edit: Edit) -> Iterator[None]:
    with ExitStack() as stack:
        if key not in _chains:
            _chains[key] = []
            stack.callback(_chains.pop, key)
            _tap(stack, *key, two_streams=family_of(model.network).objective == "permutation")
        elif standing_edits(model.network):  # or this edit would pass for a part of those
            stack.enter_context(key[0].register_forward_pre_hook(lambda *_: None))
        _chains[key].append(edit)
        stack.callback(_chains[key].pop)
        yield


def _place(model: LanguageModel, site: Site) -> tuple[nn.Module, str]:
    """The module that holds a site, and where in it: "before", "after", or inside attention."""
    network = model.network
    if site.kind == MEMORY:
        return part_of(network, site.layer, "attention"), MEMORY
    kind, layers, block = kind_of(site.kind), layer_count(model, site.kind), site.block(model)
    if not 0 <= site.layer < layers:
        raise MutatisError(f"no {site.kind} layer {site.layer}: this model has 0 to {layers - 1}")
    if kind.part == "stream":
        if kind.point == "before" and block in (0, encoder_depth(network)):
            return blocks_of(network)[block], "before"
        return blocks_of(network)[block - (kind.point == "before")], "after"
    if kind.counts_embedding and block == 0:
        return network.get_input_embeddings(), "after"
    if family_of(network).objective == "permutation" and kind.point in ("query", "key", "value"):
        raise MutatisError(f"XLNet has no site {site.kind}")
    return part_of(network, block - kind.counts_embedding, kind.part), kind.point


def _edited(module: nn.Module, point: str, value: Any) -> Any:
    for edit in _chains.get((module, point), ()):
        replacement = edit(value)
        value = value if replacement is None else replacement
    return value


def _tap(stack: ExitStack, module: Any, point: str, two_streams: bool) -> None:
    """Make the module call its chain of edits. `_attend` does so without being asked."""

    def edited(value: Tensor) -> Tensor:
        if two_streams and point != "pattern":  # XLNet puts tokens before the batch
            return _edited(module, point, value.transpose(0, 1)).transpose(0, 1)
        return _edited(module, point, value)

    def on_input(_: nn.Module, arguments: tuple, options: dict[str, Any]) -> tuple:
        if arguments:
            return (edited(arguments[0]), *arguments[1:]), options
        return arguments, options | {"hidden_states": edited(options["hidden_states"])}

    def on_output(_: nn.Module, __: tuple, output: Any) -> Any:
        # A copy, since a block may add to it in place, as Falcon's does, and a record must last.
        if isinstance(output, tuple):
            return edited(output[0]).clone(), *output[1:]
        return edited(output).clone()

    if point == "before":
        stack.enter_context(module.register_forward_pre_hook(on_input, with_kwargs=True))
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
    if point == "pattern":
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
    # A sliding window is in the mask. checks.py makes sure that no other option matters.
    if (groups := query.shape[1] // key.shape[1]) > 1:
        key, value = key.repeat_interleave(groups, 1), value.repeat_interleave(groups, 1)
    query, key, value = (
        _edited(module, point, each.transpose(1, 2)).transpose(1, 2)
        for point, each in (("query", query), ("key", key), ("value", value))
    )
    key, value, mask = _edited(module, MEMORY, (key, value, attention_mask))
    # As in the fused kernels: Pythia's scores overflow float16.
    wide = torch.promote_types(query.dtype, torch.float32)
    query = query.to(wide) * (query.shape[-1] ** -0.5 if scaling is None else scaling)
    with torch.autocast(query.device.type, enabled=False):
        scores = query @ key.to(wide).mT
    if cap := options.get("softcap"):
        scores = cap * torch.tanh(scores / cap)
    if (bias := options.get("position_bias")) is not None:
        scores = scores + bias
    weights = (scores if mask is None else scores + mask).softmax(-1).to(value.dtype)
    weights = _edited(module, "pattern", weights)
    return _edited(module, "output", (weights @ value).transpose(1, 2)), weights


AttentionInterface.register(PATCHED_ATTENTION, _attend)
# Without a mask function of the same name, padding and causality are silently lost.
AttentionMaskInterface.register(PATCHED_ATTENTION, eager_mask)
