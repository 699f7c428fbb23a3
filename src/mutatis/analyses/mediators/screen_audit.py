"""Measures some screened neurons exactly, and reports how far the screen was from them."""

import numpy as np
import pandas as pd

from mutatis.data.prompts import sample
from mutatis.effects.few_groups import interval_of
from mutatis.effects.intervals import Interval, Resamples
from mutatis.figures.screen import screen
from mutatis.mediation.sweeps.neurons import NeuronSweep
from mutatis.mediation.sweeps.selection import masks_of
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

    estimated, exact = sweep.replaced["nie"]
    checks = [("audit", [estimated, exact], in_audit), ("top", [estimated, exact], in_top)]
    if "nde" in sweep.replaced:
        # One neuron's direct effect is nearly the total, which is exact and would flatter it.
        blocked = [sweep.te[rows, None] - direct for direct in sweep.replaced["nde"]]
        checks.append(("direct", blocked, in_audit))
    metrics: dict[str, float] = {}
    for name, pair, columns in checks:
        errors = estimate_errors(*(values[:, columns].ravel() for values in pair))
        metrics |= {f"screen/{name}/{key}": value for key, value in errors.items()}
    if in_audit.any():
        error = _sum_error(
            estimated - exact, Resamples(groups[rows], seed), in_top, in_audit, top.size
        )
        metrics |= error.metrics("screen/nie_sum_error")

    table = pd.DataFrame({"layer": layer, "neuron": neuron, "top": in_top, "audit": in_audit})
    table = table.assign(estimated=estimated.mean(0), exact=exact.mean(0))
    return Result(
        metrics=metrics, tables={"screen": table}, figures={"screen": screen(table, "neurons")}
    )


def estimate_errors(estimated: np.ndarray, exact: np.ndarray) -> dict[str, float]:
    if len(exact) < 2 or not (exact.std() and estimated.std()):
        return {}
    return {
        "correlation": np.corrcoef(estimated, exact)[0, 1],
        "relative_error": float(np.linalg.norm(estimated - exact) / np.linalg.norm(exact)),
        "largest_error": np.abs(estimated - exact).max(),
    }


@interval_of("screen/nie_sum_error")
def _sum_error(
    errors: np.ndarray, prompts: Resamples, in_top: np.ndarray, in_audit: np.ndarray, neurons: int
) -> Interval:
    """The error of the sum over all neurons, from errors [example, measured neuron].

    Small errors of one sign add up. The top neurons are all measured, and the audit stands for
    the rest, so both the prompts and the audit's neurons are samples.
    """
    rest = neurons * (errors * ~in_top)[:, in_audit]
    by_prompt = prompts.mean(errors[:, in_top].sum(1) + rest.mean(1))
    by_neuron = Resamples(np.arange(rest.shape[1])).mean(rest.mean(0))
    below, above = np.hypot(by_prompt[1:] - by_prompt[0], by_neuron[1:] - by_neuron[0])
    return Interval(by_prompt[0], by_prompt[0] - below, by_prompt[0] + above)
