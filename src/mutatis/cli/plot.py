"""`mutatis plot`: a metric of many runs, against the layer or a setting."""

import argparse
from pathlib import Path

from mutatis.errors import MutatisError
from mutatis.files import write_bytes

_FORMATS = ("pdf", "svg", "png", "csv")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", metavar="RUN", help="a run's folder, or a folder of runs")
    add("--x", default="layer", metavar="SETTING", help="such as model.revision (layer)")
    add("--y", nargs="+", default=[], metavar="KEY", help="such as test/augmented/accuracy")
    add("--by", nargs="+", default=[], metavar="SETTING", help="a curve for each of its values")
    add("--out", type=Path, default=Path("plot.pdf"), help=".pdf, .svg, .png or .csv (plot.pdf)")


def run(args: argparse.Namespace) -> None:
    from mutatis.figures.plot import images  # slow to import, and --help need not wait
    from mutatis.results.curves import plot
    from mutatis.results.tables import write_csv

    if (suffix := args.out.suffix.lower()[1:]) not in _FORMATS:
        raise MutatisError(
            f"cannot write {args.out}: the name should end in .pdf, .svg, .png or .csv"
        )
    figure = plot(args.runs, args.x, args.y, args.by)
    if suffix == "csv":
        write_csv(args.out, figure.data)
    else:
        write_bytes(args.out, images(figure, [suffix])[suffix])
    print(f"Figure: {args.out}")
