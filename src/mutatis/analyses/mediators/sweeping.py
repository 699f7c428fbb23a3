"""What every analysis that patches a model shares: its engine, devices and saved results."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch

from mutatis.analyses.base import Inputs
from mutatis.analyses.evaluator import Evaluator
from mutatis.console import notify
from mutatis.mediation.engines import EngineName, ReferenceEngine, choose_engine
from mutatis.mediation.sites import Kind
from mutatis.mediation.sweeps.patches import each_layer
from mutatis.mediation.sweeps.runner import Runner, Work, saved_results
from mutatis.mediation.tasks.examples import Example
from mutatis.models.loading import LanguageModel

Found = TypeVar("Found")


def noise_floor(runner: Runner, examples: Sequence[Example], site: Kind) -> float:
    """The largest change in the outcome from patching a layer with its own values."""
    model, itself = runner.engine.model, [each.against_itself() for each in examples[:2]]
    return float(abs(runner.sweep(itself, each_layer(model, site), "Noise floor")).max())


class SweepAnalysis(Evaluator):
    """An analysis that patches a model. By default a batch is some `Work` for its `runner`."""

    runner: Runner

    def __init__(
        self, engine: EngineName = "auto", memory_mb: float | None = None, resume: bool = True
    ) -> None:
        super().__init__()
        self.engine, self.memory_mb, self.resume = engine, memory_mb, resume

    def load_model(self, inputs: Inputs, classifier: bool = False) -> LanguageModel:
        return inputs.load_model(head=True, seq2seq=True, classifier=classifier)

    def start_runner(self, inputs: Inputs, model: LanguageModel, longest: int) -> None:
        """Choose and record the one engine that will run, on texts of up to `longest` tokens."""
        engine = choose_engine(model, self.engine, self.memory_mb, longest)
        inputs.notes.provenance["engine"] = engine.name
        if engine.obstacle:
            inputs.notes.provenance["engine_reason"] = engine.obstacle
            notify(f"Using the slower reference engine, since {engine.obstacle}.")
        self.runner = Runner(engine)

    def on_devices(
        self, inputs: Inputs, model: LanguageModel, job: Callable[[Runner], Found]
    ) -> Found:
        """Run `job` outside the test loop."""
        engine = self.runner.engine if hasattr(self, "runner") else ReferenceEngine(model)
        with torch.no_grad():
            return job(Runner(engine, self._folder(model)))

    def on_test_start(self) -> None:
        engine, processes = self.runner.engine, self.trainer.world_size
        folder = self._folder(engine.model)
        self.runner = Runner(engine, folder, self.share, processes, self.global_rank > 0)
        batches = (batch for stage in self._data.stages.values() for batch in stage)
        plan = [batch for batch in batches if isinstance(batch, Work)]
        self.runner.announce(plan, self.unplanned_tokens())

    def unplanned_tokens(self) -> float:
        """About how many go through the whole model in batches that are no `Work`."""
        return 0

    def measure(self, stage: str, batch: Any) -> Any:
        return self.runner.compute(batch)

    def _folder(self, model: LanguageModel) -> Path | None:
        """Results are saved by device and weights, which say nothing of a user's hooks."""
        return saved_results(model) if self.resume and not model.has_hooks else None
