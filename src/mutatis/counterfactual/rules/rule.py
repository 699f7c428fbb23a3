"""One rule: a table `[stage.name]`. docs/languages.md lists the stages, and says how to add one."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.misspelt import unknown
from mutatis.counterfactual.rejection import Reason
from mutatis.counterfactual.rules.names import FUNCTIONS, LABELS
from mutatis.counterfactual.settings import Settings
from mutatis.counterfactual.tree import RELATIONS
from mutatis.errors import MutatisError

_SETTABLE = (*LABELS, "form", "lemma", "table")


@dataclass(frozen=True, slots=True)
class Rule:
    stage: str
    name: str
    path: Path
    says: str
    example: str = ""  # "language feature: tree", on which the rule fires. It is its test
    flip: str = ""  # the feature that it is for, if not for all
    over: str = ""  # a relation of [agreement]: it is for the features that agree over that
    when: str = ""  # a test of the word that the stage is at
    find: str = "this"  # the words that it acts on
    stop: bool = False  # if `when` holds, the stage's later rules are passed over
    # What it does:
    decline: str = ""  # the name of a Reason
    to: str = ""  # the stage that goes on from each word
    role: str = ""  # with `to`: why the words agree
    values: str = ""  # with `to`: "own" for the word's values of the other features, or one value
    set: Mapping[str, str] = field(default_factory=dict)  # new attributes of a Node
    attach: str = ""  # the relation by which the stage's word now hangs from the found one
    claim: str = ""  # the same, the other way round
    write: Mapping[str, str] = field(default_factory=dict)  # respells a new form; "" deletes it
    insert: Mapping[str, str] = field(default_factory=dict)  # a determiner, by its noun's values
    mark: str = ""  # for the focus's MISC column
    action: str = ""  # a function marked @term

    @property
    def only_leads(self) -> bool:
        """It is a step of the walk, and neither declines nor changes anything itself."""
        edits = self.set, self.attach, self.claim, self.write, self.insert, self.mark, self.action
        return not self.decline and not any(edits)

    @property
    def place(self) -> str:
        return f"{self.path}, [{self.stage}.{self.name}]"


_KEYS = [each.name for each in fields(Rule)][3:]
_TYPES = {"stop": bool, "set": dict, "write": dict, "insert": dict}


def read_rule(stage: str, name: str, entry: Any, path: Path) -> Rule:
    place = f"{path}, [{stage}.{name}]"
    if not isinstance(entry, dict):
        raise MutatisError(f"{place}: a rule is a table, and a pattern goes in [tests] or [steps]")
    for key, value in entry.items():
        if key not in _KEYS:
            fault = unknown(key, "key of a rule", _KEYS)
            raise MutatisError(f"{place}: {fault}, of {', '.join(_KEYS)}")
        if not isinstance(value, kind := _TYPES.get(key, str)):
            raise MutatisError(f"{place}: {key} must be a {kind.__name__}, not {value!r}")
    if "says" not in entry:
        raise MutatisError(f"{place}: add says, a sentence that tells what the rule does")
    return Rule(stage, name, path, **entry)


def check_rule(
    rule: Rule, settings: Settings, stages: Collection[str], tables: Collection[str]
) -> None:
    """Refuse a wrong name outside the rule's patterns."""
    for name, kind, known in _names(rule, settings, stages, tables):
        if name and name not in known:
            raise MutatisError(f"{rule.place}: {unknown(name, kind, known)}")


def _names(
    rule: Rule, settings: Settings, stages: Collection[str], tables: Collection[str]
) -> Iterator[tuple[str, str, Collection[str]]]:
    values = [value for feature in settings.features.values() for value in feature.values]
    yield rule.decline, "reason", Reason.__members__
    yield rule.role, "role", [role.value for role in Role]
    yield rule.flip, "feature", settings.features
    yield rule.over, "relation of [agreement]", settings.agreement
    yield rule.to, "stage", stages
    yield rule.values, "value", ["own", *values]
    yield rule.attach, "relation", RELATIONS
    yield rule.claim, "relation", RELATIONS
    yield rule.action, "function marked @term", FUNCTIONS
    for attribute, value in rule.set.items():
        yield attribute, "attribute that a rule can set", _SETTABLE
        if attribute in LABELS:
            yield value, attribute, LABELS[attribute]
        if attribute == "table":
            yield value, "table of paradigms.txt", tables
    for bundle in rule.insert:
        for value in bundle.split("+"):
            yield value, "value", values
