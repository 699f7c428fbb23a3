"""An analysis whose work is Lightning's test loop."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from lightning import LightningDataModule, LightningModule

from mutatis.analyses.base import Analysis, Inputs
from mutatis.console import notify, progress
from mutatis.encoding.steps import Measurements, Stages, StagesDataModule, Step
from mutatis.encoding.trainers import drive, is_spawning, make_trainer
from mutatis.errors import MutatisError
from mutatis.results.record import Result

Measured = Mapping[str, list[Any]]
"""For each stage, what `measure` gave for each batch, in order."""


class Evaluator(Analysis):
    """A subclass gives `prepare`, `measure` and `summarise`. After a test, `result` is set.

    A model is loaded onto its devices, and the Trainer leaves it there.
    """

    inputs: Inputs
    result: Result

    def __init__(self) -> None:
        super().__init__()
        self.measurements = Measurements()

    def prepare(self, inputs: Inputs) -> Stages:
        raise NotImplementedError

    def measure(self, stage: str, batch: Any) -> Any:
        raise NotImplementedError

    def summarise(self, measured: Measured) -> Result:
        raise NotImplementedError

    def for_trainer(self, inputs: Inputs) -> tuple[LightningModule, LightningDataModule]:
        self.inputs = inputs
        self._data = StagesDataModule(self.prepare(inputs))
        return self, self._data

    def evaluate(self, inputs: Inputs) -> Result:
        (_, data), trainer = self.for_trainer(inputs), inputs.trainer
        if is_spawning(trainer):
            notify("Results cannot come back from spawned processes, so one process measures them.")
            trainer = make_trainer(accelerator=trainer.accelerator)
        drive(trainer.test, self, datamodule=data, verbose=False)
        return self.result

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if self.trainer.datamodule is not self._data:  # type: ignore[attr-defined]
            raise MutatisError("test an evaluator with the datamodule that was prepared with it")

    # A user's Trainer is in inference mode, whose tensors cannot be used to take a gradient.
    @torch.inference_mode(False)
    @torch.no_grad()
    def test_step(self, step: Step, batch_idx: int) -> None:
        self.measurements.update(step.number, self.measure(step.stage, step.batch))

    @torch.inference_mode(False)
    @torch.no_grad()
    def on_test_epoch_end(self) -> None:
        found, stages = self.measurements.by_number(), self._data.stages
        if len(found) < (total := sum(map(len, stages.values()))):
            raise MutatisError(
                f"the Trainer ran {len(found)} of {total} batches; to use less data, set max_pairs"
                " or max_examples"
            )
        values = (found[number] for number in range(total))
        measured = {stage: [next(values) for _ in batches] for stage, batches in stages.items()}
        self.result = self.inputs.annotated(self.summarise(measured))
        self.log_numbers(self.result.flat_metrics())

    def share(self, work: Callable[[Any], Any], items: Sequence[Any], label: str) -> Iterator[Any]:
        """`map` over the Trainer's processes, for work that depends on what the steps found."""
        rank, world = self.global_rank, self.trainer.world_size
        starts = range(0, len(items), world)
        for start in progress(starts, description=label, disable=rank > 0):
            for share in self.from_every_process(
                map(work, items[start : start + world][rank:][:1])
            ):
                yield from share
