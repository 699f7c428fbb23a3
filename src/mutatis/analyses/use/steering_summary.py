"""From the log-odds after each edit of the noun to rates, intervals and figures."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from mutatis.analyses.means import quoted, readable_grid, ties
from mutatis.effects.few_groups import interval_of
from mutatis.effects.intervals import Interval
from mutatis.effects.samples import Sample
from mutatis.figures import steering as figures
from mutatis.results.record import Result
from mutatis.results.steering import direction_ranking

_DIFFERENCE = "causal_minus_correlational"

Quantities = dict[tuple[str, str], np.ndarray]
"""By (edit, quantity): the values [test, layer], which are NaN for a test that does not count."""


@dataclass(frozen=True)
class Outcomes:
    """Log-odds of the form that does not agree with the starting text, over the one that does."""

    layers: list[int]
    records: list[dict[str, Any]]
    sentences: np.ndarray
    totals: np.ndarray
    """[test, 2]: on the starting text and on the other."""
    after: dict[str, np.ndarray]
    """By edit, [test, layer]."""
    read: dict[str, np.ndarray]
    """By probe, [test, layer]: the share of the two texts' nouns that it reads rightly."""


def steering_result(own: Outcomes, other: Outcomes | None, title: str, seed: int) -> Result:
    """`other` holds the same edits, on tests of the feature that they should leave alone."""
    (before, after), found = own.totals.T, _effects(own)
    found |= {(name, "probe_accuracy"): read for name, read in own.read.items()}
    for quantity in ("shift", "flip_rate", "probe_accuracy") if "correlational" in own.read else ():
        found[_DIFFERENCE, quantity] = found["causal", quantity] - found["correlational", quantity]
    result = Result({"all/n": len(before), "all/n_right": int((before < 0).sum())})
    result.examples = own.records
    flipped = Sample(after > 0, own.sentences, "rate").where(before < 0)
    whole: Any = {"all/te": after - before, "all/accuracy": before < 0, "all/flip_rate": flipped}
    result.add_means(whole, own.sentences, seed=seed)
    rows = _add_edits(result, found, own, seed)
    if other is not None:
        result.metrics["all/other_n"] = len(other.totals)
        total = {"all/other_te": np.diff(other.totals)[:, 0]}
        result.add_means(total, other.sentences, other.records, seed)
        effects = {(edit, f"other_{name}"): each for (edit, name), each in _effects(other).items()}
        rows += _add_edits(result, effects, other, seed)
    table = pd.DataFrame(rows)
    means = table[table["layer"].isna()].drop(columns="layer")
    layers = table.dropna(subset="layer").astype({"layer": int})
    both = _reading_and_use(layers)

    result.summary = _summary(means)
    result.tables = {"means": means, "layers": layers, "reading_and_use": both}
    result.figures = {
        "reading_and_use": figures.reading_and_use(both, title),
        "directions": figures.directions(means, title),
        "shift": figures.shifts(layers, title),
        "erasure": figures.erasure(layers, title),
    }
    result.arrays = {"layers": np.array(own.layers), "log_odds": own.totals}
    result.arrays |= {f"log_odds_{edit}": values for edit, values in own.after.items()}
    for edit in ("correlational", "naive", _DIFFERENCE):  # null with no natural variation
        for quantity in ("shift", "flip_rate"):
            result.metrics.setdefault(f"{edit}/{quantity}", np.nan)
    result.finding = _finding(result)
    return result


def _finding(result: Result) -> str:
    metrics = result.metrics
    accuracy = f"The model's accuracy on the tests is {quoted(metrics, 'all/accuracy')}."
    if not metrics["all/n_right"]:
        return f"{accuracy} It has no right answer for a direction to flip."
    ranking = direction_ranking(result.by_item)
    best = next(ranking.itertuples())
    rate = quoted(Interval(best.value, best.low, best.high).metrics("rate"), "rate")
    return (
        f"{accuracy} The direction that flips most is {best.name!r}, with a share of {rate} of the"
        f" right answers{ties(map(repr, ranking['name']), ranking['value'])}."
        f" The causal probe's flips {quoted(metrics, 'causal/flip_rate')}, and a random one"
        f" {quoted(metrics, 'random/flip_rate')}."
    )


def _effects(outcomes: Outcomes) -> Quantities:
    """A flip is counted among the tests that the model had right."""
    before, found = outcomes.totals[:, :1], {}
    for edit, after in outcomes.after.items():
        found[edit, "shift"] = after - before
        found[edit, "flip_rate"] = np.where(before < 0, after > 0, np.nan)
        found[edit, "accuracy_drop"] = (before < 0).astype(float) - (after < 0)
    return found


def _add_edits(result: Result, found: Quantities, tests: Outcomes, seed: int) -> list[dict]:
    """A row for each layer, and one with none for the mean over layers, which is the metric.

    Picking the best layer would select on the test set.
    """
    by_key = {f"{edit}/{quantity}": (edit, quantity) for edit, quantity in found}
    by_layer: dict[int | None, dict[str, Interval]] = {}
    for column, layer in enumerate(tests.layers):
        own = {
            key: _sample(*at, found[at][:, column], tests.sentences) for key, at in by_key.items()
        }
        result.keep_items({f"layers/{layer}/{k}": v for k, v in own.items()}, tests.records, layer)
        by_layer[layer] = {key: interval_of(key)(x.interval)(seed) for key, x in own.items()}
    means = {key: _sample(*at, found[at].mean(1), tests.sentences) for key, at in by_key.items()}
    by_layer[None] = result.add_means(means, examples=tests.records, seed=seed)
    return [
        {"edit": edit, "quantity": quantity, "layer": layer, **asdict(own[f"{edit}/{quantity}"])}
        for edit, quantity in found
        for layer, own in by_layer.items()
    ]


def _sample(edit: str, quantity: str, values: np.ndarray, groups: np.ndarray) -> Sample:
    if quantity.endswith("shift"):
        return Sample(values, groups)
    if edit != _DIFFERENCE and not quantity.endswith("drop"):
        return Sample(values, groups, "rate")
    # Differences that are averaged over layers lie far from -1 and 1, and are plain means.
    is_graded = not np.isin(values[~np.isnan(values)], (-1, -0.5, 0, 0.5, 1)).all()
    return Sample(values, groups, "mean" if is_graded else "rate_difference")


def _reading_and_use(layers: pd.DataFrame) -> pd.DataFrame:
    rows = layers.assign(
        role=layers["quantity"].map({"probe_accuracy": "reads", "flip_rate": "uses"}),
        series=layers["edit"].map(figures.NAMES),
    )
    rows = rows[rows["edit"] != "leace"].dropna(subset=["role", "series"])
    return rows[["layer", "role", "series", "value", "low", "high"]]


def _summary(means: pd.DataFrame) -> pd.DataFrame:
    grid = readable_grid(means, "edit", ("flip_rate", "shift", "other_flip_rate"))
    return grid.rename(columns={"edit": "mean over layers"})
