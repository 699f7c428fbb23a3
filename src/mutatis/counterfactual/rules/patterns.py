"""Reads tree patterns, and checks every name in them. docs/languages.md has the notation.

    obj and head(lemma in light_verbs) and child(acl and preposition == "de")

A pattern is asked of a word, and gives the words at which its last part ends. Python's parser
reads it, and it is then built from the pieces in `matchers`. It is never run as code.
"""

import ast
import operator
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from mutatis.counterfactual.misspelt import unknown
from mutatis.counterfactual.rules import conditions, matchers, names
from mutatis.counterfactual.rules.conditions import ALWAYS, NEVER, Asks, Test, Value, among
from mutatis.counterfactual.rules.matchers import Words
from mutatis.counterfactual.tree import SUBJECTS, Node

_OPERATORS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.Gt: operator.gt,
}
_TEXT_ATTRIBUTES = ("form", "lemma", "upos", "relation", "verb_form", "table", "preposition")
_MAY_HAVE_A_PREPOSITION = conditions.hint(
    conditions.of_a_child(among("relation", frozenset(("case", "mark"))))
)
_NOTATION = ("like", "ends", "count", "each", "nearest", "up_to")


class PatternError(Exception):
    """`part` is the named test or step that has the fault, if the rule's own text does not."""

    def __init__(self, message: str, part: str = "") -> None:
        super().__init__(message)
        self.part = part


@dataclass(frozen=True)
class Vocabulary:
    """What one language's patterns may name."""

    lists: Mapping[str, frozenset[str]]  # its word lists, and those that it may leave empty
    tests: Mapping[str, str]
    steps: Mapping[str, str]
    features: Mapping[str, Value]  # such as `number`, `shown_number` and `Number`
    values: Mapping[str, Collection[str]]  # for some names, all that they can equal


class Patterns:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._known = vocabulary
        self._named: dict[str, Test] = {}
        self._finished: dict[str, Value] = {}
        self._unfinished: set[str] = set()
        self.used_lists: set[str] = set()

    def test(self, pattern: str) -> Test:
        return self._test(_parse(pattern))

    def guarded_words(self, pattern: str) -> tuple[Test, Words]:
        """What the word must pass for the pattern to give any words, and then those words."""
        guard, words = self._guarded(node := _parse(pattern))
        return conditions.all_of([guard, self._hint(node)]), words

    def named(self, name: str) -> Test:
        """One of the `[tests]` or `[steps]`. A step's `function` gives its words."""
        if name in self._unfinished:  # it names itself
            finished = self._finished
            return Asks(lambda word, start, context: finished[name](word, word, context))
        if name not in self._named:
            self._unfinished.add(name)
            try:
                self._named[name] = self._definition(name)
            except PatternError as error:
                raise PatternError(str(error), error.part or name) from None
            self._finished[name] = self._named[name].function
            self._unfinished.remove(name)
        return self._named[name]

    def _definition(self, name: str) -> Test:
        is_test = name in self._known.tests
        pattern = self._known.tests[name] if is_test else self._known.steps[name]
        test = self.test(pattern) if is_test else self._giving_words(_parse(pattern))
        return conditions.restarted(test) if self._reads_start(pattern) else test

    def _giving_words(self, node: ast.expr) -> Test:
        return conditions.all_of([self._hint(node), Asks(self._words(node))])

    def _hint(self, node: ast.expr) -> Test:
        """What a word's labels must allow for the pattern to give any words."""
        match node:
            case ast.Call(ast.Name("each"), parts):
                return conditions.any_of([self._hint(part) for part in parts])
            case ast.Call(ast.Name("nearest" | "up_to"), [part, *_]):
                return self._hint(part)
            case ast.IfExp():
                return ALWAYS
        return conditions.hint(self._test(node))

    def _reads_start(self, pattern: str) -> bool:
        terms = (names.FUNCTIONS.get(name) for name in re.findall(r"\w+", pattern))
        return "start" in pattern or any(names.takes_start(each) for each in terms if each)

    # Whether the pattern matches

    def _test(self, node: ast.expr) -> Test:
        match node:
            case ast.Constant(value):
                return ALWAYS if value else NEVER
            case ast.BoolOp(ast.And(), parts):
                return conditions.all_of([self._test(part) for part in parts])
            case ast.BoolOp(ast.Or(), parts):
                return conditions.any_of([self._test(part) for part in parts])
            case ast.UnaryOp(ast.Not(), part):
                return conditions.negated(self._test(part))
            case ast.Compare(left, [ast.In()], [right]):
                return self._among(left, self._list(right, left))
            case ast.Compare(left, [ast.NotIn()], [right]):
                return conditions.negated(self._among(left, self._list(right, left)))
            case ast.Compare(left, [ast.Eq()], [ast.Constant(str(text))]):
                return self._among(left, self._checked(left, [text]))
            case ast.Compare(left, [ast.NotEq()], [ast.Constant(str(text))]):
                return conditions.negated(self._among(left, self._checked(left, [text])))
            case ast.Compare(left, [sign], [right]) if type(sign) in _OPERATORS:
                return self._compared(left, _OPERATORS[type(sign)], right)
            case ast.Call(ast.Name("like"), [key, ast.Constant(str(regex))]):
                return self._spelled(key, _regex(regex).fullmatch)
            case ast.Call(ast.Name("ends"), [key, endings]):
                listed = tuple(self._list(endings, key))
                return self._spelled(key, lambda text: text.endswith(listed)) if listed else NEVER
            case ast.Call(ast.Name("each" | "nearest" | "up_to")) | ast.IfExp():
                return self._giving_words(node)
            case ast.Call(ast.Name(name), [inner]) if self._gives_one(name):
                there = self._test(inner)
                if there is NEVER or name == "head":
                    return conditions.of_head(there)
                asked = Asks(self._at(name, there.function, False))
                return conditions.all_of([self._hint(ast.Name(name)), asked])
            case ast.Call(step, [inner]):
                found = matchers.some(self._step(step), self._test(inner))
                return conditions.all_of([self._hint(step), found])
            case ast.Name("subject") if not self._is_defined("subject"):
                return conditions.of_a_child(among("relation", frozenset(SUBJECTS)))
            case ast.Name("preposition") if not self._is_defined("preposition"):
                return conditions.all_of([_MAY_HAVE_A_PREPOSITION, Asks(self._value(node))])
            case ast.Name(name) if self._is_defined(name):
                return self.named(name)
            case ast.Name(name) if label := _label(name):
                return label
        return Asks(self._value(node))

    def _among(self, key: ast.expr, listed: frozenset[str]) -> Test:
        name = key.id if isinstance(key, ast.Name) else ""
        if name == "preposition" and not self._is_defined(name) and None not in listed:
            return conditions.all_of([_MAY_HAVE_A_PREPOSITION, among(name, listed)])
        if name in _TEXT_ATTRIBUTES and not self._is_defined(name):
            return among(name, listed)
        if name == "word":
            return conditions.any_of([among("form", listed), among("lemma", listed)])
        value = self._value(key)
        found = Asks(lambda word, start, context: value(word, start, context) in listed)
        return found if listed else NEVER

    def _compared(self, left: ast.expr, sign: Callable[[Any, Any], bool], right: ast.expr) -> Test:
        first, second = self._value(left), self._value(right)

        def holds(word: Node, start: Node, context: Any) -> bool:
            return sign(first(word, start, context), second(word, start, context))

        return Asks(holds)

    def _spelled(self, key: ast.expr, accepts: Callable[[str], Any]) -> Test:
        text = self._value(key)
        return Asks(lambda word, start, context: accepts(text(word, start, context) or ""))

    # The words at which it ends

    def _words(self, node: ast.expr) -> Words:
        return matchers.either(*self._guarded(node), matchers.nothing)

    def _guarded(self, node: ast.expr) -> tuple[Test, Words]:
        if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
            *earlier, last = node.values
            guard, words = self._guarded(last)
            return conditions.all_of([*map(self._test, earlier), guard]), words
        if moved := self._moves(node):
            return ALWAYS, moved
        return self._test(node), matchers.this

    def _moves(self, node: ast.expr) -> Words | None:
        """None for a pattern that only tests the word."""
        match node:
            case ast.BoolOp(ast.Or(), parts):
                guarded = [self._guarded(part) for part in parts]
                if all(words is matchers.this for _, words in guarded):
                    return None
                return conditions.first_of([matchers.either(*x, matchers.nothing) for x in guarded])
            case ast.IfExp(condition, then, otherwise):
                branches = self._words(then), self._words(otherwise)
                return matchers.either(self._test(condition), *branches)
            case ast.Call(ast.Name("each"), parts):
                return matchers.each([self._words(part) for part in parts])
            case ast.Call(ast.Name("nearest"), [ast.Call(ast.Name(name) as step, [inner])]) if (
                name in names.MANY_WORDS
            ):
                return matchers.nearest(self._words(step), self._words(inner))
            case ast.Call(ast.Name("nearest"), [part]):
                return matchers.nearest(self._words(part), matchers.this)
            case ast.Call(ast.Name("up_to"), [part, last]):
                return matchers.up_to(self._words(part), self._test(last).function)
            case ast.Call(ast.Name(name), [inner]) if self._gives_one(name):
                return self._at(name, self._words(inner), ())
            case ast.Call(step, [inner]):
                return matchers.from_each(self._step(step), *self._guarded(inner))
            case ast.Attribute(step, name):
                return self._moves(ast.Call(step, [ast.Name(name)], []))
            case ast.Name("this"):
                return matchers.this
            case ast.Name(name):
                return self._named_step(name)
        return None

    def _named_step(self, name: str) -> Words | None:
        if name in self._known.tests:
            return None
        if name in self._known.steps and self.named(name) is NEVER:
            return matchers.nothing
        if name in self._known.steps or name in names.MANY_WORDS:
            return self._name(name)
        if self._gives_one(name):
            return self._at(name, matchers.this, ())
        if names.returned(name) in (None, bool):
            return None
        answer = self._name(name)
        if names.returned(name) == list[Node]:
            return answer
        return lambda word, start, context: _as_words(answer(word, start, context), word)

    def _step(self, node: ast.expr) -> Words:
        """What stands before a bracket."""
        if isinstance(node, ast.Name) and node.id in _NOTATION:
            raise PatternError(f"{node.id}(...) has the wrong arguments, or no comparison")
        return self._words(node)

    def _gives_one(self, name: str) -> bool:
        """Whether the step leads to a word or to None, and so needs no loop."""
        is_built_in = name in names.LINKS or name in names.ONE_WORD
        is_term = names.returned(name) in (Node, Node | None)
        return (is_built_in or is_term) and not self._is_defined(name)

    def _at(self, step: str, ask: Value, otherwise: Any) -> Value:
        if step in names.LINKS:
            return matchers.at_link(step, ask, otherwise)
        return matchers.at(self._name(step), ask, otherwise)

    # Values, and names

    def _value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value):
                return matchers.constant(value)
            case ast.Attribute(step, name):
                missing = float("nan") if name == "index" else None  # so that no comparison holds
                if isinstance(step, ast.Name) and self._gives_one(step.id):
                    return self._at(step.id, self._name(name), missing)
                return matchers.at_first(self._words(step), self._name(name), missing)
            case ast.Call(ast.Name("count"), [part]):
                words = self._words(part)
                return lambda word, start, context: len(words(word, start, context))
            case ast.Name(name):
                return self._name(name)
        raise PatternError(f"{ast.unparse(node)!r} is not part of the notation")

    def _is_defined(self, name: str) -> bool:
        return name in self._known.tests or name in self._known.steps

    def _name(self, name: str) -> Value:
        if self._is_defined(name):
            return self.named(name).function
        if name in names.FUNCTIONS:
            return names.called(names.FUNCTIONS[name])
        if label := _label(name):
            return label.function
        if name in names.BUILT_IN:
            return names.BUILT_IN[name]
        if name == "index":  # the commonest
            return lambda word, start, context: word.index
        if name in names.ATTRIBUTES:
            return lambda word, start, context: getattr(word, name)
        if name in self._known.features:
            return self._known.features[name]
        if name in names.UD_FEATURES:
            return lambda word, start, context: word.word.feats.get(name)
        kinds = (
            self._known.tests, self._known.steps, self._known.features, names.FUNCTIONS,
            names.BUILT_IN, names.ATTRIBUTES, names.UD_FEATURES, *names.LABELS.values(), _NOTATION,
        )  # fmt: skip
        known = (each for kind in kinds for each in kind)
        raise PatternError(unknown(name, "tag, relation, feature, test or step", known))

    def _list(self, node: ast.expr, key: ast.expr) -> frozenset[str]:
        match node:
            case ast.Name(name) if name in self._known.lists:
                self.used_lists.add(name)
                listed = self._known.lists[name]
                is_relation = getattr(key, "id", "") == "relation"
                return self._checked(key, sorted(listed)) if is_relation else listed
            case ast.Name(name):
                raise PatternError(unknown(name, "list of grammar.txt", self._known.lists))
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                texts = [x.value for x in items if isinstance(x, ast.Constant)]
                if len(texts) == len(items):
                    return self._checked(key, texts)
        raise PatternError(f'{ast.unparse(node)} is no list: write a name, or ("one", "two")')

    def _checked(self, key: ast.expr, texts: Sequence[Any]) -> frozenset[str]:
        """The texts, if the key can equal each of them."""
        name = key.attr if isinstance(key, ast.Attribute) else getattr(key, "id", "")
        possible = self._known.values.get(name)
        for text in filter(None, texts):  # None stands for no such word
            labels = str(text).partition(":")[0].split(",")  # less a subtype; FEATS lists several
            if possible is not None and (wrong := [x for x in labels if x not in possible]):
                raise PatternError(unknown(wrong[0], f"value of {name}", possible))
            if name in ("form", "lemma") and str(text) != str(text).lower():
                raise PatternError(f"a {name} is in lower case, so it is never {text!r}")
        return frozenset(texts)


def _label(name: str) -> Test | None:
    """The test for a tag, a relation or a verb form."""
    for attribute, labels in names.LABELS.items():
        if name in labels:
            return among(attribute, frozenset([name]))
    return None


@cache
def _parse(pattern: str) -> ast.expr:
    try:
        return ast.parse(f"({pattern}\n)", mode="eval").body
    except SyntaxError as error:
        raise PatternError(f"{error.msg}, in {pattern!r}") from None


def _regex(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise PatternError(f"{text!r} is no regular expression: {error}") from None


def _as_words(result: Node | list[Node] | bool | str | None, word: Node) -> Sequence[Node]:
    """A function gives words, a word, or whether the one that it was asked of matches."""
    if isinstance(result, Node):
        return (result,)
    if isinstance(result, list):
        return result
    return (word,) if result else ()
