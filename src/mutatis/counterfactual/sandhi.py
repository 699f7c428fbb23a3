"""Forms that depend on the next word's first sound: "le" and "l'", "il" and "lo"."""

from collections.abc import Callable, Iterable

from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.tree import Node

_QUOTES = ('"', "«", "“")


class Sandhi:
    """Rows of a word's usual form, and then its form before each of the language's onsets.

    `onset` gives the column that a following word asks for, and 0 for the usual form.
    """

    def __init__(self, rows: Iterable[str], onset: Callable[[str], int]) -> None:
        self._rows = {row[0]: row for row in map(str.split, rows)}
        self._onset = onset

    def __contains__(self, form: str) -> bool:
        return form in self._rows

    def respell(self, node: Node, draft: Draft) -> str:
        """The word before its new neighbour. With no reason to change, it stays as written."""
        form, following = draft.form(node), draft.following(node)
        while following and following.form in _QUOTES:
            following = draft.following(following)
        if not following:
            return node.written if form == node.form else form
        next_form = draft.form(following)
        old = next((word for word in node.words_after() if word.form not in _QUOTES), following)
        is_alike = self._onset(next_form) == self._onset(old.written)
        return node.written if form == node.form and is_alike else self.before(form, next_form)

    def before(self, form: str, word: str) -> str:
        return self._rows[form][self._onset(word)] if form in self._rows else form
