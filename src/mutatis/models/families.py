"""Where a model keeps the parts that mediation patches: found by inspection, or from a row."""

from dataclasses import dataclass
from typing import Any, Literal
from weakref import WeakKeyDictionary

from torch import nn

from mutatis.errors import MutatisError
from mutatis.models import inspection
from mutatis.models.architectures import is_classifier, is_decoder, text_config, text_stack


@dataclass(frozen=True)
class Family:
    """Module paths, as `torch.nn.Module.get_submodule` takes them."""

    objective: Literal["causal", "masked", "permutation", "seq2seq"]
    blocks: str
    """The list of transformer blocks, from the network."""
    attention: str
    """The module that calls transformers' attention interface, from a block."""
    neurons: str
    """The module whose output holds the neurons, from a block; empty for the block itself."""
    head: tuple[str, ...]
    """Modules of the language-model head, which a network that is no classifier must have."""


# A row overrides inspection, and is trusted without its checks.
FAMILIES: dict[str, Family] = {
    "gpt2": Family("causal", "transformer.h", "attn", "mlp", ("transformer.ln_f",)),
    "gpt_neox": Family(
        "causal", "gpt_neox.layers", "attention", "mlp", ("gpt_neox.final_layer_norm",)
    ),
    "llama": Family("causal", "model.layers", "self_attn", "mlp", ("model.norm",)),
    "bert": Family("masked", "bert.encoder.layer", "attention.self", "", ("cls",)),
    "distilbert": Family(
        "masked",
        "distilbert.transformer.layer",
        "attention",
        "",
        ("vocab_transform", "activation", "vocab_layer_norm"),
    ),
    "roberta": Family("masked", "roberta.encoder.layer", "attention.self", "", ("lm_head",)),
    "xlm-roberta": Family("masked", "roberta.encoder.layer", "attention.self", "", ("lm_head",)),
    # XLNet's feed-forward block ends its layer, so the layer's output is that block's.
    "xlnet": Family("permutation", "transformer.layer", "rel_attn", "", ()),
}


_inspected: WeakKeyDictionary[nn.Module, Family] = WeakKeyDictionary()
# By path, since a module would keep its network alive.
_parts: WeakKeyDictionary[nn.Module, list[dict[str, str]]] = WeakKeyDictionary()
_widths: WeakKeyDictionary[nn.Module, dict[str, int]] = WeakKeyDictionary()


def family_of(network: Any) -> Family:
    """For a transformers network, which must carry its language-model or classification head."""
    name = network.config.model_type
    if name not in FAMILIES:
        if network not in _inspected:
            _inspected[network] = _inspect(network)
        return _inspected[network]
    family = FAMILIES[name]
    if family.objective == "masked" and getattr(network.config, "is_decoder", False):
        raise MutatisError(f"mediation runs {name} as a masked model, not with is_decoder=True")
    try:
        for path in (family.blocks, *(() if is_classifier(network) else family.head)):
            network.get_submodule(path)
    except AttributeError:
        loader = "AutoModelForMaskedLM" if family.objective == "masked" else "AutoModelForCausalLM"
        raise MutatisError(
            f"{type(network).__name__} has no module {path!r}; mediation needs the language-model"
            f" head, so load it with {loader}"
        ) from None
    return family


def blocks_of(network: Any) -> list[nn.Module]:
    """With an encoder and a decoder, the encoder's come first."""
    family = family_of(network)
    blocks = list(network.get_submodule(family.blocks))
    if family.objective == "seq2seq":
        decoder = network.get_decoder()
        blocks += decoder.get_submodule(inspection.largest_list(decoder))
    return blocks


def encoder_depth(network: Any) -> int:
    """How many of the blocks belong to the encoder of an encoder-decoder; else 0."""
    family = family_of(network)
    return len(network.get_submodule(family.blocks)) * (family.objective == "seq2seq")


def part_of(network: Any, block: int, name: str) -> nn.Module:
    """A block's "attention", "cross_attention" or "neurons", or one of `inspection.block_parts`.

    Any other name is a module's path within the block.
    """
    family, blocks = family_of(network), blocks_of(network)
    if name in ("attention", "neurons") and network.config.model_type in FAMILIES:
        return blocks[block].get_submodule(getattr(family, name))
    path = _found_parts(network)[block].get(name, name)
    try:
        return blocks[block].get_submodule(path)
    except AttributeError:
        raise MutatisError(
            f"inspection found no {name.replace('_', ' ')} in block {block} of"
            f" {type(network).__name__}, so that site cannot be patched; the residual stream can"
        ) from None


def width_of(network: Any, part: nn.Module, point: str) -> int:
    """Of what enters a block's part ("before"), or of what leaves it ("after")."""
    _found_parts(network)
    if point not in _widths.get(part, {}):
        raise MutatisError(f"{type(part).__name__} does not run once in a pass, so it is no site")
    return _widths[part][point]


def _found_parts(network: Any) -> list[dict[str, str]]:
    if network not in _parts:
        calls = inspection.trace(network)
        _parts[network] = [_paths(each, calls, family_of(network)) for each in blocks_of(network)]
        for call in calls:
            values = {"before": call.input, "after": call.output}
            _widths[call.module] = {
                k: x.shape[-1] for k, x in values.items() if x is not None and x.ndim
            }
    return _parts[network]


def _paths(block: nn.Module, calls: list[inspection.Call], family: Family) -> dict[str, str]:
    parts = inspection.block_parts(block, calls) if family.objective != "permutation" else {}
    names = ("attention", "cross_attention")
    parts |= zip(names, inspection.attention_modules(block), strict=False)
    if "mlp_output" in parts:
        parts["neurons"] = parts["mlp_output"]
    paths = {module: path for path, module in block.named_modules()}
    return {name: paths[module] for name, module in parts.items()}


def _inspect(network: Any) -> Family:
    config, kind = network.config, type(network).__name__
    if network.get_output_embeddings() is None and not is_classifier(network):
        raise MutatisError(
            f"{kind} has no language-model head, which mediation needs; load it with"
            " AutoModelForCausalLM, AutoModelForMaskedLM or AutoModelForSeq2SeqLM"
        )
    if config.is_encoder_decoder and is_classifier(network):
        raise MutatisError(f"{kind} is an encoder-decoder, which cannot be patched as a classifier")
    paths = {module: path for path, module in network.named_modules()}
    stack = network.get_encoder() if config.is_encoder_decoder else text_stack(network)
    blocks = stack.get_submodule(inspection.largest_list(stack))
    calls = inspection.trace(network)
    ran = {call.module for call in calls}
    layers = text_config(network).num_hidden_layers
    is_whole = isinstance(blocks, nn.ModuleList) and len(blocks) == layers
    if not is_whole or not ran.issuperset(blocks):
        raise MutatisError(
            f"{kind} has no list of blocks that each run once, so mediation cannot patch it; if"
            f" it does, name them in FAMILIES[{config.model_type!r}], as docs/extending.md shows"
        )
    if config.is_encoder_decoder:
        return Family("seq2seq", paths[blocks], "", "", ())
    return Family("causal" if is_decoder(config) else "masked", paths[blocks], "", "", ())
