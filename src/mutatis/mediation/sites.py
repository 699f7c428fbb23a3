"""What can be patched."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

from torch import Tensor

from mutatis.errors import MutatisError
from mutatis.models.families import blocks_of, encoder_depth, part_of
from mutatis.models.loading import LanguageModel

Kind = Literal[
    "attention", "output", "neuron", "residual", "query", "key", "value", "resid_pre", "resid_post",
    "attention_output", "mlp_output", "mlp_hidden", "cross_attention", "cross_output",
    "cross_attention_output", "pattern", "head_output",
]  # fmt: skip


class SiteKind(NamedTuple):
    part: str
    """Which of a block's parts holds it, or "stream" for what passes between blocks."""
    point: str
    """Where in that part: "before", "after", or the name of a value inside attention."""
    counts_embedding: bool = False
    """Layer 0 is then before the first block, and layer n belongs to block n - 1."""
    at_the_edit: bool = False
    """By default it is patched at the edited words, and not at every token."""
    needs_equal_lengths: bool = False
    """Its value depends on the token's position, or has an axis of other tokens."""

    @property
    def has_heads(self) -> bool:
        return self.point not in ("before", "after")


SITE_KINDS: dict[str, SiteKind] = {
    "attention": SiteKind("attention", "pattern", needs_equal_lengths=True),
    "output": SiteKind("attention", "output"),
    "neuron": SiteKind("neurons", "after", counts_embedding=True, at_the_edit=True),
    "residual": SiteKind("stream", "before", counts_embedding=True, at_the_edit=True),
    "query": SiteKind("attention", "query", needs_equal_lengths=True),
    "key": SiteKind("attention", "key", needs_equal_lengths=True),
    "value": SiteKind("attention", "value"),
    "resid_pre": SiteKind("stream", "before"),
    "resid_post": SiteKind("stream", "after"),
    "attention_output": SiteKind("attention_output", "after"),
    "mlp_output": SiteKind("mlp_output", "after"),
    "mlp_hidden": SiteKind("mlp_hidden", "before"),
    "cross_attention": SiteKind("cross_attention", "pattern", needs_equal_lengths=True),
    "cross_output": SiteKind("cross_attention", "output"),
    "cross_attention_output": SiteKind("cross_attention_output", "after"),
}
SITE_KINDS |= {"pattern": SITE_KINDS["attention"], "head_output": SITE_KINDS["output"]}
KINDS: tuple[Kind, ...] = get_args(Kind)


def kind_of(name: str) -> SiteKind:
    if name not in SITE_KINDS:
        raise MutatisError(f"no such kind of site: {name!r}; choose from {', '.join(KINDS)}")
    return SITE_KINDS[name]


class Site(NamedTuple):
    """One activation of the network. docs/mediation.md has each kind's shape."""

    kind: str
    layer: int

    @property
    def stage(self) -> int:
        """When the site is computed: 0 in the embedding, n in block n - 1."""
        kind = kind_of(self.kind)
        return self.layer + (not kind.counts_embedding and kind[:2] != ("stream", "before"))

    def block(self, model: LanguageModel) -> int:
        """Among an encoder's blocks and then a decoder's. Cross-attention counts the decoder's."""
        return self.layer + encoder_depth(model.network) * self.kind.startswith("cross")


class Unit(NamedTuple):
    """One head or one coordinate of a site, or with no number all of them."""

    kind: Kind
    layer: int
    number: int | None = None
    tokens: int | Sequence[int] | None = None
    """Positions in the prompt, which count from its end if negative. By default, the kind's own."""
    directions: Tensor | None = None
    """[width] or [count, width]: only what lies in their span is replaced."""


def grid(model: LanguageModel, name: str) -> tuple[int, int]:
    """How many layers have this kind of site, and how many units each has."""
    network, kind = model.network, kind_of(name)
    layers, encoder = len(blocks_of(network)), encoder_depth(network)
    if name.startswith("cross") and not encoder:
        raise MutatisError(f"{model.name} has no {name}: it is no encoder-decoder")
    if name == "neuron" and encoder:
        raise MutatisError("an encoder-decoder has no site neuron; use mlp_output or mlp_hidden")
    layers += kind.counts_embedding - encoder * name.startswith("cross")
    if name == "mlp_hidden":
        reader: Any = part_of(network, 0, name)
        return layers, reader.weight.numel() // network.config.hidden_size
    return layers, getattr(
        network.config, "num_attention_heads" if kind.has_heads else "hidden_size"
    )
