"""Named rules, read from the .toml files of this folder, of a family and of a language.

A rule is a table `[stage.name]`. docs/extending.md lists the stages, and says how to add one.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mutatis.corpus.pairs import VALUES
from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.rejection import Reason, Rejection
from mutatis.counterfactual.rules.patterns import Compiler, Stage, term
from mutatis.counterfactual.tables import read_toml
from mutatis.counterfactual.tree import Node
from mutatis.errors import MutatisError

__all__ = ["Declined", "Rule", "Rulebook", "term"]

# Those that the engine starts. A rule may lead to any other.
STAGES = (
    "tags", "relations", "phrases", "clauses", "noun", "focus", "usage", "nominal", "antecedent",
    "references", "left_over", "form", "new_form", "draft", "edits", "natural", "strict",
    "mention", "after_mention", "engine",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Rule:
    stage: str
    name: str
    says: str
    example: str = ""  # "language feature: tree", on which the rule decides. It is its test
    flip: str = ""  # the feature that it is for, if not for all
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
    insert: Mapping[str, str] = field(default_factory=dict)  # a determiner, by its noun's value
    mark: str = ""  # for the focus's MISC column
    action: str = ""  # a function marked @term

    @property
    def only_leads(self) -> bool:
        """It is a step of the walk, and neither declines nor changes anything itself."""
        edits = self.set, self.attach, self.claim, self.write, self.insert, self.mark, self.action
        return not self.decline and not any(edits)


class Declined(Exception):
    """Ends a rewrite from any depth. Callers see it as a Rejection."""

    def __init__(self, name: str, word: str = "") -> None:
        self.name, self.word = name, word


class Rulebook:
    """A later folder adds to an earlier one, and replaces a rule or a term of the same name."""

    def __init__(self, folders: Iterable[Path], classes: Mapping[str, frozenset[str]]) -> None:
        self.by_name: dict[str, Rule] = {}
        terms: dict[str, dict[str, str]] = {"tests": {}, "steps": {}}
        for folder in (Path(__file__).parent, *folders):
            for path in sorted(set(folder.glob("*.toml")) - {folder / "language.toml"}):
                for stage, entries in read_toml(path).items():
                    if stage in terms:
                        terms[stage] |= entries
                    else:
                        self._add(stage, entries, path)
        self._compiler = Compiler(classes, **terms)
        self._stages: dict[tuple[str, str], Stage] = {}

    def _add(self, stage: str, entries: Mapping[str, Any], path: Path) -> None:
        for name, entry in entries.items():
            if name in self.by_name and (other := self.by_name[name].stage) != stage:
                raise MutatisError(
                    f"{path}: the name {name} is taken by a rule of the stage {other}"
                )
            self.by_name[name] = _rule(stage, name, entry, path)

    def check(self, bundled: Collection[str]) -> None:
        """Refuse a rule that could never act. The `bundled` classes may be empty."""
        reached = {*STAGES, *(rule.to for rule in self.by_name.values())}
        for rule in self.by_name.values():
            if rule.stage not in reached:
                raise MutatisError(f"[{rule.stage}.{rule.name}]: no rule leads to that stage")
            for feature in VALUES:
                if (rule.stage, feature) not in self._stages:
                    self.compile(rule.stage, feature)
        if unknown := sorted(self.empty_classes - set(bundled)):
            raise MutatisError(f"grammar.txt has no words under [{unknown[0]}], which a rule names")

    @property
    def empty_classes(self) -> set[str]:
        """Of those that the compiled rules name."""
        return self._compiler.empty_classes

    def matches(
        self, stage: str, words: Iterable[Node], context: Any
    ) -> Iterator[tuple[Rule, Node, Node]]:
        """For each word in turn: each rule of the stage, that word, and each word that it finds."""
        key = stage, context.draft.feature
        return (self._stages.get(key) or self.compile(*key))(words, None, context)

    def compile(self, stage: str, feature: str) -> Stage:
        rules = [x for x in self.by_name.values() if x.stage == stage and x.flip in ("", feature)]
        try:
            compiled = self._compiler.stage((x, x.when or "True", x.find, x.stop) for x in rules)
        except (SyntaxError, ValueError) as error:
            raise MutatisError(f"cannot read a rule of the stage {stage}: {error}") from error
        self._stages[stage, feature] = compiled
        return compiled

    def without(self, name: str) -> "Rulebook":
        """To see what one rule decides."""
        others = copy(self)
        others.by_name = {key: rule for key, rule in self.by_name.items() if key != name}
        others._stages = {k: v for k, v in self._stages.items() if k[0] != self.by_name[name].stage}
        return others

    def rejection(self, declined: Declined, noun: str = "") -> Rejection:
        rule = self.by_name[declined.name]
        return Rejection(Reason[rule.decline], declined.word, rule.name, noun, rule.says)


def _rule(stage: str, name: str, entry: Mapping[str, Any], path: Path) -> Rule:
    try:
        rule = Rule(stage, name, **entry)
    except TypeError as error:
        raise MutatisError(f"{path}, [{stage}.{name}]: {error}") from error
    for key, known in (("decline", Reason.__members__), ("role", list(Role)), ("flip", VALUES)):
        if getattr(rule, key) not in ("", *known):
            raise MutatisError(f"{path}, [{stage}.{name}]: {key} must be one of {', '.join(known)}")
    return rule
