"""Tree patterns, compiled to functions. docs/extending.md has the notation.

    obj and head(lemma in light_verbs) and child(acl and preposition == "de")

A pattern is asked of a word, and gives the words at which its last part ends. It is parsed as a
Python expression, but only the forms below are translated, so a table can run no code of its own.
"""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from inspect import signature
from typing import Any, TypeVar

from mutatis.counterfactual.tree import RELATIONS, TAGS, VERB_FORMS, Node

Stage = Callable[[Node, Node, Any], Iterator[tuple[Any, Node]]]  # a word, twice, and a Context
Function = TypeVar("Function", bound=Callable[..., Any])

FUNCTIONS: dict[str, Callable[..., Any]] = {}

_ATTRIBUTES = frozenset(Node.__slots__) | {"subject", "preposition"}
_MANY = ("child", "words", "before", "after")
_BUILT_IN = {
    "this": "word",
    "start": "start",
    "focus": "context.draft.focus",
    "child": "word.children",
    "words": "context.draft.tree.nodes",
    "before": "context.draft.tree.nodes[: word.index][::-1]",
    "after": "context.draft.tree.nodes[word.index + 1 :]",
    "is_start": "(word is start)",
    "is_focus": "(word is context.draft.focus)",
    "changed": "(word in context.draft.roles)",
}
_OPERATORS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.Gt: ">"}
# Each takes the words of one pattern, and asks another of them.
_ANY = "for word in {}:\n  if {}: return True"
_ALL = "found = []\n for word in {}: found += {}\n return found"
_UP_TO = "found = []\n for word in {}:\n  found.append(word)\n  if {}: break\n return found"
_FIRST = "for word in {}: return {}\n return {}"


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
        self.empty_classes: set[str] = set()

    def stage(self, rules: Iterable[tuple[Any, str, str, bool]]) -> Stage:
        """One generator for rules of (label, when, find, stop). It yields each label and word."""
        lines = ["start = word"]
        for label, when, find, stop in rules:
            lines.append(f"if {self._test(_parse(when))}:")
            found = self._words(_parse(find))
            lines.append(f" for found in {found}: yield {self._keep(label)}, found")
            lines += [" return"] * stop
        return self._names[self._define("\n ".join((*lines, "return", "yield")))]

    def _test(self, node: ast.expr) -> str:
        """Source that is true if the pattern matches."""
        match node:
            case ast.BoolOp(operator, parts):
                return _joined(isinstance(operator, ast.And), [self._test(x) for x in parts])
            case ast.UnaryOp(ast.Not(), part):
                return f"(not {self._test(part)})"
            case ast.Compare(left, [ast.In() | ast.NotIn() as operator], [right]):
                is_either = isinstance(left, ast.Name) and left.id == "word"
                keys = ("word.form", "word.lemma") if is_either else (self._value(left),)
                listed = self._class(right)
                found = _joined(
                    False, [f"{key} in {listed}" for key in keys if self._names[listed]]
                )
                return found if isinstance(operator, ast.In) else f"(not {found})"
            case ast.Compare(left, [operator], [right]) if type(operator) in _OPERATORS:
                return f"({self._value(left)} {_OPERATORS[type(operator)]} {self._value(right)})"
            case ast.Call(ast.Name("like"), [key, ast.Constant(str(regex))]):
                return f"{self._keep(re.compile(regex).fullmatch)}({self._value(key)} or '')"
            case ast.Call(ast.Name("ends"), [key, endings]):
                ends = self._keep(tuple(self._names[self._class(endings)]))
                return f"({self._value(key)} or '').endswith({ends})"
            case ast.Call(ast.Name("each" | "nearest" | "up_to")) | ast.IfExp():
                return self._words(node)
            case ast.Call(step, [inner]):
                if (met := self._test(inner)) == "False":
                    return met
                return self._call(_ANY.format(self._words(step), met))
        return self._value(node)

    def _words(self, node: ast.expr) -> str:
        """Source for the words at which the pattern ends."""
        match node:
            case ast.BoolOp(ast.And(), [*conditions, last]):
                met = _joined(True, [self._test(x) for x in conditions])
                return "()" if met == "False" else f"({self._words(last)} if {met} else ())"
            case ast.BoolOp(ast.Or(), parts):
                return f"({' or '.join(map(self._words, parts))})"
            case ast.IfExp(condition, then, otherwise):
                met = self._test(condition)
                return f"({self._words(then)} if {met} else {self._words(otherwise)})"
            case ast.Call(ast.Name("each"), parts):
                return f"[{', '.join('*' + self._words(part) for part in parts)}]"
            case ast.Call(ast.Name("nearest"), [part]):
                return f"{self._words(part)}[:1]"
            case ast.Call(ast.Name("up_to"), [part, last]):
                return self._call(_UP_TO.format(self._words(part), self._test(last)))
            case ast.Call(step, [inner]):
                if (found := self._words(inner)) == "()":
                    return found
                return self._call(_ALL.format(self._words(step), found))
            case ast.Attribute(step, name):
                return self._words(ast.Call(step, [ast.Name(name)], []))
            case ast.Name(name) if name in self._steps or name in _MANY:
                return self._value(node)
            case ast.Name("this" | "start" | "focus"):
                return f"({self._value(node)},)"
            case ast.Name("head" | "next" | "previous" as name):
                return f"((word.{name},) if word.{name} else ())"
            case ast.Name(name) if name not in self._tests:
                return f"as_words({self._value(node)}, word)"
        return f"((word,) if {self._test(node)} else ())"

    def _value(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value):
                return repr(value)
            case ast.Attribute(step, name):
                missing = "nan" if name == "index" else "None"  # so that no comparison holds
                key = self._value(ast.Name(name))
                return self._call(_FIRST.format(self._words(step), key, missing))
            case ast.Call(ast.Name("count"), [part]):
                return f"len({self._words(part)})"
            case ast.Name(name):
                return self._name(name)
        raise ValueError(f"{ast.unparse(node)!r} is not part of the notation")

    def _name(self, name: str) -> str:
        if name in self._tests or name in self._steps:
            if (key := f"term_{name}") not in self._names:
                self._names[key] = None  # it may name itself
                translate = self._test if name in self._tests else self._words
                body = translate(_parse(self._tests.get(name) or self._steps[name]))
                self._names[key] = self._names[self._define(f"return {body}")]
            return f"{key}(word, word, context)"
        if function := FUNCTIONS.get(name):
            given = {"start": "start", "context": "context", "language": "context.language"}
            arguments = (given.get(each, "word") for each in signature(function).parameters)
            return f"{self._keep(function)}({', '.join(arguments)})"
        for attribute, values in ("upos", TAGS), ("relation", RELATIONS), ("verb_form", VERB_FORMS):
            if name in values:
                return f"(word.{attribute} == {name!r})"
        if name in _BUILT_IN or name in _ATTRIBUTES:
            return _BUILT_IN.get(name, f"word.{name}")
        if name[0].isupper() and not name.isupper():
            return f"word.word.feats.get({name!r})"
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

    def _call(self, body: str) -> str:
        return f"{self._define(body)}(word, start, context)"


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
