"""The runs that a user names: results, folders, or folders of runs."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mutatis.errors import MutatisError
from mutatis.results.folder import reading
from mutatis.results.ownership import STAGED
from mutatis.results.setups import Run

Source = Run | str | os.PathLike
Sources = Source | Iterable[Source] | Mapping[str, Source]

_MARKERS = {"run.json", "status.json", "metrics.json", STAGED}
_RUN_SUBFOLDERS = {"wandb", "tables", "figures"}


def run_folders(roots: Iterable[Path]) -> list[Path]:
    """Every run at or under the roots, once however often it is named or linked."""
    seen: set[Path] = set()
    folders = []
    for root in roots:
        for parent, children, files in os.walk(root, followlinks=True):
            if (folder := Path(parent).resolve()) in seen:
                children.clear()
                continue
            seen.add(folder)
            if is_run := not _MARKERS.isdisjoint(files + children):
                folders.append(Path(parent))
            skipped = _RUN_SUBFOLDERS if is_run else ()
            wanted = (child for child in children if child[0] != "." and child not in skipped)
            children[:] = sorted(wanted, key=lambda name: name.zfill(9) if name.isdigit() else name)
    return folders


def named_runs(given: Sources, notes: list[str]) -> dict[str, Run]:
    """A folder that is no run stands for the runs under it. `notes` says which are left out."""
    if isinstance(given, Mapping):
        named: Iterable[tuple[Any, Any]] = given.items()
    elif isinstance(given, Iterable) and not isinstance(given, str):
        named = ((None, each) for each in given)
    else:
        named = [(None, given)]
    opened = [run for name, source in named for run in _opened(name, source, notes)]
    found: dict[str, Run] = {}
    for number, (name, run) in enumerate(opened, start=1):
        if name is None:
            name = differing_labels(run, [other for _, other in opened]) or f"run {number}"
        found[f"{name} (run {number})" if name in found else name] = run
    return found


def differing_labels(run: Run, others: Sequence[Run]) -> str:
    """Such as "model=gpt2, layer=3"."""
    return ", ".join(
        f"{key}={value}"
        for key, value in run.labels.items()
        if key != "kind" and any(other.labels.get(key) != value for other in others)
    )


def _opened(name: Any, source: Any, notes: list[str]) -> Iterator[tuple[str | None, Run]]:
    if isinstance(source, Run):
        yield None if name is None else str(name), source
        return
    if not isinstance(source, str | os.PathLike):
        raise MutatisError(f"a run is a folder or a Result, not a {type(source).__name__}")
    name, root = str(Path(source) if name is None else name), Path(source).expanduser()
    folders = run_folders([root])
    if not folders or folders[0] == root:
        yield name, _whole(root)
        return
    for folder in folders:
        own = f"{name}/{folder.relative_to(root).as_posix()}"
        if (folder / "run.json").exists() or (folder / STAGED).exists():
            yield own, _whole(folder)
        else:
            notes.append(f"{own} is left out: it has not finished.")


def _whole(folder: Path) -> Run:
    with reading(folder) as run:
        if faults := [fault for name in run.files if (fault := run.fault(name))]:
            raise ValueError(faults[0])
        return run
