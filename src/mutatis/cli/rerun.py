"""`mutatis rerun`: repeat a saved run."""

import argparse
import shlex
from pathlib import Path

from mutatis.cli.launch import values_of
from mutatis.errors import MutatisError
from mutatis.results.status import recording_failure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN", help="the folder of a finished run")
    parser.add_argument("--out", required=True, metavar="FOLDER", help="where the new run goes")
    parser.add_argument(
        "--set",
        dest="changes",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="such as corpus.path= for a file that moved",
    )


def run(args: argparse.Namespace) -> None:
    from mutatis.cli.job import run_job  # torch takes seconds, and --help need not wait
    from mutatis.jobs.repeat import SavedRun

    saved, out = SavedRun.read(args.folder.expanduser()), Path(args.out).expanduser().absolute()
    if not args.out or out.resolve() == saved.folder.resolve():
        raise MutatisError("--out must name a folder other than the run's own")
    changes = values_of(args.changes)
    command = shlex.join(["mutatis", "rerun", str(saved.folder), "--out", str(out)])
    command += f" --set {shlex.join(args.changes)}" if changes else ""
    with recording_failure(out, command):
        settings = saved.settings(changes | {"output_dir": str(out)})
        run_job(
            saved.labels["job"],
            settings,
            command,
            ["feature"] * ("feature" in saved.labels),
            check=saved.check,
            stored_pairs=saved.pairs(changes),
        )
