"""Long sweeps over many examples: saved as they finish, shared among processes, and streamed."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
import torch.distributed
from torch import Tensor

from mutatis.console import progress
from mutatis.files import atomic_path
from mutatis.mediation.examples import Example
from mutatis.mediation.reference import ReferenceEngine
from mutatis.mediation.screen import screen
from mutatis.mediation.sites import Patches

FORMAT = 1  # raise it when saved values would change by more than rounding
_BATCH = 68
_SWEEP_BATCH = 20  # a batch is what a killed run can lose
_BATCHES_A_ROUND = 4


@dataclass(frozen=True)
class Runner:
    """Gives an engine's results for each example, in order, computing only what `folder` lacks.

    The folder must belong to one model with one set of weights. With `distributed`, every process
    of the default group makes the same calls, computes its share, and receives all results.
    """

    engine: ReferenceEngine
    folder: Path | None = None
    distributed: bool = False

    def totals(self, examples: Sequence[Example]) -> np.ndarray:
        """[example, 2]: the log-odds on the original and on the counterfactual."""
        batches = _batches(examples)
        return np.stack(list(self._run("total effects", "totals", batches, self.engine.totals)))

    def sweep(self, examples: Sequence[Example], patches: Patches, label: str) -> np.ndarray:
        """[example, patch]: how far each patch moves the log-odds."""
        return np.stack(list(self.stream(examples, patches, label)))

    def stream(
        self, examples: Sequence[Example], patches: Patches, label: str
    ) -> Iterator[np.ndarray]:
        """`sweep`, an example at a time."""
        digest = hashlib.sha256(patches.members.contiguous().numpy().tobytes()).hexdigest()[:24]
        task = f"{self.engine.name}-{len(patches)}-{digest}"
        size = _SWEEP_BATCH if self.engine.shares_examples else 1
        runs = (list(run) for _, run in groupby(examples, _opening))
        batches = [batch for run in runs for batch in _batches(run, size)]
        return self._run(label, task, batches, lambda batch: self.engine.sweep(batch, patches))

    def screen(self, examples: Sequence[Example]) -> Iterator[np.ndarray]:
        """[2, 1 + layer, neuron] for each example: see `mutatis.mediation.screen`."""
        batches = _batches(examples)
        return self._run("screening", "screen", batches, lambda batch: screen(self.engine, batch))

    def _run(
        self,
        label: str,
        task: str,
        batches: list[Sequence[Example]],
        compute: Callable[[Sequence[Example]], Tensor],
    ) -> Iterator[np.ndarray]:
        rank, world = 0, 1
        if self.distributed:
            rank, world = torch.distributed.get_rank(), torch.distributed.get_world_size()
        step = world * _BATCHES_A_ROUND if world > 1 else 1
        total = sum(map(len, batches))
        with progress(description=label, total=total, unit="example", disable=rank > 0) as bar:
            for start in range(0, len(batches), step):
                current = batches[start : start + step]
                found = [self._batch(task, batch, compute) for batch in current[rank::world]]
                shares = [found] * world
                if world > 1:
                    torch.distributed.all_gather_object(shares, found)
                for number in range(len(current)):
                    values, fresh = shares[number % world][number // world]
                    if fresh:
                        bar.update(len(values))
                    else:  # saved results would make the time left look too short
                        bar.total -= len(values)
                    yield from values

    def _batch(
        self, task: str, batch: Sequence[Example], compute: Callable[[Sequence[Example]], Tensor]
    ) -> tuple[list[np.ndarray], bool]:
        """A batch is computed whole or not at all, so that a resumed run rounds as a whole one."""
        if self.folder is None:
            return list(compute(batch).numpy()), True
        names, signs = zip(*map(_name, batch), strict=True)
        paths = [self.folder / f"v{FORMAT}-{task}" / f"{name}.npy" for name in names]
        try:
            return [sign * np.load(path) for sign, path in zip(signs, paths, strict=True)], False
        except (OSError, ValueError, EOFError):
            pass  # not there yet, or cut short by a crash
        values = list(compute(batch).numpy())
        for sign, path, value in zip(signs, paths, values, strict=True):
            with atomic_path(path) as scratch, open(scratch, "wb") as stream:
                np.save(stream, sign * value)
        return values, True


def _batches(examples: Sequence[Example], size: int = _BATCH) -> list[Sequence[Example]]:
    return [examples[start : start + size] for start in range(0, len(examples), size)]


def _opening(example: Example) -> tuple[tuple[int, int], ...]:
    """Both texts up to their first difference. Examples that agree on it can share a tree."""
    first = example.passes[0]
    both = tuple(zip(first.original.ids, first.counterfactual.ids, strict=False))
    return both[: 1 + next((k for k, (a, b) in enumerate(both) if a != b), len(both))]


def _name(example: Example) -> tuple[str, int]:
    """A name for the example, and a sign: with its candidates exchanged it has the same name."""
    negated = [run.negated() for run in example.passes]
    spellings = [
        json.dumps(
            sorted(
                [a.ids, sorted(a.readings), b.ids, sorted(b.readings), *rest]
                for a, b, *rest in passes
            )
        )
        for passes in (example.passes, negated)
    ]
    least = min(spellings)
    return hashlib.sha256(least.encode()).hexdigest()[:32], 1 if least == spellings[0] else -1
