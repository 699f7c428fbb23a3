"""Means with intervals, in the shapes that tables and metrics take."""

import numpy as np
import pandas as pd

from mutatis.effects.intervals import Interval, Resamples, percentile_bounds, percentile_interval


def interval_columns(resampled: np.ndarray, name: str = "value") -> dict[str, np.ndarray]:
    """From `Resamples.means` [resample, ...], flat columns of the mean and its 95% interval."""
    flat = resampled.reshape(len(resampled), -1)
    low, high = percentile_bounds(flat)
    prefix = "" if name == "value" else f"{name}_"
    return {name: flat[0], f"{prefix}low": low, f"{prefix}high": high}


def mean_table(
    quantities: dict[str, np.ndarray], resamples: Resamples, where: np.ndarray
) -> pd.DataFrame:
    """One row for each per-example quantity: its `n`, `value`, `low` and `high`."""
    means = resamples.means(np.column_stack(list(quantities.values())), where)
    return pd.DataFrame({"quantity": list(quantities), "n": where.sum(), **interval_columns(means)})


def table_metrics(table: pd.DataFrame, *keys: str) -> dict[str, float]:
    """A table's `value`, `low` and `high`, named by the `keys` columns."""
    metrics: dict[str, float] = {}
    for row in table.to_dict("records"):
        name = "/".join(str(row[key]) for key in keys)
        metrics |= Interval(row["value"], row["low"], row["high"]).metrics(name)
    return metrics


def readable(totals: pd.DataFrame) -> pd.DataFrame:
    """For the terminal: a row for each `quantity`, and a column for each `subset` with rows."""
    columns = {"quantity": list(totals["quantity"].unique())}
    for (subset, n), rows in totals[totals["n"] > 0].groupby(["subset", "n"], sort=False):
        intervals = rows[["value", "low", "high"]].to_numpy()
        columns[f"{subset} (n = {n})"] = [str(Interval(*each)) for each in intervals]
    return pd.DataFrame(columns)


def correlation(x: np.ndarray, y: np.ndarray, resamples: Resamples, where: np.ndarray) -> Interval:
    """Pearson's, over the rows `where`."""
    x, y = (each - each[where].mean() if where.any() else each for each in (x, y))
    mx, my, xx, yy, xy = resamples.means(np.column_stack([x, y, x * x, y * y, x * y]), where).T
    spread = (xx - mx**2) * (yy - my**2)
    spread = np.where(spread > 1e-12 * xx * yy, spread, np.nan)  # a constant has no correlation
    return percentile_interval((xy - mx * my) / np.sqrt(spread))
