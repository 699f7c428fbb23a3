"""The rules of one stage, indexed so that a word meets only those that its labels allow."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from mutatis.counterfactual.rules.matchers import Test, Value, Words
from mutatis.counterfactual.rules.rule import Rule
from mutatis.counterfactual.tree import Node


class Compiled(NamedTuple):
    rule: Rule
    when: Test
    find: Words


# A rule's place in the stage, the rule, what is left of its test, and its step.
_Candidate = tuple[int, Rule, Value | None, Words]


class Stage:
    def __init__(self, rules: Sequence[Compiled]) -> None:
        self._rules = [each for each in rules if not each.when.is_impossible]
        self._by_labels: dict[tuple[str, str, int], list[_Candidate]] = {}

    def matches(
        self, words: Iterable[Node], context: Any, first: int = 0
    ) -> Iterator[tuple[Rule, Node, Node]]:
        """For each word in turn: each rule that holds, that word, and each word that it finds."""
        for word in words:
            upos, relation = word.upos, word.relation
            candidates = self._by_labels.get((upos, relation, first))
            if candidates is None:
                candidates = self._select(upos, relation, first)
            for place, rule, when, find in candidates:
                if when and not when(word, word, context):
                    continue
                for found in find(word, word, context):
                    yield rule, word, found
                if rule.stop:
                    break
                if word.upos is not upos or word.relation is not relation:  # it was repaired
                    yield from self.matches((word,), context, place + 1)
                    break

    def _select(self, upos: str, relation: str, first: int) -> list[_Candidate]:
        selected = self._by_labels[upos, relation, first] = []
        for place, (rule, when, find) in enumerate(self._rules[first:], first):
            left = when.given({"upos": upos, "relation": relation})
            if not left.is_impossible:
                selected.append((place, rule, left.function() if left.needs else left.rest, find))
        return selected
