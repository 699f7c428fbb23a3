"""What the report, W&B and a comparison show of an analysis: the `headline` of its YAML file."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import yaml

from mutatis.locations import CONFIGS

# In the order of the page.
_SECTIONS = ("use", "effects", "mediation", "other", "probes")


class Entry(NamedTuple):
    section: str
    title: str
    columns: Mapping[str, str] = {}  # from heading to metric
    panels: Mapping[str, Sequence[str]] = {}  # from title to metrics, curves or a figure
    rankings: Mapping[str, Mapping[str, Any]] = {}  # from title to a table's rows, by size
    curves: Mapping[str, Mapping[str, Any]] = {}  # from title to rows of `layers`, across models
    rank: int = 9  # within its section


def entry_of(job: str, recorded: Mapping[str, Any] = {}) -> Entry:
    """An analysis with no headline, here or `recorded`, still gets its figures and metrics."""
    return CATALOGUE.get(job) or _entry(job, recorded)


def _entry(job: str, headline: Mapping[str, Any]) -> Entry:
    known: Any = {key: value for key, value in headline.items() if key in Entry._fields}
    entry = Entry(**{"section": "other", "title": job} | known)
    return entry if entry.section in _SECTIONS else entry._replace(section="other")


def _read() -> dict[str, Entry]:
    entries = {}
    for path in sorted((CONFIGS / "analysis").glob("*.yaml")):
        content = yaml.safe_load(path.read_bytes())
        if headline := content.get("analysis", content).get("headline"):
            entries[path.stem] = _entry(path.stem, headline)
    entries = {"train": entries["probe"], **entries}  # its metrics are those of a stored probe
    order = sorted(
        entries, key=lambda job: (_SECTIONS.index(entries[job].section), entries[job].rank)
    )
    return {job: entries[job] for job in order}


CATALOGUE = _read()
