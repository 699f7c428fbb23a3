"""Means with intervals, in the shapes that tables and metrics take."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, astuple
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mutatis.corpus.pairs import Contrast
from mutatis.effects.intervals import Interval, Resamples
from mutatis.effects.ranks import ranks
from mutatis.effects.samples import Sample
from mutatis.results.record import Result

_MOST_NAMED = 3


def interval_columns(found: np.ndarray, name: str = "value") -> dict[str, np.ndarray]:
    """From `Resamples.mean` or `simultaneous`, flat columns of the mean and its 95% interval."""
    prefix = "" if name == "value" else f"{name}_"
    return dict(zip((name, f"{prefix}low", f"{prefix}high"), found.reshape(3, -1), strict=True))


def mean_table(
    result: Result,
    prefix: str,
    quantities: Mapping[str, np.ndarray | Sample],
    resamples: Resamples,
    where: np.ndarray | None = None,
    examples: Sequence[Mapping[str, Any]] | None = None,
) -> pd.DataFrame:
    """Give `result` each quantity's mean over the examples `where`, as the metric PREFIX/QUANTITY.

    Returns a row for each: its `n`, `value`, `low` and `high`.
    """
    where = np.ones(len(resamples.groups), dtype=bool) if where is None else where
    samples = {}
    for name, values in quantities.items():
        sample = values if isinstance(values, Sample) else Sample(values, resamples.groups)
        samples[f"{prefix}/{name}"] = sample.where(where)
    intervals = result.add_means(samples, examples=examples, seed=resamples.seed)
    return pd.DataFrame(
        {"quantity": name, "n": int(where.sum()), **asdict(interval)}
        for name, interval in zip(quantities, intervals.values(), strict=True)
    )


def keep_cells(
    result: Result,
    key: str,
    values: np.ndarray,
    groups: np.ndarray,
    examples: Sequence[Mapping[str, Any]] | None = None,
) -> None:
    """Let runs be compared in each cell of `values` [example, layer, ...], named by `key`."""
    for layer in range(values.shape[1]):
        cells = np.moveaxis(values[:, layer], 0, -1)
        samples = {
            key.format(layer, *at): Sample(cells[at], groups) for at in np.ndindex(cells.shape[:-1])
        }
        result.keep_items(samples, examples, layer)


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


def ties(names: Iterable[Any], scores: ArrayLike) -> str:
    """For the end of a sentence that names the first of the largest: what it is tied with."""
    _, *others = np.array([*map(str, names)])[ranks(scores) == 1]
    if len(others) > _MOST_NAMED:
        return f", in a tie with {len(others):,} others"
    return f", in a tie with {' and '.join(others)}" if others else ""


def readable(totals: pd.DataFrame) -> pd.DataFrame:
    """For the terminal: a row for each `quantity`, and a column for each `subset` with rows."""
    columns = {"quantity": list(totals["quantity"].unique())}
    for (subset, n), rows in totals[totals["n"] > 0].groupby(["subset", "n"], sort=False):
        intervals = rows[["value", "low", "high"]].to_numpy()
        columns[f"{subset} (n = {n})"] = [str(Interval(*each)) for each in intervals]
    return pd.DataFrame(columns)


def readable_grid(rows: pd.DataFrame, key: str, shown: Sequence[str]) -> pd.DataFrame:
    """For the terminal: a row for each `key`, and a column for each `quantity` that is `shown`."""
    cells = [str(Interval(*each)) for each in rows[["value", "low", "high"]].to_numpy()]
    grid = rows.assign(cell=cells).pivot(index=key, columns="quantity", values="cell")
    grid = grid.loc[rows[key].unique(), [name for name in shown if name in grid]].fillna("")
    return grid.rename_axis(columns=None).reset_index()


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
