"""The rules of one stage, indexed so that a word meets only those that its labels allow."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from mutatis.counterfactual.rules.conditions import CHILDREN, NEVER, Test, Value, shortest
from mutatis.counterfactual.rules.matchers import Words
from mutatis.counterfactual.rules.rule import Rule
from mutatis.counterfactual.tree import RELATION_BITS, Node

_LABELS = "upos", "relation", "verb_form", "head.upos", CHILDREN, "form", "lemma"


class Compiled(NamedTuple):
    rule: Rule
    when: Test
    find: Words


# What is left of a rule's test, the rule, its place in the stage, and its step. Where nothing is
# left of the test, the step is asked in its place.
_Candidate = tuple[Value, Rule, int, Words | None]


class Stage:
    def __init__(self, rules: Sequence[Compiled]) -> None:
        self._rules = [each for each in rules if each.when is not NEVER]
        read = [each for rule in self._rules for each in rule.when.reads()]
        lists = {name: {values for label, values in read if label == name} for name in _LABELS}
        self._children = _bits(frozenset[str]().union(*lists[CHILDREN]))
        self._forms = _representatives(lists["form"])
        self._lemmas = _representatives(lists["lemma"])
        self._settled = [_Settled(each.when) for each in self._rules]
        self._by_labels: dict[tuple, list[_Candidate]] = {}

    def matches(
        self, words: Iterable[Node], context: Any, first: int = 0
    ) -> Iterator[tuple[Rule, Node, Node]]:
        """For each word in turn: each rule that holds, that word, and each word that it finds."""
        for word in words:
            labels = (
                word.upos,
                word.relation,
                word.verb_form,
                word.head and word.head.upos,
                word.child_relations & self._children,
                self._forms.get(word.form, ""),
                self._lemmas.get(word.lemma, ""),
            )
            candidates = self._by_labels.get(labels)
            if candidates is None:
                candidates = self._select(labels)
            if first:
                candidates = [each for each in candidates if each[2] >= first]
            for ask, rule, place, find in candidates:
                if found := ask(word, word, context):
                    if find:
                        found = find(word, word, context)
                    for each in found:
                        yield rule, word, each
                    if rule.stop:
                        break
                    if found and not rule.to:  # it may have changed the word's labels
                        yield from self.matches((word,), context, place + 1)
                        break

    def _select(self, labels: tuple) -> list[_Candidate]:
        selected = self._by_labels[labels] = []
        for place, (rule, _, find) in enumerate(self._rules):
            when = self._settled[place].given(labels)
            if when is True:
                selected.append((find, rule, place, None))
                if rule.stop:
                    break
            elif when:
                selected.append((when, rule, place, find))
        return selected


class _Settled:
    """One rule's test, settled once for all the labels that it cannot tell apart."""

    def __init__(self, test: Test) -> None:
        self._test, self._known = test, dict[tuple, Any]()
        read = list(test.reads())
        self._named = {
            place: frozenset[str]().union(*(values for label, values in read if label == name))
            for place, name in enumerate(_LABELS)
            if any(label == name for label, _ in read)
        }
        self._children = _bits(self._named.pop(_LABELS.index(CHILDREN), frozenset()))

    def given(self, labels: tuple) -> Any:
        children = labels[_LABELS.index(CHILDREN)] & self._children
        others = (_told_apart(labels[place], named) for place, named in self._named.items())
        key = children, *others
        if key not in self._known:
            relations = [name for name, bit in RELATION_BITS.items() if bit & children]
            named = dict(zip(_LABELS, labels, strict=True)) | {CHILDREN: relations}
            self._known[key] = shortest(self._test.given(named))
        return self._known[key]


def _told_apart(label: str | None, named: frozenset[str]) -> str | None:
    """To a test, all the values that it does not name are one."""
    return label if label is None or label in named else ""


def _bits(relations: frozenset[str]) -> int:
    return sum(RELATION_BITS[each] for each in relations)


def _representatives(lists: Iterable[frozenset[str]]) -> dict[str, str]:
    """For each listed word, the first of those that are in just the same lists."""
    memberships: dict[str, tuple[int, ...]] = {}
    for number, words in enumerate(lists):
        for word in words:
            memberships[word] = (*memberships.get(word, ()), number)
    firsts: dict[tuple[int, ...], str] = {}
    return {word: firsts.setdefault(numbers, word) for word, numbers in memberships.items()}
