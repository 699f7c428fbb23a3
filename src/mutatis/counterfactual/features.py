"""A language's features, as its `language.toml` declares them."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mutatis.counterfactual.misspelt import unknown
from mutatis.counterfactual.tree import RELATIONS
from mutatis.errors import MutatisError

Cell = frozenset[str]  # a bundle: at most one value of each feature, such as Fem and Plur

SHARED_FOLDER = Path(__file__).with_name("rules")
SHARED_SETTINGS = tomllib.loads((SHARED_FOLDER / "language.toml").read_text("utf-8"))

_KEYS = ("values", "flips", "of_persons", "column")


@dataclass(frozen=True, slots=True, eq=False)
class Feature:
    name: str
    values: Cell
    usual: str  # the first value, which a word is taken to have if nothing shows another
    flips: Mapping[str, str]  # what each value becomes. With none, the feature only rides along
    of_persons: bool  # only person nouns change it, by the forms of persons.txt
    column: str  # its name in CoNLL-U's FEATS, or "" if treebanks do not have it

    def value_in(self, bundle: Cell) -> str | None:
        for value in bundle & self.values:
            return value
        return None


def read_features(tables: Mapping[str, Any], path: Path) -> dict[str, Feature]:
    features: dict[str, Feature] = {}
    for name, table in tables.items():
        place = f"{path}, [features.{name}]"
        feature = _feature(name, table, place)
        for other in features.values():
            if shared := feature.values & other.values:
                raise MutatisError(f"{place}: {min(shared)!r} is a value of {other.name} too")
        features[name] = feature
    return features


def _feature(name: str, table: Any, place: str) -> Feature:
    if not isinstance(table, dict):
        raise MutatisError(f"{place} must be a table, with the keys {', '.join(_KEYS)}")
    for key in table.keys() - _KEYS:
        raise MutatisError(f"{place}: {unknown(key, 'key of a feature', _KEYS)}")
    values, flips = table.get("values"), table.get("flips", {})
    if not (values and isinstance(values, list) and isinstance(flips, dict)):
        raise MutatisError(
            f'{place}: write values = ["A", "B"], and flips = {{ A = "B", B = "A" }}'
        )
    for value in (*flips, *flips.values()):
        if value not in values:
            raise MutatisError(f"{place}: {unknown(value, f'value of {name}', values)}")
    column = table.get("column", name.title())
    return Feature(
        name, frozenset(values), values[0], flips, table.get("of_persons", False), column
    )


def read_agreement(
    table: Mapping[str, Any], features: Mapping[str, Feature], path: Path
) -> dict[str, Cell]:
    """For each relation, the values of the features that agree over it."""
    agreement = {}
    for relation, names in table.items():
        place = f"{path}, [agreement]"
        if relation not in RELATIONS:
            raise MutatisError(f"{place}: {unknown(relation, 'relation', RELATIONS)}")
        if not isinstance(names, list):
            raise MutatisError(f"{place}: {relation} must be a list of features")
        for name in set(names) - features.keys():
            raise MutatisError(f"{place}: {unknown(name, 'feature', features)}")
        agreement[relation] = frozenset().union(*(features[name].values for name in names))
    return agreement
