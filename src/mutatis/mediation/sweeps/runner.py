"""Long sweeps over many examples: split into batches, which are saved as they finish."""

import hashlib
import io
import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
import torch

from mutatis.console import progress
from mutatis.files import atomic_path
from mutatis.locations import cache_folder
from mutatis.mediation.engines.attribution import attribute
from mutatis.mediation.engines.reference import ReferenceEngine
from mutatis.mediation.patches import Patches
from mutatis.mediation.tasks.examples import Example
from mutatis.models.families import family_of
from mutatis.models.loading import LanguageModel

FORMAT = 4  # raise it when saved values would change by more than rounding
_ABSENT = (OSError, ValueError, EOFError, LookupError, BadZipFile, RuntimeError)  # or damaged
_BATCH = 68
_SWEEP_BATCH = 20  # a batch is what a killed run can lose


class Work(NamedTuple):
    """Some examples, and what to compute for each: "totals", "screen", patches, or `how`."""

    task: str
    start: int  # the first example's place in the whole sweep
    examples: Sequence[Example]
    patches: Patches | None = None
    how: Callable[[Sequence[Example]], torch.Tensor] | None = None
    """`task` must name all that it depends on. Exchanging the candidates must negate it."""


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

    def totals(self, examples: Sequence[Example]) -> np.ndarray:
        """[example, 2]: the log-odds on the original and on the counterfactual."""
        return self.run(self.plan(examples, "totals"), "Total effects")

    def sweep(self, examples: Sequence[Example], patches: Patches, label: str) -> np.ndarray:
        """[example, patch]: how far each patch moves the log-odds."""
        return self.run(self.plan(examples, patches), label)

    def run(self, plan: Sequence[Work], label: str) -> np.ndarray:
        return np.concatenate(list(self.share(self.compute, plan, label)))

    def plan(
        self, examples: Sequence[Example], what: Patches | Literal["totals", "screen"]
    ) -> list[Work]:
        if isinstance(what, str):
            return [
                Work(what, k, examples[k : k + _BATCH]) for k in range(0, len(examples), _BATCH)
            ]
        tensors = what.members, *(what.baseline or {}).values(), *what.projections.values()
        content = b"".join(each.double().cpu().contiguous().numpy().tobytes() for each in tensors)
        digest = hashlib.sha256(content).hexdigest()[:24]
        task = f"{self.engine.name}-{len(what)}-{digest}"
        size = _SWEEP_BATCH if self.engine.shares_examples else 1
        runs = (
            list(rows) for _, rows in groupby(range(len(examples)), lambda k: _opening(examples[k]))
        )
        return [
            Work(task, k, examples[k : min(k + size, rows[-1] + 1)], what)
            for rows in runs
            for k in rows[::size]
        ]

    def compute(self, work: Work) -> np.ndarray:
        """A batch is computed whole or not at all, so that a resumed run rounds as a whole one."""
        if self.folder is None:
            return self._fresh(work)
        names, signs = zip(*map(_name, work.examples), strict=True)
        paths = [self.folder / f"v{FORMAT}-{work.task}" / f"{name}.npz" for name in names]
        with suppress(*_ABSENT):
            return np.stack([sign * _load(path) for sign, path in zip(signs, paths, strict=True)])
        values = self._fresh(work)
        for sign, path, value in zip(signs, paths, values, strict=True):
            _save(path, sign * value)
        return values

    def kept(self, task: str, key: Iterable[Any], compute: Callable[[], np.ndarray]) -> np.ndarray:
        """For other work. `key` is all that it depends on, as tensors or values with a `repr`."""
        if self.folder is None:
            return compute()
        parts = (x.numpy().tobytes() if torch.is_tensor(x) else repr(x).encode() for x in key)
        name = hashlib.sha256(b"|".join(parts)).hexdigest()[:32]
        path = self.folder / f"v{FORMAT}-{task}-{self.engine.name}" / f"{name}.npz"
        with suppress(*_ABSENT):
            return _load(path)
        _save(path, value := compute())
        return value

    def _fresh(self, work: Work) -> np.ndarray:
        if work.how is not None:
            return work.how(work.examples).numpy()
        if work.patches is not None:
            return self.engine.sweep(work.examples, work.patches).numpy()
        if work.task == "screen":
            return attribute(self.engine, work.examples).numpy()
        return self.engine.totals(work.examples).numpy()


def saved_results(model: LanguageModel) -> Path:
    """The folder for these weights, as these libraries compute with them on this device."""
    device = model.network.device
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    libraries = [version(name) for name in ("mutatis", "torch", "transformers")]
    key = repr((model.fingerprint, family_of(model.network), hardware, libraries))
    return cache_folder() / "mediation" / hashlib.sha256(key.encode()).hexdigest()[:32]


def _save(path: Path, value: Any) -> None:
    with atomic_path(path) as scratch, open(scratch, "wb") as stream:
        np.savez(stream, **{path.stem: value})


def _load(path: Path) -> np.ndarray:
    """Reading the member whole makes the archive check its checksum."""
    with ZipFile(path) as archive:
        return np.load(io.BytesIO(archive.read(f"{path.stem}.npy")))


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
                json.dumps([a.ids, b.ids, *rest, *(sorted(map(repr, x.readings)) for x in (a, b))])
                for a, b, *rest in passes
            )
        )
        for passes in (example.passes, negated)
    ]
    least = min(spellings)
    return hashlib.sha256(least.encode()).hexdigest()[:32], 1 if least == spellings[0] else -1
