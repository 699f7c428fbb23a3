"""What a table of differences does not say by itself."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mutatis.effects.differences import LEAST_P
from mutatis.results.gathering import differing_labels
from mutatis.results.items import Quantity
from mutatis.results.setups import Run

_MOST_NAMED = 4


def notes_on(
    rows: Sequence[Mapping[str, Any]], lacking: Sequence[str], first: Run, second: Run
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
        how = f"paired by sentence, but unpaired in {some([row['metric'] for row in unpaired])}"
    notes = [f"{named[0]} minus {named[1]}: {how}."]
    if any(row["shared"] for row in unpaired):
        notes.append("--shared-items (shared_items=True) pairs the items that both runs count.")
    if any(dropped := np.max([row["dropped"] for row in rows], axis=0)):
        notes.append(
            f"Left out, as only one run counts them: up to {dropped[0]:,} items of {against}"
            f" and {dropped[1]:,} of {name}."
        )
    if lacking:
        notes.append(f"Left out, as only one of the two has values for them: {some(lacking)}.")
    is_by_place = any(row["layer"] is not None for row in rows)
    if is_by_place and first.labels.get("model") != second.labels.get("model"):
        notes.append("The models differ, and layers, heads and tokens are matched by number alone.")
    return notes


def general_notes(
    table: pd.DataFrame,
    runs: Mapping[str, Run],
    found: Mapping[str, Mapping[str, Quantity]],
    tests: int,
    is_chosen: bool,
) -> list[str]:
    notes = [
        f"{name} stores predictions for its last layer only; mutatis rerun stores every layer's."
        for name, each in runs.items()
        if "probe" in each.labels and each.labels["layer"] == "all"
        if name in found and not any(own.layer == 0 for own in found[name].values())
    ]
    if any(each.labels.get("corpus") == "sample" for each in runs.values()):
        notes.append("These figures come from the small, model-written SAMPLE treebank.")
    if not is_chosen:
        stated = {k[:-4]: 0 for run in runs.values() for k in run.metrics if k.endswith("_low")}
        stored = {key: 0 for each in found.values() for key in each}
        if rest := [key for key in stated if key not in stored]:
            notes.append(f"Not compared, for want of values by item: {some(rest)}.")
        shown = set(table["metric"])
        if more := [key for key in stored if key not in shown]:
            notes.append(f"--metrics (metrics=) can also choose {some(more)}.")
    notes.append(f"p_holm is corrected for {tests:,} test{'s' * (tests != 1)}.")
    if tests * LEAST_P > 0.05:
        most = math.floor(0.05 / LEAST_P)
        notes.append(f"With over {most} tests no p_holm can fall below 0.05; choose fewer metrics.")
    return notes


def some(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + f" and {rest:,} more" * (rest > 0)
