"""Tree patterns, compiled to functions. docs/extending.md has the notation.

    obj and head(lemma in light_verbs) and child(acl and preposition == "de")

A pattern is asked of a word, and gives the words at which its last part ends. It is parsed as a
Python expression, but only the forms below are translated, so a table can run no code of its own.
"""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from inspect import signature
from itertools import count
from typing import Any, NamedTuple, TypeVar

from mutatis.counterfactual.tree import RELATIONS, TAGS, VERB_FORMS, Node

# From words and a Context to each (rule, word that it was asked of, word that it found).
Stage = Callable[[Iterable[Node], None, Any], Iterator[tuple[Any, Node, Node]]]
Function = TypeVar("Function", bound=Callable[..., Any])

FUNCTIONS: dict[str, Callable[..., Any]] = {}

_ATTRIBUTES = frozenset(Node.__slots__) | {"subject", "preposition"}
_MANY = ("child", "words", "before", "after")
_ONE = ("head", "next", "previous")
_BUILT_IN = {
    "this": "{word}",
    "start": "{start}",
    "focus": "context.draft.focus",
    "child": "{word}.children",
    "words": "context.draft.tree.nodes",
    "before": "context.draft.tree.nodes[: {word}.index][::-1]",
    "after": "context.draft.tree.nodes[{word}.index + 1 :]",
    "is_start": "({word} is {start})",
    "is_focus": "({word} is context.draft.focus)",
    "changed": "({word} in context.draft.roles)",
}
_LONGEST_INLINE = 70  # characters of a test that is written out where it is named, to save a call
_OPERATORS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.Gt: ">"}
# Each takes the words of one pattern, and asks another of them.
_ANY = "for word in {}:\n  if {}: return True"
_ALL = "found = []\n for word in {}: found += {}\n return found"
_UP_TO = "found = []\n for word in {}:\n  found.append(word)\n  if {}: break\n return found"
_FIRST = "for word in {}: return {}\n return {}"
_NEAREST = "for word in {}:\n  if found := {}: return found[:1]\n return ()"


class _At(NamedTuple):
    """The variables that hold the word being asked, and the one at which the pattern began."""

    word: str = "word"
    start: str = "start"


_OWN = _At()
_signature = cache(signature)


def term(function: Function) -> Function:
    """Let patterns name this function. It may take a word, `start`, `language` and `context`."""
    FUNCTIONS[function.__name__] = function
    return function


class Compiler:
    """For one language: its word classes, and the `tests` and `steps` that its tables define."""

    def __init__(
        self,
        classes: Mapping[str, frozenset[str]],
        tests: Mapping[str, str],
        steps: Mapping[str, str],
    ) -> None:
        self._classes, self._tests, self._steps = classes, tests, steps
        self._names: dict[str, Any] = {"as_words": _as_words, "nan": float("nan")}
        self._variables = (f"word_{number}" for number in count())
        self._inlining: set[str] = set()
        self.empty_classes: set[str] = set()

    def stage(self, rules: Iterable[tuple[Any, str, str, bool]]) -> Stage:
        """One generator for rules of (label, when, find, stop), which takes many words at once."""
        lines = ["start = word"]
        for label, when, find, stop in rules:
            met, found = self._test(_parse(when)), self._words(_parse(find))
            if met == "False" or (found == "()" and not stop):
                continue
            lines.append(f"if {met}:")
            lines.append(f" for found in {found}: yield {self._keep(label)}, word, found")
            lines += [" continue"] * stop
        body = "\n  ".join(("for word in word:", *lines))
        return self._names[self._define(f"{body}\n return\n yield")]

    def _test(self, node: ast.expr, at: _At = _OWN) -> str:
        """Source that is true if the pattern matches."""
        match node:
            case ast.BoolOp(operator, parts):
                return _joined(isinstance(operator, ast.And), [self._test(x, at) for x in parts])
            case ast.UnaryOp(ast.Not(), part):
                return f"(not {self._test(part, at)})"
            case ast.Compare(left, [ast.In() | ast.NotIn() as operator], [right]):
                is_either = isinstance(left, ast.Name) and left.id == "word"
                either = f"{at.word}.form", f"{at.word}.lemma"
                keys = either if is_either else (self._value(left, at),)
                listed = self._class(right)
                found = _joined(
                    False, [f"{key} in {listed}" for key in keys if self._names[listed]]
                )
                return found if isinstance(operator, ast.In) else f"(not {found})"
            case ast.Compare(left, [operator], [right]) if type(operator) in _OPERATORS:
                sides = self._value(left, at), self._value(right, at)
                return f"({sides[0]} {_OPERATORS[type(operator)]} {sides[1]})"
            case ast.Call(ast.Name("like"), [key, ast.Constant(str(regex))]):
                return f"{self._keep(re.compile(regex).fullmatch)}({self._value(key, at)} or '')"
            case ast.Call(ast.Name("ends"), [key, endings]):
                ends = self._keep(tuple(self._names[self._class(endings)]))
                return f"({self._value(key, at)} or '').endswith({ends})"
            case ast.Call(ast.Name("each" | "nearest" | "up_to")) | ast.IfExp():
                return self._words(node, at)
            case ast.Call(ast.Name(name) as step, [inner]) if self._gives_one(name):
                there = _At(next(self._variables), at.start)
                reached = f"({there.word} := {self._value(step, at)})"
                return _joined(True, [reached, self._test(inner, there)])
            case ast.Call(step, [inner]):
                if (met := self._test(inner)) == "False":
                    return met
                return self._call(_ANY.format(self._words(step), met), at)
        return self._value(node, at)

    def _words(self, node: ast.expr, at: _At = _OWN) -> str:
        """Source for the words at which the pattern ends."""
        match node:
            case ast.BoolOp(ast.And(), [*conditions, last]):
                met = _joined(True, [self._test(x, at) for x in conditions])
                return "()" if met == "False" else f"({self._words(last, at)} if {met} else ())"
            case ast.BoolOp(ast.Or(), parts):
                return f"({' or '.join(self._words(part, at) for part in parts)})"
            case ast.IfExp(condition, then, otherwise):
                met = self._test(condition, at)
                return f"({self._words(then, at)} if {met} else {self._words(otherwise, at)})"
            case ast.Call(ast.Name("each"), parts):
                return f"[{', '.join('*' + self._words(part, at) for part in parts)}]"
            case ast.Call(ast.Name("nearest"), [ast.Call(ast.Name(name) as step, [inner])]) if (
                name in _MANY
            ):
                return self._call(_NEAREST.format(self._words(step), self._words(inner)), at)
            case ast.Call(ast.Name("nearest"), [part]):
                return f"{self._words(part, at)}[:1]"
            case ast.Call(ast.Name("up_to"), [part, last]):
                return self._call(_UP_TO.format(self._words(part), self._test(last)), at)
            case ast.Call(ast.Name(name) as step, [inner]) if self._gives_one(name):
                there = _At(next(self._variables), at.start)
                found = self._words(inner, there)
                return f"({found} if ({there.word} := {self._value(step, at)}) else ())"
            case ast.Call(step, [inner]):
                if (found := self._words(inner)) == "()":
                    return found
                return self._call(_ALL.format(self._words(step), found), at)
            case ast.Attribute(step, name):
                return self._words(ast.Call(step, [ast.Name(name)], []), at)
            case ast.Name(name) if name in self._steps or name in _MANY:
                return self._value(node, at)
            case ast.Name("this" | "start" | "focus"):
                return f"({self._value(node, at)},)"
            case ast.Name(name) if self._gives_one(name):
                return self._words(ast.Call(node, [ast.Name("this")], []), at)
            case ast.Name(name) if name not in self._tests and _returned(name) not in (None, bool):
                found = self._value(node, at)
                return found if _returned(name) == list[Node] else f"as_words({found}, {at.word})"
        return f"(({at.word},) if {self._test(node, at)} else ())"

    def _gives_one(self, name: str) -> bool:
        """Whether the step leads to a word or to None, and so needs no loop."""
        if name in self._steps or name in self._tests:
            return False
        return name in (*_ONE, "subject", "start", "focus") or _returned(name) in (
            Node,
            Node | None,
        )

    def _value(self, node: ast.expr, at: _At = _OWN) -> str:
        match node:
            case ast.Constant(value):
                return repr(value)
            case ast.Attribute(ast.Name(first) as step, name) if self._gives_one(first):
                there = _At(next(self._variables), at.start)
                reached = f"({there.word} := {self._value(step, at)})"
                return f"({self._name(name, there)} if {reached} else {_missing(name)})"
            case ast.Attribute(step, name):
                key = self._value(ast.Name(name))
                return self._call(_FIRST.format(self._words(step), key, _missing(name)), at)
            case ast.Call(ast.Name("count"), [part]):
                return f"len({self._words(part, at)})"
            case ast.Name(name):
                return self._name(name, at)
        raise ValueError(f"{ast.unparse(node)!r} is not part of the notation")

    def _name(self, name: str, at: _At) -> str:
        pattern = self._tests.get(name, "")
        if pattern and len(pattern) <= _LONGEST_INLINE and name not in self._inlining:
            self._inlining.add(name)
            source = self._test(_parse(pattern), _At(at.word, at.word))
            self._inlining.remove(name)
            return source
        if name in self._tests or name in self._steps:
            if (key := f"term_{name}") not in self._names:
                self._names[key] = None  # it may name itself
                translate = self._test if name in self._tests else self._words
                body = translate(_parse(self._tests.get(name) or self._steps[name]))
                self._names[key] = self._names[self._define(f"return {body}")]
            return f"{key}({at.word}, {at.word}, context)"
        if function := FUNCTIONS.get(name):
            given = {"start": at.start, "context": "context", "language": "context.language"}
            arguments = (given.get(each, at.word) for each in _signature(function).parameters)
            return f"{self._keep(function)}({', '.join(arguments)})"
        for attribute, values in ("upos", TAGS), ("relation", RELATIONS), ("verb_form", VERB_FORMS):
            if name in values:
                return f"({at.word}.{attribute} == {name!r})"
        if name in _BUILT_IN or name in _ATTRIBUTES:
            return _BUILT_IN.get(name, "{word}." + name).format_map(at._asdict())
        if name[0].isupper() and not name.isupper():
            return f"{at.word}.word.feats.get({name!r})"
        raise ValueError(f"{name!r} is no tag, relation, test or step")

    def _class(self, node: ast.expr) -> str:
        is_named = isinstance(node, ast.Name)
        words = self._classes[ast.unparse(node)] if is_named else ast.literal_eval(node)
        if is_named and not words:
            self.empty_classes.add(ast.unparse(node))
        return self._keep(frozenset(words))

    def _keep(self, value: object) -> str:
        self._names[name := f"kept_{len(self._names)}"] = value
        return name

    def _define(self, body: str) -> str:
        name = self._keep(None)
        exec(f"def {name}(word, start, context):\n {body}", self._names)
        return name

    def _call(self, body: str, at: _At) -> str:
        return f"{self._define(body)}({at.word}, {at.start}, context)"


def _missing(attribute: str) -> str:
    """Its value where there is no word, such that no comparison holds."""
    return "nan" if attribute == "index" else "None"


def _returned(name: str) -> object:
    """The type that a term says it gives, or None for any other name."""
    return _signature(FUNCTIONS[name]).return_annotation if name in FUNCTIONS else None


def _parse(pattern: str) -> ast.expr:
    return ast.parse(f"({pattern}\n)", mode="eval").body


def _joined(is_and: bool, parts: list[str]) -> str:
    """A class that the language lacks is False, and so costs its rules no time."""
    live = [part for part in parts if part != "False"]
    if not live or (is_and and live != parts):
        return "False"
    return f"({(' and ' if is_and else ' or ').join(live)})"


def _as_words(result: Node | Iterable[Node] | bool | str | None, word: Node) -> Sequence[Node]:
    """A function gives words, a word, or whether the one that it was asked of matches."""
    if isinstance(result, Node):
        return (result,)
    if isinstance(result, list):
        return result
    return (word,) if result else ()
