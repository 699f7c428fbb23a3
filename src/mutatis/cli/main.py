"""The `mutatis` command. A subcommand's module is imported only when it is asked for."""

import argparse
import importlib
import io
import os
import sys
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
    "report": "build an HTML report from run folders",
    "dashboard": "create or update the W&B workspace",
    "fetch": "download data ahead of time",
}


def main(arguments: Sequence[str] | None = None) -> None:
    # Otherwise the hub client goes online even for a model that is on disk.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a word's letters
    try:
        _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except MutatisError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)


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
