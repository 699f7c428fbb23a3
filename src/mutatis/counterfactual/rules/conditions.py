"""A pattern's test as a tree, which shrinks once some of a word's labels are known.

Most tests are settled by a word's tag, its relation and those of its children. Settling them once
for each combination of labels spares most calls.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any

from mutatis.counterfactual.tree import RELATION_BITS, Node

Value = Callable[[Node, Node, Any], Any]
"""A function of a word, `start` and a Context."""

Labels = Mapping[str, Any]
"""By a word's attribute, such as "upos" or "head.upos". Under CHILDREN, their relations."""
CHILDREN = "children"


class Test:
    """By itself, the test that always holds."""

    def given(self, labels: Labels) -> "Test":
        """What is left to ask of a word with these labels."""
        return self

    def reads(self) -> Iterator[tuple[str, frozenset[str]]]:
        """The labels that `given` looks at, each with some values that it tells from the rest."""
        yield from ()

    @cached_property
    def function(self) -> Value:
        return self._build()

    def _build(self) -> Value:
        return lambda word, start, context: self is ALWAYS


ALWAYS, NEVER = Test(), Test()


@dataclass(eq=False)
class Asks(Test):
    """One that no label settles."""

    ask: Value

    def _build(self) -> Value:
        return self.ask


@dataclass(eq=False)
class _Among(Test):
    name: str
    values: frozenset[str]

    def given(self, labels: Labels) -> Test:
        if self.name not in labels:
            return self
        return ALWAYS if labels[self.name] in self.values else NEVER

    def reads(self) -> Iterator[tuple[str, frozenset[str]]]:
        yield self.name, self.values

    def _build(self) -> Value:
        values = self.values
        match self.name:  # naming the attribute takes half the time of a getter
            case "upos":
                return lambda word, start, context: word.upos in values
            case "relation":
                return lambda word, start, context: word.relation in values
            case "form":
                return lambda word, start, context: word.form in values
        label = attrgetter(self.name)
        return lambda word, start, context: label(word) in values


@dataclass(eq=False)
class _Joined(Test):
    parts: Sequence[Test]

    def reads(self) -> Iterator[tuple[str, frozenset[str]]]:
        for part in self.parts:
            yield from part.reads()


class _All(_Joined):
    def given(self, labels: Labels) -> Test:
        left = []
        for part in self.parts:
            left.append(part.given(labels))
            if left[-1] is NEVER:
                return NEVER
        return self if left == self.parts else all_of(left)

    def _build(self) -> Value:
        # Labels are the quickest to ask.
        asked = [part for part in self.parts if not isinstance(part, _Hint)] or [ALWAYS]
        first, *others = sorted(asked, key=lambda part: not isinstance(part, _Among))
        if isinstance(first, _Not) and others:
            fails, rest = first.inner.function, all_of(others).function
            return lambda word, start, context: (
                not fails(word, start, context) and rest(word, start, context)
            )
        return _and([part.function for part in (first, *others)])


class _Any(_Joined):
    def given(self, labels: Labels) -> Test:
        left = [part.given(labels) for part in self.parts]
        return self if left == self.parts else any_of(left)

    def _build(self) -> Value:
        return first_of([part.function for part in self.parts])


@dataclass(eq=False)
class _Around(Test):
    inner: Test

    def reads(self) -> Iterator[tuple[str, frozenset[str]]]:
        return self.inner.reads()


class _Not(_Around):
    def given(self, labels: Labels) -> Test:
        left = self.inner.given(labels)
        return self if left is self.inner else negated(left)

    def _build(self) -> Value:
        if isinstance(self.inner, _Among):
            label, values = attrgetter(self.inner.name), self.inner.values
            return lambda word, start, context: label(word) not in values
        holds = self.inner.function
        return lambda word, start, context: not holds(word, start, context)


class _Restarted(_Around):
    def given(self, labels: Labels) -> Test:
        left = self.inner.given(labels)
        return self if left is self.inner else restarted(left)

    def _build(self) -> Value:
        holds = self.inner.function
        return lambda word, start, context: holds(word, word, context)


class _Hint(_Around):
    def given(self, labels: Labels) -> Test:
        left = self.inner.given(labels)
        return hint(left) if CHILDREN not in labels or left is NEVER else ALWAYS

    def _build(self) -> Value:
        return ALWAYS.function


class _OfHead(_Around):
    def given(self, labels: Labels) -> Test:
        if "head.upos" not in labels:
            return self
        if labels["head.upos"] is None:
            return NEVER
        left = self.inner.given({"upos": labels["head.upos"]})
        return left if left in (ALWAYS, NEVER) else _OfHead(left)

    def reads(self) -> Iterator[tuple[str, frozenset[str]]]:
        yield "head.upos", frozenset()
        yield from (("head.upos", values) for name, values in self.inner.reads() if name == "upos")

    def _build(self) -> Value:
        holds = self.inner.function
        return lambda word, start, context: word.head and holds(word.head, start, context)


class _OfAChild(_Around):
    def given(self, labels: Labels) -> Test:
        if CHILDREN not in labels:
            return self
        by_relation, otherwise = self._cases
        cases = {by_relation.get(relation, otherwise) for relation in labels[CHILDREN]}
        if ALWAYS in cases:
            return ALWAYS
        return NEVER if cases <= {NEVER} and otherwise is NEVER else self

    def reads(self) -> Iterator[tuple[str, frozenset[str]]]:
        yield CHILDREN, frozenset(self._cases[0])

    @cached_property
    def _cases(self) -> tuple[dict[str, Test], Test]:
        return cases_of(self.inner, "relation")

    def _build(self) -> Value:
        cases, other = self._cases
        if other is NEVER and set(cases.values()) == {ALWAYS}:
            bits = sum(RELATION_BITS[relation] for relation in cases)
            return lambda word, start, context: word.child_relations & bits != 0
        by_relation, otherwise = switch(self.inner, "relation")

        def any_child(word: Node, start: Node, context: Any) -> bool:
            for child in word.children:
                holds = by_relation(child.relation, otherwise)
                if holds and (holds is True or holds(child, start, context)):
                    return True
            return False

        return any_child


def among(name: str, values: frozenset[str]) -> Test:
    return _Among(name, values) if values else NEVER


def all_of(tests: Sequence[Test]) -> Test:
    parts = _flat(tests, _All, ALWAYS)
    if NEVER in parts:
        return NEVER
    return _All(parts) if len(parts) > 1 else next(iter(parts), ALWAYS)


def any_of(tests: Sequence[Test]) -> Test:
    parts = _flat(tests, _Any, NEVER)
    if ALWAYS in parts:
        return ALWAYS
    if len(parts) < 2:
        return next(iter(parts), NEVER)
    labels = [part for part in parts if isinstance(part, _Among)]
    if len(labels) == len(parts) and len({each.name for each in labels}) == 1:
        return _Among(labels[0].name, frozenset().union(*(each.values for each in labels)))
    return _Any(parts)


def negated(test: Test) -> Test:
    if test in (ALWAYS, NEVER):
        return NEVER if test is ALWAYS else ALWAYS
    return _Not(test)


def restarted(test: Test) -> Test:
    """Within a named pattern, `start` is the word that it is asked of."""
    return test if test in (ALWAYS, NEVER) else _Restarted(test)


def hint(test: Test) -> Test:
    """It fails where a word's labels alone fail `test`, and is otherwise not asked."""
    return test if test in (ALWAYS, NEVER) else _Hint(test)


def of_head(test: Test) -> Test:
    return NEVER if test is NEVER else _OfHead(test)


def of_a_child(test: Test) -> Test:
    return NEVER if test is NEVER else _OfAChild(test)


def cases_of(test: Test, name: str) -> tuple[dict[str, Test], Test]:
    """What is left of a test for each value of one label that it names, and for any other."""
    named = {value for label, values in test.reads() if label == name for value in values}
    return {value: test.given({name: value}) for value in named}, test.given({name: ""})


def switch(test: Test, name: str) -> tuple[Callable[[str, Any], Any], Any]:
    """`cases_of` for a loop: a dictionary's `get` and its default. Each is True, False or a
    function, so that most words need no call."""
    cases, otherwise = cases_of(test, name)
    return {value: shortest(left) for value, left in cases.items()}.get, shortest(otherwise)


def shortest(test: Test) -> Any:
    return test is ALWAYS if test in (ALWAYS, NEVER) else test.function


def _flat(tests: Sequence[Test], kind: type[_Joined], neutral: Test) -> list[Test]:
    parts: list[Test] = []
    for test in tests:
        if test is not neutral:
            parts += test.parts if isinstance(test, kind) else [test]
    return parts


def _and(parts: Sequence[Value]) -> Value:
    first, *others = parts
    if not others:
        return first
    second, *others = others
    if not others:
        return lambda word, start, context: (
            first(word, start, context) and second(word, start, context)
        )
    third = _and(others)
    return lambda word, start, context: (
        first(word, start, context) and second(word, start, context) and third(word, start, context)
    )


def first_of(parts: Sequence[Value]) -> Value:
    """The first answer that is true, or that has words."""
    first, *others = parts
    if not others:
        return first
    second, *others = others
    if not others:
        return lambda word, start, context: (
            first(word, start, context) or second(word, start, context)
        )
    third = first_of(others)
    return lambda word, start, context: (
        first(word, start, context) or second(word, start, context) or third(word, start, context)
    )
