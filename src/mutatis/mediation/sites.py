"""What can be patched. A kind of site is one row of `SITE_KINDS`."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from mutatis.errors import MutatisError
from mutatis.models.families import blocks_of, encoder_depth, part_of, width_of
from mutatis.models.loading import LanguageModel

Kind = str
"""A key of `SITE_KINDS`, or another name for one."""

_AFTER_ATTENTION = ("stream", "mlp_output", "mlp_hidden")
_WITHIN_ATTENTION = ("query", "key", "value", "pattern", "output")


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

    @property
    def is_crossing(self) -> bool:
        """Whether it belongs to a decoder's attention to its encoder."""
        return self.part.startswith("cross_attention")

    @property
    def stays_at_its_token(self) -> bool:
        """Whether a change there is known to reach no other token within its own block."""
        is_added = self.part in ("neurons", "attention_output") and self.point == "after"
        is_past_keys = self.point in ("query", "pattern", "output")
        return self.part in _AFTER_ATTENTION or is_added or is_past_keys

    @property
    def token_axis(self) -> int:
        return 2 if self.point == "pattern" else 1


SITE_KINDS: dict[str, SiteKind] = {
    "attention": SiteKind("attention", "pattern", needs_equal_lengths=True),
    "head_output": SiteKind("attention", "output"),
    "query": SiteKind("attention", "query", needs_equal_lengths=True),
    "key": SiteKind("attention", "key", needs_equal_lengths=True),
    "value": SiteKind("attention", "value"),
    "neuron": SiteKind("neurons", "after", counts_embedding=True, at_the_edit=True),
    "residual": SiteKind("stream", "before", counts_embedding=True, at_the_edit=True),
    "resid_pre": SiteKind("stream", "before"),
    "resid_post": SiteKind("stream", "after"),
    "attention_output": SiteKind("attention_output", "after"),
    "mlp_output": SiteKind("mlp_output", "after"),
    "mlp_hidden": SiteKind("mlp_hidden", "before"),
    "cross_attention": SiteKind("cross_attention", "pattern", needs_equal_lengths=True),
    "cross_output": SiteKind("cross_attention", "output"),
    "cross_attention_output": SiteKind("cross_attention_output", "after"),
}
_OTHER_NAMES = {"output": "head_output", "pattern": "attention"}


def kind_named(name: str, heads: bool | None = None) -> Kind:
    """A kind's own name, from any that it has. With `heads`, it must be a head's, or must not."""
    own = _OTHER_NAMES.get(name, name)
    if own not in SITE_KINDS or heads not in (None, SITE_KINDS[own].has_heads):
        fitting = [key for key, kind in SITE_KINDS.items() if heads in (None, kind.has_heads)]
        raise MutatisError(f"no such kind of site here: {name!r}; choose from {', '.join(fitting)}")
    part, point = SITE_KINDS[own][:2]
    is_inside = point in _WITHIN_ATTENTION and part in ("attention", "cross_attention")
    if point not in ("before", "after") and not is_inside:
        raise MutatisError(f"the point of the site {own} must be before or after, not {point!r}")
    return own


def kind_of(name: str) -> SiteKind:
    return SITE_KINDS[kind_named(name)]


class Site(NamedTuple):
    """One activation of the network. docs/mediation.md has each kind's shape."""

    kind: Kind
    layer: int

    @property
    def stage(self) -> int:
        """When the site is computed: 0 in the embedding, n in block n - 1."""
        kind = kind_of(self.kind)
        is_before_its_block = kind.counts_embedding or kind[:2] == ("stream", "before")
        return self.layer if is_before_its_block else self.layer + 1

    def block(self, model: LanguageModel) -> int:
        """Among an encoder's blocks and then a decoder's. Cross-attention counts the decoder's."""
        skipped = encoder_depth(model.network) if kind_of(self.kind).is_crossing else 0
        return skipped + self.layer


class Unit(NamedTuple):
    """One head or one coordinate of a site, or with no number all of them."""

    kind: Kind
    layer: int
    number: int | None = None
    tokens: int | Sequence[int] | None = None
    """Positions in the prompt, which count from its end if negative. By default, the kind's own."""
    directions: Tensor | None = None
    """[width] or [count, width]: only what lies in their span is replaced."""


def layer_count(model: LanguageModel, name: Kind) -> int:
    """How many layers have this kind of site."""
    kind, encoder = kind_of(name), encoder_depth(model.network)
    if kind.is_crossing and not encoder:
        raise MutatisError(f"{model.name} has no {name}: it is no encoder-decoder")
    if kind.part == "neurons" and encoder:
        raise MutatisError("an encoder-decoder has no site neuron; use mlp_output or mlp_hidden")
    blocks = len(blocks_of(model.network)) - (encoder if kind.is_crossing else 0)
    return blocks + kind.counts_embedding


def grid(model: LanguageModel, name: Kind) -> tuple[int, int]:
    """How many layers have this kind of site, and how many units each has."""
    network, kind, layers = model.network, kind_of(name), layer_count(model, name)
    if kind.has_heads:
        return layers, model.config.num_attention_heads
    if kind.part == "neurons":
        _require_one_width(model)
    if kind.part in ("stream", "neurons"):
        return layers, model.config.hidden_size
    part = part_of(network, Site(name, 0).block(model), kind.part)
    return layers, width_of(network, part, kind.point)


def _require_one_width(model: LanguageModel) -> None:
    """The site `neuron` has the embedding as its first row."""
    embedding = model.network.get_input_embeddings().weight.shape[1]
    stream = model.config.hidden_size
    if embedding != stream:
        raise MutatisError(
            f"{model.name} has no site neuron, since its embedding is {embedding} wide and its"
            f" stream {stream}; use residual, mlp_output or mlp_hidden"
        )
