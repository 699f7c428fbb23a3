"""The `language.toml` files of a language, and of those that it extends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mutatis.counterfactual.features import (
    SHARED_FOLDER,
    Cell,
    Feature,
    read_agreement,
    read_features,
)
from mutatis.counterfactual.misspelt import unknown
from mutatis.counterfactual.tables import read_toml
from mutatis.counterfactual.tree import TAGS
from mutatis.errors import MutatisError

_TYPES = {
    "code": str, "name": str, "spacy_model": str, "extends": str, "elides": bool,
    "capitalised": list, "columns": list, "generic": str, "plural": str, "without": list,
    "features": dict, "agreement": dict,
}  # fmt: skip


@dataclass(frozen=True)
class Settings:
    code: str
    name: str
    spacy_model: str
    elides: bool
    capitalised: frozenset[str]
    columns: tuple[Cell, ...]
    generic: Cell
    plural: Cell
    features: Mapping[str, Feature]
    agreement: Mapping[str, Cell]


def read_settings(folders: Sequence[Path]) -> Settings:
    merged: dict[str, Any] = {}
    for folder in (SHARED_FOLDER, *folders):
        path = folder / "language.toml"
        for key, value in _checked(path).items():
            merged[key] = merged.get(key, {}) | value if isinstance(value, dict) else value
    for key in {"code", "name"} - merged.keys():
        raise MutatisError(f"{path} needs a code and a name, and has no {key}")
    for tag in set(merged["capitalised"]) - TAGS:
        raise MutatisError(f"{path}, capitalised: {unknown(tag, 'tag', TAGS)}")
    features = read_features(merged["features"], path)
    values = [value for feature in features.values() for value in feature.values]

    def bundle(text: str) -> Cell:
        for value in set(text.split("+")) - set(values):
            raise MutatisError(f"{path}, {text}: {unknown(value, 'declared value', values)}")
        return frozenset(text.split("+"))

    return Settings(
        code=merged["code"],
        name=merged["name"],
        spacy_model=merged.get("spacy_model", ""),
        elides=merged["elides"],
        capitalised=frozenset(merged["capitalised"]),
        columns=tuple(map(bundle, merged["columns"])),
        generic=bundle(merged["generic"]),
        plural=bundle(merged["plural"]),
        features=features,
        agreement=read_agreement(merged["agreement"], features, path),
    )


def _checked(path: Path) -> dict[str, Any]:
    settings = read_toml(path)
    for key, value in settings.items():
        if key not in _TYPES:
            advice = ". Put rules in another .toml" if isinstance(value, dict) else ""
            raise MutatisError(f"{path}: {unknown(key, 'setting', _TYPES)}{advice}")
        if not isinstance(value, _TYPES[key]):
            raise MutatisError(f"{path}: {key} must be a {_TYPES[key].__name__}, not {value!r}")
    return settings
