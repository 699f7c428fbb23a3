"""Means with intervals, in the shapes that tables and metrics take."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd

from mutatis.corpus.pairs import Contrast
from mutatis.effects.intervals import Interval, Resamples


def interval_columns(found: np.ndarray, name: str = "value") -> dict[str, np.ndarray]:
    """From `Resamples.mean`, flat columns of the mean and its 95% interval."""
    prefix = "" if name == "value" else f"{name}_"
    return dict(zip((name, f"{prefix}low", f"{prefix}high"), found.reshape(3, -1), strict=True))


def mean_table(
    quantities: dict[str, np.ndarray], resamples: Resamples, where: np.ndarray
) -> pd.DataFrame:
    """One row for each per-example quantity: its `n`, `value`, `low` and `high`."""
    means = resamples.mean(np.column_stack(list(quantities.values())), where)
    return pd.DataFrame({"quantity": list(quantities), "n": where.sum(), **interval_columns(means)})


def table_metrics(table: pd.DataFrame, *keys: str) -> dict[str, float]:
    """A table's `value`, `low` and `high`, named by the `keys` columns."""
    metrics: dict[str, float] = {}
    for row in table.to_dict("records"):
        name = "/".join(str(row[key]) for key in keys)
        metrics |= Interval(row["value"], row["low"], row["high"]).metrics(name)
    return metrics


def named(contrast: Contrast, sign: str = "−") -> str:
    """For a title, which must say which way an effect runs."""
    return f"{contrast.feature} ({contrast.first} {sign} {contrast.second})"


def quoted(metrics: Mapping[str, Any], key: str) -> str:
    """A metric and its interval, for a sentence."""
    value = metrics[key]
    bounds = metrics.get(f"{key}_low", np.nan), metrics.get(f"{key}_high", np.nan)
    if not np.isfinite(value):
        return "undefined"
    return str(Interval(value, *bounds)) if np.isfinite(bounds).all() else f"{value:.3f}"


def readable(totals: pd.DataFrame) -> pd.DataFrame:
    """For the terminal: a row for each `quantity`, and a column for each `subset` with rows."""
    columns = {"quantity": list(totals["quantity"].unique())}
    for (subset, n), rows in totals[totals["n"] > 0].groupby(["subset", "n"], sort=False):
        intervals = rows[["value", "low", "high"]].to_numpy()
        columns[f"{subset} (n = {n})"] = [str(Interval(*each)) for each in intervals]
    return pd.DataFrame(columns)


def moments(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """[row, 5]: the means of x, y, x², y² and xy over each row's values."""
    products = (x, y, x * x, y * y, x * y)
    return np.column_stack([each.reshape(len(x), -1).mean(1) for each in products])


def correlation(x: np.ndarray, y: np.ndarray, resamples: Resamples, where: np.ndarray) -> Interval:
    """Pearson's, over all the values of the rows `where`. Its interval is on Fisher's scale."""

    def fisher(mx: Any, my: Any, xx: Any, yy: Any, xy: Any) -> np.ndarray:
        spread = (xx - mx**2) * (yy - my**2)
        spread = np.where(spread > 1e-12 * xx * yy, spread, np.nan)  # a constant has none
        return np.arctanh(np.clip((xy - mx * my) / np.sqrt(spread), -1 + 1e-15, 1 - 1e-15))

    x, y = (each - each[where].mean() if where.any() else each for each in (x, y))
    return Interval(*np.tanh(astuple(resamples.smooth(fisher, moments(x, y), where))).tolist())
