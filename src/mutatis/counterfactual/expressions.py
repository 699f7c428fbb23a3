"""Fixed expressions, whose nouns cannot change."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType

from mutatis.counterfactual.tree import Node

_Pattern = list[frozenset[str]]
_ELISION = re.compile(r"(?<=\w)'")  # "d'or" is two words, and "'s" is one
_UNCHANGED: Mapping[Node, str] = MappingProxyType({})


class Expressions:
    """Comma-separated phrases such as "a la vez, dar|pegar la vuelta". A verb is its lemma."""

    def __init__(self, lines: Iterable[str], contractions: Mapping[str, tuple[str, str]]) -> None:
        self._by_word: dict[str, list[tuple[_Pattern, int]]] = defaultdict(list)
        for phrase in ",".join(lines).split(","):
            written = _ELISION.sub("' ", phrase).split()
            words = [part for word in written for part in contractions.get(word, [word])]
            pattern = [frozenset(word.split("|")) for word in words]
            for place, forms in enumerate(pattern):
                for form in forms:
                    self._by_word[form].append((pattern, place))

    def contain(self, noun: Node, changes: Mapping[Node, str] = _UNCHANGED) -> bool:
        """Whether the noun is in one, once the words in `changes` have their new forms."""
        for pattern, place in self._by_word.get(changes.get(noun, noun.form), ()):
            opens = _matches(noun.words_before(), pattern[:place][::-1], changes)
            if opens and _matches(noun.words_after(), pattern[place + 1 :], changes):
                return True
        return False


def _matches(nodes: Iterator[Node], pattern: _Pattern, changes: Mapping[Node, str]) -> bool:
    for forms in pattern:
        node = next(nodes, None)
        if not node:
            return False
        spellings = (changes[node],) if node in changes else (node.written, node.form)
        if forms.isdisjoint((*spellings, node.verb_form and node.lemma)):
            return False
    return True
