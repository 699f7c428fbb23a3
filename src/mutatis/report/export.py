"""Write every chart and figure of the report as files for a paper."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from mutatis.console import notify, progress
from mutatis.figures.charts import Chart
from mutatis.figures.drawing import drawn, panels
from mutatis.figures.plot import Plot, images
from mutatis.files import write_bytes
from mutatis.report.contents import Contents
from mutatis.report.probes import TITLE, comparison_table
from mutatis.results.tables import write_csv

MOST_ROWS = 200


def write_figures(folder: Path, contents: Contents) -> int:
    """Returns how many. Each has an SVG, a PDF, and its data as CSV."""
    rows = contents.comparisons
    if has_figure8 := 0 < len(rows) <= MOST_ROWS:
        figure = panels(contents.charts["probes"], TITLE, comparison_table(rows))
        write_csv(folder / "figure8.csv", figure.data)
        _write(folder / "figure8", figure, ("png", "svg", "pdf"))
    elif rows:
        notify(
            f"Note: figure8 holds {MOST_ROWS} rows, not {len(rows)}; each panel has its own files."
        )
    for item, name in progress(contents.names.items(), description="Writing figures"):
        if isinstance(item, Chart):
            figure = drawn(item)
            write_csv(folder / f"{name}.csv", figure.data)
        else:
            png, data = item.with_suffix(".png"), item.with_suffix(".csv")
            figure = Plot.from_images(png.read_bytes(), item.read_bytes(), pd.DataFrame())
            if data.is_file():
                write_bytes(folder / f"{name}.csv", data.read_bytes())
        _write(folder / name, figure, ("svg", "pdf"))
    return has_figure8 + len(contents.names)


def _write(stem: Path, figure: Figure, formats: Sequence[str]) -> None:
    for suffix, content in images(figure, formats).items():
        write_bytes(stem.with_suffix(f".{suffix}"), content)
