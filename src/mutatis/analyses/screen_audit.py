"""Measures some screened neurons exactly, and reports how far the screen was from them."""

import numpy as np
import pandas as pd

from mutatis.data.prompts import sample
from mutatis.effects.intervals import Interval, Resamples, percentile_interval
from mutatis.figures import neurons as figures
from mutatis.mediation.neurons import NeuronSweep
from mutatis.mediation.selection import masks_of
from mutatis.results.record import Result


def audit_screen(
    sweep: NeuronSweep, groups: np.ndarray, fraction: float, examples: int, neurons: int, seed: int
) -> Result:
    """Refine each layer's top `fraction`, and some random `neurons`, on some random `examples`."""
    top, rows = sweep.top(fraction), sample(len(sweep.examples), examples, seed)
    (audit,) = masks_of([sample(top.size, neurons, seed)], top.shape)
    sweep.refine(rows, top | audit)
    layer, neuron = sweep.exact_neurons.nonzero()
    in_top, in_audit = top[layer, neuron], audit[layer, neuron]

    estimated, exact = sweep.replaced["estimated"], sweep.replaced["exact"]
    # One neuron's direct effect is nearly the total, which is exact and would flatter the screen.
    blocked = [
        sweep.te[rows, None] - sweep.replaced[f"{key}_direct"] for key in ("estimated", "exact")
    ]
    metrics: dict[str, float] = {}
    for name, pair, columns in (
        ("audit", (estimated, exact), in_audit),
        ("top", (estimated, exact), in_top),
        ("direct", blocked, in_audit),
    ):
        errors = _errors(*(values[:, columns].ravel() for values in pair))
        metrics |= {f"screen/{name}/{key}": value for key, value in errors.items()}
    if in_audit.any():
        means = Resamples(groups[rows], seed).means(estimated - exact)
        error = _sum_error(means, in_top, in_audit, top.size, seed)
        metrics |= error.metrics("screen/nie_sum_error")

    table = pd.DataFrame({"layer": layer, "neuron": neuron, "top": in_top, "audit": in_audit})
    table = table.assign(estimated=estimated.mean(0), exact=exact.mean(0))
    return Result(
        metrics=metrics, tables={"screen": table}, figures={"screen": figures.screen(table)}
    )


def _errors(estimated: np.ndarray, exact: np.ndarray) -> dict[str, float]:
    if len(exact) < 2 or not (exact.std() and estimated.std()):
        return {}
    return {
        "correlation": np.corrcoef(estimated, exact)[0, 1],
        "relative_error": float(np.linalg.norm(estimated - exact) / np.linalg.norm(exact)),
        "largest_error": np.abs(estimated - exact).max(),
    }


def _sum_error(
    errors: np.ndarray, in_top: np.ndarray, in_audit: np.ndarray, neurons: int, seed: int
) -> Interval:
    """The error of the sum over all neurons, from mean errors [resample, measured neuron].

    Small errors of one sign add up. The top neurons are all measured, and the audit, which is
    resampled too, stands for the rest.
    """
    rest = (errors * ~in_top)[:, in_audit]
    draws = Resamples(np.arange(rest.shape[1]), seed + 1).weights()
    return percentile_interval(errors[:, in_top].sum(1) + neurons * (draws * rest).mean(1))
