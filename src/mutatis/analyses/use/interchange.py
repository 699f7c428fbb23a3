"""Fit directions at each layer and region, and exchange the coordinates along them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from mutatis.analyses.base import Inputs
from mutatis.analyses.evaluator import Measured
from mutatis.analyses.keeping import keep_directions
from mutatis.analyses.mediators.prompted import PromptAnalysis
from mutatis.analyses.use import trials
from mutatis.analyses.use.earlier_directions import EarlierDirections
from mutatis.analyses.use.interchange_summary import Maps, interchange_result
from mutatis.analyses.use.trials import Trial, Trials
from mutatis.console import notify, progress
from mutatis.data.clozes import Relations, make_clozes, require_targets
from mutatis.data.prompts import sample
from mutatis.directions.direction import Direction
from mutatis.directions.search import alignment_search
from mutatis.effects.best_cells import best_columns
from mutatis.effects.estimators import random_directions
from mutatis.encoding.steps import Stages
from mutatis.errors import MutatisError
from mutatis.mediation.engines import EngineName
from mutatis.mediation.intervention import Intervention
from mutatis.mediation.sites import Kind, grid, kind_named
from mutatis.mediation.sweeps.interchange import Cell, cross_entropies, ends_of, shifts, states
from mutatis.mediation.sweeps.names import example_name
from mutatis.mediation.sweeps.patches import all_sites
from mutatis.mediation.tasks.examples import Example, UnusablePrompt
from mutatis.models.families import encoder_depth
from mutatis.models.loading import is_classifier
from mutatis.probes.fitters import NATURAL, Fitter
from mutatis.results.record import Result

Method = Literal["full", "mean", "probe", "pca", "das", "random", "correlational", "naive"]
_DEFAULT: tuple[Method, ...] = ("das", "probe", "mean", "pca", "random", "full")
_TASK, _CONTROL = "Interchange", "Control"
_CONTROL_DAS = "das_control"  # the one method that sees the answers, and so is fitted twice
_DAS_BATCH, _DAS_RATE, _DAS_WARM_UP = 4, 5e-3, 0.1


class Interchange(PromptAnalysis):
    """Every pair is used in both directions. A corpus's regions are its roles."""

    ignored = ("position", "layer", "val_fraction")
    tokens = "all"

    def __init__(
        self,
        methods: Annotated[list[Method], Field(min_length=1)] | Literal["auto"] = "auto",
        rank: PositiveInt = 1,
        site: Kind = "resid_post",
        regions: list[str] | None = None,
        C: PositiveFloat = 1e-3,
        das_steps: PositiveInt = 100,
        selectivity: bool = True,
        directions_from: str | None = None,
        from_region: str | None = None,
        context: NonNegativeInt | None = 3,
        relation: Relations = None,
        engine: EngineName = "auto",
        memory_mb: PositiveFloat | None = None,
        resume: bool = True,
    ) -> None:
        super().__init__(
            site=kind_named(site, heads=False),
            metric="log_odds",
            outcome=None,
            baseline="counterfactual",
            protocol="auto",
            scheme="auto",
            engine=engine,
            memory_mb=memory_mb,
            resume=resume,
        )
        self.asked, self.rank, self.asked_regions = methods, rank, regions
        self.C, self.das_steps, self.selectivity = C, das_steps, selectivity
        self.directions_from = directions_from and Path(directions_from).expanduser()
        self.from_region, self.context, self.relation = from_region, context, relation

    def files(self) -> dict[str, Path]:
        return {"directions_from": self.directions_from} if self.directions_from else {}

    def prepare(self, inputs: Inputs) -> Stages:
        earlier = self.directions_from and EarlierDirections(self.directions_from)
        is_corpus = self.takes_pairs(inputs, "causalgym")
        train, test = self._of_corpus(inputs) if is_corpus else self._of_prompts(inputs)
        if encoder_depth(self.model.network):
            raise MutatisError(
                f"interchange takes no encoder-decoder, and {self.model.name} is one"
            )
        self._hold_out(inputs, train, test, earlier or None)
        used = [each.example for each in self.trained + self.tested]
        self.start_runner(inputs, self.model, max(each.length for each in used))
        self.regions, self.sites = self._regions(), all_sites(self.model, self.site)
        self.cells = [Cell(site, region) for site in self.sites for region in self.regions]
        self.found: dict[str, dict[Cell, Direction]] = {}
        if earlier:
            self.found = earlier.at(self.cells, self.from_region, self.model, inputs)
        self.methods = self._methods(is_corpus)
        if (
            self.selectivity
            and earlier
            and "das" in self.methods
            and _CONTROL_DAS not in self.found
        ):
            raise MutatisError(
                f"{self.directions_from} has no control; set analysis.selectivity=false"
            )
        if self.rank > (width := grid(self.model, self.site)[1]):
            raise MutatisError(f"analysis.rank={self.rank}: {self.site} has {width} coordinates")

        stages = {_TASK: trials.both_ways(self.tested)}
        if self.selectivity and is_classifier(self.model.network):
            notify("Selectivity is left out: a classifier has no other labels for a control.")
        elif self.selectivity:
            self.control = trials.control_tokens(self.model)
            stages[_CONTROL] = [each.control(self.control) for each in stages[_TASK]]
        self.stages = stages
        return {stage: range(len(tests)) for stage, tests in stages.items()}

    def _of_prompts(self, inputs: Inputs) -> Trials:
        cap, inputs.max_examples = inputs.max_examples, None  # which bounds only the tests
        try:
            return trials.of_prompts(self.load_prompts(inputs)[1], inputs.seed)
        finally:
            inputs.max_examples = cap

    def _check(self, example: Example) -> None:
        if not example.is_edited:
            raise UnusablePrompt("the two texts are identical, or the same tokens")

    def _of_corpus(self, inputs: Inputs) -> Trials:
        self._settle(inputs, None)
        splits = inputs.load_splits()
        splits.require("test")
        require_targets(splits.test, f"{splits.corpus} (test split)", self.relation)
        model = self.model = self.load_model(inputs)
        found = []
        for name, pairs in (("train", splits.train), ("test", splits.test)):
            clozes = make_clozes(model, pairs, self.context, inputs.seed, relation=self.relation)
            inputs.notes.skipped[f"interchange_{name}"] = clozes.skipped
            found.append(trials.of_clozes(model, clozes))
        return Trials(*found)

    def _hold_out(
        self,
        inputs: Inputs,
        train: list[Trial],
        test: list[Trial],
        earlier: EarlierDirections | None,
    ) -> None:
        """Sets `trained` and `tested`, which share no text."""
        if earlier:
            train, self.trained_on = [], earlier.training_texts
            test, skipped = trials.without(test, self.trained_on)
        else:
            train, skipped = trials.without(train, {key for each in test for key in each.keys})
            self.trained_on = {key for each in train for key in each.keys}
        if not test or (len(train) < 2 and not earlier):
            raise MutatisError(
                "interchange needs two pairs to train on and one to test, with no text in common;"
                f" there are {len(train)} and {len(test)}"
            )
        if (cap := inputs.max_examples) and len(test) > cap:
            notify(f"Testing {cap} of {len(test)} pairs; max_examples=null takes them all.")
            skipped["over max_examples"] = len(test) - cap
            test = [test[row] for row in sample(len(test), cap, inputs.seed)]
        self.trained, self.tested, inputs.notes.skipped["interchange"] = train, test, skipped

    def _regions(self) -> list[str]:
        """Those that some test has, and in a decoder only from the edit on."""

        def reached(some: Sequence[Trial]) -> list[str]:
            runs = (each.example.passes[0] for each in some)
            return [
                name
                for run in runs
                for name, (here, _) in ends_of(run).items()
                if here >= run.shared_opening or not self.model.is_decoder
            ]

        tested, trained = set(reached(self.tested)), reached(self.trained)
        names = dict.fromkeys(name for each in self.tested for name in each.example.region_names)
        usable = [x for x in names if x in tested and (trained.count(x) > 1 or not self.trained)]
        if missing := set(self.asked_regions or ()) - set(usable):
            raise MutatisError(f"analysis.regions: no {missing.pop()!r} among {', '.join(usable)}")
        if not usable:
            raise MutatisError("no region at or after the edit has a token in both texts")
        return [name for name in usable if name in (self.asked_regions or usable)]

    def _methods(self, is_corpus: bool) -> list[str]:
        varies = is_corpus and len({each.label for each in self.trained}) == 2
        possible = [*_DEFAULT, *NATURAL * varies]
        if self.found:
            possible = [*(name for name in self.found if name != _CONTROL_DAS), "full"]
        if self.asked == "auto":
            return possible
        if missing := [name for name in self.asked if name not in possible]:
            cause = (
                "originals of both values, from a corpus" if self.trained else "a run that has it"
            )
            raise MutatisError(f"analysis.methods: {missing[0]} needs {cause}")
        return list(dict.fromkeys(self.asked))

    def unplanned_tokens(self) -> float:
        edit = self.runner.engine.cost([[Intervention(cell.site)] for cell in self.cells])
        one = np.mean([edit([each.example]) for each in self.tested])
        searched = 2 * self.das_steps * _DAS_BATCH if self.trained and "das" in self.methods else 0
        return one * sum(len(self.methods) * len(x) + searched for x in self.stages.values())

    @torch.inference_mode(False)
    @torch.no_grad()
    def on_test_start(self) -> None:
        super().on_test_start()
        if self.trained:
            sites = self.sites[self.global_rank :: self.trainer.world_size]
            fitted = self._fit([cell for cell in self.cells if cell.site in sites])
            for name, cell, direction in chain(*self.from_every_process(fitted)):
                self.found.setdefault(name, {})[cell] = direction

    def _fit(self, cells: list[Cell]) -> list[tuple[str, Cell, Direction]]:
        if not cells:
            return []
        seed, labels = self.inputs.seed, torch.tensor([each.label for each in self.trained])
        vectors = states(self.runner.engine, [each.example for each in self.trained], cells)
        width = grid(self.model, self.site)[1]
        drawn = random_directions(len(self.cells) * (1 + self.rank), width, seed)
        random = dict(zip(self.cells, drawn.split(1 + self.rank), strict=True))
        spans = {"random": {cell: random[cell][:1] for cell in cells}}
        if "das" in self.methods:
            starts, both = (
                {cell: random[cell][1:] for cell in cells},
                trials.both_ways(self.trained),
            )
            spans["das"] = self._search(both, starts)
            if _CONTROL in self.stages:
                spans[_CONTROL_DAS] = self._search([x.control(self.control) for x in both], starts)
        names = [name for name in (*self.methods, "leace") if name != "full"]
        fitted = []
        for cell in progress(cells, description="Fitting directions", disable=self.global_rank > 0):
            rows = ~vectors[cell].isnan().any(2).any(1)
            fitter = Fitter(cell.site, vectors[cell][rows], labels[rows], self.C, seed)
            if not fitter.length:
                continue  # the edit does not show there
            for name in names + [_CONTROL_DAS] * (_CONTROL_DAS in spans):
                if name in spans:
                    fitted.append((name, cell, fitter.spanning(name, spans[name][cell])))
                elif name not in NATURAL or fitter.varies_naturally:
                    fitted.append((name, cell, fitter.direction(name)))
        return fitted

    def _search(self, train: Sequence[Trial], starts: dict[Cell, Tensor]) -> dict[Cell, Tensor]:
        """All cells train together, on every example once before any twice."""
        engine, steps = self.runner.engine, self.das_steps
        order = np.random.default_rng(self.inputs.seed).permutation(len(train))
        batches = [
            [train[row].example for row in rows] for rows in np.resize(order, (steps, _DAS_BATCH))
        ]

        def search() -> np.ndarray:
            losses, warm_up = partial(cross_entropies, engine), round(_DAS_WARM_UP * steps)
            with engine.computing():
                found = alignment_search(
                    starts,
                    batches,
                    losses,
                    _DAS_RATE,
                    warm_up,
                    self.global_rank > 0,
                    is_rotation=True,
                )
            return np.array([each.numpy() for each in found.values()])

        key = [[_key(each) for batch in batches for each in batch], starts]
        spans = torch.from_numpy(self.runner.kept("rotation", key, search))
        return dict(zip(starts, spans, strict=True))

    def measure(self, stage: str, row: int) -> np.ndarray:
        """[method, cell]. It is NaN where the example lacks the region, or a method the cell."""
        example, exchanges, places = self.stages[stage][row].example, [], []
        for number, method in enumerate(self.methods):
            name = _CONTROL_DAS if (stage, method) == (_CONTROL, "das") else method
            own = self.found.get(name, {})
            for column, cell in enumerate(self.cells):
                if method == "full" or cell in own:
                    exchanges.append((cell, None if method == "full" else own[cell].vectors))
                    places.append((number, column))
        found = np.full((len(self.methods), len(self.cells)), np.nan)
        found[tuple(np.transpose(places))] = self.runner.kept(
            "interchange",
            [_key(example), exchanges],
            lambda: shifts(self.runner.engine, example, exchanges).numpy(),
        )
        return found

    def summarise(self, measured: Measured) -> Result:
        tests, inputs = self.stages[_TASK], self.inputs
        shape = len(tests), len(self.methods), len(self.sites), len(self.regions)
        maps = {
            stage: dict(zip(self.methods, np.reshape(found, shape).swapaxes(0, 1), strict=True))
            for stage, found in measured.items()
        }
        self.examples, self.records = [x.example for x in tests], [dict(x.record) for x in tests]
        self.groups, totals = np.array([x.group for x in tests]), self.runner.totals(self.examples)
        found = Maps(maps[_TASK], maps.get(_CONTROL, {}), totals, self.groups, self.regions)
        data = inputs.notes.labels.get("prompts") or inputs.notes.labels["corpus"]
        result = interchange_result(found, f"{data}, {inputs.model.label}", inputs.seed)
        result.metrics |= {"pairs/train": len(self.trained), "pairs/test": len(self.tested)}
        if self.trained:
            result.arrays["training_texts"] = np.array(sorted(self.trained_on))
            keep_directions(result, self._by_layer(maps[_TASK]), inputs, self.model.network)
        return self.finished(result, totals)

    def _by_layer(self, odds: dict[str, np.ndarray]) -> dict[str, dict[int, Direction]]:
        """Under METHOD/REGION, and under METHOD those of each layer's best region."""
        kept: dict[str, dict[int, Direction]] = {}
        for name, directions in self.found.items():
            best = best_columns(odds.get(name, odds.get("mean", odds[self.methods[0]])))
            for (site, region), each in directions.items():
                each = replace(each, origin={**each.origin, "region": region})
                kept.setdefault(f"{name}/{region}", {})[site.layer] = each
                if region == self.regions[best[site.layer]]:
                    kept.setdefault(name, {})[site.layer] = each
        return kept


def _key(example: Example) -> object:
    return example_name(example), [ends_of(run) for run in example.passes]
