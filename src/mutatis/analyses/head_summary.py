"""Means, intervals and checks of per-example head effects, whatever the examples were."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mutatis.analyses.means import interval_columns, mean_table
from mutatis.effects.intervals import Resamples

Effects = Mapping[str, np.ndarray]
"""As `HeadSweep.effects` gives them."""


def totals_table(effects: Effects, resamples: Resamples, where: np.ndarray) -> pd.DataFrame:
    """The whole model's effects, with the two sums that they are compared with."""
    quantities = {
        "te": effects["te"],
        "nde_plus_nie": effects["nde_all"] + effects["nie_all"],
        "nde_all": effects["nde_all"],
        "nie_all": effects["nie_all"],
        "nie_sum": effects["nie"].sum((1, 2)),
    }
    return mean_table(quantities, resamples, where)


def heads_table(
    effects: Effects, resamples: Resamples, where: np.ndarray, top: int = 10
) -> pd.DataFrame:
    """Each head's means, its `rank` by size, and how often a resample puts it in the `top`."""
    nie = resamples.means(effects["nie"], where)
    layer, head = np.indices(nie.shape[1:]).reshape(2, -1)
    strength = np.abs(nie.reshape(len(nie), -1))
    ranks = 1 + np.argsort(-strength, kind="stable").argsort()
    drawn = np.isfinite(strength[1:, 0])
    columns = interval_columns(nie, "nie")
    if "nde" in effects:
        columns |= interval_columns(resamples.means(effects["nde"], where), "nde")
    stability = (ranks[1:][drawn] <= top).mean(0) if drawn.any() else np.nan
    return pd.DataFrame(
        {"layer": layer, "head": head, **columns, "rank": ranks[0], "stability": stability}
    )


def layers_table(effects: Effects, resamples: Resamples, where: np.ndarray) -> pd.DataFrame:
    """The effects of patching all of a layer's heads together."""
    columns = {"layer": np.arange(effects["nie_layer"].shape[1])}
    for name in ("nie", "nde"):
        if f"{name}_layer" in effects:
            columns |= interval_columns(resamples.means(effects[f"{name}_layer"], where), name)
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
    moments = np.column_stack([each.mean((1, 2)) for each in (x, y, x * x, y * y, x * y)])
    mx, my, xx, yy, xy = resamples.means(moments, where).T
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = (xy - mx * my) / (xx - mx**2)
        fit = {"slope": slope, "intercept": my - slope * mx}
        fit["r2"] = slope * (xy - mx * my) / (yy - my**2)
    columns = interval_columns(np.column_stack(list(fit.values())))
    return pd.DataFrame({"quantity": list(fit), **columns})
