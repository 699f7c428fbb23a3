"""From characters to tokens. A word is always found by its offsets in context."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mutatis.corpus.pairs import Span


@dataclass(frozen=True, slots=True)
class Tokens:
    ids: list[int]
    offsets: Sequence[Span]

    def of(self, span: Span) -> range:
        """The tokens that overlap a span; none for a word that the tokenizer drops."""
        start, end = span
        hits = [i for i, (a, b) in enumerate(self.offsets) if max(a, start) < min(b, end)]
        return range(hits[0], hits[-1] + 1) if hits else range(0)

    def replacing(self, span: Span, ids: Sequence[int]) -> "Tokens":
        """These tokens with `ids`, such as one mask, in place of all of a word's subwords."""
        word = self.of(span)
        if not word:
            return self
        return Tokens(
            [*self.ids[: word.start], *ids, *self.ids[word.stop :]],
            [*self.offsets[: word.start], *[span] * len(ids), *self.offsets[word.stop :]],
        )


def tokenize(tokenizer: Any, texts: Sequence[str], *, special_tokens: bool = True) -> list[Tokens]:
    """Never truncates, and gives a "[MASK]" in the text no special treatment."""
    if not texts:
        return []
    encoded = tokenizer(
        list(texts),
        add_special_tokens=special_tokens,
        return_offsets_mapping=True,
        return_attention_mask=False,
        split_special_tokens=True,
        verbose=False,
    )
    return list(map(Tokens, encoded["input_ids"], encoded["offset_mapping"]))
