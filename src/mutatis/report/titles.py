"""What a run is called, and what the page's filters know of it."""

from collections.abc import Sequence
from typing import Any

from mutatis.report.names import corpus_name, joined, model_name, qualifiers
from mutatis.report.runs import Run
from mutatis.results.catalogue import entry_of
from mutatis.results.setups import DIGESTS

_TITLE = ("kind", "probe", "model", "feature", "position", "corpus", "prompts")


def titles_of(runs: Sequence[Run]) -> list[str]:
    """Runs of one analysis share a table, so each states every setting in which they differ."""
    names = [joined(*map(facets_of(run).get, _TITLE)) for run in runs]
    tables = [
        (run.job, name if entry_of(run.job, run.headline).section == "probes" else None)
        for run, name in zip(runs, names, strict=True)
    ]
    titles = list(map(joined, names, qualifiers(tables, [settings_of(run) for run in runs])))
    sources = [{key: run.setup[key] for key in DIGESTS} | {"folder": run.name} for run in runs]
    namesakes = [(run.job, title) for run, title in zip(runs, titles, strict=True)]
    return list(map(joined, titles, qualifiers(namesakes, sources)))


def settings_of(run: Run) -> dict[str, Any]:
    """Those that the title lacks."""
    return dict(sorted(run.setup.without(*_TITLE, "data", *DIGESTS).values.items()))


def facets_of(run: Run) -> dict[str, str]:
    named = {"model": model_name, "corpus": corpus_name}
    return {key: named.get(key, str)(run.labels[key]) for key in _TITLE if key in run.labels}
