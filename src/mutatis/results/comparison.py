"""Later runs against the first: differences, with intervals and p-values."""

import math
import os
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from mutatis.console import notify
from mutatis.effects.differences import LEAST_P, holm, paired_difference, unpaired_difference
from mutatis.errors import MutatisError
from mutatis.results.comparison_formats import checked_path, write_comparison
from mutatis.results.comparison_items import Items, Quantity, aligned, pooled
from mutatis.results.comparison_metrics import quantities_of
from mutatis.results.folder import load_result
from mutatis.results.gathering import Sources, differing_labels, named_runs
from mutatis.results.record import Result
from mutatis.results.setups import Run, Setup

COLUMNS = [
    "run", "metric", "first", "value", "difference", "low", "high", "p", "p_holm", "paired",
    "against", "layer", "n_first", "n",
]  # fmt: skip
_MOST_NAMED = 4

Quantities = Mapping[str, Quantity]


def compare(
    *runs: Sources,
    metrics: str | Sequence[str] = (),
    pool_seeds: bool = False,
    shared_items: bool = False,
    seed: int = 0,
    out: str | os.PathLike | None = None,
) -> pd.DataFrame:
    """Each later run minus the first, with a row for each metric.

    `runs` are folders or Results, or one mapping of names to them. `metrics` are keys, in which
    `*` stands for anything. `pool_seeds` averages runs that differ only in seed, item by item.
    `shared_items` keeps only the items that both runs have, so that they can be paired.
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


def differences(
    named: Mapping[str, Run],
    metrics: str | Sequence[str] = (),
    pool_seeds: bool = False,
    shared_items: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """`compare` for named Results. It prints and writes nothing."""
    if not isinstance(seed, int) or seed < 0:
        raise MutatisError(f"the seed must be a whole number from 0, not {seed!r}")
    runs = {k: v if isinstance(v, Result) else load_result(v.folder) for k, v in named.items()}
    patterns = [metrics] if isinstance(metrics, str) else list(metrics or ())
    sides = (
        _seed_groups(runs) if pool_seeds else {name: {name: each} for name, each in runs.items()}
    )
    if len(sides) < 2:
        why = "these differ only in seed" if len(runs) > 1 else f"there are {len(runs)}"
        raise MutatisError(f"a comparison needs two runs or more, and {why}")
    found = {k: pooled([quantities_of(*run) for run in own.items()]) for k, own in sides.items()}
    results = {name: next(iter(members.values())) for name, members in sides.items()}
    _require_one_scale(results)
    (against, first), *later = found.items()
    notes = [f"{k} pools {', '.join(own)}." for k, own in sides.items() if len(own) > 1]
    if pool_seeds and not notes:
        notes.append("No two runs differ only in seed, so none is pooled.")
    rows: list[dict[str, Any]] = []
    for name, second in later:
        keys = _chosen(first, second, patterns)
        unions: dict[tuple[Items, ...], Items] = {}
        both = {
            k: aligned([first[k], second[k]], unions) for k in keys if k in first and k in second
        }
        own = [
            {"run": name, "metric": key, "against": against} | row
            for key, (a, b) in both.items()
            if (row := _row(a, b, shared_items, seed))
        ]
        if not own:
            what = "item" if both else "such metric" if patterns else "metric"
            known = _some([key for key in first if key in second])
            hint = f"; they have {known}" if known and not both else ""
            raise MutatisError(f"{against} and {name} have no {what} in common{hint}")
        lacking = [key for key in keys if key not in {row["metric"] for row in own}]
        notes += _notes(own, lacking, results[against], results[name])
        rows += own
    for pattern in patterns:
        if not any(_matches(row["metric"], pattern) for row in rows):
            raise MutatisError(f"no metric is {pattern!r}; there are {_some(list(first))}")
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"layer": "Int64"})
    table["p_holm"] = holm(table["p"])
    table.attrs["notes"] = notes + _general_notes(table, runs, found, bool(patterns))
    return table


def _seed_groups(runs: Mapping[str, Result]) -> dict[str, dict[str, Result]]:
    """The runs of each setup, under a name that is the first one's with the seeds."""
    groups: dict[Setup, dict[str, Result]] = {}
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


def _require_one_scale(results: Mapping[str, Result]) -> None:
    scales = {
        str(each.labels["metric"]).replace("logit_difference", "log_odds"): name
        for name, each in results.items()
        if "metric" in each.labels
    }
    if len(scales) > 1:
        which = " and ".join(f"{name} in {scale}" for scale, name in scales.items())
        raise MutatisError(f"the effects are on different scales, {which}; set analysis.metric")


def _chosen(first: Quantities, second: Quantities, patterns: Sequence[str]) -> list[str]:
    every = [*first.items(), *second.items()]
    if patterns:
        return list({key: 0 for key, _ in every if any(_matches(key, p) for p in patterns)})
    return list({key: 0 for key, each in every if each.is_default})


def _matches(key: str, pattern: str) -> bool:
    return key == pattern or fnmatchcase(key, pattern)


def _row(first: Quantity, second: Quantity, shared_items: bool, seed: int) -> dict[str, Any]:
    """For aligned quantities. It is empty if `shared_items` leaves nothing."""
    shared = first.counted & second.counted
    rows = (shared, shared) if shared_items else (first.counted, second.counted)
    if not rows[0].any():
        return {}
    a, b, is_paired = first.sample(rows[0]), second.sample(rows[1]), np.array_equal(*rows)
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
        "dropped": (int((first.counted & ~rows[0]).sum()), int((second.counted & ~rows[1]).sum())),
    }


def _notes(
    rows: Sequence[Mapping[str, Any]], lacking: Sequence[str], first: Result, second: Result
) -> list[str]:
    """What was compared with what, how, and what was left out."""
    name, against, top = rows[0]["run"], rows[0]["against"], rows[0]
    own, theirs = differing_labels(second, [first]), differing_labels(first, [second])
    named = [n + f" ({x})" * bool(x and x not in n) for n, x in ((name, own), (against, theirs))]
    unpaired = [row for row in rows if not row["paired"]]
    how = f"paired by sentence, on the same {top['n']:,} items"
    if len(unpaired) == len(rows):
        how = f"unpaired, on {top['n']:,} and {top['n_first']:,} items"
        how += f", {top['shared']:,} of them shared"
    elif unpaired:
        how = f"paired by sentence, but unpaired in {_some([row['metric'] for row in unpaired])}"
    notes = [f"{named[0]} minus {named[1]}: {how}."]
    if any(row["shared"] for row in unpaired):
        notes.append("--shared-items (shared_items=True) pairs the items that both runs count.")
    if any(dropped := np.max([row["dropped"] for row in rows], axis=0)):
        notes.append(
            f"Left out, as only one run counts them: up to {dropped[0]:,} items of {against}"
            f" and {dropped[1]:,} of {name}."
        )
    if lacking:
        notes.append(f"Left out, as only one of the two has values for them: {_some(lacking)}.")
    is_by_place = any(row["layer"] is not None for row in rows)
    if is_by_place and first.labels.get("model") != second.labels.get("model"):
        notes.append("The models differ, and layers, heads and tokens are matched by number alone.")
    return notes


def _general_notes(
    table: pd.DataFrame,
    runs: Mapping[str, Result],
    found: Mapping[str, Quantities],
    is_chosen: bool,
) -> list[str]:
    notes = [
        f"{name} stores predictions for its last layer only; mutatis rerun stores every layer's."
        for name, each in runs.items()
        if "probe" in each.labels and each.labels["layer"] == "all" and "scores" not in each.arrays
    ]
    if any(each.labels.get("corpus") == "sample" for each in runs.values()):
        notes.append("These figures come from the small, model-written SAMPLE treebank.")
    if not is_chosen:
        stated = {k[:-4]: 0 for run in runs.values() for k in run.metrics if k.endswith("_low")}
        stored = {key: 0 for each in found.values() for key in each}
        if rest := [key for key in stated if key not in stored]:
            notes.append(f"Not compared, for want of values by item: {_some(rest)}.")
        defaults = {key for each in found.values() for key, own in each.items() if own.is_default}
        if more := [key for key in stored if key not in defaults]:
            notes.append(f"--metrics (metrics=) can also choose {_some(more)}.")
    tests = int(table["p"].notna().sum())
    notes.append(f"p_holm is corrected for {tests:,} test{'s' * (tests != 1)}.")
    if tests * LEAST_P > 0.05:
        most = math.floor(0.05 / LEAST_P)
        notes.append(f"With over {most} tests no p_holm can fall below 0.05; choose fewer metrics.")
    return notes


def _some(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + f" and {rest:,} more" * (rest > 0)
