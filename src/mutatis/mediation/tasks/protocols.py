"""How prompts are put to a model. A paper's conventions are a named protocol."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from mutatis.errors import MutatisError
from mutatis.mediation.outcomes.metrics import Metric
from mutatis.mediation.sites import Kind

Protocol = Literal["plain", "vig"]
SchemeName = Literal[
    "prefix", "filled", "masked", "prefix_special", "filled_special", "masked_special"
]
Scheme = Literal["auto", 1, 2, 3, 4, 5, 6] | SchemeName
_SCHEME_NAMES = get_args(SchemeName)


@dataclass(frozen=True)
class Conventions:
    scheme: SchemeName
    """What follows the mask while a masked model scores a token, and whether a text has the
    special tokens that its tokenizer adds."""
    metric: Metric
    site: Kind
    """The default site for heads."""
    trims: bool = False
    """Whether texts lose the white space around them, and their invisible characters."""
    apart: bool = False
    """Whether a candidate is tokenised apart from the prompt."""
    first: bool = False
    """Whether only a candidate's first token counts."""
    mean: bool = False
    """Whether a candidate's log-probabilities are averaged, and not summed."""
    join: str | None = None
    """What stands between prompt and candidate. With None, the joining rule decides."""
    start: bool = False
    """Whether a decoder gets a start token, even if its tokenizer adds none."""

    @property
    def has_special_tokens(self) -> bool:
        return self.scheme.endswith("_special")


PLAIN = Conventions("masked_special", "log_odds", "head_output")
VIG = Conventions("prefix", "ratio", "attention", trims=True, apart=True, mean=True, join=" ")
_PROTOCOLS = {"plain": PLAIN, "vig": VIG}


def conventions_of(
    protocol: Protocol, scheme: Scheme = "auto", join: str | None = None, **changes: Any
) -> Conventions:
    """A protocol's, with a data set's `changes`. A `scheme` or `join` that is given wins."""
    if protocol not in _PROTOCOLS:
        raise MutatisError(f"protocol must be plain or vig, not {protocol!r}")
    if scheme in range(1, 1 + len(_SCHEME_NAMES)):
        changes["scheme"] = _SCHEME_NAMES[int(scheme) - 1]
    elif scheme in _SCHEME_NAMES:
        changes["scheme"] = scheme
    elif scheme != "auto":
        names = ", ".join(_SCHEME_NAMES)
        raise MutatisError(f"scheme must be from 1 to 6, or one of {names}, not {scheme!r}")
    if join is not None:
        changes["join"] = join
    return replace(_PROTOCOLS[protocol], **changes)
