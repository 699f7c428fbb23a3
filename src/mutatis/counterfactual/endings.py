"""Inflection as a swap of endings."""

from collections.abc import Iterable


class Endings:
    """Pairs such as `al:aux`, read in either direction. The longest ending that fits decides.

    `^` ties an ending to the start of the word, so that `^va:^vont` leaves "arriva" alone.
    Where two pairs share an ending, the first one wins.
    """

    def __init__(self, lines: Iterable[str]) -> None:
        self._forward: dict[str, str] = {}
        self._backward: dict[str, str] = {}
        for pair in " ".join(lines).split():
            first, second = pair.split(":")
            self._forward.setdefault(first, second)
            self._backward.setdefault(second, first)

    def forward(self, word: str) -> str | None:
        return _swap(word, self._forward)

    def backward(self, word: str) -> str | None:
        return _swap(word, self._backward)

    def names(self, word: str) -> bool:
        """Whether a pair is for this whole word."""
        return any(key in self._forward or key in self._backward for key in (word, f"^{word}"))


def _swap(word: str, endings: dict[str, str]) -> str | None:
    word = "^" + word
    for cut in range(len(word) + 1):
        if word[cut:] in endings:
            return (word[:cut] + endings[word[cut:]]).removeprefix("^")
    return None
