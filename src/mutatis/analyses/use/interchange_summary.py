"""From each exchange's shift in the log-odds to CausalGym's scores, with intervals and maps."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from mutatis.analyses.means import interval_columns, quoted, readable_grid, ties
from mutatis.effects.best_cells import as_sample, best_cells, spanning
from mutatis.effects.few_groups import interval_of
from mutatis.effects.intervals import Interval, Resamples
from mutatis.effects.ranks import ranks
from mutatis.effects.samples import Sample
from mutatis.effects.simultaneous import simultaneous
from mutatis.figures import interchange as figures
from mutatis.results.record import Result

_HELD_OUT = "held_out_"
_SHOWN = ("odds", "held_out_odds", "iia", "selectivity")

Scores = dict[str, list[Sample]]
"""By key: its own sample, and then any others that its interval must take in."""


@dataclass(frozen=True)
class Maps:
    odds: dict[str, np.ndarray]
    """By method, [example, layer, region]."""
    control: dict[str, np.ndarray]
    totals: np.ndarray
    groups: np.ndarray
    regions: list[str]


def interchange_result(maps: Maps, title: str, seed: int) -> Result:
    result, rows = Result(), []
    result.add_means({"all/te": np.diff(maps.totals)[:, 0]}, maps.groups, seed=seed)
    result.metrics["all/n"] = len(maps.groups)
    for method in maps.odds:
        for quantity, samples in _scores(maps, method, seed).items():
            with interval_of(key := f"{method}/{quantity}"):
                interval = spanning(*samples, seed=seed)
            result.metrics |= interval.metrics(key)
            rows.append({"method": method, "quantity": quantity, **asdict(interval)})
            if quantity.startswith(_HELD_OUT):  # a maximum is no mean, so no runs compare on it
                result.keep_items({key: samples[0]})
    methods, cells, layers = pd.DataFrame(rows), _cells(maps, seed), _layers(maps, seed)
    result.tables = {"methods": methods, "cells": cells, "layers": layers}
    result.summary = readable_grid(methods, "method", _SHOWN)
    result.figures = {
        "methods": figures.methods(methods, title),
        "layers": figures.layers(layers, title),
    }
    for method, own in cells.groupby("method", sort=False):
        result.figures[f"map_{method}"] = figures.odds_map(own, title, cells["value"].abs().max())
    result.arrays = {"log_odds": maps.totals, "regions": np.array(maps.regions)}
    result.arrays |= {f"odds_{method}": values for method, values in maps.odds.items()}
    result.arrays |= {f"control_odds_{method}": values for method, values in maps.control.items()}
    ranking = result.tables["ranking"] = _ranking(result, maps, seed)
    result.finding = _finding(ranking)
    return result


@interval_of("tables/ranking.csv")
def _ranking(result: Result, maps: Maps, seed: int) -> pd.DataFrame:
    """By the held-out odds, with intervals that hold for all the methods at once."""
    samples = [result.by_item[f"{method}/{_HELD_OUT}odds"].sample for method in maps.odds]
    values = np.column_stack([each.values for each in samples])
    means = interval_columns(simultaneous(Resamples(maps.groups, seed), values))
    table = pd.DataFrame({"name": [figures.NAMES[method] for method in maps.odds], **means})
    return table.assign(rank=ranks(table["value"])).sort_values("rank", kind="stable")


def _finding(ranking: pd.DataFrame) -> str:
    best = next(ranking.itertuples())
    odds = quoted(Interval(best.value, best.low, best.high).metrics("odds"), "odds")
    tied = ties(map(repr, ranking["name"]), ranking["value"])
    return f"The highest held-out odds are those of {best.name!r}, at {odds}{tied}."


def _scores(maps: Maps, method: str, seed: int) -> Scores:
    shifts, groups = maps.odds[method], maps.groups
    prefers = np.where(np.isnan(shifts), np.nan, maps.totals[:, :1, None] + shifts > 0)
    found = {"odds": best_cells(shifts, groups, seed), "iia": best_cells(prefers, groups, seed)}
    if maps.control:
        found["control_odds"] = best_cells(maps.control[method], groups, seed)
    scores: Scores = {}
    for name, best in found.items():
        scores[name] = [as_sample(each, groups, name == "iia") for each in best]
        scores[_HELD_OUT + name] = scores[name][1:]
    if maps.control:
        both = [(own, control) for own in found["odds"] for control in found["control_odds"]]
        scores["selectivity"] = [as_sample(own - control, groups) for own, control in both]
        scores[_HELD_OUT + "selectivity"] = scores["selectivity"][-1:]
    return scores


@interval_of("tables/cells.csv")
def _cells(maps: Maps, seed: int) -> pd.DataFrame:
    """A method's intervals hold for all its cells at once."""
    resamples, tables = Resamples(maps.groups, seed), []
    for method, values in maps.odds.items():
        layer, position = np.indices(values.shape[1:]).reshape(2, -1)
        place = {"layer": layer, "position": position, "region": np.array(maps.regions)[position]}
        counts = {"n": np.count_nonzero(~np.isnan(values), axis=0).ravel()}
        means = interval_columns(simultaneous(resamples, values))
        tables.append(pd.DataFrame({"method": method, **place, **counts, **means}))
    return pd.concat(tables, ignore_index=True)


@interval_of("tables/layers.csv")
def _layers(maps: Maps, seed: int) -> pd.DataFrame:
    resamples, tables = Resamples(maps.groups, seed), []
    for method, values in maps.odds.items():
        means = interval_columns(resamples.mean(best_cells(values, maps.groups, seed).held_out))
        tables.append(pd.DataFrame({"method": method, "layer": range(values.shape[1]), **means}))
    return pd.concat(tables, ignore_index=True)
