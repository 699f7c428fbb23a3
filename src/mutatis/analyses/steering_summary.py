"""From the log-odds after each edit of the noun to rates, intervals and figures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mutatis.analyses.means import table_metrics
from mutatis.effects.intervals import Interval, Resamples, percentile_interval
from mutatis.figures import steering as figures
from mutatis.results.record import Result

_MEAN = "mean"  # over the layers; picking the best layer would select on the test set

Resampled = dict[tuple[str, str], np.ndarray]
"""By (edit, quantity): [resample, layer]."""


@dataclass(frozen=True)
class Outcomes:
    """Log-odds of the form that does not agree with the starting text, over the one that does."""

    layers: list[int]
    sentences: np.ndarray
    totals: np.ndarray
    """[test, 2]: on the starting text and on the other."""
    after: dict[str, np.ndarray]
    """By edit, [test, layer]."""
    read: dict[str, np.ndarray]
    """By probe, [test, layer]: the share of the two texts' nouns that it reads rightly."""


def steering_result(own: Outcomes, other: Outcomes | None, title: str, seed: int) -> Result:
    """`other` holds the same edits, on tests of the feature that they should leave alone."""
    resamples, (before, after) = Resamples(own.sentences, seed), own.totals.T
    found = _effects(own, resamples)
    found |= {(name, "probe_accuracy"): resamples.means(v) for name, v in own.read.items()}
    for quantity in ("shift", "flip_rate", "probe_accuracy"):
        gain = found["causal", quantity] - found["correlational", quantity]
        found["causal_minus_correlational", quantity] = gain
    metrics = {"all/n": len(before), "all/n_right": int((before < 0).sum())}
    whole = {
        "te": resamples.means(after - before),
        "accuracy": resamples.means(before < 0),
        "flip_rate": resamples.means(after > 0, before < 0),
    }
    if other is not None:
        others = Resamples(other.sentences, seed)
        found |= {(edit, f"other_{q}"): v for (edit, q), v in _effects(other, others).items()}
        metrics["all/other_n"] = len(other.totals)
        whole["other_te"] = others.means(np.diff(other.totals)[:, 0])
    rows = _table(found, own.layers)
    means, layers = rows[rows["layer"] == _MEAN], rows[rows["layer"] != _MEAN]
    means, layers = means.drop(columns="layer"), layers.astype({"layer": int})
    both = _reading_and_use(layers)

    result = Result(
        metrics={**metrics, **table_metrics(means, "edit", "quantity")},
        summary=_summary(means),
        tables={"means": means, "layers": layers, "reading_and_use": both},
        figures={
            "reading_and_use": figures.reading_and_use(both, title),
            "directions": figures.directions(means, title),
            "shift": figures.shifts(layers, title),
            "erasure": figures.erasure(layers, title),
        },
        arrays={"layers": np.array(own.layers), "log_odds": own.totals}
        | {f"log_odds_{edit}": values for edit, values in own.after.items()},
    )
    for name, resampled in whole.items():
        result.metrics |= percentile_interval(resampled).metrics(f"all/{name}")
    return result


def _effects(outcomes: Outcomes, resamples: Resamples) -> Resampled:
    """A flip is counted among the tests that the model had right."""
    before, found = outcomes.totals[:, :1], {}
    for edit, after in outcomes.after.items():
        found[edit, "shift"] = resamples.means(after - before)
        found[edit, "flip_rate"] = resamples.means(after > 0, before[:, 0] < 0)
        found[edit, "accuracy_drop"] = resamples.means((before < 0).astype(float) - (after < 0))
    return found


def _table(found: Resampled, layers: list[int]) -> pd.DataFrame:
    rows = []
    for (edit, quantity), values in found.items():
        for layer, resampled in (*zip(layers, values.T, strict=True), (_MEAN, values.mean(1))):
            each = percentile_interval(resampled)
            rows.append((edit, quantity, layer, each.value, each.low, each.high))
    return pd.DataFrame(rows, columns=["edit", "quantity", "layer", "value", "low", "high"])


def _reading_and_use(layers: pd.DataFrame) -> pd.DataFrame:
    rows = layers.assign(
        role=layers["quantity"].map({"probe_accuracy": "reads", "flip_rate": "uses"}),
        series=layers["edit"].map(figures.NAMES),
    )
    rows = rows[rows["edit"] != "leace"].dropna(subset=["role", "series"])
    return rows[["layer", "role", "series", "value", "low", "high"]]


def _summary(means: pd.DataFrame) -> pd.DataFrame:
    cells = [str(Interval(*each)) for each in means[["value", "low", "high"]].to_numpy()]
    grid = means.assign(cell=cells).pivot(index="edit", columns="quantity", values="cell")
    shown = [name for name in ("flip_rate", "shift", "other_flip_rate") if name in grid]
    grid = grid.loc[means["edit"].unique(), shown].fillna("")
    return grid.rename_axis(index="mean over layers", columns=None).reset_index()
