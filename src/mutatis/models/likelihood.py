"""The log-probability of each token of some texts, for a decoder or a masked model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from operator import eq
from typing import Any, NamedTuple

import numpy as np
import torch

from mutatis.corpus.pairs import Span
from mutatis.errors import MutatisError
from mutatis.models.alignment import Tokens
from mutatis.models.loading import LanguageModel
from mutatis.models.readout import log_probabilities

_TREE_TOKENS = 256  # attention over a tree grows with its square
_MASKED_TOKENS = 2048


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
        lasts = {place for place in places if place + 1 not in places}
        after = {k: sentence.text[sentence.tokens.offsets[k][1] :][:1] for k in lasts}
        ended = [k for k in lasts if not after[k].isalnum()]
        return float(self.tokens[sorted(places)].sum() + self.ends[ended].sum())


def encode(model: LanguageModel, texts: Sequence[str]) -> list[Sentence]:
    """A decoder's text starts with its BOS or EOS token, so that the first word is scored."""
    tokenizer, start = model.tokenizer, []
    if model.network.config.model_type == "xlnet":
        raise MutatisError(f"scores needs a masked model or a decoder, not {model.name}")
    if model.is_decoder:
        start = [k for k in (tokenizer.bos_token_id, tokenizer.eos_token_id) if k is not None][:1]
    if (not start) if model.is_decoder else tokenizer.mask_token_id is None:
        raise MutatisError(f"{model.name}'s tokenizer has no BOS, EOS or mask token to score with")
    found = tokenizer(
        list(texts), add_special_tokens=not start, split_special_tokens=True, verbose=False
    ).encodings
    none: list[Any] = [None] * len(start)
    return [
        Sentence(text, Tokens(start + e.ids, [(0, 0)] * len(start) + e.offsets), none + e.word_ids)
        for text, e in zip(texts, found, strict=True)
    ]


@dataclass
class DecoderScorer:
    """Texts run as one tree of tokens, so that every shared prefix is computed once."""

    model: LanguageModel
    takes_trees: bool | None = None

    def batches(self, sentences: Sequence[Sentence]) -> Iterator[list[Sentence]]:
        batch, size, last = list[Sentence](), 0, list[int]()
        for each in sorted(sentences, key=lambda each: each.tokens.ids):
            ids = each.tokens.ids
            size += len(ids) - len(list(takewhile(bool, map(eq, last, ids))))
            if size > _TREE_TOKENS and batch:
                yield batch
                batch, size = [], len(ids)
            batch, last = [*batch, each], ids
        yield batch

    def score(self, batch: Sequence[Sentence]) -> list[Scores]:
        config = self.model.network.config
        # A tree's mask would replace a sliding window's.
        window = getattr(config, "sliding_window", None) or _TREE_TOKENS
        is_plain = len(batch) == 1 or max(len(each.words) for each in batch) > window
        if is_plain or self.takes_trees is False:
            return [self._run([each])[0] for each in batch]
        if self.takes_trees:
            return self._run(batch)
        try:  # a model may ignore the mask or the positions, or refuse them
            found, (alone,) = self._run(batch), self._run(batch[-1:])
            tolerance = 2e-3 if self.model.network.dtype.itemsize >= 4 else 0.2
            self.takes_trees = bool(np.allclose(found[-1].tokens, alone.tokens, atol=tolerance))
        except (TypeError, ValueError, RuntimeError, IndexError, MutatisError):
            self.takes_trees = False
        return found if self.takes_trees else self.score(batch)

    def _run(self, batch: Sequence[Sentence]) -> list[Scores]:
        network, nodes, paths = self.model.network, dict[tuple[int, int, int], int](), []
        for each in batch:
            path = [-1]
            # A last token is read only to learn whether its word ends.
            ids = each.tokens.ids if each.text[-1].isalnum() else each.tokens.ids[:-1]
            for position, token in enumerate(ids):
                path.append(nodes.setdefault((path[-1], position, token), len(nodes)))
            paths.append(path[1:])
        parents, positions, tokens = torch.tensor(list(nodes), device=network.device).T
        options: dict[str, Any] = {"attention_mask": torch.ones_like(tokens[None])}
        if len(batch) > 1:
            sees = np.eye(len(nodes), dtype=bool)
            for node, parent in enumerate(parents.tolist()[1:], start=1):
                sees[node] |= sees[parent]
            mask = ~torch.from_numpy(sees).to(network.device) * torch.finfo(network.dtype).min
            options = {"attention_mask": mask.to(network.dtype)[None, None]}
            options["position_ids"] = positions[None]
        logits = network(tokens[None], use_cache=False, **options).logits[0].float()
        targets = [each.tokens.ids[1:] for each in batch]
        rows = [node for path, ids in zip(paths, targets, strict=True) for node in path[: len(ids)]]
        logits -= logits.amax(dim=1, keepdim=True)
        chosen, odds = logits[rows, [k for ids in targets for k in ids]], logits.exp_()
        is_end = odds.new_zeros(odds.shape[1]).index_fill(
            0, self.model.word_ends.to(odds.device), 1
        )
        totals = odds.sum(dim=1)
        ends = _finite(((odds @ is_end).clamp(min=1e-38) / totals).log())
        found = np.split(_finite(chosen - totals[rows].log()), np.cumsum([*map(len, targets)]))
        return [
            Scores(np.r_[0, values], np.r_[ends[path], 0])
            for values, path in zip(found, paths, strict=False)
        ]


@dataclass
class MaskedScorer:
    """Each token is scored with it and the rest of its word masked (Kauf and Ivanova 2023)."""

    model: LanguageModel

    def batches(self, sentences: Sequence[Sentence]) -> Iterator[list[Sentence]]:
        """Of one length, so that nothing is padded."""
        ordered = sorted(sentences, key=lambda each: len(each.words))
        for length, run in groupby(ordered, lambda each: len(each.words)):
            alike = list(run)
            rows = np.mean([sum(word is not None for word in each.words) for each in alike])
            size = max(1, int(_MASKED_TOKENS / length / max(1.0, float(rows))))
            yield from (alike[start : start + size] for start in range(0, len(alike), size))

    def score(self, batch: Sequence[Sentence]) -> list[Scores]:
        network, mask = self.model.network, self.model.tokenizer.mask_token_id
        found = np.zeros((len(batch), len(batch[0].words)))
        readings: dict[tuple[tuple[int, ...], int], list[int]] = {}
        for row, (_, tokens, words) in enumerate(batch):
            for place, word in enumerate(words):
                if word is not None:
                    hidden = (k >= place and each == word for k, each in enumerate(words))
                    ids = tuple(mask if h else k for k, h in zip(tokens.ids, hidden, strict=True))
                    readings.setdefault((ids, place), []).append(row)
        inputs, size = list(readings), max(1, _MASKED_TOKENS // found.shape[1])
        for chunk in (inputs[start : start + size] for start in range(0, len(inputs), size)):
            rows = torch.tensor([ids for ids, _ in chunk], device=network.device)
            states = network.base_model(rows, attention_mask=torch.ones_like(rows))[0]
            vectors = states[range(len(chunk)), [place for _, place in chunk]]
            for (ids, place), scores in zip(
                chunk, log_probabilities(network, vectors), strict=True
            ):
                for row in readings[ids, place]:
                    found[row, place] = scores[batch[row].tokens.ids[place]]
        return [Scores(each, np.zeros_like(each)) for each in found]


def _finite(values: torch.Tensor) -> np.ndarray:
    if not values.isfinite().all():
        raise MutatisError("the model gave NaN or infinite logits; try trainer.precision=32")
    return values.cpu().double().numpy()
