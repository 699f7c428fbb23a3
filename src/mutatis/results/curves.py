"""Any metric of many runs, against the layer or any setting."""

import difflib
import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle, pairwise
from typing import Any

import pandas as pd

from mutatis.console import notify
from mutatis.errors import MutatisError
from mutatis.figures.charts import Chart, Point, Series
from mutatis.figures.drawing import drawn
from mutatis.figures.plot import Plot
from mutatis.figures.style import COLOUR_OF, MANY_COLOURS, MARKERS
from mutatis.results.frames import gathered, layer_metrics, settings_table, varying
from mutatis.results.gathering import Sources
from mutatis.results.setups import Run

_NUMBERED = re.compile(r"(\D*)(\d+)")  # such as step1000
_WIDE_RANGE = 50  # positive values that span such a factor get a logarithmic axis
_ESTIMATE = ["value", "low", "high"]


def plot(
    runs: Sources, x: str = "layer", y: str | Sequence[str] = (), by: str | Sequence[str] = ()
) -> Plot:
    """The metrics `y` against `x`, with their intervals, and a curve for each value of `by`.

    `x` and `by` are settings, and `x="layer"` also takes each layer of a run at all layers.
    Nothing is averaged: runs that would share a point get curves of their own.
    """
    found = gathered(runs)
    settings, keys = settings_table(found), _listed(y)
    x, *by = (_setting(name, settings) for name in (x, *_listed(by)))
    points = _points(found, settings, x, keys)
    names = _curve_names(points, settings, x, by, len(keys) > 1)
    points = points.assign(series=names)
    places, labels = _axis(points["x"])
    points = points.assign(at=places).sort_values("at", kind="stable")
    curves = {name: points[points["series"] == name] for name in dict.fromkeys(names)}
    series = [
        Series(
            name if len(curves) > 1 else "",
            [Point(*row) for row in rows[["at", *_ESTIMATE]].to_numpy(float).tolist()],
            COLOUR_OF.get(name.partition("=")[2], colour),
            marker,
        )
        for (name, rows), colour, marker in zip(curves.items(), cycle(MANY_COLOURS), cycle(MARKERS))
    ]
    panels = _by_scale(series)
    title = f"{', '.join(keys)} by {x}"
    charts = [
        Chart(
            "curves",
            title if len(panels) == 1 else f"{title}: {'; '.join(each.name for each in panel)}",
            _shared_labels(found),
            keys[0] if len(keys) == 1 else "Value",
            "Layer" if x == "layer" else x,
            panel,
            detail=_detail(curves.values(), settings, x),
            columns=labels,
            log_x=0 if labels or x == "layer" else _log_from(places),
        )
        for panel in panels
    ]
    data = points[["series", "run", "metric", "x", *_ESTIMATE]].rename(columns={"x": x})
    return drawn(charts, data.reset_index(drop=True).infer_objects())


def _by_scale(series: Sequence[Series]) -> list[list[Series]]:
    """One panel, unless some curves are so much larger that the others would lie flat on 0."""

    def size(curve: Series) -> float:
        known = (abs(x) for point in curve.points for x in point[1:] if math.isfinite(x))
        return max(known, default=0)

    sizes = sorted(filter(None, map(size, series)))
    breaks = [larger for smaller, larger in pairwise(sizes) if larger >= _WIDE_RANGE * smaller]
    panels: list[list[Series]] = [[] for _ in range(1 + len(breaks))]
    for curve in series:
        panels[bisect_right(breaks, size(curve))].append(curve)
    return panels


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _setting(name: str, settings: pd.DataFrame) -> str:
    """A setting goes by its dotted name, or by its last one where that is enough."""
    if name in settings or name == "layer":
        return name
    homes = [each for each in settings if each.endswith(f".{name}")]
    if len(homes) == 1:
        return homes[0]
    differing = ", ".join(varying(settings)) or "none"
    raise MutatisError(f"{name!r} names no one setting of these runs; they differ in {differing}")


def _points(
    runs: Mapping[str, Run], settings: pd.DataFrame, x: str, keys: list[str]
) -> pd.DataFrame:
    """A row for each run, metric and place."""
    rows, known = [], dict[str, None]()
    for name, run in runs.items():
        for place, metrics in _placed(run, settings.loc[name].get(x), x):
            known |= dict.fromkeys(metrics)
            for key in (key for key in keys if key in metrics):
                if isinstance(metrics[key], str):
                    raise MutatisError(f"{key} is not a number")
                estimate = (metrics.get(key + end) for end in ("", "_low", "_high"))
                rows.append((name, key, place, *(math.nan if v is None else v for v in estimate)))
    points = pd.DataFrame(rows, columns=["run", "metric", "x", *_ESTIMATE], dtype=object)
    plain = [key for key in known if not key.endswith(("_low", "_high"))]
    where = " by layer" if x == "layer" else ""
    if not plain:
        raise MutatisError(f"these runs have no metrics{where}; give a setting as x")
    if not keys:
        raise MutatisError(f"give a metric as y, such as {', '.join(plain[:6])}")
    for key in keys:
        having = set(points["run"][points["metric"] == key])
        if not having:
            close = difflib.get_close_matches(key, plain, 4, cutoff=0)
            raise MutatisError(f"no run has {key!r}{where}; the closest are {', '.join(close)}")
        if lacking := [name for name in runs if name not in having]:
            notify(f"Left out, for want of {key}{where}: {', '.join(lacking)}")
    return points.astype(dict.fromkeys(_ESTIMATE, float))


def _placed(run: Run, setting: Any, x: str) -> Iterator[tuple[Any, Mapping[str, Any]]]:
    """A run's metrics at each of its places along `x`."""
    if x != "layer":
        yield setting, run.metrics
    elif by_layer := layer_metrics(run.table("layers")):
        yield from by_layer.items()
    elif isinstance(run.labels.get("layer"), int):
        yield run.labels["layer"], run.metrics


def _curve_names(
    points: pd.DataFrame, settings: pd.DataFrame, x: str, by: list[str], has_several: bool
) -> list[str]:
    """Each point's curve: that of `by`, and of any other setting that two of its points need."""
    facts = settings.assign(run=settings.index).loc[points["run"]].reset_index(drop=True)
    facts["y"] = points["metric"]
    told = [*by, *["y"] * has_several]

    def distinct(names: list[str]) -> int:
        return len(set(zip(points["x"], *(facts[name] for name in names), strict=True)))

    for name in [*varying(settings), "run"]:
        if name != x and distinct([*told, name]) > distinct(told):
            told.append(name)
    return [
        ", ".join(row[name] if name == "y" else f"{name}={_written(row[name])}" for name in told)
        or row["y"]
        for row in facts.to_dict("records")
    ]


def _axis(values: pd.Series) -> tuple[list[float], list[str]]:
    """Each value's place, and the places' names if the values are not numbers."""
    distinct = list(dict.fromkeys(values))
    if all(isinstance(each, int | float) and not isinstance(each, bool) for each in distinct):
        return [float(each) for each in values], []
    numbered = {each: match for each in distinct if (match := _NUMBERED.fullmatch(str(each)))}
    if len({match[1] for match in numbered.values()}) == 1:
        if len(numbered) == len(distinct):
            return [float(numbered[each][2]) for each in values], []
        # A name such as "main" or null comes after every number.
        distinct.sort(key=lambda each: int(numbered[each][2]) if each in numbered else math.inf)
    return [float(distinct.index(each)) for each in values], [_written(each) for each in distinct]


def _log_from(places: list[float]) -> float:
    """Where the axis turns logarithmic, or 0 if the places lie close enough for a linear one."""
    positive = [each for each in places if each > 0] or [1]
    is_wide = min(places) >= 0 and max(positive) >= _WIDE_RANGE * min(positive)
    return min(positive) if is_wide else 0


def _shared_labels(runs: Mapping[str, Run]) -> str:
    first, *others = (run.labels for run in runs.values())
    names = ("kind", "model", "feature", "position", "corpus", "prompts", "metric")
    shared = [n for n in names if n in first and all(each.get(n) == first[n] for each in others)]
    return " · ".join(str(first[name]) for name in shared)


def _detail(curves: Iterable[pd.DataFrame], settings: pd.DataFrame, x: str) -> str:
    """A line suggests that nothing but `x` changes along it, so whatever else does is named."""
    changing = {name for rows in curves for name in varying(settings.loc[rows["run"]])}
    # These are other names for one choice.
    same = {"kind": "data"} | {name: name.partition(".")[0] for name in changing if "." in name}
    topic = x.partition(".")[0] if x.endswith((".name", ".path")) else same.get(x, x)
    is_alias = re.compile(r"kind|.*\.(name|path)|model\.revision").fullmatch
    others = {same[name] if is_alias(name) else name for name in changing - {x}} - {topic}
    also = f"; {', '.join(sorted(others))} also changing along a curve" if others else ""
    return f"95% intervals{also}"


def _written(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return f"{value:g}" if isinstance(value, float) else str(value)
