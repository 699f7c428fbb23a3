"""Values from Python among the composed settings, and the names of all settings."""

from collections.abc import Mapping
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from mutatis.composition import choices_of as choices_of
from mutatis.composition import compose as compose
from mutatis.errors import MutatisError
from mutatis.locations import CONFIGS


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
