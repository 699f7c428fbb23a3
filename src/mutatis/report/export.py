"""Write every chart and figure of the report as files for a paper."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mutatis.console import notify, progress
from mutatis.figures.charts import Chart
from mutatis.figures.drawing import drawn
from mutatis.figures.plot import Plot, images
from mutatis.files import write_bytes
from mutatis.report.contents import Contents
from mutatis.report.probes import comparison_table
from mutatis.results.tables import write_csv

MOST_ROWS = 200


def write_figures(folder: Path, contents: Contents) -> int:
    """Returns how many. Each has an SVG, a PDF, and its data as CSV."""
    rows = contents.comparisons
    if has_figure8 := 0 < len(rows) <= MOST_ROWS:
        panels = [replace(chart, detail="") for chart in contents.charts["probes"]]
        _write(folder / "figure8", drawn(panels, comparison_table(rows)), ("png", "svg", "pdf"))
    elif rows:
        notify(
            f"Note: figure8 holds {MOST_ROWS} rows, not {len(rows)}; each panel has its own files."
        )
    for item, name in progress(contents.names.items(), description="Writing figures"):
        figure = drawn([item]) if isinstance(item, Chart) else item.run.figure(item.name)
        _write(folder / name, figure, ("svg", "pdf"))
    return has_figure8 + len(contents.names)


def _write(stem: Path, figure: Plot, formats: Sequence[str]) -> None:
    if not figure.data.empty:
        write_csv(stem.with_suffix(".csv"), figure.data)
    for suffix, content in images(figure, formats).items():
        write_bytes(stem.with_suffix(f".{suffix}"), content)
