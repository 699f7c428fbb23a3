"""The values by item of a run in format 1, worked out from its examples and arrays."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mutatis.corpus.grouping import linked_ids, prompts_key, text_key
from mutatis.effects.samples import Kind, Sample
from mutatis.results.items import Quantity, item_keys

Named = Iterator[tuple[str, Quantity]]

_TOTALS = ("te", "nde_all", "nie_all", "nie_sum", "full", "circuit", "empty")
_TEST_SETS = {"original": [0], "counterfactual": [1], "augmented": [0, 1]}


@dataclass(frozen=True)
class _Items:
    examples: Sequence[Mapping[str, Any]]
    keys: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, examples: Sequence[Mapping[str, Any]]) -> "_Items":
        return cls(examples, item_keys(examples), linked_ids([*map(_links, examples)]))

    def quantity(
        self, values: Any, kind: Kind = "mean", by: Any = None, layer: int | None = None
    ) -> Quantity:
        return Quantity(Sample(values, self.groups, kind, by), self.keys, layer)


def former_items(run: Any) -> dict[str, Quantity]:
    """`run` is a `StoredRun`. An analysis of the user's own may have no pairs or prompts."""
    examples, arrays = run.examples(), run.arrays()
    if (
        not examples
        or "counterfactual" not in examples[0]
        or not {"spans", "prompt"} & {*examples[0]}
    ):
        return {}
    if not str((run.config.get("analysis") or {}).get("_target_", "mutatis.")).startswith(
        "mutatis."
    ):
        arrays = {name: each for name, each in arrays.items() if each.shape == (len(examples),)}
    read = _READERS.get(str(run.labels.get("job")), _effects)
    found = read(run, arrays, _Items.of(examples))
    return {key: each for key, each in found if each.sample.counted.any()}


def _links(example: Mapping[str, Any]) -> list[str]:
    if "spans" in example:
        group = [f"={example['group_id']}"] if "group_id" in example else []
        return [text_key(example["text"]), text_key(example["counterfactual"]), *group]
    if example.get("group") in (None, ""):
        return [prompts_key(example["prompt"], example["counterfactual"])]
    return [repr(example["group"])]


def _by_layer(layer: int, found: Named) -> Named:
    for key, each in found:
        yield f"layers/{layer}/{key}", replace(each, layer=int(layer))


def _probe(run: Any, arrays: Any, items: _Items) -> Named:
    truth = np.array([[each["from"], each["to"]] for each in items.examples])
    said = [[each["predicted"], each["predicted_counterfactual"]] for each in items.examples]
    right, classes = truth == np.array(said), (truth[:, 0] < truth[:, 1]).astype(float)

    def accuracies(right: np.ndarray) -> Named:
        for name, sides in _TEST_SETS.items():
            hits = right[:, sides].mean(1)
            yield f"test/{name}/accuracy", (plain := items.quantity(hits, "rate"))
            balanced = items.quantity(hits, "balanced_rate", classes)
            yield f"test/{name}/balanced_accuracy", balanced if len(sides) == 1 else plain
        yield "test/pair_consistency", items.quantity(right.min(1), "rate")

    yield from accuracies(right)
    if "scores" in arrays:
        positive = arrays["scores"] > 0
        labels = positive[:, -1] == right  # `predicted` is the last layer's
        for layer, each in zip(arrays["layers"], np.moveaxis(positive, 1, 0), strict=True):
            yield from _by_layer(layer, accuracies(each == labels))
    elif run.labels["layer"] == "all":
        yield from _by_layer(run.table("layers")["layer"].max(), accuracies(right))
    else:
        yield from _by_layer(run.labels["layer"], accuracies(right))


def _scores(run: Any, arrays: Any, items: _Items) -> Named:
    subsets = {"all": np.ones(len(items.keys), dtype=bool)}
    by = (run.config.get("analysis") or {}).get("by") or []
    for column in [by] if isinstance(by, str) else by:
        cells = np.array(
            [str(each.get(column, "")).strip() or "(empty)" for each in items.examples]
        )
        for cell in sorted(set(cells)):
            if run.metrics.get(f"{column}/{cell}/n") == (cells == cell).sum():
                subsets[f"{column}/{cell}"] = cells == cell
    for subset, where in subsets.items():
        for prefix in ("", "changed_"):
            ratio = np.where(where, np.subtract(*arrays[f"{prefix}log_prob"].T), np.nan)
            right = np.where(np.isnan(ratio), np.nan, ratio > 0)
            yield f"{subset}/{prefix}accuracy", items.quantity(right, "rate")
            yield f"{subset}/{prefix}log_ratio", items.quantity(ratio)


def _effects(run: Any, arrays: Any, items: _Items) -> Named:
    """Of any analysis that uses the arrays' usual names."""
    job = run.labels.get("job")
    totals = {name: arrays[name] for name in _TOTALS if name in arrays}
    if job in ("heads", "agreement"):
        totals["nie_sum"] = arrays["nie"].sum((1, 2))
        totals["nde_plus_nie"] = arrays["nde_all"] + arrays["nie_all"]
    subsets = {"all": np.ones(len(items.keys), dtype=bool)}
    subsets |= {name: arrays[name] for name in ("held_out", "filtered") if name in arrays}
    if job == "subsets":  # there, "all" is all the prompts that chose the subsets
        subsets = {"all": ~arrays["held_out"], "held_out/all": arrays["held_out"]}
    for subset, where in subsets.items():
        own = {name: np.where(where, values, np.nan) for name, values in totals.items()}
        for name, values in own.items():
            yield f"{subset}/{name}", items.quantity(values)
        if {"full", "circuit", "empty"} <= own.keys():
            kept, whole = own["circuit"] - own["empty"], own["full"] - own["empty"]
            yield f"{subset}/faithfulness", items.quantity(kept, "ratio", whole)
    for name in ("nie", "nde"):
        for layer, values in enumerate(arrays.get(f"{name}_layer", np.empty((0, 0))).T):
            yield f"layers/{layer}/{name}", items.quantity(values, layer=layer)
        if job != "neurons" and name in arrays and arrays[name].ndim == 3:
            for layer, unit in np.ndindex(arrays[name].shape[1:]):
                key = f"{'tokens' if job == 'tokens' else 'heads'}/{layer}.{unit}/{name}"
                yield key, items.quantity(arrays[name][:, layer, unit], layer=layer)


def _agreement(run: Any, arrays: Any, items: _Items) -> Named:
    yield from _effects(run, arrays, items)
    yield "all/share_all_heads", items.quantity(arrays["nie_all"], "ratio", arrays["te"])
    table = run.table("traced_examples")
    if (traced := _traced_items(table, run.file("pairs.jsonl"))) is None:
        return
    yield "traced/all/accuracy", traced.quantity(table["accuracy"], "rate")
    yield "traced/all/te", traced.quantity(table["te"])
    yield "traced/all/nie_all", traced.quantity(table["nie_all"])
    yield (
        "traced/all/share_all_heads",
        traced.quantity(table["nie_all"], "ratio", table["te"].to_numpy()),
    )
    for column in table.filter(regex=r"^(noun|target)_\d+$"):
        place, layer = column.split("_")
        yield f"layers/{layer}/residual_{place}", traced.quantity(table[column], layer=int(layer))


def _traced_items(table: Any, stored_pairs: bytes) -> _Items | None:
    """Their table has only ids, so the texts come from the run's pairs, if each id names one."""
    pairs = defaultdict(list)
    for pair in map(json.loads, stored_pairs.splitlines()):
        pairs[pair["sent_id"], pair["focus"]].append(pair)
    examples = []
    for row in table.itertuples():
        if len(named := pairs[str(row.sent_id), row.focus]) != 1:
            return None
        examples.append(named[0] | {"starts_from": "text", "forms": [row.relation, row.distance]})
    return _Items.of(examples)


def _steering(run: Any, arrays: Any, items: _Items) -> Named:
    before, other = arrays["log_odds"].T.astype(float)
    was_right = before < 0

    def effects(edit: str, after: np.ndarray) -> Named:
        """Means over the layers of `after` [test, layer]."""
        flipped, dropped = (after > 0).mean(1), was_right - (after < 0).mean(1)
        yield f"{edit}/shift", items.quantity(after.mean(1) - before)
        yield f"{edit}/flip_rate", items.quantity(np.where(was_right, flipped, np.nan), "rate")
        yield f"{edit}/accuracy_drop", items.quantity(dropped)

    yield "all/te", items.quantity(other - before)
    yield "all/accuracy", items.quantity(was_right, "rate")
    yield "all/flip_rate", items.quantity(np.where(was_right, other > 0, np.nan), "rate")
    for name, after in arrays.items():
        if (edit := name.removeprefix("log_odds_")) != name:
            yield from effects(edit, after)
            for column, layer in enumerate(arrays["layers"]):
                yield from _by_layer(layer, effects(edit, after[:, [column]]))


def _adjectives(run: Any, arrays: Any, items: _Items) -> Named:
    names = run.table("adjectives")["adjective"]
    for name, values in zip(names, arrays["individual"].T, strict=True):
        yield f"mean_effect/{name.partition('/')[0]}", items.quantity(values)


def _ate(run: Any, arrays: Any, items: _Items) -> Named:
    yield "individual/norm", items.quantity(run.table("individual")["norm"])


_READERS: dict[str, Callable[[Any, Any, _Items], Named]] = {
    "train": _probe,
    "probe": _probe,
    "scores": _scores,
    "agreement": _agreement,
    "steering": _steering,
    "adjectives": _adjectives,
    "ate": _ate,
}
