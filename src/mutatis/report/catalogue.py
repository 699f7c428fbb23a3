"""Where each analysis goes in the report, and the metrics that its runs are compared by."""

from collections.abc import Mapping
from typing import NamedTuple


class Entry(NamedTuple):
    section: str
    title: str
    columns: Mapping[str, str]  # from heading to metric


_MEDIATED = {
    "Examples": "all/n",
    "Total effect": "all/te",
    "Indirect, all together": "all/nie_all",
    "Indirect, summed": "all/nie_sum",
    "Direct": "all/nde_all",
}
_TOP_HEAD = {"Top layer": "all/top/layer", "Top head": "all/top/head"}
_PROBES = Entry("probes", "Probes", {})

# In the order of the page.
CATALOGUE = {
    "steering": Entry(
        "use",
        "Steering: the share of agreement flipped, as a mean over layers",
        {
            "Tests": "all/n",
            "Causal probe": "causal/flip_rate",
            "Correlational probe": "correlational/flip_rate",
            "Their difference": "causal_minus_correlational/flip_rate",
            "Paired estimate": "paired/flip_rate",
            "Random": "random/flip_rate",
            "Full patch": "full/flip_rate",
        },
    ),
    "agreement": Entry("use", "Where agreement travels", _MEDIATED | _TOP_HEAD),
    "ate": Entry(
        "effects",
        "Paired and naive estimates",
        {
            "Pairs": "pairs/train",
            "Their cosine": "cosine/paired_naive",
            "One pair’s with the paired": "cosine/individual_paired",
            "Length, paired": "norm/paired",
            "Length, naive": "norm/naive",
        },
    ),
    "geometry": Entry(
        "effects",
        "The first principal component",
        {
            "Pairs": "pairs/train",
            "Share of variance": "pc1/variance",
            "Cosine with the paired estimate": "pc1/cosine_paired",
            "Pairs in order": "pc1/pairs_in_order",
        },
    ),
    "masked": Entry(
        "effects",
        "Masked words: the symmetric KL that is left after a shift",
        {
            f"{word}, {shift}": f"{position}/{shift}/symmetric_kl"
            for position, word in (("det", "Determiner"), ("adj", "Adjective"), ("focus", "Noun"))
            for shift in ("none", "naive", "paired")
        },
    ),
    "adjectives": Entry("effects", "Adjective bias", {"Pairs": "pairs/train"}),
    "heads": Entry(
        "mediation", "Attention heads", _MEDIATED | _TOP_HEAD | {"Total, filtered": "filtered/te"}
    ),
    "neurons": Entry(
        "mediation",
        "Neurons",
        _MEDIATED | {"Total, as in the paper": "stereotype/all/te", "Share exact": "exact_share"},
    ),
    "subsets": Entry(
        "mediation",
        "How few mediators carry as much as all",
        {
            "Examples": "all/n",
            "All together": "all/nie_all",
            "Top-k": "all/top_k/reach",
            "Greedy": "all/greedy/reach",
            "Top-k, held out": "held_out/all/top_k/reach",
            "Greedy, held out": "held_out/all/greedy/reach",
        },
    ),
    "train": _PROBES,
    "probe": _PROBES,
}


def entry_of(job: str) -> Entry:
    """An analysis that is not listed still gets its figures, metrics and command."""
    return CATALOGUE.get(job) or Entry("other", job, {})
