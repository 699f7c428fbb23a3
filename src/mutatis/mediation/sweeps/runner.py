"""Long sweeps over many examples: split into batches, which are saved as they finish."""

import hashlib
import io
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
import torch

from mutatis.console import insist, progress
from mutatis.files import atomic_path
from mutatis.locations import cache_folder
from mutatis.mediation.engines.attribution import attribute
from mutatis.mediation.engines.reference import ReferenceEngine, tokens_in
from mutatis.mediation.intervention import Patch
from mutatis.mediation.sites import Kind, Site
from mutatis.mediation.sources import Source
from mutatis.mediation.sweeps.names import digest, example_name
from mutatis.mediation.tasks.examples import Example
from mutatis.models.cost import LARGE_OPERATIONS, minutes_for, operations
from mutatis.models.families import family_of
from mutatis.models.loading import LanguageModel
from mutatis.models.placement import resident_bytes
from mutatis.models.verdicts import setting_of

FORMAT = 4  # raise it when saved values would change by more than rounding
_ABSENT = (OSError, ValueError, EOFError, LookupError, BadZipFile, RuntimeError)  # or damaged
_BATCH = 68
_SWEEP_BATCH = 20  # a batch is what a killed run can lose


class Work(NamedTuple):
    """Some examples, and what to compute for each."""

    task: str
    """It must name all that `how` depends on, but for the examples and the model."""
    start: int  # the first example's place in the whole sweep
    examples: Sequence[Example]
    how: Callable[[Sequence[Example]], torch.Tensor]
    """Exchanging an example's candidates must negate what it gives."""
    cost: Callable[[Sequence[Example]], float]
    """About how many tokens `how` takes through the whole model."""


Share = Callable[[Callable[[Any], Any], Sequence[Any], str], Iterable[Any]]
"""Like `map`, with a label for the progress bar. It may spread the items over processes."""


def _alone(work: Callable[[Any], Any], items: Sequence[Any], label: str) -> Iterable[Any]:
    return map(work, progress(items, description=label))


@dataclass(frozen=True)
class Runner:
    """Gives an engine's results for each example, in order, computing only what `folder` lacks.

    The folder must belong to one model with one set of weights.
    """

    engine: ReferenceEngine
    folder: Path | None = None
    share: Share = _alone
    processes: int = 1
    is_quiet: bool = False

    def totals(self, examples: Sequence[Example]) -> np.ndarray:
        """[example, 2]: the outcome on the original and on the counterfactual."""
        return self.run(self.plan_totals(examples), "Total effects")

    def sweep(
        self, examples: Sequence[Example], patches: Sequence[Patch], label: str
    ) -> np.ndarray:
        """[example, patch]: how far each patch moves the outcome."""
        return self.run(self.plan(examples, patches), label)

    def run(self, plan: Sequence[Work], label: str) -> np.ndarray:
        self.announce(plan)
        return np.concatenate(list(self.share(self.compute, plan, label)))

    def plan_totals(self, examples: Sequence[Example]) -> list[Work]:
        return in_batches("totals", examples, self.engine.totals, passes=2)

    def plan_screen(self, examples: Sequence[Example], kind: Kind, source: Source) -> list[Work]:
        how = partial(attribute, self.engine, kind=kind, source=source)
        return in_batches(f"screen-{digest(Site(kind, 0), source)}", examples, how, passes=4)

    def plan(self, examples: Sequence[Example], patches: Sequence[Patch]) -> list[Work]:
        """A batch's examples open alike, so that they can share a tree."""
        task = f"{self.engine.name}-{len(patches)}-{digest(patches)}"
        how = partial(self.engine.sweep, patches=patches)
        size = _SWEEP_BATCH if self.engine.shares_examples else 1
        works: list[Work] = []
        start, cost = 0, self.engine.cost(patches)
        for _, group in groupby(examples, _opening):
            alike = list(group)
            batches = in_batches(task, alike, how, size)
            works += [work._replace(start=start + work.start, cost=cost) for work in batches]
            start += len(alike)
        return works

    def announce(self, plan: Sequence[Work], more_tokens: float = 0) -> None:
        """Say what a long plan will take, without the batches that an earlier run finished.

        `more_tokens` is the cost of any work beside the plan.
        """
        model, left = self.engine.model, [work for work in plan if not self._is_saved(work)]
        tokens = more_tokens + sum(each.cost(each.examples) for each in left)
        work = operations(model, tokens) / self.processes
        if work <= LARGE_OPERATIONS or self.is_quiet:
            return
        minutes, weights = minutes_for(model, work), resident_bytes(model.network)
        saved = f" {len(plan) - len(left):,} of its {len(plan):,} batches are already saved."
        insist(
            f"This sweep will take about {max(1, round(minutes)):,} min on {model.device}, with"
            f" {weights / 1e9:.1f} GB of weights and up to {self.engine.budget.megabytes:,.0f} MB"
            f" for a batch.{saved if len(left) < len(plan) else ''}"
        )

    def compute(self, work: Work) -> np.ndarray:
        """A batch is computed whole or not at all, so that a resumed run rounds as a whole one."""
        if self.folder is None:
            return self._fresh(work)
        paths, signs = _files(self.folder, work)
        with suppress(*_ABSENT):
            return np.stack([sign * _load(path) for sign, path in zip(signs, paths, strict=True)])
        values = self._fresh(work)
        for sign, path, value in zip(signs, paths, values, strict=True):
            _save(path, sign * value)
        return values

    def kept(self, task: str, key: Any, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """For other work. `key` is all that it depends on, as `digest` takes it."""
        if self.folder is None:
            return compute()
        path = self.folder / f"v{FORMAT}-{task}-{self.engine.name}" / f"{digest(key)}.npz"
        with suppress(*_ABSENT):
            return _load(path)
        _save(path, value := compute())
        return value

    def _is_saved(self, work: Work) -> bool:
        return self.folder is not None and all(map(Path.exists, _files(self.folder, work)[0]))

    @torch.no_grad()
    def _fresh(self, work: Work) -> np.ndarray:
        return self.engine.budget.fitting(partial(work.how, work.examples)).numpy()


def in_batches(
    task: str,
    examples: Sequence[Example],
    how: Callable[..., torch.Tensor],
    size: int = _BATCH,
    passes: float = 0,
) -> list[Work]:
    """`how` costs about so many whole `passes` over each example."""

    def cost(some: Sequence[Example]) -> float:
        return passes * tokens_in(some)

    starts = range(0, len(examples), size)
    return [Work(task, start, examples[start : start + size], how, cost) for start in starts]


def saved_results(model: LanguageModel) -> Path:
    """The folder for these weights, as these libraries compute with them on this device."""
    key = repr((model.identity, family_of(model.network), setting_of(model)))
    return cache_folder() / "mediation" / hashlib.sha256(key.encode()).hexdigest()[:32]


def _files(folder: Path, work: Work) -> tuple[list[Path], Sequence[int]]:
    """Each example's, and the sign of the values that it holds."""
    names, signs = zip(*map(example_name, work.examples), strict=True)
    return [folder / f"v{FORMAT}-{work.task}" / f"{name}.npz" for name in names], signs


def _save(path: Path, value: Any) -> None:
    with atomic_path(path) as scratch, open(scratch, "wb") as stream:
        np.savez(stream, **{path.stem: value})


def _load(path: Path) -> np.ndarray:
    """Reading the member whole makes the archive check its checksum."""
    with ZipFile(path) as archive:
        return np.load(io.BytesIO(archive.read(f"{path.stem}.npy")))


def _opening(example: Example) -> tuple[Any, ...]:
    """Both texts up to their first difference."""
    first = example.passes[0]
    return tuple(text.ids[: 1 + first.shared_opening] for text in first.texts)
