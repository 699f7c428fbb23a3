"""Which direction steers best."""

import math

from mutatis.effects.few_groups import interval_of
from mutatis.figures.steering import NAMES
from mutatis.report.rankings import Ranking
from mutatis.report.runs import Run

_FLIPPED = "Share of right answers flipped"
_NO_DIRECTIONS = ("full", "leace", "causal_minus_correlational")


def steering_rankings(run: Run) -> list[Ranking]:
    means = run.rows("means") if run.has("tables/reading_and_use.csv") else []
    rates = {r["edit"]: r["value"] for r in means if r["quantity"] == "flip_rate"}
    edits = [e for e, rate in rates.items() if e not in _NO_DIRECTIONS and math.isfinite(rate)]
    if not edits:
        return []
    quantities, rows = run.quantities(), []
    for edit in sorted(edits, key=lambda edit: -rates[edit]):
        with interval_of("the best direction"):
            found = quantities[f"{edit}/flip_rate"].sample.best_of(len(edits))
        rows.append((NAMES.get(edit, edit), rates[edit], found.low, found.high))
    quantity = f"{_FLIPPED}, of {run.metrics.get('all/n_right')}"
    return [Ranking("Best direction", quantity, rows, len(rows))]
