"""The files in configs/, put together as the commands' Hydra does it, for callers without Hydra."""

from collections.abc import Mapping
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from mutatis.errors import MutatisError
from mutatis.locations import CONFIGS


def choices_of(group: str) -> list[str]:
    return sorted(path.stem for path in (CONFIGS / group).glob("*.yaml"))


def compose(root: str, chosen: Mapping[str, str]) -> dict[str, Any]:
    """The unresolved settings of train.yaml or evaluate.yaml, with a choice for some groups."""
    own, defaults = _read(root)
    groups = {key: value for key, value in defaults.items() if not key.startswith("override")}
    for group, choice in chosen.items():
        if group not in groups:
            raise MutatisError(f"{group} does not apply to this job")
        if choice not in choices_of(group):
            raise MutatisError(f"{group}={choice}: choose one of {', '.join(choices_of(group))}")
    chosen, parts = dict(chosen), list[dict[str, Any]]()
    for group in reversed(groups):  # a later group may choose for an earlier one
        if choice := chosen.get(group, groups[group]):
            part, overrides = _read(f"{group}/{choice}")
            chosen = {k.removeprefix("override /"): v for k, v in overrides.items()} | chosen
            if part.get("hydra", {}).get("mode") == "MULTIRUN":
                raise MutatisError(f"{group}={choice} is a grid; loop over its settings instead")
            parts.insert(0, part)
    merged: Any = OmegaConf.to_container(OmegaConf.merge(_read("common")[0], own, *parts))
    return {key: value for key, value in merged.items() if key != "hydra"} | {"output_dir": "."}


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
        for key, value in _read(path.relative_to(CONFIGS).as_posix()[:-5])[0].items():
            names |= (
                {key, *(f"{key}.{inner}" for inner in value)} if isinstance(value, dict) else {key}
            )
    return sorted(names)


def _read(name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """A file's settings, under its group unless it is global, and its choices of other files."""
    text, group = (CONFIGS / f"{name}.yaml").read_text(encoding="utf-8"), name.rpartition("/")[0]
    content = yaml.safe_load(text)
    entries = [entry for entry in content.pop("defaults", ()) if isinstance(entry, dict)]
    defaults = {key: value for entry in entries for key, value in entry.items()}
    is_global = not group or "@package _global_" in text
    return content if is_global else {group: content}, defaults
