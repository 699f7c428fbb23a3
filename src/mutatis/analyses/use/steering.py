"""Does the model use what a probe finds? Move the noun along each direction, and see."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveFloat
from torch import Tensor
from torch.nn.functional import normalize

from mutatis.analyses.base import Inputs, Layer
from mutatis.analyses.evaluator import Measured
from mutatis.analyses.keeping import keep_directions
from mutatis.analyses.mediators.sweeping import SweepAnalysis
from mutatis.analyses.use.steering_summary import Outcomes, steering_result
from mutatis.console import notify, progress, warn
from mutatis.corpus.grouping import text_key
from mutatis.corpus.pairs import VALUES, Feature, Pair
from mutatis.data.clozes import Clozes, Relations, make_clozes, require_targets
from mutatis.data.features import extract
from mutatis.data.modules import PairBatch
from mutatis.directions.direction import Direction
from mutatis.directions.search import alignment_search
from mutatis.effects.estimators import random_directions
from mutatis.encoding.encoder import FrozenEncoder
from mutatis.encoding.steps import Stages
from mutatis.errors import MutatisError
from mutatis.mediation.engines import EngineName
from mutatis.mediation.intervention import Intervention, Patch
from mutatis.mediation.sites import Site
from mutatis.mediation.sweeps.nouns import Noun, agreement_losses, record_nouns, stepping
from mutatis.mediation.tasks.cloze import Cloze
from mutatis.probes.classifiers import Probe
from mutatis.probes.fitters import NATURAL, Fitter, spanning
from mutatis.results.record import Result

_OWN, _OTHER = "Steering", "Selectivity"  # tests of the steered feature, and of the other
_METHODS = ("paired", "naive", "correlational", "causal", "pc1")
_DAS_BATCH = 8
_DAS_STRIDE = 0.15  # roughly the first update's length, for a direction of length 1
_BATCH_TESTS = 4  # recorded together, and saved together


class _Fitted(NamedTuple):
    """All that is kept of one layer's training vectors."""

    directions: dict[str, Direction]
    length: float
    probes: dict[str, Probe]
    leace: Direction

    @classmethod
    def by(cls, fitter: Fitter) -> "_Fitted":
        methods = [each for each in _METHODS if fitter.varies_naturally or each not in NATURAL]
        directions = {method: fitter.direction(method) for method in methods}
        probes = {k: getattr(fitter, k) for k in methods if k in ("correlational", "causal")}
        return cls(directions, fitter.length, probes, fitter.direction("leace"))

    @property
    def units(self) -> dict[str, Tensor]:
        return {name: normalize(each.vectors[0], dim=0) for name, each in self.directions.items()}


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
        memory_mb: PositiveFloat | None = None,
        relation: Relations = None,
        engine: EngineName = "auto",
        resume: bool = True,
    ) -> None:
        super().__init__(engine, memory_mb, resume)
        self.layer, self.strength, self.C = layer, strength, C
        self.context, self.mask_phrase = context, mask_phrase
        self.das_steps, self.selectivity, self.relation = das_steps, selectivity, relation

    def prepare(self, inputs: Inputs) -> Stages:
        splits, seed, cap = inputs.load_splits(), inputs.seed, inputs.max_examples
        splits.require("train", both_values=True)
        splits.require("test")
        require_targets(splits.test, f"{splits.corpus} (test split)", self.relation)
        other = next(feature for feature in VALUES if feature != splits.feature)
        is_selective = self.selectivity and splits.contrast.is_built_in
        other_pairs = _unseen_pairs(inputs, other, splits.train) if is_selective else []
        if splits.is_one_way:
            warn(splits.lacks_variation("a naive or correlational direction, which is left out,"))
        model = self.load_model(inputs)
        encoder = FrozenEncoder(model, inputs.trainer)
        layers = [n for n in encoder.select_layers(self.layer) if n != encoder.layers[-1]]
        if not layers:
            raise MutatisError(
                f"layer={self.layer} is the last, where no other token reads the noun;"
                f" choose from 0 to {encoder.layers[-2]}, or all"
            )

        def clozes(pairs: Sequence[Pair], relation: Relations = self.relation) -> Clozes:
            return make_clozes(
                model, pairs, self.context, seed, mask_phrase=self.mask_phrase, relation=relation
            )

        test = clozes(splits.test).require("test pair").capped(cap, seed, "test examples")
        others = clozes(other_pairs, None).capped(cap and -(-cap // 3), seed, f"{other} examples")
        test, others = test.balanced(seed), others.balanced(seed)
        if is_selective and not others:
            notify(f"Selectivity is left out: no test sentence tests agreement in {other}.")
        skipped = {"steering": test.skipped, "selectivity": others.skipped}
        used = test.tests + others.tests
        self.das_batches = []
        if self.das_steps:
            train = clozes(splits.train).require("training pair, which analysis.das_steps needs,")
            skipped["das"] = train.skipped
            self.das_batches = _training_batches(train.balanced(seed), self.das_steps, seed)
            used += train.tests
        self.start_runner(inputs, model, max(each.length for each in used))
        (features,) = extract(encoder, [splits.train], "focus", layers=layers)
        features.require("training pair")
        replace(splits, train=features.pairs).require("train", both_values=True)
        self.fitted: dict[int, _Fitted] = {}
        for layer in progress(layers, description="Fitting directions", unit="layer"):
            site, vectors = Site("residual", layer), PairBatch.of(features, layer).vectors
            self.fitted[layer] = _Fitted.by(Fitter(site, vectors, features.labels, self.C, seed))
        self.trained_on, self.tests = len(features.pairs), {_OWN: test, _OTHER: others}
        inputs.notes.skipped |= {"features": features.skipped, **skipped}
        inputs.notes.labels["layer"] = "all" if self.layer == "all" else layers[0]
        # One for each test, so that the control's interval covers the luck of the draw.
        width = model.config.hidden_size
        self.random = {
            k: random_directions(len(v), width, seed).float() for k, v in self.tests.items()
        }
        self.batches = {stage: self._batches(data) for stage, data in self.tests.items() if data}
        return self.batches

    def _batches(self, data: Clozes) -> list[np.ndarray]:
        order, size = np.argsort([test.length for test in data.tests], kind="stable"), _BATCH_TESTS
        return [order[start : start + size] for start in range(0, len(order), size)]

    def unplanned_tokens(self) -> float:
        edit = self.runner.engine.cost([[Intervention(Site("residual", k))] for k in self.fitted])
        tested = [test.example() for data in self.tests.values() for test in data.tests]
        edits = 4 + len(next(iter(self.fitted.values())).units)
        trained = [test.example() for batch in self.das_batches for test in batch]
        return sum(edits * edit([x]) for x in tested) + sum(2 * edit([x]) for x in trained)

    @torch.inference_mode(False)
    @torch.no_grad()
    def on_test_start(self) -> None:
        super().on_test_start()
        if self.das_steps:
            self._search()

    def _search(self) -> None:
        """From the paired estimate. Each process takes some of the layers."""
        engine, layers = self.runner.engine, list(self.fitted)
        layers = layers[self.global_rank :: self.trainer.world_size]
        starts = {layer: self.fitted[layer].units["paired"][None] for layer in layers}
        rate = _DAS_STRIDE / engine.model.config.hidden_size**0.5

        def search() -> np.ndarray:
            losses, is_quiet = partial(agreement_losses, engine), self.global_rank > 0
            with engine.model.running():
                found = alignment_search(starts, self.das_batches, losses, rate, is_quiet=is_quiet)
            return np.array([each.numpy() for each in found.values()])

        tests = [[_key(test) for test in batch] for batch in self.das_batches]
        spans = self.runner.kept("das", [tests, starts], search)
        for layer, span in chain(*self.from_every_process(zip(layers, spans, strict=True))):
            directions = self.fitted[layer].directions
            directions["das"] = spanning("das", torch.from_numpy(span), directions["paired"])

    def measure(self, stage: str, rows: np.ndarray) -> list[np.ndarray]:
        tests, engine = [self.tests[stage].tests[row] for row in rows], self.runner.engine
        nouns = record_nouns(engine, tests, self.fitted)
        totals = torch.stack([noun.totals for noun in nouns])
        after, right = zip(*map(partial(self._steered, stage), rows, nouns), strict=True)
        return [totals.numpy(), np.stack(after), np.stack(right)]

    def _steered(self, stage: str, row: int, noun: Noun) -> tuple[np.ndarray, np.ndarray]:
        """The outcomes [layer, edit], and which nouns are read rightly [layer, probe, side]."""
        label, right = noun.test.label, []
        patches: list[list[Patch]] = [[] for _ in noun.parts]
        for layer, fit in self.fitted.items():
            vectors = noun.vectors(layer)
            read = {name: (probe(vectors) > 0).numpy() for name, probe in fit.probes.items()}
            right.append([each == (label, 1 - label) for each in read.values()])
            # A test of the other feature does not say which value of this one its noun has.
            sign = 1 - 2 * (label if stage == _OWN else int(read["causal"][0]))
            length = sign * self.strength * fit.length
            steps = [length * unit for unit in (*fit.units.values(), self.random[stage][row])]
            for part, its_patches in enumerate(patches):
                (erasure,) = fit.leace.erasure()(noun.vectors(layer, part)[:1])
                its_patches += [stepping(layer, step) for step in (*steps, erasure)]
                if stage == _OWN:
                    its_patches.append(noun.replacing(layer, part))
        key = [_key(noun.test), patches]
        found = self.runner.kept("steering", key, lambda: noun.outcomes(patches).numpy())
        return found.reshape(len(self.fitted), -1), np.array(right)

    def summarise(self, measured: Measured) -> Result:
        inputs, fitted, tests = self.inputs, list(self.fitted.values()), self.tests[_OWN].tests
        found = {stage: self._outcomes(stage, batches) for stage, batches in measured.items()}
        title = f"{inputs.notes.labels['feature']}, {inputs.model.label}"
        result = steering_result(found[_OWN], found.get(_OTHER), title, inputs.seed)
        result.metrics |= {"pairs/train": self.trained_on, "pairs/test": len(tests)}
        result.arrays["step_length"] = np.array([self.strength * each.length for each in fitted])
        directions = {}
        for name in fitted[0].directions:
            vectors = [each.units[name] for each in fitted]
            result.arrays[f"direction_{name}"] = torch.stack(vectors).numpy()
            directions[name] = {n: fit.directions[name] for n, fit in self.fitted.items()}
        directions["leace"] = {layer: fit.leace for layer, fit in self.fitted.items()}
        keep_directions(result, directions, inputs, self.runner.engine.model.network)
        return result

    def _outcomes(self, stage: str, batches: list[list[np.ndarray]]) -> Outcomes:
        rows, fit = np.concatenate(self.batches[stage]).argsort(), next(iter(self.fitted.values()))
        totals, after, right = (np.concatenate(parts)[rows] for parts in zip(*batches, strict=True))
        edits = [*fit.directions, "random", "leace", *["full"] * (stage == _OWN)]
        read = dict(zip(fit.probes, np.moveaxis(right.mean(3), 2, 0), strict=True))
        return Outcomes(
            layers=list(self.fitted),
            records=[each.to_dict(self.runner.engine.model) for each in self.tests[stage].tests],
            sentences=self.tests[stage].sentences,
            totals=totals,
            after=dict(zip(edits, np.moveaxis(after, 2, 0), strict=True)),
            read=read if stage == _OWN else {},
        )


def _key(test: Cloze) -> str:
    return repr((test.passes, test.nouns))


def _unseen_pairs(inputs: Inputs, feature: Feature, train: Sequence[Pair]) -> list[Pair]:
    """The other feature's test pairs. A lone file is split anew, so some may be trained on."""
    try:
        test = inputs.load_splits(feature=feature, values=VALUES[feature]).test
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
