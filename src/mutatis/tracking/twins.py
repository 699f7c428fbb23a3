"""Causal minus correlational, for two runs that differ only in the probe's training data.

W&B cannot pair two runs' predictions. So each run leaves its folder's path in the cache, and
whichever of the two ends later finds the other there.
"""

from contextlib import suppress
from pathlib import Path

import pandas as pd
import xxhash

from mutatis.errors import MutatisError
from mutatis.files import write_text
from mutatis.locations import cache_folder
from mutatis.results.comparison import differences
from mutatis.results.folder import load_result
from mutatis.results.record import Result
from mutatis.tracking.naming import setup_name

NAME = "causal_minus_correlational"
_METRICS = ("*/accuracy", "test/pair_consistency")
_OTHER = {"causal": "correlational", "correlational": "causal"}


def twin_differences(folder: Path, result: Result) -> pd.DataFrame | None:
    """Against the latest such run of the other kind, if its folder still holds it."""
    if (kind := result.labels.get("kind")) not in _OTHER:
        return None
    setup = setup_name(result)
    paths = cache_folder() / "twins" / xxhash.xxh3_64_hexdigest(setup.encode())
    write_text(paths / kind, str(folder.resolve()))  # first, so that one of two at once sees both
    twin = Result()
    with suppress(OSError, MutatisError):
        twin = load_result(place := (paths / _OTHER[kind]).read_text(encoding="utf-8"))
    if twin.labels.get("kind") != _OTHER[kind] or setup_name(twin) != setup:
        return None
    runs = [(place, twin), (str(folder.resolve()), result)]
    table = differences(dict(runs if kind == "causal" else runs[::-1]), _METRICS)
    table = table.rename(columns={"first": "correlational", "value": "causal"}).assign(setup=setup)
    shown = ["setup", "metric", "correlational", "causal", "difference", "low", "high"]
    return table[[*shown, "p", "paired", "layer", "run", "against"]]


def layer_steps(table: pd.DataFrame) -> dict[int, dict[str, float]]:
    """By layer, each difference and its bounds, under the keys of W&B's curves."""
    steps: dict[int, dict[str, float]] = {}
    for row in table.dropna(subset="layer").itertuples():
        key = f"layers/{NAME}/{row.metric.split('/', 2)[2]}"
        found = {key: row.difference, f"{key}_low": row.low, f"{key}_high": row.high}
        steps.setdefault(int(row.layer), {}).update(found)
    return steps
