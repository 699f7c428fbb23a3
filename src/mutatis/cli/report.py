"""`mutatis report`: one HTML file from every run under some folders."""

import argparse
from pathlib import Path

from mutatis.console import collected_warnings, notify
from mutatis.effects.few_groups import gathering_warnings
from mutatis.errors import MutatisError
from mutatis.files import write_text
from mutatis.report.contents import Contents
from mutatis.report.export import write_figures
from mutatis.report.page import render
from mutatis.report.runs import find_runs

_MOST_PROBLEMS_PRINTED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="*", type=Path, metavar="FOLDER", help="searched for runs (outputs)"
    )
    parser.add_argument(
        "--out", type=Path, default=Path("report.html"), help="the page (report.html)"
    )
    parser.add_argument(
        "--figures", type=Path, metavar="FOLDER", help="also write every chart as SVG and PDF"
    )


def run(args: argparse.Namespace) -> None:
    if args.out.suffix.lower() not in (".html", ".htm"):
        raise MutatisError(f"--out {args.out}: the report's name should end in .html")
    folders = args.folders or [Path("outputs")]
    found = find_runs(folders)
    if not found.runs and not found.problems:
        raise MutatisError(f"there is no run under {', '.join(map(str, folders))}")
    with collected_warnings(), gathering_warnings():
        contents = Contents(found)
    write_text(args.out, render(contents))

    for problem in found.problems[:_MOST_PROBLEMS_PRINTED]:
        notify(f"{problem.run} ({problem.state}): {problem.cause}")
    if contents.headline:
        print(contents.headline)
    troubled = len({problem.run for problem in found.problems})
    print(f"Report: {args.out} (runs: {len(found.runs)}; unfinished or damaged: {troubled})")
    if args.figures:
        count = write_figures(args.figures, contents)
        print(f"Figures: {args.figures} ({count}, each as .svg and .pdf)")
