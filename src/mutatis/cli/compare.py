"""`mutatis compare`: later runs against the first."""

import argparse

from mutatis.console import collected_warnings
from mutatis.errors import MutatisError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="+", metavar="RUN", help="the folder of a run, or of a grid of them"
    )
    parser.add_argument("--out", metavar="FILE", help="also write a .csv, .md or .tex table")
    parser.add_argument(
        "--metrics",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY",
        help="only these, where * stands for anything, as in 'layers/*/test/augmented/accuracy'",
    )
    parser.add_argument(
        "--names", nargs="+", metavar="NAME", help="one for each run, in place of its path"
    )
    parser.add_argument(
        "--pool-seeds", action="store_true", help="average runs that differ only in seed, by item"
    )
    parser.add_argument(
        "--shared-items",
        action="store_true",
        help="keep only the items that both runs have, so that they can be paired",
    )
    parser.add_argument("--seed", type=int, default=0, help="of the random draws (0)")


def run(args: argparse.Namespace) -> None:
    from mutatis.results.comparison import compare  # slow to import, and --help need not wait
    from mutatis.results.comparison_formats import as_text
    from mutatis.results.gathering import named_runs

    runs = args.runs
    if args.names:
        if len(args.names) != len(runs):  # one for each job of a grid
            runs = list(named_runs(runs, []).values())
        if not len(runs) == len(args.names) == len(set(args.names)):
            raise MutatisError(f"--names needs {len(runs)} different names, one for each run")
        runs = dict(zip(args.names, runs, strict=True))
    options = ("metrics", "pool_seeds", "shared_items", "seed", "out")
    with collected_warnings():
        table = compare(runs, **{name: getattr(args, name) for name in options})
    print(f"\n{as_text(table)}" + (f"\n\nTable: {args.out}" if args.out else ""))
