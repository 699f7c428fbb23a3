"""Named rules, read from the .toml files of this folder, of a family and of a language.

A rule is a table `[stage.name]`. docs/extending.md lists the stages, and says how to add one.
"""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mutatis.counterfactual.rejection import Reason, Rejection
from mutatis.counterfactual.rules.patterns import Compiler, Stage, term
from mutatis.counterfactual.tables import read_toml
from mutatis.counterfactual.tree import Node
from mutatis.errors import MutatisError

__all__ = ["Declined", "Rule", "Rulebook", "term"]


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
                        self.by_name |= {n: _rule(stage, n, e, path) for n, e in entries.items()}
        self._compiler = Compiler(classes, **terms)
        self._stages: dict[tuple[str, str], Stage] = {}

    def matches(self, stage: str, word: Node, context: Any) -> Iterator[tuple[Rule, Node]]:
        """Each rule of the stage in turn, with each word that it finds."""
        key = stage, context.draft.feature
        return (self._stages.get(key) or self.compile(*key))(word, word, context)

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
    if rule.decline and rule.decline not in Reason.__members__:
        known = ", ".join(Reason.__members__)
        raise MutatisError(f"{path}, [{stage}.{name}]: decline must be one of {known}")
    return rule
