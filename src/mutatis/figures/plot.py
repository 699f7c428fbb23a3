"""A matplotlib figure that keeps its charts and the data that it shows."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.image import imread

from mutatis.figures.charts import Chart
from mutatis.figures.style import STYLE

_DPI = 200
_UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Plot(Figure):
    data = pd.DataFrame()
    charts: Sequence[Chart] = ()
    stored: Mapping[str, bytes] = {}

    @classmethod
    def from_images(cls, png: bytes, svg: bytes, data: pd.DataFrame) -> "Plot":
        """A saved figure that has no charts, and so can only be shown."""
        pixels = imread(io.BytesIO(png))
        plot = cls(figsize=(pixels.shape[1] / _DPI, pixels.shape[0] / _DPI))
        plot.set_layout_engine("none")
        axes = plot.add_axes((0, 0, 1, 1))
        axes.imshow(pixels)
        axes.set_axis_off()
        plot.data, plot.stored = data, {"png": png, "svg": svg}
        return plot

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(STYLE):  # ticks and layout are made on drawing
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=_DPI // 2)
        return png.getvalue()


def images(figure: Figure, formats: Sequence[str] = ("png", "svg")) -> Mapping[str, bytes]:
    """Any figure as "png", "svg" or "pdf". The same figure gives the same bytes."""
    found = dict(getattr(figure, "stored", {}))
    layout = figure.get_layout_engine()
    for suffix in [each for each in formats if each not in found]:
        stream = io.BytesIO()
        figure.savefig(stream, format=suffix, dpi=_DPI, metadata=_UNDATED[suffix])
        figure.set_layout_engine("none")  # the first rendering has placed everything
        found[suffix] = stream.getvalue()
    figure.set_layout_engine(layout)
    return {suffix: found[suffix] for suffix in formats}
