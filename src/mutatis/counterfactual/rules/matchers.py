"""The pieces that a pattern is built from. Each is a function of a word, `start` and a Context."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from mutatis.counterfactual.tree import Node

Value = Callable[[Node, Node, Any], Any]
Words = Callable[[Node, Node, Any], Sequence[Node]]


class Test(NamedTuple):
    """It holds if each attribute in `needs` has one of the values there, and `rest` holds.

    The needs are kept apart so that a loop can pass over most words with no call.
    """

    needs: Mapping[str, frozenset[str]] = MappingProxyType({})
    rest: Value | None = None

    @property
    def is_impossible(self) -> bool:
        return not all(self.needs.values())

    def given(self, labels: Mapping[str, str]) -> "Test":
        """What is left to ask of a word whose attributes include these."""
        for name, values in self.needs.items():
            if name in labels and labels[name] not in values:
                return NEVER
        return Test({k: x for k, x in self.needs.items() if k not in labels}, self.rest)

    def function(self) -> Value:
        if self.is_impossible:
            return nothing
        if not self.needs:
            return self.rest or constant(True)
        name, values, rest = self.first_need()
        if rest is None:
            return lambda word, start, context: getattr(word, name) in values
        return lambda word, start, context: (
            getattr(word, name) in values and rest(word, start, context)
        )

    def first_need(self) -> tuple[str, frozenset[str], Value | None]:
        """An attribute, its values, and all else that must hold."""
        (name, values), *more = self.needs.items()
        others = Test(dict(more), self.rest)
        return name, values, others.function() if others.needs else others.rest


ALWAYS = Test()
NEVER = Test({"upos": frozenset()})


def constant(value: Any) -> Value:
    return lambda word, start, context: value


def nothing(word: Node, start: Node, context: Any) -> Sequence[Node]:
    return ()


def this(word: Node, start: Node, context: Any) -> Sequence[Node]:
    return (word,)


def children(word: Node, start: Node, context: Any) -> Sequence[Node]:
    return word.children


# Tests


def all_of(tests: Sequence[Test]) -> Test:
    needs: dict[str, frozenset[str]] = {}
    for test in tests:
        for name, values in test.needs.items():
            needs[name] = needs[name] & values if name in needs else values
    rests = [test.rest for test in tests if test.rest]
    return Test(needs, _and(rests) if rests else None)


def any_of(tests: Sequence[Test]) -> Test:
    tests = [test for test in tests if not test.is_impossible]
    if ALWAYS in tests:
        return ALWAYS
    if len(tests) < 2:
        return tests[0] if tests else NEVER
    shared = [name for name in tests[0].needs if all(name in test.needs for test in tests)]
    needs = {name: frozenset().union(*(test.needs[name] for test in tests)) for name in shared}
    if shared and all(len(test.needs) == 1 and not test.rest for test in tests):
        return Test(needs)
    return Test(needs, first_of([test.function() for test in tests]))


def negated(test: Test) -> Test:
    if test.is_impossible or test == ALWAYS:
        return ALWAYS if test.is_impossible else NEVER
    if len(test.needs) == 1 and not test.rest:
        ((name, values),) = test.needs.items()
        return Test(rest=lambda word, start, context: getattr(word, name) not in values)
    holds = test.function()
    return Test(rest=lambda word, start, context: not holds(word, start, context))


def restarted(test: Test) -> Test:
    """Within a named pattern, `start` is the word that it is asked of."""
    if not (rest := test.rest):
        return test
    return Test(test.needs, lambda word, start, context: rest(word, word, context))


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
    if len(parts) == 2:
        first, second = parts
        return lambda word, start, context: (
            first(word, start, context) or second(word, start, context)
        )

    def answer(word: Node, start: Node, context: Any) -> Any:
        for part in parts:
            if found := part(word, start, context):
                return found
        return ()

    return answer


def some(step: Words, test: Test) -> Test:
    """Whether one of the step's words passes the test."""
    if test.is_impossible:
        return NEVER
    holds = test.function()

    def any_word(word: Node, start: Node, context: Any) -> bool:
        for other in step(word, start, context):  # noqa: SIM110
            if holds(other, start, context):
                return True
        return False

    if not test.needs:
        return Test(rest=any_word)
    name, values, rest = test.first_need()

    def any_child(word: Node, start: Node, context: Any) -> bool:
        for child in word.children:
            if child.relation in values and (not rest or rest(child, start, context)):
                return True
        return False

    if step is children and name == "relation":  # the commonest test of all
        return Test(rest=any_child)

    def any_with_need(word: Node, start: Node, context: Any) -> bool:
        for other in step(word, start, context):
            if getattr(other, name) in values and (not rest or rest(other, start, context)):
                return True
        return False

    return Test(rest=any_with_need)


# Steps


def at(step: Value, ask: Value, otherwise: Any) -> Value:
    """The answer at the one word that the step leads to."""

    def answer(word: Node, start: Node, context: Any) -> Any:
        other = step(word, start, context)
        return ask(other, start, context) if other else otherwise

    return answer


def at_link(link: str, ask: Value, otherwise: Any) -> Value:
    """As `at`, for a step that is an attribute of the word, such as `head`."""

    def answer(word: Node, start: Node, context: Any) -> Any:
        other = getattr(word, link)
        return ask(other, start, context) if other else otherwise

    return answer


def at_first(step: Words, ask: Value, otherwise: Any) -> Value:
    def answer(word: Node, start: Node, context: Any) -> Any:
        others = step(word, start, context)
        return ask(others[0], start, context) if others else otherwise

    return answer


def from_each(step: Words, test: Test, find: Words) -> Words:
    """All that `find` gives from those of the step's words that pass the test."""
    if test.is_impossible or find is nothing:
        return nothing
    name, values, rest = test.first_need() if test.needs else ("", frozenset(), test.rest)

    def of_children(word: Node, start: Node, context: Any) -> list[Node]:
        found: list[Node] = []
        for child in word.children:
            if child.relation in values and (not rest or rest(child, start, context)):
                found += (child,) if find is this else find(child, start, context)
        return found

    if step is children and name == "relation":
        return of_children

    def words(word: Node, start: Node, context: Any) -> list[Node]:
        found: list[Node] = []
        for other in step(word, start, context):
            if name and getattr(other, name) not in values:
                continue
            if not rest or rest(other, start, context):
                found += (other,) if find is this else find(other, start, context)
        return found

    return words


def nearest(step: Words, find: Words) -> Words:
    def words(word: Node, start: Node, context: Any) -> Sequence[Node]:
        for other in step(word, start, context):
            if found := find(other, start, context):
                return found[:1]
        return ()

    return words


def up_to(step: Words, is_last: Value) -> Words:
    def words(word: Node, start: Node, context: Any) -> list[Node]:
        found = []
        for other in step(word, start, context):
            found.append(other)
            if is_last(other, start, context):
                break
        return found

    return words


def each(steps: Sequence[Words]) -> Words:
    def words(word: Node, start: Node, context: Any) -> list[Node]:
        found: list[Node] = []
        for step in steps:
            found += step(word, start, context)
        return found

    return words


def either(test: Test, then: Words, otherwise: Words) -> Words:
    if test.is_impossible:
        return otherwise
    if test == ALWAYS:
        return then
    holds = test.function()
    if otherwise is nothing:
        return lambda word, start, context: (
            then(word, start, context) if holds(word, start, context) else ()
        )
    return lambda word, start, context: (then if holds(word, start, context) else otherwise)(
        word, start, context
    )
