"""Charts for the main figures of a run that stored only their pictures, made from its tables."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from mutatis.figures import steering
from mutatis.figures.agreement import residual_traces
from mutatis.figures.charts import Chart
from mutatis.figures.drawing import Described
from mutatis.figures.heads import head_maps
from mutatis.figures.tokens import token_effects


def _head_maps(effect: str, _: Any, heads: Any, layers: Any) -> Described:
    if len(heads.groupby(["subset", "layer"])) != len(layers):
        raise ValueError("heads.csv and layers.csv do not have the same layers")
    return head_maps.describe(heads, layers, effect)


# By figure: the tables that it needs, and its charts from the run's labels and those tables.
_FIGURES: dict[str, tuple[tuple[str, ...], Callable[..., Described]]] = {
    "indirect_effects": (("heads", "layers"), partial(_head_maps, "nie")),
    "direct_effects": (("heads", "layers"), partial(_head_maps, "nde")),
    "tokens": (
        ("tokens",),
        lambda labels, cells: token_effects.describe(
            cells, labels.get("site", ""), "Token" if "prompts" in labels else "Role"
        ),
    ),
    "residual": (
        ("residual", "breakdown"),
        lambda labels, curves, totals: residual_traces.describe(
            curves[curves["subset"] == "all"], totals, labels["metric"]
        ),
    ),
    "reading_and_use": (
        ("reading_and_use",),
        lambda _, rows: steering.reading_and_use.describe(rows, ""),
    ),
    "directions": (("means",), lambda _, means: steering.directions.describe(means, "")),
}
_JOBS = ("heads", "agreement", "tokens", "steering")


def former_charts(
    figure: str, labels: dict[str, Any], table: Callable[[str], Any]
) -> Sequence[Chart]:
    if figure not in _FIGURES or labels.get("job") not in _JOBS:
        return []
    names, describe = _FIGURES[figure]
    tables = [table(name) for name in names]
    return [] if any(each is None for each in tables) else describe(labels, *tables)[0]
