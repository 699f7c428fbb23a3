"""What a run is called, and what the page's filters know of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mutatis.report.catalogue import entry_of
from mutatis.report.names import corpus_name, joined, model_name, qualifiers
from mutatis.report.runs import Run

_TITLE = ("kind", "probe", "model", "feature", "position", "corpus", "prompts")
# The title has these, or they change no result.
_NOT_SETTINGS = {*_TITLE, "name", "data", "files", "weights", "pairs", "memory_mb", "resume"}


def titles_of(runs: Sequence[Run]) -> list[str]:
    """Runs of one analysis share a table, so each states every setting in which they differ."""
    names = [joined(*map(facets_of(run).get, _TITLE)) for run in runs]
    tables = [
        (run.job, name if entry_of(run.job, run.headline).section == "probes" else None)
        for run, name in zip(runs, names, strict=True)
    ]
    titles = list(map(joined, names, qualifiers(tables, [settings_of(run) for run in runs])))
    sources = [
        {key: run.facts[key] for key in ("files", "weights", "pairs")} | {"folder": run.name}
        for run in runs
    ]
    namesakes = [(run.job, title) for run, title in zip(runs, titles, strict=True)]
    return list(map(joined, titles, qualifiers(namesakes, sources)))


def settings_of(run: Run) -> dict[str, Any]:
    """The labels come last, since they have what a setting such as layer=-1 turned out to be."""
    sections = [run.config.get(name) for name in ("analysis", "probe", "data")]
    settings = {key: v for each in sections if isinstance(each, dict) for key, v in each.items()}
    settings = {key: Path(v).name if _is_path(v) else v for key, v in settings.items()}
    settings |= run.facts | run.labels
    return {key: value for key, value in settings.items() if key not in _NOT_SETTINGS}


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and Path(value).is_absolute()


def facets_of(run: Run) -> dict[str, str]:
    named = {"model": model_name, "corpus": corpus_name}
    return {key: named.get(key, str)(run.labels[key]) for key in _TITLE if key in run.labels}
