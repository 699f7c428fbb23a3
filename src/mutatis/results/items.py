"""A metric's values by item: how they are stored, and how items are matched between runs."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xxhash
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mutatis.effects.samples import Sample

FILE_NAME = "items.npz"
_PROMPT_PARTS = ("prompt", "counterfactual", "candidates", "text_pair")


@dataclass(frozen=True, eq=False)
class Quantity:
    sample: Sample
    keys: np.ndarray | None = None
    """What each item is, as `item_keys` gives it. With none, no other run's item matches."""
    layer: int | None = None


def item_keys(examples: Iterable[Mapping[str, Any]]) -> np.ndarray:
    """By their texts, since two corpora may use the same ids. A repeat is an item of its own."""
    keys, seen = [], Counter[str]()
    for each in examples:
        if "text" in each and "counterfactual" in each:
            forms = each.get("forms") if "starts_from" in each else None
            identity: Any = [each["text"], each["counterfactual"], forms]
        elif "prompt" in each:
            identity = [each.get(name) for name in _PROMPT_PARTS]
        else:
            identity = each
        seen[text := json.dumps(identity, sort_keys=True, default=str)] += 1
        keys.append(xxhash.xxh3_64_intdigest(f"{text}{seen[text]}".encode()))
    return np.array(keys, dtype=np.uint64)


def aligned(quantities: Sequence[Quantity]) -> list[Sample]:
    """Each over the items of all, in an order that no file's order changes.

    Groups that share an item become one.
    """
    keys = [
        np.arange(len(each.sample.values), dtype=np.uint64) + (number << 32)
        if each.keys is None
        else each.keys
        for number, each in enumerate(quantities)
    ]
    union = np.unique(np.concatenate(keys))
    places = [np.searchsorted(union, each) for each in keys]
    # A graph with an edge from each item to the first item of its group, in every run.
    firsts = []
    for each, rows in zip(quantities, places, strict=True):
        _, first, group = np.unique(each.sample.groups, return_index=True, return_inverse=True)
        firsts.append(rows[first[group]])
    edges = np.concatenate(places), np.concatenate(firsts)
    links = sparse.coo_array((np.ones(len(edges[0])), edges), shape=(len(union), len(union)))
    groups = connected_components(links, directed=False)[1]

    def spread(values: Any, rows: np.ndarray) -> Any:
        whole = np.full(len(union), np.nan)
        whole[rows] = values
        return None if values is None else whole

    return [
        replace(own, values=spread(own.values, rows), groups=groups, by=spread(own.by, rows))
        for own, rows in zip((each.sample for each in quantities), places, strict=True)
    ]


def pooled(parts: Sequence[Quantity]) -> Quantity:
    """Each item's mean over the runs that count it. It remains one item, however many they are."""
    if len(parts) == 1:
        return parts[0]

    def mean(columns: list[Any]) -> np.ndarray:
        return pd.DataFrame(np.column_stack(columns)).mean(axis=1).to_numpy()

    samples = aligned(parts)
    by = None if samples[0].by is None else mean([each.by for each in samples])
    sample = replace(samples[0], values=mean([each.values for each in samples]), by=by)
    return Quantity(sample, np.unique(np.concatenate([x.keys for x in parts])), parts[0].layer)  # type: ignore[misc]


def as_arrays(quantities: Mapping[str, Quantity]) -> dict[str, np.ndarray]:
    """The metrics of one set of items share its keys and groups, and are the rows of one matrix."""
    arrays: dict[str, Any] = {}
    sets: dict[tuple[bytes, bytes], int] = {}
    index = {}
    for name, each in quantities.items():
        sample = each.sample
        groups = np.unique(sample.groups, return_inverse=True)[1]
        keys = np.empty(0, np.uint64) if each.keys is None else each.keys
        number = sets.setdefault((keys.tobytes(), groups.tobytes()), len(sets))
        arrays |= {f"keys_{number}": keys, f"groups_{number}": groups}
        rows = arrays.setdefault(f"values_{number}", [])
        index[name] = {"set": number, "row": len(rows), "has_by": sample.by is not None}
        index[name] |= {"kind": sample.kind, "inflation": sample.inflation, "layer": each.layer}  # type: ignore[dict-item]
        rows += [sample.values] if sample.by is None else [sample.values, sample.by]
    arrays["index"] = np.frombuffer(json.dumps(index).encode(), np.uint8)
    return {name: np.asarray(each) for name, each in arrays.items()}


def from_arrays(arrays: Mapping[str, np.ndarray]) -> dict[str, Quantity]:
    quantities = {}
    for name, entry in json.loads(arrays["index"].tobytes()).items():
        keys, groups, rows = (
            arrays[f"{part}_{entry['set']}"] for part in ("keys", "groups", "values")
        )
        by = rows[entry["row"] + 1] if entry["has_by"] else None
        sample = Sample(rows[entry["row"]], groups, entry["kind"], by, entry["inflation"])
        quantities[name] = Quantity(sample, keys if len(keys) else None, entry["layer"])
    return quantities
