"""Means, intervals and checks of per-example head effects, whatever the examples were."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from mutatis.analyses.means import (
    correlation,
    interval_columns,
    keep_cells,
    moments,
    quoted,
    ties,
)
from mutatis.effects.intervals import Interval, Resamples
from mutatis.effects.ranks import ranks
from mutatis.effects.simultaneous import simultaneous
from mutatis.results.record import Result

Effects = Mapping[str, np.ndarray]
"""As `HeadSweep.effects` gives them."""


def totals(effects: Effects) -> dict[str, np.ndarray]:
    """The whole model's effects, with the two sums that they are compared with."""
    quantities = {"te": effects["te"]}
    if "nde_all" in effects:
        quantities["nde_plus_nie"] = effects["nde_all"] + effects["nie_all"]
        quantities["nde_all"] = effects["nde_all"]
    return quantities | {"nie_all": effects["nie_all"], "nie_sum": effects["nie"].sum((1, 2))}


def keep_heads(result: Result, effects: Effects, groups: np.ndarray) -> None:
    for name in (name for name in ("nie", "nde") if name in effects):
        keep_cells(result, f"layers/{{}}/{name}", effects[f"{name}_layer"], groups)
        keep_cells(result, f"heads/{{}}.{{}}/{name}", effects[name], groups)


def top_metrics(heads: pd.DataFrame, subset: str) -> dict[str, float]:
    """Of the strongest head among the rows of a `heads_table`."""
    top = heads.loc[heads["rank"].idxmin()]
    return {
        f"{subset}/top/{key}": top[key] for key in ("layer", "head", "nie", "nie_low", "nie_high")
    }


def heads_table(
    effects: Effects, resamples: Resamples, where: np.ndarray, top: int = 10
) -> pd.DataFrame:
    """Each head's means, its `rank` by size, and how often a resample puts it in the `top`.

    The intervals hold for all the heads at once, as those of `layers_table` do for the layers.
    """
    nie = resamples.means(effects["nie"], where)
    layer, head = np.indices(nie.shape[1:]).reshape(2, -1)
    strength = np.abs(nie.reshape(len(nie), -1))
    drawn = np.isfinite(strength[1:, 0])
    columns = interval_columns(simultaneous(resamples, effects["nie"], where), "nie")
    if "nde" in effects:
        columns |= interval_columns(simultaneous(resamples, effects["nde"], where), "nde")
    stability = (ranks(strength[1:][drawn], "max") <= top).mean(0) if drawn.any() else np.nan
    columns |= {"rank": ranks(strength[0]), "stability": np.broadcast_to(stability, len(layer))}
    return pd.DataFrame({"layer": layer, "head": head, **columns})


def layers_table(effects: Effects, resamples: Resamples, where: np.ndarray) -> pd.DataFrame:
    """The effects of patching all of a layer's heads together."""
    columns = {"layer": np.arange(effects["nie_layer"].shape[1])}
    for name in ("nie", "nde"):
        if f"{name}_layer" in effects:
            columns |= interval_columns(
                simultaneous(resamples, effects[f"{name}_layer"], where), name
            )
    return pd.DataFrame(columns)


def interaction_points(effects: Effects, where: np.ndarray) -> pd.DataFrame:
    """Both sides of TE - NDE = NIE, for every head of every example."""
    remainder = effects["te"][:, None, None] - effects["nde"]
    return pd.DataFrame(
        {"nie": effects["nie"][where].ravel(), "te_minus_nde": remainder[where].ravel()}
    )


def no_interaction_fit(effects: Effects, resamples: Resamples, where: np.ndarray) -> pd.DataFrame:
    """The least-squares line of TE - NDE on NIE. With no interaction its slope and R² are 1."""
    x, y = effects["nie"], effects["te"][:, None, None] - effects["nde"]

    def slope(mx: Any, my: Any, xx: Any, _: Any, xy: Any) -> Any:
        return (xy - mx * my) / (xx - mx**2)

    r = correlation(x, y, resamples, where)
    squares = np.square([np.clip(0, r.low, r.high), np.maximum(-r.low, r.high)]).tolist()
    fit = {
        "slope": resamples.smooth(slope, moments(x, y), where),
        "intercept": resamples.smooth(lambda *m: m[1] - slope(*m) * m[0], moments(x, y), where),
        "r2": Interval(r.value**2, *squares),
    }
    return pd.DataFrame({"quantity": name, **asdict(each)} for name, each in fit.items())


def head_ties(heads: pd.DataFrame) -> str:
    names = (f"{row.layer}.{row.head}" for row in heads.itertuples())
    return ties(names, heads["nie"].abs())


def finding(heads: pd.DataFrame, metrics: Mapping[str, float]) -> str:
    heads = heads[heads["subset"] == "all"]
    first, *others = heads.nsmallest(3, "rank").itertuples()
    following = " and ".join(f"{row.layer}.{row.head} ({row.nie:.3g})" for row in others)
    after = head_ties(heads) or f", before {following}" * bool(others)
    return (
        f"The strongest head, as layer.head, is {first.layer}.{first.head}"
        f" ({quoted(metrics, 'all/top/nie')}){after}. All heads together carry"
        f" {quoted(metrics, 'all/nie_all')} of a total effect of {quoted(metrics, 'all/te')}."
    )
