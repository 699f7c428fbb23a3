"""A metric's values by item, and how items are matched between runs."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from mutatis.corpus.grouping import text_key
from mutatis.effects.differences import Kind, Sample


class Items:
    """The pairs or prompts that a run scored. Those that share a link are resampled together."""

    def __init__(self, links: Mapping[str, frozenset[str]]) -> None:
        self.links, self.keys = links, pd.Index(list(links))
        linked = DisjointSet(link for each in links.values() for link in each)
        for first, *others in links.values():
            for other in others:
                linked.merge(first, other)
        self.groups = pd.factorize(pd.Series([linked[min(each)] for each in links.values()]))[0]

    @classmethod
    def of(cls, examples: Iterable[Mapping[str, Any]]) -> "Items":
        """By their texts, since two corpora may use the same ids. The groups are the run's own."""
        links, seen = {}, Counter[str]()
        for each in examples:
            if "text" in each and "spans" in each:
                texts = each["text"], each["counterfactual"]
                key = json.dumps([*texts, each.get("forms") if "starts_from" in each else None])
                own = [*map(text_key, texts), *[f"={each.get('group_id')}"] * ("group_id" in each)]
            else:
                texts, group = (each["prompt"], each["counterfactual"]), each.get("group")
                key = json.dumps([*texts, each.get("candidates")])
                own = [repr(sorted(texts) if group in (None, "") else group)]
            seen[key] += 1
            links[f"{key}{seen[key]}"] = frozenset(own)
        return cls(links)

    @classmethod
    def union(cls, parts: Iterable["Items"]) -> "Items":
        """Sorted, so that no random draw depends on the order of a file."""
        links: dict[str, frozenset[str]] = {}
        for part in parts:
            links |= {key: own | links.get(key, own) for key, own in part.links.items()}
        return cls(dict(sorted(links.items())))


@dataclass(frozen=True)
class Quantity:
    """One metric. `values` and `by` are as in a `Sample`, and NaN for an uncounted item."""

    items: Items
    values: np.ndarray
    kind: Kind = "mean"
    by: np.ndarray | None = None
    layer: int | None = None
    is_default: bool = True

    def __post_init__(self) -> None:
        if self.values.shape != (len(self.items.keys),):
            raise ValueError(
                f"it has {len(self.values)} values for {len(self.items.keys)} examples"
            )

    @property
    def counted(self) -> np.ndarray:
        return ~np.isnan(self.values)

    def sample(self, rows: np.ndarray) -> Sample:
        by = None if self.by is None else self.by[rows].astype(float)
        return Sample(self.values[rows].astype(float), self.items.groups[rows], self.kind, by)


def aligned(
    quantities: Sequence[Quantity], unions: dict[tuple[Items, ...], Items]
) -> list[Quantity]:
    """Each over the items of all. `unions` keeps those, which most of a run's metrics share."""
    if (parts := tuple(each.items for each in quantities)) not in unions:
        unions[parts] = Items.union(parts)
    items, moved = unions[parts], []
    for each in quantities:
        rows = each.items.keys.get_indexer(items.keys)  # -1, where it lacks one, finds the NaN
        by = None if each.by is None else np.append(each.by, np.nan)[rows]
        moved.append(replace(each, items=items, values=np.append(each.values, np.nan)[rows], by=by))
    return moved


def pooled(runs: Sequence[Mapping[str, Quantity]]) -> dict[str, Quantity]:
    """Each item's mean over the runs that count it. It remains one item, however many they are."""

    def mean(columns: list[Any]) -> np.ndarray:
        return pd.DataFrame(np.column_stack(columns)).mean(axis=1).to_numpy()

    found: dict[str, Quantity] = {}
    unions: dict[tuple[Items, ...], Items] = {}
    for name in dict.fromkeys(name for run in runs for name in run):
        parts = aligned([run[name] for run in runs if name in run], unions)
        by = None if parts[0].by is None else mean([each.by for each in parts])
        found[name] = replace(parts[0], values=mean([each.values for each in parts]), by=by)
    return found
