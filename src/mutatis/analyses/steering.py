"""Does the model use what a probe finds? Move the noun along each direction, and see."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import torch
import torch.distributed
from pydantic import NonNegativeInt, PositiveFloat
from torch import Tensor

from mutatis.analyses.base import Inputs, Layer
from mutatis.analyses.directions import Fitted
from mutatis.analyses.steering_summary import Outcomes, steering_result
from mutatis.analyses.sweeping import SweepAnalysis
from mutatis.console import notify, progress
from mutatis.corpus.grouping import text_key
from mutatis.corpus.pairs import VALUES, Feature, Pair
from mutatis.data.clozes import Clozes, Relations, make_clozes, require_targets
from mutatis.data.features import extract
from mutatis.effects.estimators import random_directions
from mutatis.encoding.encoder import FrozenEncoder
from mutatis.errors import MutatisError
from mutatis.mediation.cloze import Cloze
from mutatis.mediation.runner import Runner
from mutatis.mediation.steering import NounBatch, alignment_search
from mutatis.results.record import Result

_DAS_BATCH = 8
_BATCH_TESTS = 4  # each is run once for every direction, and more would only add padding


class Steering(SweepAnalysis):
    """Directions are fitted on the training sentences, and scored on the test sentences."""

    ignored = ("prompts",)

    def __init__(
        self,
        layer: Layer = "all",
        position: Literal["focus"] = "focus",
        strength: PositiveFloat = 1.0,
        context: NonNegativeInt | None = 3,
        mask_phrase: bool = True,
        C: PositiveFloat = 1.0,
        das_steps: NonNegativeInt = 16,
        selectivity: bool = True,
        memory_mb: PositiveFloat = 256,
        relation: Relations = None,
    ) -> None:
        super().__init__("reference", memory_mb, resume=False)
        self.layer, self.strength, self.C = layer, strength, C
        self.context, self.mask_phrase = context, mask_phrase
        self.das_steps, self.selectivity, self.relation = das_steps, selectivity, relation

    def evaluate(self, inputs: Inputs) -> Result:
        splits, seed, cap = inputs.load_splits(), inputs.seed, inputs.max_examples
        splits.require("train", both_values=True)
        splits.require("test")
        require_targets(splits.test, f"{splits.corpus} (test split)", self.relation)
        other = next(feature for feature in VALUES if feature != splits.feature)
        other_pairs = _unseen_pairs(inputs, other, splits.train) if self.selectivity else []
        model = inputs.load_model(head=True)
        encoder = FrozenEncoder(model, inputs.trainer)
        layers = [n for n in encoder.select_layers(self.layer) if n != encoder.layers[-1]]
        if not layers:
            raise MutatisError(
                f"layer={self.layer} is the last, where no other token reads the noun;"
                f" choose from 0 to {encoder.layers[-2]}, or all"
            )

        def clozes(pairs: Sequence[Pair], relation: Relations = self.relation) -> Clozes:
            options = {"mask_phrase": self.mask_phrase, "relation": relation}
            return make_clozes(model, pairs, self.context, seed, **options)

        test = clozes(splits.test).require("test pair").capped(cap, seed, "test examples")
        others = clozes(other_pairs, None).capped(cap and -(-cap // 3), seed, f"{other} examples")
        test, others = test.balanced(seed), others.balanced(seed)
        if self.selectivity and not others:
            notify(f"Selectivity is left out: no test sentence tests agreement in {other}.")
        skipped = {"steering": test.skipped, "selectivity": others.skipped}
        if self.das_steps:
            train = clozes(splits.train).require("training pair, which analysis.das_steps needs,")
            skipped["das"] = train.skipped
        (features,) = extract(encoder, [splits.train], "focus")
        features.require("training pair")
        replace(splits, train=features.pairs).require("train", both_values=True)
        fitted = {
            layer: Fitted.at(features, layer, self.C, seed)
            for layer in progress(layers, description="Fitting directions", unit="layer")
        }

        def job(runner: Runner) -> tuple[Outcomes, Outcomes | None]:
            if self.das_steps:
                self._add_das(runner, fitted, train.balanced(seed), seed)
            return (
                self._measure(runner, fitted, test, seed, is_own=True),
                self._measure(runner, fitted, others, seed, is_own=False) if others else None,
            )

        own, crossed = self.on_devices(inputs, model, job)
        result = steering_result(own, crossed, f"{splits.feature}, {inputs.model.label}", seed)
        result.metrics |= {"pairs/train": len(features.pairs), "pairs/test": len(test)}
        result.arrays["step_length"] = np.array([self.strength * f.length for f in fitted.values()])
        for name in fitted[layers[0]].directions:
            vectors = [each.directions[name] for each in fitted.values()]
            result.arrays[f"direction_{name}"] = torch.stack(vectors).numpy()
        result.examples = [each.to_dict(model) for each in test.tests]
        result.skipped |= {"features": features.skipped, **skipped}
        result.labels["layer"] = "all" if self.layer == "all" else layers[0]
        return result

    def _add_das(self, runner: Runner, fitted: dict[int, Fitted], train: Clozes, seed: int) -> None:
        def search(layers: Sequence[int]) -> list[Tensor]:
            batches = _progress(runner, _training_batches(train, self.das_steps, seed), "DAS")
            starts = {layer: fitted[layer].directions["paired"] for layer in layers}
            found = alignment_search(runner.engine.model, batches, self.das_steps, starts)
            return list(found.values())

        for layer, direction in zip(fitted, _shared(runner, list(fitted), search), strict=True):
            fitted[layer].directions["das"] = direction

    @torch.no_grad()
    def _measure(
        self, runner: Runner, fitted: dict[int, Fitted], data: Clozes, seed: int, is_own: bool
    ) -> Outcomes:
        """`is_own` if the tests are of the steered feature, and not of the other."""
        model, names = runner.engine.model, [*next(iter(fitted.values())).directions, "random"]
        # One for each test, so that the control's interval covers the luck of the draw.
        random = random_directions(len(data), model.network.config.hidden_size, seed).float()

        def measure(rows: np.ndarray) -> list[np.ndarray]:
            tests = [data.tests[row] for row in rows]
            batch, labels = NounBatch(model, tests, fitted), torch.tensor([t.label for t in tests])
            after, right = [], []
            for layer, fit in fitted.items():
                vectors = batch.vectors(layer)
                read = {k: probe(vectors[batch.first_rows]) > 0 for k, probe in fit.probes.items()}
                # A test of the other feature does not say which value of this one its noun has.
                signs = 1 - 2 * (labels if is_own else read["causal"][:, 0].long())
                units = torch.stack([*fit.directions.values()]).expand(len(rows), -1, -1)
                steps = torch.cat([units, random[rows, None]], dim=1) * signs[:, None, None]
                steps = steps[batch.test_of_row] * self.strength * fit.length
                moves = [steps, fit.erasure(vectors[:, 0])[:, None]]
                outcomes = [batch.steered(layer, torch.cat(moves, dim=1))]
                outcomes += [batch.patched(layer)[:, None]] if is_own else []
                after.append(torch.cat(outcomes, dim=1))
                truth = torch.stack([labels, 1 - labels], dim=1)
                right.append(torch.stack([each == truth for each in read.values()], dim=1))
            return [t.numpy() for t in (batch.totals, torch.stack(after, 1), torch.stack(right, 1))]

        lengths = [test.length for test in data.tests]
        order = np.argsort(lengths, kind="stable")
        passes = max(len(test.passes) for test in data.tests)
        fitting = runner.engine.batch_size(max(lengths)) // (len(names) + 1) // passes
        size = min(_BATCH_TESTS, max(1, fitting))
        batches = [order[start : start + size] for start in range(0, len(order), size)]
        label = "Steering" if is_own else "Selectivity"
        found = _shared(
            runner, batches, lambda mine: [*map(measure, _progress(runner, mine, label))]
        )
        totals, after, right = (
            np.concatenate(parts)[order.argsort()] for parts in zip(*found, strict=True)
        )
        edits = [*names, "leace", *(["full"] if is_own else [])]
        probes = next(iter(fitted.values())).probes
        return Outcomes(
            layers=list(fitted),
            sentences=data.sentences,
            totals=totals,
            after=dict(zip(edits, np.moveaxis(after, 2, 0), strict=True)),
            read=dict(zip(probes, np.moveaxis(right.mean(3), 2, 0), strict=True)) if is_own else {},
        )


def _unseen_pairs(inputs: Inputs, feature: Feature, train: Sequence[Pair]) -> list[Pair]:
    """The other feature's test pairs. A lone file is split anew, so some may be trained on."""
    try:
        test = inputs.load_splits(feature=feature).test
    except MutatisError as error:
        notify(f"No {feature} pairs for selectivity: {error}.")
        return []
    seen = {text_key(text) for pair in train for text in pair.texts}
    return [pair for pair in test if seen.isdisjoint(map(text_key, pair.texts))]


def _training_batches(train: Clozes, steps: int, seed: int) -> list[list[Cloze]]:
    """Every test once before any twice, and those of a batch alike in length."""
    random = np.random.default_rng(seed)
    rows = np.resize(random.permutation(len(train)), steps * _DAS_BATCH)
    epochs = [rows[start : start + len(train)] for start in range(0, len(rows), len(train))]
    tests = [
        test
        for epoch in epochs
        for test in sorted((train.tests[row] for row in epoch), key=lambda test: test.length)
    ]
    return [tests[step * _DAS_BATCH :][:_DAS_BATCH] for step in random.permutation(steps)]


def _shared(runner: Runner, items: Sequence[Any], work: Callable[[Any], list[Any]]) -> list[Any]:
    """`work(items)`, with each process doing a share of the items."""
    if not runner.distributed:
        return work(items)
    rank, world = torch.distributed.get_rank(), torch.distributed.get_world_size()
    shares: list[Any] = [None] * world
    torch.distributed.all_gather_object(shares, work(items[rank::world]))
    return [shares[number % world][number // world] for number in range(len(items))]


def _progress(runner: Runner, batches: Sequence[Any], label: str) -> Iterator[Any]:
    is_silent = runner.distributed and torch.distributed.get_rank() > 0
    yield from progress(batches, description=label, unit="batch", disable=is_silent)
