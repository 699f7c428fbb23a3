"""The steps that a pattern is built from. Each is a function of a word, `start` and a Context."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

from mutatis.counterfactual.rules.conditions import (
    ALWAYS,
    NEVER,
    Asks,
    Test,
    Value,
    of_a_child,
    switch,
)
from mutatis.counterfactual.tree import Node

Words = Callable[[Node, Node, Any], Sequence[Node]]


def constant(value: Any) -> Value:
    return lambda word, start, context: value


def nothing(word: Node, start: Node, context: Any) -> Sequence[Node]:
    return ()


def this(word: Node, start: Node, context: Any) -> Sequence[Node]:
    return (word,)


def children(word: Node, start: Node, context: Any) -> Sequence[Node]:
    return word.children


def some(step: Words, test: Test) -> Test:
    """Whether one of the step's words passes the test."""
    if step is children or test is NEVER:
        return of_a_child(test)
    label, case_of, otherwise = _by_best_label(test)

    def any_word(word: Node, start: Node, context: Any) -> bool:
        for other in step(word, start, context):
            holds = case_of(label(other), otherwise)
            if holds and (holds is True or holds(other, start, context)):
                return True
        return False

    return Asks(any_word)


def _by_best_label(test: Test) -> tuple[Callable[[Node], str], Callable[[str, Any], Any], Any]:
    """A label by which most words fail the test with no call, and its `switch`."""
    names = ("upos", "relation", "verb_form", "form")
    name = next((each for each in names if test.given({each: ""}) is NEVER), "upos")
    return attrgetter(name), *switch(test, name)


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
    if test is NEVER or find is nothing:
        return nothing
    if step is children:
        return _from_each_child(test, find)
    label, case_of, otherwise = _by_best_label(test)

    def words(word: Node, start: Node, context: Any) -> list[Node]:
        found: list[Node] = []
        for other in step(word, start, context):
            holds = case_of(label(other), otherwise)
            if holds and (holds is True or holds(other, start, context)):
                found += (other,) if find is this else find(other, start, context)
        return found

    return words


def _from_each_child(test: Test, find: Words) -> Words:
    """The commonest step, with no call for the children or their relations."""
    by_relation, otherwise = switch(test, "relation")

    def words(word: Node, start: Node, context: Any) -> list[Node]:
        found: list[Node] = []
        for child in word.children:
            holds = by_relation(child.relation, otherwise)
            if holds and (holds is True or holds(child, start, context)):
                found += (child,) if find is this else find(child, start, context)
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
    if test is NEVER:
        return otherwise
    if test is ALWAYS:
        return then
    holds = test.function
    if then is this and otherwise is nothing:
        return lambda word, start, context: (word,) if holds(word, start, context) else ()
    if otherwise is nothing:
        return lambda word, start, context: (
            then(word, start, context) if holds(word, start, context) else ()
        )
    return lambda word, start, context: (then if holds(word, start, context) else otherwise)(
        word, start, context
    )
