"""The `mutatis` command. A subcommand's module is imported only when it is asked for."""

import argparse
import atexit
import gc
import importlib
import io
import os
import signal
import sys
import threading
from collections.abc import Sequence
from importlib.metadata import version

from mutatis.errors import MutatisError

_HYDRA_COMMANDS = {
    "train": "train a probe, and test it on original and counterfactual sentences",
    "evaluate": "run one analysis",
}
# Each of these modules has `add_arguments(parser)` and `run(args)`.
_PLAIN_COMMANDS = {
    "augment": "write counterfactual pairs",
    "explain": "show which rule changed each word of one sentence, or declined its noun",
    "rerun": "repeat a saved run, on the same data and weights",
    "compare": "test the differences between runs, and write them as a table",
    "frame": "write a table with a row for each run: its settings and metrics",
    "plot": "draw a metric of many runs against the layer or a setting",
    "report": "build an HTML report from run folders",
    "dashboard": "create or update the W&B workspace",
    "fetch": "download data ahead of time",
}


def main(arguments: Sequence[str] | None = None) -> None:
    # Otherwise the hub client goes online even for a model that is on disk.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    atexit.register(gc.freeze)  # or Python spends its last second collecting what is about to go
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a word's letters
    is_main = threading.current_thread() is threading.main_thread()
    handler = signal.signal(signal.SIGTERM, _terminate) if is_main else None
    try:
        _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except MutatisError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)
    except _Terminated:
        print("terminated", file=sys.stderr)
        sys.exit(143)
    finally:
        if handler is not None:
            signal.signal(signal.SIGTERM, handler)


class _Terminated(BaseException):
    """As an exception, SIGTERM lets a job record its status and remove its scratch files."""


def _terminate(*_: object) -> None:
    raise _Terminated("terminated")


def _dispatch(arguments: list[str]) -> None:
    command = arguments[0] if arguments else None
    if command in _HYDRA_COMMANDS:
        from mutatis.cli.launch import launch

        launch(arguments[0], arguments[1:])
        return
    parser = argparse.ArgumentParser(
        prog="mutatis", description="Ask causal questions of language models."
    )
    parser.add_argument("--version", action="version", version=version("mutatis"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in (_HYDRA_COMMANDS | _PLAIN_COMMANDS).items():
        subparser = commands.add_parser(name, help=purpose, description=purpose)
        if name == command:
            module = importlib.import_module(f"mutatis.cli.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    args = parser.parse_args(arguments or ["--help"])
    args.run(args)
