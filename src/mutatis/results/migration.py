"""Run folder format 1 in the terms of format 2. The folder itself is never changed.

There, `KEY` was a sample's own value and `KEY_corrected` the estimate. Its values by item and its
charts, which it did not store, are worked out in `former_items.py` and `former_charts.py`.
"""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

_CORRECTED = "_corrected"
_REVISION = re.compile(r"""revision['"]?[=:] ?['"]?([\w./-]+)""")


def current_metrics(stored: Mapping[str, Any]) -> dict[str, Any]:
    metrics = dict(stored)
    for key in (name.removesuffix(_CORRECTED) for name in stored if name.endswith(_CORRECTED)):
        if key in stored:
            metrics[f"{key}_sample"] = stored[key]
            metrics[key] = metrics.pop(key + _CORRECTED)
    return metrics


def current_table(stored: pd.DataFrame, metrics: Mapping[str, Any]) -> pd.DataFrame:
    """A quantity that has no correction keeps its value, and one lost in noise becomes null."""
    if not {"value", "corrected"} <= set(stored):
        return stored
    has_correction = pd.Series(True, stored.index)
    if "quantity" in stored:
        known = stored["quantity"][stored["corrected"].notna()]
        is_stated = stored["quantity"].map(lambda name: f"{name}_sample" in metrics)
        has_correction = stored["quantity"].isin(known) | is_stated
    return stored.rename(columns={"corrected": "sample"}).assign(
        value=stored["corrected"].astype(float).where(has_correction, stored["value"]),
        sample=stored["value"].where(has_correction),
    )


def current_provenance(stored: Mapping[str, Any], command: str) -> dict[str, Any]:
    """Only the command tells a revision's name, and no interval allowed for a choice."""
    provenance = {**stored, "first_format": 1}
    asked = _REVISION.search(command)
    if asked and asked[1] not in ("None", "null", (stored.get("model") or {}).get("revision")):
        provenance.setdefault("revision_name", asked[1])
    return provenance
