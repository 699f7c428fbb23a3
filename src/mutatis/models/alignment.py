"""From characters to tokens. A word is always found by its offsets in context."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from mutatis.corpus.pairs import Span

Ids = tuple[int, ...]
NOWHERE: Span = (0, 0)
"""The offsets of a token that the text does not hold."""


@dataclass(frozen=True, slots=True)
class Tokens:
    ids: list[int]
    offsets: Sequence[Span]

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, part: slice) -> "Tokens":
        return Tokens(self.ids[part], self.offsets[part])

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


class Frame(NamedTuple):
    """The special tokens that stand before and after a text."""

    before: Ids = ()
    after: Ids = ()

    @classmethod
    def of(cls, tokenizer: Any) -> Self:
        """Those that the tokenizer adds."""
        encoded = tokenizer("a", return_special_tokens_mask=True)
        ids = tuple(encoded["input_ids"])
        own = [place for place, added in enumerate(encoded["special_tokens_mask"]) if not added]
        return cls(ids[: own[0]], ids[own[-1] + 1 :])

    def started(self, tokenizer: Any) -> "Frame":
        """With a start token, if it has none: BOS, or else EOS."""
        for token in (tokenizer.bos_token_id, tokenizer.eos_token_id):
            if token is not None and not self.before:
                return Frame((token,), self.after)
        return self

    def around(self, tokens: Tokens) -> Tokens:
        """Each end is added once, also where the text already spells it."""
        if tuple(tokens.ids[: len(self.before)]) == self.before:
            tokens = tokens[len(self.before) :]
        if self.after and tuple(tokens.ids[-len(self.after) :]) == self.after:
            tokens = tokens[: -len(self.after)]
        offsets = [*[NOWHERE] * len(self.before), *tokens.offsets, *[NOWHERE] * len(self.after)]
        return Tokens([*self.before, *tokens.ids, *self.after], offsets)


def tokenize(tokenizer: Any, texts: Sequence[str], frame: Frame | None = None) -> list[Tokens]:
    """Never truncates. A special token in a text is one token, and only `frame` adds any."""
    if not texts:
        return []
    encoded = tokenizer(
        list(texts),
        add_special_tokens=False,
        return_offsets_mapping=True,
        return_attention_mask=False,
        verbose=False,
    )
    found = map(Tokens, encoded["input_ids"], encoded["offset_mapping"])
    return [frame.around(tokens) if frame else tokens for tokens in found]
