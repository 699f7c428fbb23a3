"""Hand a command line to Hydra, and turn its complaints into one line."""

import gc
import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

import mutatis
from mutatis.cli.settings import Settings, unknown_setting, validated
from mutatis.console import notify
from mutatis.errors import MutatisError

_PACKAGE = Path(mutatis.__file__).parent
# A wheel carries the configs inside the package; a checkout has them at its top.
CONFIGS = (
    _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"
)
_OWN = {
    "model": "; for a hub id or a folder, set model.name=",
    "corpus": "; for your own file, set corpus.path=",
    "prompts": "; for your own file, set prompts.path=",
}


def launch(command: str, arguments: list[str]) -> None:
    invocation = sys.argv
    failures: list[MutatisError] = []

    def job(config: DictConfig) -> None:
        sys.argv = invocation  # Lightning starts its other processes with the same command line
        context = HydraConfig.get()
        try:
            _run(command, config)
        except MutatisError as error:
            if context.mode == RunMode.MULTIRUN:
                # The other jobs go on, and Hydra raises only the first error, at the end.
                notify(f"Job {context.job.num} failed: {error}")
                raise
            failures.append(error)  # Hydra would print a line of its own above it

    try:
        with _command_line(_for_a_grid(arguments)):
            hydra.main(str(CONFIGS), command, version_base="1.3")(job)()
    except (HydraException, MissingConfigException, OmegaConfBaseException) as error:
        raise MutatisError(_one_line(error)) from error
    except OSError as error:
        if error.filename is None:
            raise
        raise MutatisError(f"cannot use {error.filename}: {error.strerror}") from error
    if failures:
        raise failures[0]


def _run(command: str, config: DictConfig) -> None:
    context = HydraConfig.get()
    if command == "evaluate" and not config.get("analysis"):
        names = sorted(path.stem for path in (CONFIGS / "analysis").glob("*.yaml"))
        raise MutatisError(f"set analysis= to one of {', '.join(names)}")
    folder = Path(context.runtime.output_dir)
    plain = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
    name = context.runtime.choices["analysis"] if command == "evaluate" else command
    line = shlex.join(["mutatis", command, *context.overrides.task])
    settings = validated(Settings, plain | {"output_dir": str(folder)})

    with _collector_paused():
        from mutatis.cli.job import run_job  # torch takes seconds, and a typo need not wait

    run_job(name, settings, line, is_grid=context.mode == RunMode.MULTIRUN)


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
    sys.argv, os.environ["HYDRA_FULL_ERROR"] = [argv[0], *map(_quoted, arguments)], "1"
    try:
        yield
    finally:
        sys.argv, os.environ["HYDRA_FULL_ERROR"] = argv, full_error or "0"


def _for_a_grid(arguments: list[str]) -> list[str]:
    """Hydra first composes a grid without its axes, and so without what its analyses bring.

    "++" lets their settings pass that step. Each job still checks every name.
    """
    if not any(re.fullmatch(r"(analysis|experiment)=.*,.*", each) for each in arguments):
        return arguments
    return [re.sub(r"^(?=(analysis|prompts)\.)", "++", each) for each in arguments]


def _quoted(argument: str) -> str:
    """Hydra's grammar refuses a bare accent or parenthesis, as in año (2).conllu or [rápido]."""
    name, is_setting, value = argument.partition("=")
    if not is_setting or re.search(r"""['"{]|^[a-z_]+\(.*\)$""", value):
        return argument  # already quoted, or one of Hydra's own expressions
    return f"{name}=" + re.sub(
        r"[^,\[\]]*[^\w/.:\\ ,\[\]$%*+?@|-][^,\[\]]*",
        lambda item: f"'{item[0].strip()}'",
        value,
        flags=re.ASCII,
    )


def _one_line(error: Exception) -> str:
    message = str(error)
    if isinstance(error, MissingConfigException):
        group, _, choice = (error.missing_cfg_file or "").partition("/")
        if group in _OWN and "/" in choice:
            return f"{group}= takes the name of a config{_OWN[group]}"
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, choice = error.missing_cfg_file.rpartition("/")
        return f"{group}={choice}: choose one of {', '.join(error.options)}" + _OWN.get(group, "")
    if isinstance(error, OverrideParseException):
        return f"cannot read {error.override!r}: write name=value, and quote an unusual value"
    if match := re.match(r"Could not override '([^']+)'", message):
        return unknown_setting(match[1], _setting_names())
    if match := re.match(r"Ambiguous value for argument '(.+)'", message):
        return f"{match[1]} has several values: add -m to run each, or quote the value"
    return message.strip().splitlines()[0]


def _setting_names() -> list[str]:
    """Every dotted name that any config file sets, to suggest from."""
    names = set()
    for path in CONFIGS.rglob("*.yaml"):
        text = path.read_text(encoding="utf-8")
        is_global = path.parent == CONFIGS or "@package _global_" in text
        prefix = "" if is_global else f"{path.parent.name}."
        for key, value in cast(dict, OmegaConf.to_container(OmegaConf.create(text))).items():
            names |= {prefix + key, path.parent.name}
            names |= (
                {f"{prefix}{key}.{inner}" for inner in value} if isinstance(value, dict) else set()
            )
    return sorted(names)
