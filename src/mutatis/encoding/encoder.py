"""A frozen model that turns words into vectors, encoding each sentence once."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
import xxhash
from lightning import LightningModule, Trainer
from torch import Tensor

from mutatis.console import progress
from mutatis.corpus.pairs import Span
from mutatis.encoding.cost import announce
from mutatis.encoding.trainers import drive, make_trainer
from mutatis.errors import MutatisError
from mutatis.locations import cache_folder
from mutatis.models.alignment import Ids, Tokens, tokenize
from mutatis.models.cache import CacheMissError, FeatureCache
from mutatis.models.identity import state_of
from mutatis.models.kernels import quick_kernels
from mutatis.models.layers import hidden_states
from mutatis.models.loading import LanguageModel, not_a_language_model
from mutatis.models.memory import Budget, planned_tokens
from mutatis.models.packing import Batch, pack
from mutatis.models.transfers import picked

TOO_LONG = "longer than the model's limit"
NO_TOKEN = "the word has no token"


class Word(NamedTuple):
    """A word in its sentence. With no span, the sentence as a whole."""

    text: str
    span: Span | None = None
    masked: bool = False
    piece: tuple[Ids, int] = ((), 1)  # of a masked word: its tokens so far, and how many in all

    @property
    def composed(self) -> "Word":
        """In NFC, as models were trained on it, with the span moved to match."""
        text, span = self.text, self.span
        if span is not None:
            if not 0 <= span[0] <= span[1] <= len(text):
                raise MutatisError(f"the span {span} lies outside the text {text[:60]!r}")
            start, end = (len(unicodedata.normalize("NFC", text[:place])) for place in span)
            span = start, end
        return Word(unicodedata.normalize("NFC", text), span, *self[2:])

    @property
    def key(self) -> str:
        word = self.composed
        return xxhash.xxh3_128_hexdigest(json.dumps(word if word.masked else word[:3]).encode())


Inputs = dict[Ids, dict[str, range]]
"""For each token sequence, which of its tokens to average for each cache key."""


class _Work(NamedTuple):
    batch: Batch
    wanted: Sequence[dict[str, range]]
    """By a text's number and then by cache key, the tokens to average."""

    @property
    def keys(self) -> list[str]:
        return [key for number in self.batch.places for key in self.wanted[number]]


class FrozenEncoder(LightningModule):
    """A word's vector is the mean of its subwords'. A sentence's is its first token's, or a
    decoder's last. Layer 0 is the embedding."""

    def __init__(
        self,
        model: LanguageModel,
        trainer: Trainer | None = None,
        *,
        cache: Path | None = None,
        batch_tokens: int | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(model, LanguageModel):
            raise not_a_language_model(model, "FrozenEncoder takes")
        self.model = model.body
        self._folder, self._state = cache or cache_folder(), state_of(self.model)
        self.cache = self._cache()
        self.batch_tokens = batch_tokens or planned_tokens(self.model, on_a_cpu=1024)
        self._budget = Budget.of(self.model)
        self.sentences_encoded = 0
        self._runner = trainer or make_trainer()
        if self._runner.precision != "32-true":
            raise MutatisError("set the precision with ModelSpec's dtype, not on the Trainer")

    @property
    def network(self) -> Any:
        """It is no submodule, so that a Trainer leaves its weights where they are."""
        return self.model.network

    @property
    def layers(self) -> range:
        return range(1 + self.model.config.num_hidden_layers)

    def select_layers(self, layer: int | str) -> list[int]:
        """The indices that a `layer` setting stands for."""
        if layer == "all":
            return list(self.layers)
        if isinstance(layer, bool) or not (
            isinstance(layer, int) and -len(self.layers) <= layer < len(self.layers)
        ):
            raise MutatisError(
                f"layer={layer} is not a layer, or out of range:"
                f" {self.model.name} has 0 to {self.layers[-1]}"
            )
        return [self.layers[layer]]

    def encode(self, words: Iterable[Word], layers: Sequence[int] | None = None) -> dict[Word, str]:
        """Put these words in the cache, by default at every layer.

        Returns the others, with the reason.
        """
        self._follow_model()
        self.cache.refresh()
        self._stored = layers = layers or self.layers
        inputs, refused = self._plan(words, layers)
        runner, world = self._runner, self._runner.world_size
        if inputs or world > 1:  # every process must join, even with nothing to do
            # Each input has one owner, whatever each process found cached.
            lots: list[Inputs] = [{} for _ in range(world)]
            for ids, wanted in inputs.items():
                lots[hash(ids[:4]) % world][ids] = wanted
            self._lots = [self._packed(each) for each in lots]
            tokens = sum(work.batch.tokens for lot in self._lots for work in lot) // world
            rows = sum(map(len, inputs.values()))
            announce(self.model, tokens, rows, len(layers), self.cache.folder)
            steps = iter(range(max(1, *map(len, self._lots))))
            with progress(description="Encoding", total=tokens, unit=" tokens") as self._bar:
                drive(runner.predict, self, steps, return_predictions=False)
            runner.strategy.barrier()
            self.cache.refresh()
        return refused

    def vectors(
        self, words: Sequence[Word], layer: int | str = -1, keys: Sequence[str] | None = None
    ) -> Tensor:
        """[word, width] in float32, or for "all" [layer, word, width].

        What is absent or damaged is encoded in this process. `keys` are the words', if known.
        """
        if isinstance(words, Word) or not all(isinstance(w, Word) for w in words):
            raise MutatisError("vectors takes a list of mutatis.Word(text, (start, end))")
        if layer == "all":
            return torch.stack([self.vectors(words, each) for each in self.layers])
        self._follow_model()
        keys, (layer,) = keys or [word.key for word in words], self.select_layers(layer)
        if not keys:
            return torch.zeros(0, self.model.config.hidden_size)
        try:
            return torch.from_numpy(self.cache.read(keys, layer))
        except CacheMissError:
            inputs, refused = self._plan(words, [layer])
        for word, reason in refused.items():
            raise MutatisError(f"cannot encode {word.text[:60]!r}: {reason}")
        for work in progress(self._packed(inputs), description="Encoding", unit=" batches"):
            self._fill(work, self.layers)
        return self.vectors(words, layer, keys)

    def predict_step(self, number: int, batch_idx: int = 0) -> int:
        for work in self._lots[self.global_rank][number : number + 1]:
            self._fill(work, self._stored)
            self._bar.update(work.batch.tokens)
        return number

    def transfer_batch_to_device(self, batch: Any, device: Any, dataloader_idx: int) -> Any:
        return batch  # which is a number

    def _cache(self) -> FeatureCache:
        start = "".join(f"-{token}" for token in self.model.frame.before)
        return FeatureCache(self._folder, self.model.identity + start)

    def _follow_model(self) -> None:
        """The cache is keyed by the weights, so nothing else may shape the vectors."""
        if self.model.has_unnamed_hooks:
            raise MutatisError(
                "vectors are cached by the model's weights, so they cannot be taken under a"
                " forward hook or `intervene`; call the network itself for those"
            )
        if self._state != (state := state_of(self.model)):
            self._state, self.cache = state, self._cache()

    def _plan(self, words: Iterable[Word], layers: Sequence[int]) -> tuple[Inputs, dict[Word, str]]:
        """The inputs that the missing words need, and why the others have none."""
        by_text: dict[str, list[tuple[Word, str]]] = defaultdict(list)
        for word in dict.fromkeys(words):
            if not self.cache.has(key := word.key, layers):
                by_text[word.composed.text].append((word, key))
        inputs: Inputs = {}
        refused: dict[Word, str] = {}
        limit, most_characters = self.model.max_tokens, self.model.max_characters
        for text, its_words in by_text.items():
            if len(text) > most_characters:
                refused |= {word: TOO_LONG for word, _ in its_words}
                continue
            (plain,) = tokenize(self.model.tokenizer, [text], self.model.frame)
            for word, key in its_words:
                ids, place = self._locate(word.composed, plain)
                if len(ids) > limit or not place:
                    refused[word] = TOO_LONG if place else NO_TOKEN
                else:
                    inputs.setdefault(ids, {})[key] = place
        return inputs, refused

    def _packed(self, inputs: Inputs) -> list[_Work]:
        if not inputs:
            return []
        wanted = list(inputs.values())
        needed = [max(tokens.stop for tokens in each.values()) for each in wanted]
        batches = pack(self.model, list(inputs), self.batch_tokens, needed)
        return [_Work(batch, wanted) for batch in batches]

    def _locate(self, word: Word, tokens: Tokens) -> tuple[Ids, range]:
        """The model's input for a word, and the word's tokens in it."""
        if word.span is None:
            whole = range(len(tokens))
            return tuple(tokens.ids), whole[-1:] if self.model.is_decoder else whole[:1]
        if not word.masked:
            return tuple(tokens.ids), tokens.of(word.span)
        known, count = word.piece
        masks = [self.model.tokenizer.mask_token_id] * (count - len(known))
        tokens = tokens.replacing(word.span, [*known, *masks])
        return tuple(tokens.ids), tokens.of(word.span)[len(known) :][:1]

    @torch.inference_mode()
    def _fill(self, work: _Work, layers: Sequence[int]) -> None:
        keys = work.keys
        with self.cache.claim(keys[0][:2]):
            if all(self.cache.has(key, layers) for key in keys):
                return
            vectors = self._budget.fitting(partial(self._pooled, work, layers))
            if not vectors.isfinite().all():
                raise MutatisError(
                    f"{self.model.name} gave NaN or infinite features; try trainer.precision=32"
                )
            with self.cache.claim("writing"):  # another process may have made some in its own batch
                if new := [k for k, key in enumerate(keys) if not self.cache.has(key, layers)]:
                    by_layer = zip(layers, vectors[new].transpose(0, 1).numpy(), strict=True)
                    self.cache.write([keys[k] for k in new], dict(by_layer))
                    self.sentences_encoded += len(work.batch.places)

    def _pooled(self, work: _Work, layers: Sequence[int]) -> Tensor:
        """[key, layer, width], on the CPU."""
        width = work.batch.width
        kept = width * len(self.layers) * self.model.config.hidden_size
        parts = work.batch.parts(self._budget.rows(self.model, width, more=kept))
        return torch.cat([self._means(_Work(part, work.wanted), layers) for part in parts])

    def _means(self, work: _Work, layers: Sequence[int]) -> Tensor:
        batch, words = work.batch, []
        for number in batch.places:
            places = batch.flat(number)
            words += [places[span.start : span.stop] for span in work.wanted[number].values()]
        states = self._hidden_states(batch.arguments(self.model))
        tokens = torch.tensor([place for places in words for place in places])
        by_layer = [picked(states[layer].flatten(0, 1), 0, tokens).cpu() for layer in layers]
        read = torch.stack(by_layer, 1).float()
        return torch.stack([each.mean(0) for each in read.split(list(map(len, words)))])

    def forward(self, ids: Tensor) -> Tensor:
        """[layer, sentence, token, width]"""
        arguments = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        return torch.stack(self._hidden_states(arguments | self.model.no_cache))

    def _hidden_states(self, arguments: dict[str, Any]) -> list[Tensor]:
        with self.model.running(), quick_kernels(self.network):
            return hidden_states(self.network, arguments)
