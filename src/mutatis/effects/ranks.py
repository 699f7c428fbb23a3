"""Ranks, in which equal values are tied."""

from collections.abc import Mapping
from dataclasses import astuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from mutatis.effects.samples import Sample


def ranks(scores: ArrayLike, ties: str = "min") -> np.ndarray:
    """From 1 for the largest along the last axis, with NaN last. Tied scores share the first of
    their places, or with "max" the last. Those that differ by rounding alone are tied."""
    rounded = np.nan_to_num(np.asarray(scores, dtype=np.float32), nan=-np.inf)
    return rankdata(-rounded, method=ties, axis=-1).astype(int)


def ranked_rates(rates: Mapping[str, Sample]) -> pd.DataFrame:
    """Rows of `name`, `value`, `low`, `high` and `rank`, best first, with room for that choice."""
    rows = [(name, *astuple(each.best_of(len(rates)))[:3]) for name, each in rates.items()]
    table = pd.DataFrame(rows, columns=["name", "value", "low", "high"])
    return table.assign(rank=ranks(table["value"])).sort_values("rank", kind="stable")
