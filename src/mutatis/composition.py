"""The files in configs/, put together by Hydra for callers that are not a Hydra command."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.core.singleton import Singleton
from hydra.core.utils import JobRuntime
from hydra.errors import ConfigCompositionException
from hydra.types import RunMode
from hydra.version import VersionBase
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from mutatis.errors import MutatisError
from mutatis.locations import CONFIGS


def choices_of(group: str) -> list[str]:
    return sorted(path.stem for path in (CONFIGS / group).glob("*.yaml"))


def compose(root: str, chosen: Mapping[str, str]) -> dict[str, Any]:
    """The unresolved settings of train.yaml or evaluate.yaml, with a choice for some groups."""
    for group, choice in chosen.items():
        if choice not in choices_of(group):
            raise MutatisError(f"{group}={choice}: choose one of {', '.join(choices_of(group))}")
    overrides = [f"{group}={choice}" for group, choice in chosen.items()]
    try:
        with _own_hydra():
            config = hydra.compose(root, overrides, return_hydra_config=True)
    except ConfigCompositionException as error:
        idle = [group for group in chosen if f"override '{group}'" in str(error)]
        message = f"{idle[0]} does not apply to this job" if idle else str(error).splitlines()[0]
        raise MutatisError(message) from error
    if config.hydra.mode == RunMode.MULTIRUN:
        raise MutatisError(
            f"experiment={chosen['experiment']} is a grid; loop over its settings instead"
        )
    settings: Any = OmegaConf.to_container(config)
    del settings["hydra"]
    return settings | {"output_dir": "."}


def resolve(config: dict[str, Any], literal: Mapping[str, Any]) -> dict[str, Any]:
    """With these values by dotted name, which reach the settings that refer to them."""
    tree = OmegaConf.create(config)
    try:
        for name, value in literal.items():
            text = value.replace("${", r"\${") if isinstance(value, str) else value
            OmegaConf.update(tree, name, text, merge=False)
    except OmegaConfBaseException as error:
        kind = type(value).__name__
        raise MutatisError(
            f"{name} takes a number, a text or a list, and not this {kind}"
        ) from error
    return OmegaConf.to_container(tree, resolve=True)  # type: ignore[return-value]


def setting_names() -> list[str]:
    """Every dotted name that any config file sets, to suggest from."""
    names = {path.parent.name for path in CONFIGS.glob("*/*.yaml")}
    for path in (*CONFIGS.glob("*.yaml"), *CONFIGS.glob("*/*.yaml")):
        text = path.read_text(encoding="utf-8")
        content = {key: value for key, value in yaml.safe_load(text).items() if key != "defaults"}
        is_global = path.parent == CONFIGS or "@package _global_" in text
        for key, value in (content if is_global else {path.parent.name: content}).items():
            names.add(key)
            names.update(f"{key}.{inner}" for inner in (value if isinstance(value, dict) else ()))
    return sorted(names)


def jobs_with(name: str) -> list[str]:
    """Those whose own config has this setting. An analysis's may come without its prefix."""
    section, _, own = name.rpartition(".")
    files = {path.stem: path for path in sorted(CONFIGS.glob("analysis/*.yaml"))}
    if section != "analysis":
        files = {"train": CONFIGS / "train.yaml"} | ({} if section else files)
        own = section or own
    return [job for job, path in files.items() if own in yaml.safe_load(path.read_bytes())]


@contextmanager
def _own_hydra() -> Iterator[None]:
    """Hydra's state is global, so that of a user's own Hydra program is set aside meanwhile."""
    instances, kinds = Singleton._instances, (GlobalHydra, JobRuntime, VersionBase)
    theirs: Any = {kind: instances.pop(kind) for kind in kinds if kind in instances}
    try:
        with hydra.initialize_config_dir(str(CONFIGS), version_base="1.3"):
            yield
    finally:
        for kind in kinds:
            instances.pop(kind, None)
        instances.update(theirs)
