"""Later runs against the first: differences, with intervals and p-values."""

import math
import os
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from mutatis.console import notify
from mutatis.effects.differences import holm, paired_difference, unpaired_difference
from mutatis.effects.few_groups import gathering_warnings, interval_of
from mutatis.errors import MutatisError
from mutatis.results.catalogue import entry_of
from mutatis.results.comparison_formats import checked_path, write_comparison
from mutatis.results.comparison_notes import general_notes, notes_on, some
from mutatis.results.folder import DAMAGE, cause_of
from mutatis.results.gathering import Sources, named_runs
from mutatis.results.items import Quantity, aligned, pooled
from mutatis.results.setups import Run, Setup

COLUMNS = [
    "run", "metric", "first", "value", "difference", "low", "high", "p", "p_holm", "paired",
    "against", "layer", "n_first", "n", "name",
]  # fmt: skip

Quantities = Mapping[str, Quantity]


def compare(
    *runs: Sources,
    metrics: str | Sequence[str] = (),
    pool_seeds: bool = False,
    shared_items: bool = False,
    seed: int = 0,
    out: str | os.PathLike | None = None,
) -> pd.DataFrame:
    """Each later run minus the first, with a row for each of the analysis's headline metrics.

    `runs` are folders or Results, or one mapping of names to them. `metrics` are other keys, in
    which `*` stands for anything. `pool_seeds` averages runs that differ only in seed, item by
    item. `shared_items` keeps only the items that both runs have, so that they can be paired.
    `out` is a .csv, .md or .tex file. What the table does not say is in its `attrs["notes"]`.
    """
    path, notes = None if out is None else checked_path(out), list[str]()
    named = named_runs(runs[0] if len(runs) == 1 else runs, notes)  # type: ignore[arg-type]
    table = differences(named, metrics, pool_seeds, shared_items, seed)
    table.attrs["notes"] = notes + table.attrs["notes"]
    if path:
        write_comparison(path, table)
    notify("\n".join(table.attrs["notes"]))
    return table


@gathering_warnings()
def differences(
    runs: Mapping[str, Run],
    metrics: str | Sequence[str] = (),
    pool_seeds: bool = False,
    shared_items: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """`compare` for named runs. It prints and writes nothing."""
    if not isinstance(seed, int) or seed < 0:
        raise MutatisError(f"the seed must be a whole number from 0, not {seed!r}")
    patterns = [metrics] if isinstance(metrics, str) else list(metrics or ())
    sides = _seed_groups(runs) if pool_seeds else {name: {name: run} for name, run in runs.items()}
    if len(sides) < 2:
        why = "these differ only in seed" if len(runs) > 1 else f"there are {len(runs)}"
        raise MutatisError(f"a comparison needs two runs or more, and {why}")
    found = {name: _pooled(members) for name, members in sides.items()}
    leaders = {name: next(iter(members.values())) for name, members in sides.items()}
    _require_one_scale(leaders)
    (against, first), *later = found.items()
    names = _names(leaders[against])
    notes = [f"{k} pools {', '.join(own)}." for k, own in sides.items() if len(own) > 1]
    if pool_seeds and not notes:
        notes.append("No two runs differ only in seed, so none is pooled.")

    rows: list[dict[str, Any]] = []
    for name, second in later:
        keys = _chosen({**first, **second}, patterns, leaders[against])
        shared = [key for key in keys if key in first and key in second]
        own = []
        for key in shared:
            with interval_of(key):
                row = difference(first[key], second[key], shared_items, seed)
            if row:
                naming = {"metric": key, "name": _readable(key, names)}
                own.append({"run": name, "against": against} | naming | row)
        if not own:
            what = "item" if shared else "such metric" if patterns else "metric"
            known = some(
                sorted(
                    (key for key in first if key in second),
                    key=lambda k: first[k].layer is not None,
                )
            )
            hint = f"; they have {known}" if known and not shared else ""
            raise MutatisError(f"{against} and {name} have no {what} in common{hint}")
        lacking = [key for key in keys if key not in {row["metric"] for row in own}]
        notes += notes_on(own, lacking, leaders[against], leaders[name])
        rows += own
    for pattern in patterns:
        if not any(_matches(row["metric"], pattern) for row in rows):
            raise MutatisError(f"no metric is {pattern!r}; there are {some(list(first))}")

    table = pd.DataFrame(rows, columns=COLUMNS).astype({"layer": "Int64"})
    tests = _distinct_tests(table, found)
    adjusted = dict(zip(tests.unique(), holm(table["p"][~tests.duplicated()]), strict=True))
    table["p_holm"] = tests.map(adjusted)
    count = sum(map(math.isfinite, adjusted.values()))
    table.attrs["notes"] = notes + general_notes(table, runs, found, count, bool(patterns))
    return table


def difference(
    first: Quantity, second: Quantity, shared_items: bool = False, seed: int = 0
) -> dict[str, Any]:
    """A row of the table. It is empty if `shared_items` leaves nothing."""
    before, after = aligned([first, second])
    shared = before.counted & after.counted
    rows = (shared, shared) if shared_items else (before.counted, after.counted)
    if not rows[0].any():
        return {}
    a, b, is_paired = before.only(rows[0]), after.only(rows[1]), np.array_equal(*rows)
    found = (paired_difference if is_paired else unpaired_difference)(a, b, seed)
    return {
        "first": a.estimate,
        "value": b.estimate,
        "difference": found.value,
        "low": found.low,
        "high": found.high,
        "p": found.p,
        "paired": is_paired,
        "layer": first.layer,
        "n_first": len(a.values),
        "n": len(b.values),
        "shared": int(shared.sum()),
        "dropped": (int((before.counted & ~rows[0]).sum()), int((after.counted & ~rows[1]).sum())),
    }


def checked(key: str, quantity: Quantity, metrics: Mapping[str, Any]) -> Quantity:
    """Refuse items that contradict the figure which their run gave."""
    sample, stated = quantity.sample.only(quantity.sample.counted), metrics.get(key)
    if stated is not None and math.isfinite(stated):
        rounding = 1e-4 * np.abs(sample.linearised()).mean() + 1e-9
        if abs(sample.estimate - stated) > rounding:
            raise ValueError(f"{key} is {stated:.6g}, but its items give {sample.estimate:.6g}")
    return quantity


def _pooled(members: Mapping[str, Run]) -> dict[str, Quantity]:
    parts: dict[str, list[Quantity]] = {}
    for name, run in members.items():
        try:
            own = {key: x for key, x in run.quantities().items() if x.sample.counted.any()}
            for key, each in own.items():
                parts.setdefault(key, []).append(checked(key, each, run.metrics))
        except DAMAGE as error:
            raise MutatisError(f"the run {name} is damaged: {cause_of(error)}") from error
        if not own:
            job = run.labels.get("job") or "it"
            raise MutatisError(f"{name} cannot be compared: {job} stores no values by item")
        if len(members) > 1 and any(each.keys is None for each in own.values()):
            raise MutatisError(f"{name} has no examples, by which to match its items between seeds")
    return {key: pooled(each) for key, each in parts.items()}


def _seed_groups(runs: Mapping[str, Run]) -> dict[str, dict[str, Run]]:
    """The runs of each setup, under a name that is the first one's with the seeds."""
    groups: dict[Setup, dict[str, Run]] = {}
    for name, run in runs.items():
        # The seed draws the pairs, and an untrained model's weights.
        is_untrained = (run.config.get("model") or {}).get("random")
        setup = Setup.of(run).without("seed", "pairs", *["weights"] * bool(is_untrained))
        members = groups.setdefault(setup, {})
        for other, earlier in members.items():
            if earlier.labels.get("seed") == run.labels.get("seed"):
                raise MutatisError(f"{other} and {name} have the same settings and seed; give one")
        members[name] = run
    named = {}
    for members in groups.values():
        seeds = ", ".join(str(each.labels.get("seed")) for each in members.values())
        named[next(iter(members)) + f" (seeds {seeds} pooled)" * (len(members) > 1)] = members
    return named


def _require_one_scale(runs: Mapping[str, Run]) -> None:
    scales = {
        str(each.labels["metric"]).replace("logit_difference", "log_odds"): name
        for name, each in runs.items()
        if "metric" in each.labels
    }
    if len(scales) > 1:
        which = " and ".join(f"{name} in {scale}" for scale, name in scales.items())
        raise MutatisError(f"the effects are on different scales, {which}; set analysis.metric")


def _names(run: Run) -> dict[str, str]:
    """The headings of its analysis's headline metrics, by key."""
    columns = entry_of(str(run.labels.get("job")), run.headline).columns
    return {key: heading for heading, key in columns.items()}


def _readable(key: str, names: Mapping[str, str]) -> str:
    start, *rest = key.split("/", 2)
    if start == "layers" and len(rest) == 2:
        return f"{names.get(rest[1], rest[1])}, layer {rest[0]}"
    return names.get(key, key)


def _chosen(quantities: Quantities, patterns: Sequence[str], run: Run) -> list[str]:
    if patterns:
        return [key for key in quantities if any(_matches(key, each) for each in patterns)]
    # The filter selects on each run's own outcome.
    fair = [key for key in quantities if not key.startswith("filtered/")]
    headline = [key for key in _names(run) if key in fair]
    return headline or [key for key in fair if quantities[key].layer is None]


def _matches(key: str, pattern: str) -> bool:
    return key == pattern or fnmatchcase(key, pattern)


def _distinct_tests(table: pd.DataFrame, found: Mapping[str, Quantities]) -> pd.Series:
    """A name for each row's test. The last layer's is the headline metric's over again."""

    def repeats(run: str, key: str, plain: str) -> bool:
        own = found[run]
        return plain in own and np.array_equal(
            own[key].sample.values, own[plain].sample.values, True
        )

    tests = []
    for row in table.itertuples():
        plain = row.metric.removeprefix(f"layers/{row.layer}/")
        is_last = f"layers/{row.layer + 1}/{plain}" not in found[row.run]
        is_same = is_last and all(repeats(run, row.metric, plain) for run in (row.against, row.run))
        tests.append(f"{row.run}\n{plain if is_same else row.metric}")
    return pd.Series(tests)
