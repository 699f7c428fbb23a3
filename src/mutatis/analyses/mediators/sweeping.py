"""What the mediation analyses share: devices, saved results, and the way in from prompts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
import torch

from mutatis.analyses.base import Inputs
from mutatis.analyses.evaluator import Evaluator
from mutatis.analyses.mediators.professions import against_preference
from mutatis.analyses.mediators.task import add_accuracy, inputs_table
from mutatis.console import notify
from mutatis.corpus.prompts import PromptSpec
from mutatis.corpus.prompts_files import Prompts
from mutatis.data.clozes import Clozes, Relations, make_clozes, require_targets
from mutatis.data.prompts import Encoded, encode_prompts, load_prompts
from mutatis.errors import MutatisError
from mutatis.files import sha256
from mutatis.mediation.engines import EngineName, choose_engine
from mutatis.mediation.patches import Patches
from mutatis.mediation.sites import Kind
from mutatis.mediation.sweeps.runner import Runner, saved_results
from mutatis.mediation.tasks.examples import Example
from mutatis.mediation.tasks.protocols import Scheme, conventions_of
from mutatis.models.loading import LanguageModel
from mutatis.results.record import Result

Found = TypeVar("Found")
_UNNAMED = ("auto", None, "gender")


def noise_floor(runner: Runner, examples: Sequence[Example], site: Kind) -> float:
    """The largest change in log-odds from patching a layer with its own values."""
    model, itself = runner.engine.model, [each.against_itself() for each in examples[:2]]
    return float(abs(runner.sweep(itself, Patches.layers(model, site), "Noise floor")).max())


class SweepAnalysis(Evaluator):
    """An analysis that patches a model. By default a batch is some `Work` for its `runner`."""

    runner: Runner

    def __init__(
        self, engine: EngineName = "auto", memory_mb: float = 256, resume: bool = True
    ) -> None:
        super().__init__()
        self.engine, self.memory_mb, self.resume = engine, memory_mb, resume

    def load_runner(self, inputs: Inputs, model: LanguageModel | None = None) -> Runner:
        model = model or inputs.load_model(head=True, seq2seq=True)
        engine = choose_engine(model, self.engine, self.memory_mb)
        inputs.notes.provenance["engine"] = engine.name
        self.network, self.runner = model.network, Runner(engine)
        return self.runner

    def on_devices(
        self, inputs: Inputs, model: LanguageModel, job: Callable[[Runner], Found]
    ) -> Found:
        """Run `job` outside the test loop, on this process's device."""
        if getattr(self, "network", None) is not model.network:
            self.load_runner(inputs, model)
        engine, device = self.runner.engine, model.network.device
        try:
            model.network.to(inputs.trainer.strategy.root_device)
            with torch.no_grad():
                return job(Runner(engine, self._folder()))
        finally:
            model.network.to(device)

    def on_test_start(self) -> None:
        self.runner = Runner(self.runner.engine, self._folder(), self.share)

    def measure(self, stage: str, batch: Any) -> Any:
        return self.runner.compute(batch)

    def _folder(self) -> Path | None:
        """Results are saved by device and weights, which say nothing of a user's hooks."""
        model = self.runner.engine.model
        return saved_results(model) if self.resume and not model.has_hooks else None


class PromptAnalysis(SweepAnalysis):
    """A sweep over prompts, or over a corpus's tests of agreement.

    Once either is loaded, it has `examples`, their `groups` and their `records`.
    """

    ignored: ClassVar[tuple[str, ...]] = (
        "corpus",
        "feature",
        "position",
        "layer",
        "max_pairs",
        "val_fraction",
    )
    tokens: Literal["all", "edit", "last"] | None = None  # by default, those of the site's kind

    def __init__(
        self, site: Any, metric: Any, protocol: Any, scheme: Scheme, *sweep_settings: Any
    ) -> None:
        super().__init__(*sweep_settings)
        self.site, self.metric, self.protocol, self.scheme = site, metric, protocol, scheme

    def takes_pairs(self, inputs: Inputs) -> bool:
        """For an analysis of IOI by default, and of pairs if a corpus or a feature is named."""
        is_named = (inputs.corpus.name, inputs.corpus.path, inputs.feature) != _UNNAMED
        if is_named and inputs.prompts and not inputs.prompts.is_set("ioi"):
            job = inputs.notes.labels.get("job", "this analysis")
            raise MutatisError(f"{job} takes prompts, or a corpus and a feature, but not both")
        inputs.prompts = None if is_named else inputs.prompts or PromptSpec("ioi")
        return is_named

    def load_clozes(
        self, inputs: Inputs, context: int | None, relation: Relations = None, **options: Any
    ) -> Clozes:
        self._settle(inputs, None)
        splits = inputs.load_splits()
        pairs = splits.train + splits.val + splits.test  # no probe is fitted
        require_targets(pairs, splits.corpus, relation)
        model = self.load_runner(inputs).engine.model
        tests = make_clozes(model, pairs, context, inputs.seed, relation=relation, **options)
        tests = tests.require("pair").capped(inputs.max_examples, inputs.seed, "examples")
        inputs.notes.skipped[type(self).__name__.lower()] = tests.skipped
        self.examples, self.groups = [each.example() for each in tests.tests], tests.sentences
        self.records = [each.to_dict(model) for each in tests.tests]
        return tests

    def check(self, example: Example) -> None:
        """Raise UnusablePrompt to have a prompt counted and left out."""

    def load(self, inputs: Inputs) -> None:
        spec = inputs.prompts or PromptSpec()
        self._settle(inputs, spec)
        prompts = self.read(inputs, spec)
        self.load_runner(inputs)
        self.take(self.encode(inputs, spec, prompts))
        first = inputs_table(self.runner.engine.model.tokenizer, self.examples[:1]).iloc[0]
        notify(f"The model first reads {first['tokens'][-600:]}, and {first['scored']} is scored.")

    def take(self, data: Encoded) -> None:
        self.data, self.examples, self.groups = data, data.examples, data.groups
        self.records = [each.to_json() for each in data.prompts]

    def finished(self, result: Result, totals: np.ndarray) -> Result:
        """With what every sweep tells of its examples. `totals` is [example, 2]."""
        result.examples = self.records
        result.tables["inputs"] = inputs_table(self.runner.engine.model.tokenizer, self.examples)
        add_accuracy(result, totals, self.groups, self.answers)
        return result

    def _settle(self, inputs: Inputs, spec: PromptSpec | None) -> None:
        """Give each setting that is `auto` its value, and record those. Pairs have no `spec`."""
        if self.protocol == "auto":
            self.protocol = spec.protocol if spec else "plain"
        spelling = spec.spelling if spec else {}
        self.conventions = conventions_of(self.protocol, self.scheme, **spelling)
        if self.metric == "auto":
            self.metric = self.conventions.metric
        if self.site == "auto":
            self.site = self.conventions.site
        self.answers = spec.answers if spec else (0, 1)
        if self.metric == "kl":
            self.answers = None, None
        settled = {"protocol": self.protocol, "site": self.site, "metric": self.metric}
        stored = inputs.notes.config.get("analysis", {})
        stored |= {name: value for name, value in settled.items() if name in stored}
        inputs.notes.labels |= {"site": self.site, "metric": self.metric}
        if spec:
            inputs.notes.labels |= {"prompts": spec.label, "protocol": self.protocol}

    def read(self, inputs: Inputs, spec: PromptSpec, stage: str = "prompts") -> Prompts:
        prompts = load_prompts(spec, inputs.max_examples, inputs.seed, self.metric != "kl")
        inputs.note_files({path.name: sha256(path) for path in prompts.files})
        inputs.notes.skipped[f"{stage}_source"] = prompts.skipped
        return prompts

    def encode(
        self, inputs: Inputs, spec: PromptSpec, prompts: Prompts, stage: str = "prompts"
    ) -> Encoded:
        rows, model = prompts.prompts, self.runner.engine.model
        if spec.is_professions and spec.edit == "preference":
            rows = self.on_devices(
                inputs, model, lambda r: against_preference(r, rows, self.conventions)
            )
        if self.metric == "kl":
            rows = [replace(row, candidates=None) for row in rows]
        data = encode_prompts(model, rows, self.site, self.conventions, self.tokens, self.check)
        inputs.notes.skipped[stage] = data.skipped
        return data
