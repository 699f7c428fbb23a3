"""Set each correlational probe beside the causal one that differs from it in nothing else.

Nothing is averaged: every number is one run's own.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

from mutatis.effects.intervals import Interval
from mutatis.report.names import (
    POSITIONS,
    PROBES,
    UNTRAINED,
    corpus_name,
    joined,
    model_name,
    qualifiers,
)
from mutatis.report.runs import Collection, Run
from mutatis.results.setups import DIGESTS, TRAINING_DATA, Setup

KINDS = ("correlational", "causal")
TEST_SETS = ("original", "counterfactual", "augmented")
# More layers than this are a curve, and more values of C a search.
_FEW = 3
# A panel's title has these, the last three only where they differ.
_PANEL = ("corpus", "feature", "max_pairs", "val_fraction", "files")
# A row's label has these anyway. It names any other setting where rows differ in it.
_ROW = ("position", "model", "probe", "trained_on", "folds")

Item = TypeVar("Item")


class Accuracy(NamedTuple):
    value: float
    low: float
    high: float
    balanced: float
    majority: float


@dataclass(frozen=True)
class Score:
    """One probe at one layer."""

    run: Run
    setup: Setup
    kind: str
    layer: int
    marks: tuple[str, ...]  # how it was trained, where its twin need not have been
    tests: Mapping[str, Accuracy]
    validation: float | None
    is_headline: bool  # the layer that the run's metrics and predictions are for
    tuning: str = ""  # the C that a search chose


@dataclass(frozen=True)
class Comparison:
    setup: Setup
    layer: int
    scores: Mapping[str, Score]  # by kind; one may be absent
    variant: str  # what differs, where a setup has several runs of one kind
    panel: str = ""
    label: str = ""
    difference: Interval | None = None  # causal minus correlational, paired

    @property
    def place(self) -> str:
        return POSITIONS.get(self.setup["position"], self.setup["position"])

    @property
    def probe(self) -> str:
        return PROBES.get(self.setup["probe"], self.setup["probe"])

    @property
    def any_score(self) -> Score:
        """For what all of them share, such as the test set."""
        return next(iter(self.scores.values()))

    @property
    def runs(self) -> list[str]:
        return [self.scores[kind].run.name for kind in (*KINDS, "balanced") if kind in self.scores]


def read_scores(found: Collection) -> list[Score]:
    scores = []
    for run in found.runs:
        if run.labels.get("kind") in (*KINDS, "balanced") and "probe" in run.labels:
            with found.noting_damage(run.name, "its accuracies"):
                scores += _scores(run)
    return _tuned(scores)


def headline_comparisons(scores: Iterable[Score]) -> list[Comparison]:
    """The rows of Figure 8. A sweep over layers is there by its last layer."""
    rows = []
    for group in grouped(_compared(s for s in scores if s.is_headline), lambda row: row.setup):
        layers = {row.layer for row in group}
        rows += [row for row in group if len(layers) <= _FEW or row.layer == max(layers)]
    return _named(rows, by_layer=True)


def layer_curves(scores: Iterable[Score]) -> list[list[Comparison]]:
    """The comparisons of each setup that was run at several layers, in order of layer."""
    curves = grouped(_compared(scores), lambda row: (row.setup, row.variant))
    rows = _named([row for curve in curves if len(curve) > 1 for row in curve], by_layer=False)
    return grouped(rows, lambda row: (row.setup, row.variant))


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def prominence(row: Comparison) -> float:
    """A row's claim to be the headline: the fall in its correlational probe.

    A fall lies within ±1, so a lone probe comes after all twins, and a control or the sample last.
    """
    if _has_learnt_nothing(row):
        return -9
    is_evidence = row.setup["corpus"] != "sample" and not row.setup["model"].endswith(UNTRAINED)
    standing = 3 * len(row.scores.keys() & set(KINDS)) + 9 * is_evidence
    if "correlational" not in row.scores:
        return standing - 2
    tests = row.scores["correlational"].tests
    return standing + tests["original"].value - tests["augmented"].value


def has_one_difference(rows: Sequence[Comparison]) -> bool:
    return sum(row.difference is not None for row in rows) == 1


def headline(rows: Sequence[Comparison]) -> str:
    return sentence(max(rows, key=prominence), has_one_difference(rows)) if rows else ""


def _has_learnt_nothing(row: Comparison) -> bool:
    """A probe that mostly guesses the commoner class falls furthest, and that shows nothing."""
    score = row.scores.get("correlational")
    return score is not None and score.tests["original"].value <= score.tests["original"].majority


def sentence(row: Comparison, is_alone: bool) -> str:
    """A row that was chosen from several gets no interval, which would not allow for that."""
    if _has_learnt_nothing(row):
        return "No correlational probe here beats the majority class on the original sentences."
    setup, tests = row.setup, {kind: score.tests for kind, score in row.scores.items()}
    reads = f"{setup['feature']} from {setup['model']}’s {row.place}"
    probe = row.probe
    if "correlational" not in tests:
        kind = "causal" if "causal" in tests else "balanced"
        advice = "; run data=original to compare a correlational one"
        return (
            f"On {setup['corpus']}, a {kind} {probe} probe reads {reads} with accuracy"
            f" {tests[kind]['augmented'].value:.3f} on sentences and their counterfactuals"
            f"{advice if tests[kind]['original'].majority < 1 else ''}."
        )
    original, augmented = (tests["correlational"][name] for name in ("original", "augmented"))
    link = "but" if original.value - augmented.value >= 0.01 else "and"
    text = (
        f"On {setup['corpus']}, a correlational {probe} probe reads {reads} with accuracy "
        f"{original.value:.3f} (majority class {original.majority:.3f}), {link} "
        f"{augmented.value:.3f} once counterfactuals join the test set"
    )
    if "causal" not in tests:
        return f"{text}; run data=augmented to compare a causal one."
    causal = tests["causal"]["augmented"].value
    has_bounds = is_alone and row.difference and math.isfinite(row.difference.low)
    paired = f": a paired difference of {row.difference}" if has_bounds else ""
    return f"{text}, where the causal probe scores {causal:.3f}{paired}."


def _scores(run: Run) -> list[Score]:
    labels = run.labels
    names = {name: str(labels[name]) for name in ("feature", "position", "probe")}
    names |= {"model": model_name(labels["model"]), "corpus": corpus_name(labels["corpus"])}
    setup = run.setup.without(*TRAINING_DATA, "layer", "job").replaced(**names)
    hash(tuple(setup[name] for name in (*_PANEL, "C")))  # a list where a number belongs is damage
    if labels["layer"] == "all":
        by_layer = {int(row["layer"]): row for row in run.rows("layers")}
        last = max(by_layer)
        if any(_accuracy(by_layer[last], n) != _accuracy(run.metrics, n) for n in TEST_SETS):
            raise ValueError("layers.csv does not end in the layer that metrics.json is for")
        by_layer[last] = run.metrics
    else:
        by_layer = {int(labels["layer"]): run.metrics}
    marks = {
        "matched size": run.setup["match_size"],
        "approximate kernel": run.provenance.get("approximate_kernel"),
    }
    return [
        Score(
            run=run,
            setup=setup,
            kind=labels["kind"],
            layer=layer,
            marks=tuple(name for name, applies in marks.items() if applies),
            tests={name: _accuracy(metrics, name) for name in TEST_SETS},
            validation=_validation(metrics, labels["kind"]),
            is_headline=metrics is run.metrics,
        )
        for layer, metrics in by_layer.items()
    ]


def _accuracy(metrics: Mapping[str, Any], test_set: str) -> Accuracy:
    keys = ("accuracy", "accuracy_low", "accuracy_high", "balanced_accuracy", "majority")
    found = [metrics[f"test/{test_set}/{key}"] for key in keys]
    if any(bound is None or math.isnan(bound) for bound in found[1:3]):
        found[1:3] = 0, 1  # one test sentence rules nothing out
    if found[3] is None or math.isnan(found[3]):
        found[3] = found[0]  # with one class, there is nothing to balance
    values = [float(each) for each in found]
    if not all(0 <= round(value, 6) <= 1 for value in values):
        raise ValueError(f"test/{test_set} has a value outside 0 to 1")
    return Accuracy(*values)


def _validation(metrics: Mapping[str, Any], kind: str) -> float | None:
    """On the kind of data that the probe was trained on: the correlational one sees no other."""
    value = metrics.get(f"val/{'augmented' if kind == 'causal' else 'original'}/accuracy")
    return float(value) if value is not None and math.isfinite(value) else None


def _tuned(scores: list[Score]) -> list[Score]:
    """Of a search over C, only the probe of each kind and layer that is best on validation."""
    kept = []
    for group in grouped(scores, lambda score: score.setup.without("C")):
        is_search = len({score.setup["C"] for score in group}) > _FEW
        if not is_search or any(score.validation is None for score in group):
            kept += group
            continue
        for trials in grouped(group, lambda score: (score.kind, score.layer, score.marks)):
            best = max(trials, key=lambda score: score.validation or 0)
            tuning = f"{best.kind} C={best.setup['C']:.3g}" + f" (best of {len(trials)})" * (
                len(trials) > 1
            )
            kept.append(replace(best, setup=best.setup.replaced(C="tuned"), tuning=tuning))
    return kept


def _compared(scores: Iterable[Score]) -> list[Comparison]:
    rows = []
    for group in grouped(scores, lambda score: (score.setup, score.layer)):
        # A repeat with the same numbers counts once. One with other numbers gets a row of its own.
        distinct = {(s.kind, s.marks, _rounded(s)): s for s in group}.values()
        sides = grouped(sorted(distinct, key=lambda s: s.marks), lambda score: score.kind)
        chosen = [
            {side[0].kind: side[min(index, len(side) - 1)] for side in sides}
            for index in range(max(map(len, sides)))
        ]
        marks = [sorted({mark for s in both.values() for mark in s.marks}) for both in chosen]
        for index, both in enumerate(chosen):
            repeats = marks[:index].count(marks[index])
            variant = joined(*marks[index], f"rerun {repeats}" * bool(repeats))
            rows.append(Comparison(group[0].setup, group[0].layer, both, variant))
    return rows


def _rounded(score: Score) -> tuple[float, ...]:
    return tuple(round(value, 6) for test in score.tests.values() for value in test)


def _named(rows: list[Comparison], by_layer: bool) -> list[Comparison]:
    def stated(names: Sequence[str], within: Sequence[str]) -> list[str]:
        setups = [row.setup.replaced(layer=by_layer and row.layer) for row in rows]
        groups = [tuple(str(each[name]) for name in within) for each in setups]
        return qualifiers(groups, [{name: each[name] for name in names} for each in setups])

    told = {*_PANEL, *_ROW, *DIGESTS}
    others = sorted({name for row in rows for name in row.setup.values} - told)
    samples = stated(_PANEL[2:], within=_PANEL[:2])
    details = map(
        joined,
        stated(["layer"], within=(*_PANEL, "model")),
        stated([*others, "pairs"], within=_PANEL),
        stated(["weights"], within=(*_PANEL, "model", "seed", "dtype")),
        stated(["training_set"], within=(*_PANEL, "trained_on")),
    )
    named = [
        replace(
            row,
            panel=joined(row.setup["feature"].capitalize(), row.setup["corpus"], sample),
            label=joined(
                row.setup["model"],
                row.probe,
                row.setup["trained_on"]
                and f"stored, trained on {corpus_name(row.setup['trained_on'])}",
                row.setup["folds"] and f"{row.setup['folds']} folds",
                detail,
                row.variant,
                *(s.tuning for s in row.scores.values() if by_layer),
                "C=tuned" * (not by_layer and row.setup["C"] == "tuned" and "C=" not in detail),
            ),
        )
        for row, sample, detail in zip(rows, samples, details, strict=True)
    ]
    places = {place: rank for rank, place in enumerate(POSITIONS)}
    sizes = Counter(row.setup["corpus"] for row in named)
    return sorted(
        named,
        key=lambda row: (
            -sizes[row.setup["corpus"]],
            row.setup["corpus"],
            row.panel,
            places.get(row.setup["position"], len(places)),
            row.setup["model"].casefold(),
            row.setup["probe"],
            row.layer,
            row.label,
        ),
    )
