"""The runs of a comparison: loaded, named, and gathered where they differ only in seed."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mutatis.errors import MutatisError
from mutatis.results.folder import load_result
from mutatis.results.record import Result

Source = Result | str | os.PathLike
# These settings say where a run was made, and not what it measured.
_INCIDENTAL = ("seed", "output_dir", "wandb", "trainer")


def named_runs(given: Sequence[Any], notes: list[str]) -> dict[str, Result]:
    """From runs, or from one list or mapping of them. A grid's folder stands for its jobs."""
    runs = given[0] if len(given) == 1 and isinstance(given[0], Mapping | list | tuple) else given
    named = runs.items() if isinstance(runs, Mapping) else ((None, each) for each in runs)
    loaded = [run for name, source in named for run in _loaded(name, source, notes)]
    found: dict[str, Result] = {}
    for number, (name, result) in enumerate(loaded, start=1):
        if name is None:
            name = differing_labels(result, [other for _, other in loaded]) or f"run {number}"
        found[f"{name} (run {number})" if name in found else name] = result
    return found


def differing_labels(result: Result, others: Sequence[Result]) -> str:
    """Such as "model=gpt2, layer=3"."""
    return ", ".join(
        f"{key}={value}"
        for key, value in result.labels.items()
        if key != "kind" and any(other.labels.get(key) != value for other in others)
    )


def seed_groups(runs: Mapping[str, Result]) -> dict[str, dict[str, Result]]:
    """The runs of each setup, under a name that is the first one's with the seeds."""
    groups: list[tuple[Any, dict[str, Result]]] = []
    for name, result in runs.items():
        setup = _setup(result)
        if (members := next((each for own, each in groups if own == setup), None)) is None:
            groups.append((setup, members := {}))
        for other, earlier in members.items():
            if earlier.labels.get("seed") == result.labels.get("seed"):
                raise MutatisError(f"{other} and {name} have the same settings and seed; give one")
        members[name] = result
    named = {}
    for _, members in groups:
        seeds = ", ".join(str(each.labels.get("seed")) for each in members.values())
        named[next(iter(members)) + f" (seeds {seeds} pooled)" * (len(members) > 1)] = members
    return named


def _setup(result: Result) -> tuple[Any, ...]:
    model = result.provenance.get("model", {})
    is_untrained = (result.config.get("model") or {}).get("random")  # its weights are the seed's
    return (
        {key: value for key, value in result.labels.items() if key != "seed"},
        {key: value for key, value in result.config.items() if key not in _INCIDENTAL},
        (result.config.get("trainer") or {}).get("precision"),
        sorted(result.provenance.get("data", {}).values()),
        sorted(result.provenance.get("inputs", {}).values()),
        None if is_untrained else model.get("fingerprint"),
    )


def _loaded(name: Any, source: Any, notes: list[str]) -> Iterator[tuple[str | None, Result]]:
    if isinstance(source, Result):
        yield None if name is None else str(name), source
        return
    if not isinstance(source, str | os.PathLike):
        raise MutatisError(f"a run is a folder or a Result, not a {type(source).__name__}")
    name, folder = str(Path(source) if name is None else name), Path(source).expanduser()
    is_run = any(os.path.exists(folder / each) for each in ("run.json", "status.json"))
    jobs = [] if is_run else [path.parent for path in folder.glob("[!.]*/status.json")]
    if not jobs:
        yield name, load_result(folder)
    for job in sorted(jobs, key=lambda job: (job.name.isdigit() and int(job.name), job.name)):
        if (job / "run.json").exists():
            yield f"{name}/{job.name}", load_result(job)
        else:
            notes.append(f"{name}/{job.name} is left out: it has not finished.")
