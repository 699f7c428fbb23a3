"""`mutatis report`: one HTML file from every run under some folders."""

import argparse
from pathlib import Path

from mutatis.console import notify
from mutatis.errors import MutatisError
from mutatis.figures.comparison import comparison
from mutatis.files import write_text
from mutatis.report.comparisons import headline_comparisons, read_scores
from mutatis.report.page import headline, render
from mutatis.report.probes import comparison_table
from mutatis.report.runs import find_runs
from mutatis.results.folder import write_figure

_MOST_PROBLEMS_PRINTED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="*", type=Path, metavar="FOLDER", help="searched for runs (outputs)"
    )
    parser.add_argument(
        "--out", type=Path, default=Path("report.html"), help="the page (report.html)"
    )
    parser.add_argument(
        "--figures", type=Path, metavar="FOLDER", help="also write figure8.png, .svg and .csv there"
    )


def run(args: argparse.Namespace) -> None:
    if args.out.suffix.lower() not in (".html", ".htm"):
        raise MutatisError(f"--out {args.out}: the report's name should end in .html")
    folders = args.folders or [Path("outputs")]
    found = find_runs(folders)
    if not found.runs and not found.problems:
        raise MutatisError(f"there is no run under {', '.join(map(str, folders))}")
    scores = read_scores(found)
    write_text(args.out, render(found, scores))

    for problem in found.problems[:_MOST_PROBLEMS_PRINTED]:
        notify(f"{problem.run} ({problem.state}): {problem.cause}")
    if rows := headline_comparisons(scores):
        print(headline(rows))
    troubled = len({problem.run for problem in found.problems})
    print(f"Report: {args.out} (runs: {len(found.runs)}; unfinished or damaged: {troubled})")
    if args.figures:
        if not rows:
            raise MutatisError("--figures: Figure 8 needs probe runs, and there are none")
        write_figure(args.figures, "figure8", comparison(comparison_table(rows)))
        print(f"Figure: {args.figures / 'figure8'}.png, .svg and .csv")
