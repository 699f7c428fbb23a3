"""Which direction steers best, for a run's finding and for the report."""

from collections.abc import Mapping

import pandas as pd

from mutatis.effects.few_groups import interval_of
from mutatis.effects.ranks import ranked_rates
from mutatis.figures.steering import NAMES
from mutatis.results.items import Quantity

_NO_DIRECTIONS = ("full", "leace", "causal_minus_correlational")


@interval_of("the best direction")
def direction_ranking(quantities: Mapping[str, Quantity]) -> pd.DataFrame:
    """By the share of right answers that each flips."""
    edits = (key.removesuffix("/flip_rate") for key in quantities if key.endswith("/flip_rate"))
    rates = {
        NAMES[edit]: quantities[f"{edit}/flip_rate"].sample
        for edit in edits
        if edit in NAMES and edit not in _NO_DIRECTIONS
    }
    return ranked_rates({name: each for name, each in rates.items() if each.counted.any()})
