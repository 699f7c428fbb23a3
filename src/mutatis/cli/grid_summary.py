"""A table and a figure of a grid, for an experiment file to ask for."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from mutatis.cli import frame, plot


@dataclass
class GridSummary(Callback):
    """Writes what `mutatis frame` and `mutatis plot` would, beside the grid's runs."""

    x: str
    y: Sequence[str]
    by: Sequence[str] = ()

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        folder = Path(config.hydra.sweep.dir)
        frame.run(Namespace(runs=[folder], out=folder / "table.csv"))
        plot.run(
            Namespace(runs=[folder], x=self.x, y=self.y, by=self.by, out=folder / "figure.svg")
        )
