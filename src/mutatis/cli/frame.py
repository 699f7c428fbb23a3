"""`mutatis frame`: a row for each run."""

import argparse
from pathlib import Path

from mutatis.errors import MutatisError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="+", metavar="RUN", help="a run's folder, or a folder of runs"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="a .csv file; else it is printed")


def run(args: argparse.Namespace) -> None:
    from mutatis.results.frames import frame  # slow to import, and --help need not wait
    from mutatis.results.tables import as_csv, write_csv

    if args.out and args.out.suffix.lower() != ".csv":
        raise MutatisError(f"cannot write {args.out}: the name should end in .csv")
    table = frame(args.runs)
    if args.out:
        write_csv(args.out, table)
        print(f"Table: {args.out} (runs: {len(table)})")
    else:
        print(as_csv(table), end="")
