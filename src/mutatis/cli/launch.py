"""Hand a command line to Hydra, and turn its complaints into one line."""

import gc
import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from mutatis.composition import choices_of, setting_names
from mutatis.console import notify
from mutatis.errors import MutatisError
from mutatis.files import write_text
from mutatis.jobs.settings import Settings, unknown_setting, validated
from mutatis.locations import CONFIGS, cache_folder
from mutatis.results.status import recording_failure

_OWN = {
    "model": "; for a hub id or a folder, set model.name=",
    "corpus": "; for your own file, set corpus.path=",
    "prompts": "; for your own file, set prompts.path=",
}


def launch(command: str, arguments: list[str]) -> None:
    if "output_dir=" in arguments:  # Hydra would take it for the working folder
        raise MutatisError("output_dir is empty; give it a value, or leave it out")
    invocation, arguments = sys.argv, _for_a_grid([*map(_quoted, arguments)])
    # Jobs may run in other processes, and Hydra would raise only the first one's error.
    errors = cache_folder() / "grids" / uuid4().hex
    failures: list[MutatisError] = []

    def job(config: DictConfig) -> None:
        sys.argv = invocation  # Lightning starts its other processes with the same command line
        context = HydraConfig.get()
        try:
            _run(command, config)
        except MutatisError as error:
            if context.mode == RunMode.MULTIRUN:
                notify(line := f"Job {context.job.num} failed: {error}")
                write_text(errors / f"{context.job.num:06}", line)
                raise
            failures.append(error)  # Hydra would print a line of its own above it

    try:
        with _command_line(arguments):
            hydra.main(str(CONFIGS), command, version_base="1.3")(job)()
    except MutatisError as error:
        lines = [path.read_text(encoding="utf-8") for path in sorted(errors.glob("*"))]
        summary = "\n  ".join([f"{len(lines)} of the grid's jobs failed", *lines])
        raise MutatisError(summary if lines else error) from error
    except (HydraException, MissingConfigException, OmegaConfBaseException) as error:
        raise MutatisError(_one_line(error, arguments)) from error
    except OSError as error:
        if error.filename is None:
            raise
        raise MutatisError(f"cannot use {error.filename}: {error.strerror}") from error
    finally:
        shutil.rmtree(errors, ignore_errors=True)
    if failures:
        raise failures[0]


def _run(command: str, config: DictConfig) -> None:
    context = HydraConfig.get()
    if command == "evaluate" and not config.get("analysis"):
        raise MutatisError(f"set analysis= to one of {', '.join(choices_of('analysis'))}")
    folder, is_grid = Path(context.runtime.output_dir), context.mode == RunMode.MULTIRUN
    name = context.runtime.choices["analysis"] if command == "evaluate" else command
    typed = {each.key_or_group: each.input_line for each in _parsed(context.overrides.task)}
    if is_grid:  # as one job, into its own folder
        typed |= {"output_dir": _quoted(f"output_dir={folder}")}
        typed |= {"hydra.mode": "hydra.mode=RUN"} if "experiment" in typed else {}
    line = shlex.join(["mutatis", command, *map(str, typed.values())])
    with recording_failure(folder, line):
        plain = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
        settings = validated(Settings, plain | {"output_dir": str(folder)})
        with _collector_paused():
            from mutatis.cli.job import run_job  # torch takes seconds, and a typo need not wait

        run_job(name, settings, line, typed, is_grid)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Imports make a million lasting objects, and scanning them takes a quarter of start-up."""
    is_first = "torch" not in sys.modules
    gc.disable()
    try:
        yield
    finally:
        if is_first:
            gc.freeze()
        gc.enable()


@contextmanager
def _command_line(arguments: list[str]) -> Iterator[None]:
    """Hydra reads `sys.argv`, and prints errors itself unless told to raise them."""
    argv, full_error = sys.argv, os.environ.get("HYDRA_FULL_ERROR")
    sys.argv, os.environ["HYDRA_FULL_ERROR"] = [argv[0], *arguments], "1"
    try:
        yield
    finally:
        sys.argv, os.environ["HYDRA_FULL_ERROR"] = argv, full_error or "0"


def _for_a_grid(arguments: list[str]) -> list[str]:
    """Hydra first composes a grid without its axes, and so without what its analyses bring.

    "++" lets their settings pass that step. Each job still checks every name.
    """
    axes = {each.key_or_group for each in _parsed(arguments) if each.is_sweep_override()}
    if axes.isdisjoint(("analysis", "experiment")):
        return arguments
    return ["++" * each.startswith(("analysis.", "prompts.")) + each for each in arguments]


def values_of(arguments: Iterable[str]) -> dict[str, Any]:
    """Settings as `name=value`, read as on a job's own command line."""
    values = {}
    for argument in arguments:
        setting = next(_parsed([_quoted(argument)]), None)
        if setting is None or setting.is_sweep_override() or setting.is_delete():
            raise MutatisError(f"cannot read {argument!r}: write name=value, with one value")
        values[setting.key_or_group] = setting.value()
    return values


def _parsed(arguments: Iterable[str]) -> Iterator[Override]:
    """Those that are settings, as Hydra reads them."""
    for argument in arguments:
        with suppress(HydraException):
            yield OverridesParser.create().parse_override(argument)


def _quoted(argument: str) -> str:
    """Hydra's grammar refuses a bare accent or parenthesis, as in año (2).conllu or [rápido]."""
    name, is_setting, value = argument.partition("=")
    if not is_setting or name.startswith("-") or list(_parsed([argument])):
        return argument
    is_list = value.startswith("[") and value.endswith("]")
    items = (value[1:-1] if is_list else value).split(",")
    quoted = ",".join(QuotedString(each.strip(), Quote.single).with_quotes() for each in items)
    return f"{name}=[{quoted}]" if is_list else f"{name}={quoted}"


def _one_line(error: Exception, arguments: list[str]) -> str:
    if isinstance(error, MissingConfigException):
        group, _, choice = (error.missing_cfg_file or "").partition("/")
        if group in _OWN and "/" in choice:
            return f"{group}= takes the name of a config{_OWN[group]}"
        if error.options:
            options = ", ".join(error.options)
            return f"{group}={choice}: choose one of {options}{_OWN.get(group, '')}"
    if isinstance(error, OverrideParseException):
        return f"cannot read {error.override!r}: write name=value, and quote an unusual value"
    missing = getattr(error.__cause__, "full_key", None)
    for each in _parsed(arguments):
        name = each.key_or_group
        if each.is_sweep_override() and {"-m", "--multirun"}.isdisjoint(arguments) and not missing:
            return (
                f"{each.input_line} has several values: add -m to run each, write a list as"
                " '[a,b]', or quote the value"
            )
        if missing and f"{name}.".startswith(f"{missing}."):
            return unknown_setting(name, setting_names())
    for each in _parsed(arguments):
        if f"'{each.key_or_group}'" in str(error) and choices_of(each.key_or_group):
            return f"{each.key_or_group} does not apply to this job"
    return str(error).strip().splitlines()[0]
