"""What probes and evaluators share: numbered batches, and metrics that gather them.

Lightning repeats batches to give its processes equal shares. The numbers undo that, and restore
the order, so that several processes give what one does.
"""

import io
import pickle
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed
from lightning import LightningDataModule, LightningModule
from torch import Tensor
from torch.utils.data import DataLoader
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat
from transformers import PreTrainedModel

from mutatis.errors import MutatisError

Stages = Mapping[str, Sequence[Any]]
"""The batches of each part of the work, under the name that its progress bar shows."""


class Step(NamedTuple):
    number: int
    stage: str
    batch: Any


def loader(stages: Stages) -> DataLoader:
    batches = ((stage, batch) for stage, batches in stages.items() for batch in batches)
    steps: Any = [Step(number, *each) for number, each in enumerate(batches)]
    return DataLoader(steps, batch_size=None, collate_fn=_as_it_is)


def _as_it_is(step: Any) -> Step:
    return step


class StepDataModule(LightningDataModule):
    def transfer_batch_to_device(self, batch: Any, device: Any, dataloader_idx: int) -> Any:
        return batch  # a step moves what it needs


class StagesDataModule(StepDataModule):
    def __init__(self, stages: Stages) -> None:
        super().__init__()
        self.stages = stages

    def test_dataloader(self) -> DataLoader:
        return loader(self.stages)


class Gathering(Metric):
    """Its state is shared only if the Trainer has several processes."""

    full_state_update = False

    def __init__(self, *states: str) -> None:
        super().__init__(compute_with_cache=False)
        self.states = states
        for name in states:
            self.add_state(name, default=[], dist_reduce_fx="cat")

    def append(self, *values: Tensor) -> None:
        for name, value in zip(self.states, values, strict=True):
            getattr(self, name).append(value.to(self.device))

    def joined(self) -> list[np.ndarray]:
        return [dim_zero_cat(getattr(self, name)).cpu().numpy() for name in self.states]


class Columns(Gathering):
    """Tensors with a row for each item of a batch."""

    def __init__(self, *names: str) -> None:
        super().__init__("places", *names)

    def update(self, number: int, *columns: Tensor) -> None:
        self.append(2**32 * number + torch.arange(len(columns[0])), *columns)

    def compute(self) -> Any:
        places, *columns = self.joined()
        rows = np.unique(places, return_index=True)[1]
        is_as_given = np.array_equal(rows, np.arange(len(places)))  # and then no copy is needed
        return columns if is_as_given else [column[rows] for column in columns]


class Measurements(Gathering):
    """Any value for each batch."""

    def __init__(self) -> None:
        super().__init__("pickled")

    def update(self, number: int, value: Any) -> None:
        self.append(torch.frombuffer(bytearray(pickle.dumps((number, value))), dtype=torch.uint8))

    def compute(self) -> bytes:
        return self.joined()[0].tobytes()

    def by_number(self) -> dict[int, Any]:
        stream, found = io.BytesIO(content := self.compute()), []
        while stream.tell() < len(content):
            found.append(pickle.load(stream))
        return dict(found)


class Stepwise(LightningModule):
    """A module whose steps take a `Step`."""

    def __setattr__(self, name: str, value: Any) -> None:
        """A language model is kept as no submodule, so that a Trainer never moves its weights."""
        if isinstance(value, PreTrainedModel):
            vars(self)[name] = value
        else:
            super().__setattr__(name, value)

    def setup(self, stage: str) -> None:
        if self.trainer.precision != "32-true":
            raise MutatisError("give `precision` to mutatis.prepare, and leave the Trainer's at 32")
        for metric in self.children():
            if isinstance(metric, Gathering):
                metric.distributed_available_fn = partial(bool, self.trainer.world_size > 1)
                metric.reset()

    def log_numbers(self, metrics: Mapping[str, Any]) -> None:
        """For the Trainer's loggers and callbacks, which keep float32."""
        numbers = {k: float(v) for k, v in metrics.items() if isinstance(v, int | float)}
        self.log_dict(numbers, sync_dist=True)

    def from_every_process(self, values: Iterable[Any]) -> list[list[Any]]:
        shares = [list(values)] * self.trainer.world_size
        if len(shares) > 1:
            torch.distributed.all_gather_object(shares, shares[0])
        return shares
