"""The names and values that patterns get from a language's own declarations."""

from collections.abc import Collection

from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.features import Feature
from mutatis.counterfactual.rules.conditions import Value
from mutatis.counterfactual.rules.names import LABELS, UD_VALUES
from mutatis.counterfactual.settings import Settings
from mutatis.counterfactual.tree import RELATIONS, TAGS


def feature_terms(settings: Settings) -> dict[str, Value]:
    """For a feature `number`: `number`, `shown_number`, `referent_number` and `Number`."""
    terms: dict[str, Value] = {}
    for feature in settings.features.values():
        terms |= _terms(feature)
    return terms


def _terms(feature: Feature) -> dict[str, Value]:
    name, column = feature.name, feature.column
    # A feature may share its name with a relation, as case does.
    own = f"own_{name}" if name in RELATIONS else name
    terms: dict[str, Value] = {
        own: lambda word, _, context: feature.value_in(context.language.values(word)),
        f"shown_{name}": lambda word, _, context: context.language.shows(word, name),
        f"referent_{name}": lambda word, _, context: feature.value_in(context.values),
    }
    if column:
        terms[column] = lambda word, _, context: word.word.feats.get(column)
    return terms


def possible_values(settings: Settings, tables: Collection[str]) -> dict[str, Collection[str]]:
    """All that each of these names can equal, so that a misspelt value is refused."""
    features = settings.features.values()
    every_value = [value for feature in features for value in feature.values]
    return {
        **LABELS,
        **UD_VALUES,
        **{name: feature.values for feature in features for name in _terms(feature)},
        "deprel": RELATIONS,
        "annotated_upos": TAGS,
        "table": ["", *tables],
        "role": [role.value for role in Role],
        "feature": settings.features,
        "target": every_value,
        "shown": every_value,
    }
