"""Many runs as one table."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from mutatis.console import notify
from mutatis.errors import MutatisError
from mutatis.results.gathering import Sources, named_runs
from mutatis.results.setups import Run, settings_of


def frame(runs: Sources) -> pd.DataFrame:
    """One row a run: its name, the settings in which the runs differ, and its metrics.

    `runs` are folders or results, or a mapping of names to them. A folder of runs stands for those.
    """
    found = gathered(runs)
    settings = settings_table(found)
    metrics = pd.DataFrame([run.metrics for run in found.values()], index=settings.index)
    # A number that is undefined in every run is still a number.
    metrics = metrics.drop(columns="corpus", errors="ignore").fillna(float("nan")).infer_objects()
    shown = settings[varying(settings)].infer_objects()
    shown = shown.rename(columns={name: f"{name} (setting)" for name in metrics})
    return shown.join(metrics).rename_axis("run").reset_index()


def gathered(runs: Sources) -> dict[str, Run]:
    notes: list[str] = []
    found = named_runs(runs, notes)
    for note in notes:
        notify(note)
    if not found:
        raise MutatisError("there is no finished run among those given")
    return found


def settings_table(runs: Mapping[str, Run]) -> pd.DataFrame:
    """By run, its labels and then its settings. A label wins, as layer=12 does over layer=-1."""
    rows = [run.labels | settings_of(run) | run.labels for run in runs.values()]
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[_cell(row.get(name)) for name in names] for row in rows]
    return pd.DataFrame(cells, index=list(runs), columns=names, dtype=object)


def varying(settings: pd.DataFrame) -> list[str]:
    return [str(name) for name, cells in settings.items() if len(set(cells)) > 1]


def layer_metrics(table: pd.DataFrame | None) -> dict[int, dict[str, float]]:
    """A run's table `layers` as metrics by layer, named by a row's text cells and their column."""
    if table is None or "layer" not in table:
        return {}
    texts = [name for name in table.select_dtypes(exclude="number") if name != "layer"]
    by_layer: dict[int, dict[str, float]] = {}
    for row in table.to_dict("records"):
        prefix = "/".join(str(row.pop(name)) for name in texts)
        metrics = by_layer.setdefault(int(row.pop("layer")), {})
        for column, value in row.items():
            metrics[_key(prefix, str(column))] = value
    return by_layer


def _key(prefix: str, column: str) -> str:
    if prefix and column == "value":
        return prefix
    if prefix and column in ("low", "high", "sample"):
        return f"{prefix}_{column}"
    return f"{prefix}/{column}" if prefix else column


def _cell(value: Any) -> Any:
    """A list is shown as it would be typed."""
    return f"[{','.join(map(str, value))}]" if isinstance(value, list | tuple) else value
