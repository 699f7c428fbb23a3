"""From the log-odds after each edit of the noun to rates, intervals and figures."""

from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from mutatis.analyses.means import quoted, table_metrics
from mutatis.effects.intervals import Interval, Resamples, mean_interval
from mutatis.effects.proportions import proportion, proportion_difference
from mutatis.figures import steering as figures
from mutatis.results.record import Result

_MEAN = "mean"  # over the layers; picking the best layer would select on the test set
_DIFFERENCE = "causal_minus_correlational"

Quantities = dict[tuple[str, str], tuple[np.ndarray, np.ndarray]]
"""By (edit, quantity): the values [test, layer] of the tests that count, and their sentences."""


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
    (before, after), found = own.totals.T, _effects(own)
    found |= {(name, "probe_accuracy"): (read, own.sentences) for name, read in own.read.items()}
    for quantity in ("shift", "flip_rate", "probe_accuracy") if "correlational" in own.read else ():
        (causal, groups), (correlational, _) = (
            found["causal", quantity],
            found["correlational", quantity],
        )
        found[_DIFFERENCE, quantity] = causal - correlational, groups
    metrics = {"all/n": len(before), "all/n_right": int((before < 0).sum())}
    whole = {
        "te": mean_interval(after - before, own.sentences, seed),
        "accuracy": proportion(before < 0, own.sentences),
        "flip_rate": proportion(after[before < 0] > 0, own.sentences[before < 0]),
    }
    if other is not None:
        found |= {(edit, f"other_{q}"): each for (edit, q), each in _effects(other).items()}
        metrics["all/other_n"] = len(other.totals)
        whole["other_te"] = mean_interval(np.diff(other.totals)[:, 0], other.sentences, seed)
    rows = _table(found, own.layers, seed)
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
    for name, interval in whole.items():
        result.metrics |= interval.metrics(f"all/{name}")
    for edit in ("correlational", "naive", _DIFFERENCE):  # null with no natural variation
        for quantity in ("shift", "flip_rate"):
            result.metrics.setdefault(f"{edit}/{quantity}", np.nan)
    shifts = [edit for edit in own.after if edit not in ("leace", "full")]
    best = max(shifts, key=lambda edit: result.metrics[f"{edit}/shift"])
    result.finding = (
        f"The model's accuracy on the tests is {quoted(result.metrics, 'all/accuracy')}."
        f" The direction that moves agreement most is {figures.NAMES.get(best, best)!r}, which"
        f" flips {quoted(result.metrics, f'{best}/flip_rate')} of the tests. The causal probe's"
        f" flips {quoted(result.metrics, 'causal/flip_rate')}, and a random one"
        f" {quoted(result.metrics, 'random/flip_rate')}."
    )
    return result


def _effects(outcomes: Outcomes) -> Quantities:
    """A flip is counted among the tests that the model had right."""
    before, groups, found = outcomes.totals[:, :1], outcomes.sentences, {}
    right = before[:, 0] < 0
    for edit, after in outcomes.after.items():
        found[edit, "shift"] = after - before, groups
        found[edit, "flip_rate"] = (after[right] > 0).astype(float), groups[right]
        found[edit, "accuracy_drop"] = (before < 0).astype(float) - (after < 0), groups
    return found


def _table(found: Quantities, layers: list[int], seed: int) -> pd.DataFrame:
    rows = []
    for (edit, quantity), (values, groups) in found.items():
        columns = np.column_stack([values, values.mean(1)])
        means = Resamples(groups, seed).mean(columns).T
        is_difference = edit == _DIFFERENCE or quantity.endswith("drop")
        for layer, column, mean in zip((*layers, _MEAN), columns.T, means, strict=True):
            # Differences that are averaged over layers lie far from -1 and 1, and are plain means.
            is_graded = is_difference and not np.isin(column, (-1, -0.5, 0, 0.5, 1)).all()
            if not (quantity.endswith("shift") or is_graded):
                mean = astuple(
                    (proportion_difference if is_difference else proportion)(column, groups)
                )
            rows.append((edit, quantity, layer, *mean))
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
