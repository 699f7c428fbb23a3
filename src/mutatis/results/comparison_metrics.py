"""The metrics that can be worked out again, item by item, from what a run has stored."""

import json
import math
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from mutatis.errors import MutatisError
from mutatis.results.comparison_items import Items, Quantity
from mutatis.results.record import Result

Named = Iterator[tuple[str, Quantity]]

_TOTALS = ("te", "nde_all", "nie_all", "nie_sum", "full", "circuit", "empty")
_TEST_SETS = {"original": [0], "counterfactual": [1], "augmented": [0, 1]}


def quantities_of(name: str, result: Result) -> dict[str, Quantity]:
    """Under the keys of its metrics. Each is checked against the figure that the run gave."""
    job, found = result.labels.get("job"), {}
    try:
        if result.examples:
            read = _READERS.get(str(job), _effects)
            found = dict(read(result, Items.of(result.examples)))
        found = {key: each for key, each in found.items() if each.counted.any()}
        for key, each in found.items():
            _check(key, each, result.metrics.get(key))
    except (ValueError, LookupError, TypeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise MutatisError(f"the run {name} is damaged: {cause}") from error
    if not found:
        raise MutatisError(f"{name} cannot be compared: {job or 'it'} stores no values by item")
    return found


def _check(key: str, quantity: Quantity, stated: float | None) -> None:
    sample = quantity.sample(quantity.counted)
    if stated is not None and math.isfinite(stated):
        rounding = 1e-4 * np.abs(sample.linearised()).mean() + 1e-9
        if abs(sample.estimate - stated) > rounding:
            raise ValueError(f"{key} is {stated:.6g}, but its items give {sample.estimate:.6g}")


def _by_layer(layer: int, found: Named, is_default: bool = False) -> Named:
    for key, each in found:
        shown = is_default and each.is_default and key.endswith("/accuracy")
        yield f"layers/{layer}/{key}", replace(each, layer=int(layer), is_default=shown)


def _probe(result: Result, items: Items) -> Named:
    truth = np.array([[each["from"], each["to"]] for each in result.examples])
    said = [[each["predicted"], each["predicted_counterfactual"]] for each in result.examples]
    right, classes = truth == np.array(said), (truth[:, 0] < truth[:, 1]).astype(float)

    def accuracies(right: np.ndarray) -> Named:
        for name, sides in _TEST_SETS.items():
            hits, is_one_side = right[:, sides].mean(1), len(sides) == 1
            yield f"test/{name}/accuracy", Quantity(items, hits, "rate")
            balanced = Quantity(items, hits, "balanced_rate", classes)
            if not is_one_side:  # every pair has both classes
                balanced = Quantity(items, hits, "rate", is_default=False)
            yield f"test/{name}/balanced_accuracy", balanced
        yield "test/pair_consistency", Quantity(items, right.min(1).astype(float), "rate")

    yield from accuracies(right)
    if "scores" in result.arrays:
        positive, layers = result.arrays["scores"] > 0, result.arrays["layers"]
        labels = positive[:, -1] == right  # `predicted` is the last layer's
        for layer, each in zip(layers, np.moveaxis(positive, 1, 0), strict=True):
            yield from _by_layer(layer, accuracies(each == labels), len(layers) > 1)
    elif result.labels["layer"] == "all":
        yield from _by_layer(result.tables["layers"]["layer"].max(), accuracies(right))
    else:
        yield from _by_layer(result.labels["layer"], accuracies(right))


def _scores(result: Result, items: Items) -> Named:
    subsets = {"all": np.ones(len(result.examples), dtype=bool)}
    by = (result.config.get("analysis") or {}).get("by") or []
    for column in [by] if isinstance(by, str) else by:
        cells = np.array(
            [str(each.get(column, "")).strip() or "(empty)" for each in result.examples]
        )
        for cell in sorted(set(cells)):
            if result.metrics.get(f"{column}/{cell}/n") == (cells == cell).sum():
                subsets[f"{column}/{cell}"] = cells == cell
    for subset, where in subsets.items():
        for prefix in ("", "changed_"):
            ratio = np.where(where, np.subtract(*result.arrays[f"{prefix}log_prob"].T), np.nan)
            right = np.where(np.isnan(ratio), np.nan, ratio > 0)
            yield f"{subset}/{prefix}accuracy", Quantity(items, right, "rate")
            yield f"{subset}/{prefix}log_ratio", Quantity(items, ratio)


def _effects(result: Result, items: Items) -> Named:
    """Of any analysis that uses the arrays' usual names."""
    arrays, job = result.arrays, result.labels.get("job")
    totals = {name: arrays[name] for name in _TOTALS if name in arrays}
    if job in ("heads", "agreement"):
        totals["nie_sum"] = arrays["nie"].sum((1, 2))
        totals["nde_plus_nie"] = arrays["nde_all"] + arrays["nie_all"]
    subsets = {"all": np.ones(len(result.examples), dtype=bool)}
    subsets |= {name: arrays[name] for name in ("held_out", "filtered") if name in arrays}
    if job == "subsets":  # there, "all" is all the prompts that chose the subsets
        subsets = {"all": ~arrays["held_out"], "held_out/all": arrays["held_out"]}
    for subset, where in subsets.items():
        is_default = subset != "filtered"  # the filter selects on each run's own outcome
        own = {name: np.where(where, values, np.nan) for name, values in totals.items()}
        for name, values in own.items():
            yield f"{subset}/{name}", Quantity(items, values, is_default=is_default)
        if {"full", "circuit", "empty"} <= own.keys():
            kept, whole = own["circuit"] - own["empty"], own["full"] - own["empty"]
            yield f"{subset}/faithfulness", Quantity(items, kept, "ratio", whole)
    for name in ("nie", "nde"):
        for layer, values in enumerate(arrays.get(f"{name}_layer", np.empty((0, 0))).T):
            yield f"layers/{layer}/{name}", Quantity(items, values, layer=layer, is_default=False)
        if job != "neurons" and name in arrays and arrays[name].ndim == 3:
            for layer, unit in np.ndindex(arrays[name].shape[1:]):
                key = f"{'tokens' if job == 'tokens' else 'heads'}/{layer}.{unit}/{name}"
                values = arrays[name][:, layer, unit]
                yield key, Quantity(items, values, layer=layer, is_default=False)


def _agreement(result: Result, items: Items) -> Named:
    yield from _effects(result, items)
    nie, te = result.arrays["nie_all"], result.arrays["te"]
    yield "all/share_all_heads", Quantity(items, nie, "ratio", te)
    table = result.tables["traced_examples"]
    if (traced := _traced_items(result)) is None:
        return
    nie, te = table["nie_all"].to_numpy(), table["te"].to_numpy()
    yield "traced/all/accuracy", Quantity(traced, table["accuracy"].to_numpy(), "rate")
    yield "traced/all/te", Quantity(traced, te)
    yield "traced/all/nie_all", Quantity(traced, nie)
    yield "traced/all/share_all_heads", Quantity(traced, nie, "ratio", te)
    for column in table.filter(regex=r"^(noun|target)_\d+$"):
        place, layer = column.split("_")
        found = Quantity(traced, table[column].to_numpy(), layer=int(layer), is_default=False)
        yield f"layers/{layer}/residual_{place}", found


def _traced_items(result: Result) -> Items | None:
    """Their table has only ids, so the texts come from the run's pairs, if each id names one."""
    pairs = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        result.artifacts["pairs.jsonl"].write(path := Path(folder) / "pairs.jsonl")
        for pair in map(json.loads, path.read_bytes().splitlines()):
            pairs[pair["sent_id"], pair["focus"]].append(pair)
    examples = []
    for row in result.tables["traced_examples"].itertuples():
        if len(named := pairs[str(row.sent_id), row.focus]) != 1:
            return None
        examples.append(named[0] | {"starts_from": "text", "forms": [row.relation, row.distance]})
    return Items.of(examples)


def _steering(result: Result, items: Items) -> Named:
    before, other = result.arrays["log_odds"].T.astype(float)
    was_right = before < 0

    def effects(edit: str, after: np.ndarray) -> Named:
        """Means over the layers of `after` [test, layer]."""
        flipped, dropped = (after > 0).mean(1), was_right - (after < 0).mean(1)
        yield f"{edit}/shift", Quantity(items, after.mean(1) - before)
        yield f"{edit}/flip_rate", Quantity(items, np.where(was_right, flipped, np.nan), "rate")
        yield f"{edit}/accuracy_drop", Quantity(items, dropped, is_default=False)

    yield "all/te", Quantity(items, other - before)
    yield "all/accuracy", Quantity(items, was_right.astype(float), "rate")
    yield "all/flip_rate", Quantity(items, np.where(was_right, other > 0, np.nan), "rate")
    for name, after in result.arrays.items():
        if (edit := name.removeprefix("log_odds_")) != name:
            yield from effects(edit, after)
            for column, layer in enumerate(result.arrays["layers"]):
                yield from _by_layer(layer, effects(edit, after[:, [column]]))


def _adjectives(result: Result, items: Items) -> Named:
    """The run's own `effect/…` is by default a median, so these have another name."""
    names, effects = result.tables["adjectives"]["adjective"], result.arrays["individual"]
    for name, values in zip(names, effects.T, strict=True):
        yield f"mean_effect/{name.partition('/')[0]}", Quantity(items, values)


def _ate(result: Result, items: Items) -> Named:
    yield "individual/norm", Quantity(items, result.tables["individual"]["norm"].to_numpy())


_READERS: dict[str, Callable[[Result, Items], Named]] = {
    "train": _probe,
    "probe": _probe,
    "scores": _scores,
    "agreement": _agreement,
    "steering": _steering,
    "adjectives": _adjectives,
    "ate": _ate,
}
