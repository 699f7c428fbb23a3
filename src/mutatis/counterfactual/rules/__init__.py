"""Named rules, read from the .toml files of this folder, of a family and of a language."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

from mutatis.counterfactual.features import SHARED_FOLDER
from mutatis.counterfactual.misspelt import unknown
from mutatis.counterfactual.rejection import Reason, Rejection
from mutatis.counterfactual.rules import conditions, matchers
from mutatis.counterfactual.rules.declared import feature_terms, possible_values
from mutatis.counterfactual.rules.names import term
from mutatis.counterfactual.rules.patterns import PatternError, Patterns, Vocabulary
from mutatis.counterfactual.rules.rule import Rule, check_rule, read_rule
from mutatis.counterfactual.rules.stage import Compiled, Stage
from mutatis.counterfactual.settings import Settings
from mutatis.counterfactual.tables import bundled_sections, read_toml
from mutatis.counterfactual.tree import Node
from mutatis.errors import MutatisError

__all__ = ["Declined", "Rule", "Rulebook", "term"]

# Those that the engine starts. A rule may lead to any other.
STAGES = (
    "tags", "relations", "phrases", "clauses", "noun", "focus", "usage", "nominal", "antecedent",
    "references", "left_over", "form", "new_form", "draft", "edits", "natural", "strict",
    "mention", "after_mention", "second_mention", "engine",
)  # fmt: skip
# Those at which a walk may end, with no rule of their own.
_ENDS = ("word", "candidate", "meant")


class Declined(Exception):
    """Ends a rewrite from any depth. Callers see it as a Rejection."""

    def __init__(self, name: str, word: str = "") -> None:
        self.name, self.word = name, word


class Rulebook:
    """A later folder adds to an earlier one, and replaces a rule or a term of the same name."""

    def __init__(
        self, folders: Sequence[Path], lists: Mapping[str, frozenset[str]], settings: Settings
    ) -> None:
        self.by_name: dict[str, Rule] = {}
        self._settings = settings
        self._terms: dict[str, dict[str, str]] = {"tests": {}, "steps": {}}
        self._term_places: dict[str, str] = {}
        self._stage_names = {*STAGES, *_ENDS}
        self._reached = set(self._stage_names)
        for folder in (SHARED_FOLDER, *folders):
            self._leave_out(folder / "language.toml")
            for path in sorted(set(folder.glob("*.toml")) - {folder / "language.toml"}):
                self._read(path)
        # A language may lack any bundled list, and the shared rules then pass over it.
        lists = dict.fromkeys(bundled_sections(), frozenset[str]()) | dict(lists)
        self._check(lists)
        features, values = feature_terms(settings), possible_values(settings, lists)
        patterns = Patterns(Vocabulary(lists, features=features, values=values, **self._terms))
        self._compiled = self._compile(patterns)
        self.used_lists = patterns.used_lists
        self._stages: dict[tuple[str, str], Stage] = {}

    def _leave_out(self, path: Path) -> None:
        """The inherited rules and stages that the language lists under `without`."""
        known = {*self.by_name, *(rule.stage for rule in self.by_name.values())}
        for name in read_toml(path).get("without", ()):
            if name not in known:
                raise MutatisError(f"{path}, without: {unknown(name, 'rule or stage', known)}")
            self.by_name = {k: x for k, x in self.by_name.items() if name not in (k, x.stage)}

    def _read(self, path: Path) -> None:
        for stage, entries in read_toml(path).items():
            if not isinstance(entries, dict):
                raise MutatisError(f"{path}: {stage} must be under a heading such as [stage.name]")
            for name, entry in entries.items():
                if stage in self._terms:
                    self._terms[stage][name] = str(entry)
                    self._term_places[name] = f"{path}, [{stage}] {name}"
                else:
                    self._add(read_rule(stage, name, entry, path))

    def _add(self, rule: Rule) -> None:
        if (other := self.by_name.get(rule.name, rule).stage) != rule.stage:
            raise MutatisError(f"{rule.place}: the name is taken by a rule of the stage {other}")
        self.by_name[rule.name] = rule
        self._stage_names.add(rule.stage)
        self._reached.add(rule.to)

    def _check(self, lists: Mapping[str, frozenset[str]]) -> None:
        """Refuse a rule that could never act."""
        for rule in self.by_name.values():
            check_rule(rule, self._settings, self._stage_names, lists)
            if rule.stage not in self._reached:
                fault = unknown(rule.stage, "stage that a rule leads to", self._reached - {""})
                raise MutatisError(f"{rule.place}: {fault}")

    def _compile(self, patterns: Patterns) -> dict[str, Compiled]:
        compiled, place = {}, ""
        try:
            for name in self._term_places:
                patterns.named(name)
            for name, rule in self.by_name.items():
                place = rule.place
                compiled[name] = _compiled(rule, patterns)
        except PatternError as error:
            raise MutatisError(f"{self._term_places.get(error.part, place)}: {error}") from None
        return compiled

    def matches(
        self, stage: str, words: Iterable[Node], context: Any
    ) -> Iterator[tuple[Rule, Node, Node]]:
        """For each word in turn: each rule of the stage, that word, and each word that it finds."""
        key = stage, context.draft.feature
        return (self._stages.get(key) or self._stage(*key)).matches(words, context)

    def _stage(self, stage: str, feature: str) -> Stage:
        rules = [x for x in self.by_name.values() if x.stage == stage and self._is_for(x, feature)]
        self._stages[stage, feature] = Stage([self._compiled[rule.name] for rule in rules])
        return self._stages[stage, feature]

    def _is_for(self, rule: Rule, feature: str) -> bool:
        values = self._settings.features[feature].values
        agrees = not rule.over or values <= self._settings.agreement[rule.over]
        return agrees and rule.flip in ("", feature)

    def has(self, stage: str) -> bool:
        return any(rule.stage == stage for rule in self.by_name.values())

    def without(self, name: str) -> "Rulebook":
        """To see what one rule decides."""
        others = copy(self)
        others.by_name = {key: rule for key, rule in self.by_name.items() if key != name}
        others._stages = {k: v for k, v in self._stages.items() if k[0] != self.by_name[name].stage}
        return others

    def rejection(self, declined: Declined, noun: str = "") -> Rejection:
        rule = self.by_name[declined.name]
        return Rejection(Reason[rule.decline], declined.word, rule.name, noun, rule.says)


def _compiled(rule: Rule, patterns: Patterns) -> Compiled:
    when = patterns.test(rule.when or "True")
    guard, find = patterns.guarded_words(rule.find)
    if rule.stop:  # which depends on `when` alone
        return Compiled(rule, when, matchers.either(guard, find, matchers.nothing))
    if find is matchers.nothing:
        return Compiled(rule, conditions.NEVER, find)
    return Compiled(rule, conditions.all_of([when, guard]), find)
