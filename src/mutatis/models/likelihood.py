"""The log-probability of each token of some texts, for a decoder or a masked model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch

from mutatis.corpus.pairs import Span
from mutatis.errors import MutatisError
from mutatis.models.alignment import Frame, Tokens
from mutatis.models.loading import LanguageModel
from mutatis.models.memory import Budget, planned_tokens
from mutatis.models.packing import ROW_TOKENS, Batch, pack
from mutatis.models.readout import log_probabilities
from mutatis.models.words import marks_its_end, word_numbers

_MASKED_TOKENS = 2048
_Masked = tuple[tuple[int, ...], int]
"""Token ids with some masked, and the place that is read."""


class Sentence(NamedTuple):
    text: str
    tokens: Tokens
    words: list[int | None]  # each token's word; None for a special token, which is not scored


class Scores(NamedTuple):
    tokens: np.ndarray  # 0 where a token is not scored
    ends: np.ndarray  # of a decoder: that the word ends after this token

    def of(self, sentence: Sentence, spans: Sequence[Span]) -> float:
        """Of whole words. A decoder must also end them, or *walk* would count *walked*."""
        places = {place for span in spans for place in sentence.tokens.of(span)}
        total = self.tokens[sorted(places)].sum()
        for place in sorted(places):
            stop = sentence.tokens.offsets[place][1]
            is_last = place + 1 not in places and not sentence.text[stop:][:1].isalnum()
            if is_last and marks_its_end(sentence.text[:stop]):
                total += self.ends[place]
        return float(total)


def encode(model: LanguageModel, texts: Sequence[str]) -> list[Sentence]:
    """A decoder's text starts with its BOS or EOS token, so that the first word is scored."""
    tokenizer, frame = model.tokenizer, Frame.of(model.tokenizer)
    if model.network.config.model_type == "xlnet":
        raise MutatisError(f"scores needs a masked model or a decoder, not {model.name}")
    if model.is_decoder:
        frame = Frame(frame.started(tokenizer).before)
    if (not frame.before) if model.is_decoder else tokenizer.mask_token_id is None:
        raise MutatisError(f"{model.name}'s tokenizer has no BOS, EOS or mask token to score with")
    # A masked model was never taught to predict these.
    unscored = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    encodings = tokenizer(list(texts), add_special_tokens=False, verbose=False).encodings
    sentences = []
    for text, encoding in zip(texts, encodings, strict=True):
        tokens = frame.around(Tokens(encoding.ids, encoding.offsets))
        # A tokenizer's own words may hold punctuation, or be a whole Chinese sentence.
        own = dict(zip(encoding.offsets, encoding.word_ids, strict=True))
        keys = zip(map(own.get, tokens.offsets), word_numbers(text, tokens.offsets), strict=True)
        numbers: dict[tuple[int | None, int], int] = {}
        words = [
            None if token in unscored else numbers.setdefault(key, len(numbers))
            for token, key in zip(tokens.ids, keys, strict=True)
        ]
        sentences.append(Sentence(text, tokens, words))
    return sentences


class Packed(NamedTuple):
    batch: Batch
    sentences: dict[int, Sentence]


@dataclass
class _Scorer:
    model: LanguageModel

    @cached_property
    def budget(self) -> Budget:
        return Budget.of(self.model)


class DecoderScorer(_Scorer):
    """Where texts may share a tree of tokens, every shared prefix is computed once."""

    def batches(self, sentences: Sequence[Sentence]) -> Iterator[Packed]:
        texts = [tuple(each.tokens.ids) for each in sentences]
        for batch in pack(self.model, texts, planned_tokens(self.model, ROW_TOKENS)):
            yield Packed(batch, {number: sentences[number] for number in batch.places})

    def score(self, packed: Packed) -> dict[str, Scores]:
        return self.budget.fitting(partial(self._in_parts, packed))

    def _in_parts(self, packed: Packed) -> dict[str, Scores]:
        width, found = packed.batch.width, dict[str, Scores]()
        rows = self.budget.rows(self.model, width, more=2 * width * self.model.config.vocab_size)
        for part in packed.batch.parts(rows):
            found |= self._score(part, {number: packed.sentences[number] for number in part.places})
        return found

    def _score(self, batch: Batch, sentences: dict[int, Sentence]) -> dict[str, Scores]:
        model = self.model
        with model.running():
            logits = model.network(**batch.arguments(model)).logits.flatten(0, 1).float()
        logits -= logits.amax(dim=1, keepdim=True)
        paths = [batch.flat(number) for number in sentences]
        places = [place for path in paths for place in path[:-1]]
        following = [token for each in sentences.values() for token in each.tokens.ids[1:]]
        chosen = logits[places, following]
        odds = logits.exp_()
        is_end = odds.new_zeros(odds.shape[1])
        is_end[model.word_ends] = 1
        totals = odds.sum(dim=1).log()
        ends = ((odds @ is_end).clamp(min=1e-38).log() - totals).cpu()
        tokens = (chosen - totals[places]).cpu().split([len(path) - 1 for path in paths])
        return {
            sentence.text: Scores(np.r_[0, _finite(own)], _finite(ends[path]))
            for sentence, path, own in zip(sentences.values(), paths, tokens, strict=True)
        }


class MaskedScorer(_Scorer):
    """Each token is scored with it and the rest of its word masked (Kauf and Ivanova 2023)."""

    def batches(self, sentences: Sequence[Sentence]) -> Iterator[list[Sentence]]:
        """Of one length, so that nothing is padded."""
        tokens = planned_tokens(self.model, _MASKED_TOKENS)
        ordered = sorted(sentences, key=lambda each: len(each.words))
        for length, run in groupby(ordered, lambda each: len(each.words)):
            alike = list(run)
            rows = np.mean([sum(word is not None for word in each.words) for each in alike])
            size = max(1, int(tokens / length / max(1.0, float(rows))))
            yield from (alike[start : start + size] for start in range(0, len(alike), size))

    def score(self, batch: Sequence[Sentence]) -> dict[str, Scores]:
        mask = self.model.tokenizer.mask_token_id
        found = np.zeros((len(batch), len(batch[0].words)))
        readings: dict[_Masked, list[int]] = {}
        for row, (_, tokens, words) in enumerate(batch):
            for place, word in enumerate(words):
                if word is not None:
                    hidden = (k >= place and each == word for k, each in enumerate(words))
                    ids = tuple(mask if h else k for k, h in zip(tokens.ids, hidden, strict=True))
                    readings.setdefault((ids, place), []).append(row)

        def fill() -> None:
            for (ids, place), scores in self._predictions(list(readings), found.shape[1]):
                for row in readings[ids, place]:
                    found[row, place] = scores[batch[row].tokens.ids[place]]

        self.budget.fitting(fill)
        return {
            sentence.text: Scores(each, np.zeros_like(each))
            for sentence, each in zip(batch, found, strict=True)
        }

    def _predictions(self, inputs: list[_Masked], length: int) -> Iterator[tuple[_Masked, Any]]:
        """Each input, with the log-probability of every token at its place."""
        model = self.model
        size = self.budget.rows(model, length, more=3 * model.config.vocab_size)
        for chunk in (inputs[start : start + size] for start in range(0, len(inputs), size)):
            rows = torch.tensor([ids for ids, _ in chunk], device=model.device)
            with model.running():
                states = model.network.base_model(rows, attention_mask=torch.ones_like(rows))[0]
                vectors = states[range(len(chunk)), [place for _, place in chunk]]
                predicted = log_probabilities(model, vectors).cpu()
            yield from zip(chunk, predicted, strict=True)


def _finite(values: torch.Tensor) -> np.ndarray:
    if not values.isfinite().all():
        raise MutatisError("the model gave NaN or infinite logits; try trainer.precision=32")
    return values.double().numpy()
