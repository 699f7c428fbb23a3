"""Find the runs under some folders. One that cannot be read is a Problem, never an error."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from mutatis.console import progress
from mutatis.errors import MutatisError
from mutatis.results.folder import DAMAGE, StoredRun, cause_of, read_record
from mutatis.results.gathering import run_folders
from mutatis.results.ownership import settle
from mutatis.results.setups import Setup


@dataclass(frozen=True)
class Problem:
    run: str
    state: str  # unfinished, failed or damaged
    cause: str
    command: str = ""  # of an attempt that left no results


@dataclass(frozen=True, eq=False)
class Run(StoredRun):
    name: str = ""

    @property
    def job(self) -> str:
        return str(self.labels.get("job", "train" if "probe" in self.labels else "run"))

    @property
    def metric(self) -> str:
        """The scale of a mediation's effects."""
        return str(self.labels.get("metric", "")).replace("_", " ")

    @cached_property
    def setup(self) -> Setup:
        return Setup.of(self)

    @cached_property
    def faults(self) -> dict[str, str]:
        return {name: fault for name in self.files if (fault := self.fault(name))}

    def has(self, name: str) -> bool:
        """Whether the run wrote this file, and it is still whole."""
        return name in self.files and name not in self.faults

    def rows(self, name: str) -> list[dict[str, Any]]:
        """Those of a table; none if the run wrote no such table, or it is listed as damaged."""
        if not self.has(f"tables/{name}.csv") or (table := self.table(name)) is None:
            return []
        if table.empty:
            raise ValueError(f"{name}.csv has no rows")
        return table.to_dict("records")


@dataclass
class Collection:
    runs: list[Run] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @contextmanager
    def noting_damage(self, name: str, part: str) -> Iterator[None]:
        """Leave the block, and list the run, if its `part` turns out to be unreadable."""
        try:
            yield
        except (MutatisError, *DAMAGE) as error:
            self.problems.append(Problem(name, "damaged", f"{part}: {cause_of(error)}"))


def find_runs(roots: Iterable[Path]) -> Collection:
    for root in (roots := list(roots)):
        if not root.is_dir():
            raise MutatisError(f"{root} is not a folder")
    folders = [folder.absolute() for folder in run_folders(roots)]
    base = os.path.commonpath([folder.parent for folder in folders] or [Path()])
    found = Collection()
    for folder in progress(folders, description="Reading runs"):
        name = folder.relative_to(base).as_posix()
        with found.noting_damage(name, "left out"):
            _read(folder, name, found)
    return found


def _read(folder: Path, name: str, found: Collection) -> None:
    settle(folder)
    status = read_record(folder / "status.json") if (folder / "status.json").exists() else {}
    state, has_results = status.get("state", "finished"), (folder / "run.json").exists()
    if state != "finished" or not has_results:
        cause = str(status.get("error") or "still running, or stopped before it wrote its results")
        has_results = has_results and _is_untouched(folder)
        cause += "; the results shown are those of an earlier run in this folder" * has_results
        state = "failed" if state == "failed" else "unfinished"
        found.problems.append(Problem(name, state, cause, str(status.get("command", ""))))
    if has_results:
        run = Run.open(folder, name=name)
        hash(run.setup)  # so that damage there is found now
        found.runs.append(run)
        found.problems += [Problem(name, "damaged", fault) for fault in run.faults.values()]


def _is_untouched(folder: Path) -> bool:
    """Whether a rerun stopped before it replaced any of the earlier run's files."""
    written = (folder / "run.json").stat().st_mtime_ns
    paths = [folder / name for name in read_record(folder / "run.json")["files"]]
    return all(path.stat().st_mtime_ns <= written for path in paths)
