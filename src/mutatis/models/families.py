"""Where each family of models keeps the parts that mediation patches. A family is one row."""

from dataclasses import dataclass
from typing import Any, Literal

from mutatis.errors import MutatisError


@dataclass(frozen=True)
class Family:
    """Module paths, as `torch.nn.Module.get_submodule` takes them."""

    objective: Literal["causal", "masked", "permutation"]
    blocks: str
    """The list of transformer blocks, from the network."""
    attention: str
    """The module that calls transformers' attention interface, from a block."""
    neurons: str
    """The module whose output holds the neurons, from a block; empty for the block itself."""
    head: tuple[str, ...]
    """The modules from the last block on, in order. The output embedding itself may be left out."""
    positions_follow_padding: bool = False
    """Whether position ids start just after the padding token's id, and not at 0."""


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
    "roberta": Family("masked", "roberta.encoder.layer", "attention.self", "", ("lm_head",), True),
    "xlm-roberta": Family(
        "masked", "roberta.encoder.layer", "attention.self", "", ("lm_head",), True
    ),
    # XLNet's feed-forward block ends its layer, so the layer's output is that block's.
    "xlnet": Family("permutation", "transformer.layer", "rel_attn", "", ()),
}


def family_of(network: Any) -> Family:
    """The row for a transformers network, which must carry its language-model head."""
    name = network.config.model_type
    if name not in FAMILIES:
        raise MutatisError(
            f"mediation does not know the family {name!r} (it knows {', '.join(FAMILIES)}); add its"
            f" row with mutatis.models.families.FAMILIES[{name!r}] = Family(objective, blocks,"
            " attention, neurons, head), as docs/extending.md shows"
        )
    family = FAMILIES[name]
    if family.objective == "masked" and getattr(network.config, "is_decoder", False):
        raise MutatisError(f"mediation runs {name} as a masked model, not with is_decoder=True")
    try:
        for path in (family.blocks, *family.head):
            network.get_submodule(path)
    except AttributeError:
        loader = "AutoModelForMaskedLM" if family.objective == "masked" else "AutoModelForCausalLM"
        raise MutatisError(
            f"{type(network).__name__} has no module {path!r}; mediation needs the language-model"
            f" head, so load it with {loader}"
        ) from None
    return family
