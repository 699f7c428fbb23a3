"""Fixed expressions, whose nouns cannot change."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from mutatis.counterfactual.tree import Node

_Pattern = list[frozenset[str]]


class Expressions:
    """Comma-separated phrases such as "a la vez, dar|pegar la vuelta". A verb is its lemma."""

    def __init__(self, lines: Iterable[str], contractions: Mapping[str, tuple[str, str]]) -> None:
        self._by_word: dict[str, list[tuple[_Pattern, int]]] = defaultdict(list)
        for phrase in ",".join(lines).split(","):
            written = phrase.replace("'", "' ").split()
            words = [part for word in written for part in contractions.get(word, [word])]
            pattern = [frozenset(word.split("|")) for word in words]
            for place, forms in enumerate(pattern):
                for form in forms:
                    self._by_word[form].append((pattern, place))

    def contain(self, noun: Node) -> bool:
        return any(
            _matches(noun, reversed(pattern[:place]), "previous")
            and _matches(noun, pattern[place + 1 :], "next")
            for pattern, place in self._by_word.get(noun.form, ())
        )


def _matches(node: Node, pattern: Iterable[frozenset[str]], direction: str) -> bool:
    for forms in pattern:
        node = getattr(node, direction)
        if not node or forms.isdisjoint((node.written, node.form, node.verb_form and node.lemma)):
            return False
    return True
