"""A frozen model that turns words into vectors, encoding each sentence once."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import torch
import xxhash
from lightning import LightningModule, Trainer
from torch import Tensor

from mutatis.console import progress
from mutatis.corpus.pairs import Span
from mutatis.encoding.trainers import drive, make_trainer
from mutatis.errors import MutatisError
from mutatis.locations import cache_folder
from mutatis.models.alignment import Tokens, tokenize
from mutatis.models.cache import CacheMissError, FeatureCache
from mutatis.models.loading import LanguageModel

TOO_LONG = "longer than the model's limit"
NO_TOKEN = "the word has no token"


class Word(NamedTuple):
    """A word in its sentence. With no span, the sentence as a whole."""

    text: str
    span: Span | None = None
    masked: bool = False
    piece: tuple[int, int] = (0, 1)  # of a masked word: which mask to read, out of how many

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


@dataclass
class _Input:
    """One token sequence, and which of its tokens to average for each cache key."""

    ids: tuple[int, ...]
    tokens_of: dict[str, range] = field(default_factory=dict)


class FrozenEncoder(LightningModule):
    """A word's vector is the mean of its subwords'. A sentence's is its first token's, or a
    decoder's last. Layer 0 is the embedding."""

    def __init__(
        self,
        model: LanguageModel,
        trainer: Trainer | None = None,
        *,
        cache: Path | None = None,
        batch_tokens: int = 1024,
        fingerprint: str | None = None,  # of `model.body`, if the caller has just computed it
    ) -> None:
        super().__init__()
        self.model = model.body
        self.network = self.model.network
        self._folder, self._stamps = cache or cache_folder(), _weight_stamps(self.network)
        self.cache = FeatureCache(self._folder, fingerprint or self.model.fingerprint)
        self.batch_tokens = batch_tokens
        self.sentences_encoded = 0
        self._runner = trainer or make_trainer()
        if self._runner.precision != "32-true":
            raise MutatisError("set the precision with ModelSpec's dtype, not on the Trainer")

    @property
    def layers(self) -> range:
        return range(1 + self.network.config.num_hidden_layers)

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

    def encode(self, words: Iterable[Word]) -> dict[Word, str]:
        """Put every layer of these words in the cache. Returns the others, with the reason."""
        self._follow_model()
        self.cache.refresh()
        batches, refused = self._plan(words)
        runner = self._runner
        if batches or runner.world_size > 1:  # every process must join, even with nothing to do
            total = sum(len(batch) * len(batch[0].ids) for batch in batches) // runner.world_size
            with progress(description="Encoding", total=total, unit=" tokens") as self._bar:
                drive(runner.predict, self, iter(batches or [[]]), return_predictions=False)
            runner.strategy.barrier()
            self.cache.refresh()
        return refused

    def vectors(self, words: Sequence[Word], layer: int | str = -1) -> Tensor:
        """[word, width] in float32, or for "all" [layer, word, width].

        What is absent or damaged is encoded in this process.
        """
        if isinstance(words, Word) or not all(isinstance(w, Word) for w in words):
            raise MutatisError("vectors takes a list of mutatis.Word(text, (start, end))")
        if layer == "all":
            return torch.stack([self.vectors(words, each) for each in self.layers])
        self._follow_model()
        keys, (layer,) = [word.key for word in words], self.select_layers(layer)
        if not keys:
            return torch.zeros(0, self.network.config.hidden_size)
        try:
            return torch.from_numpy(self.cache.read(keys, layer))
        except CacheMissError:
            batches, refused = self._plan(words)
        for word, reason in refused.items():
            raise MutatisError(f"cannot encode {word.text[:60]!r}: {reason}")
        for batch in progress(batches, description="Encoding", unit=" batches"):
            self._fill(batch)
        return self.vectors(words, layer)

    def predict_step(self, batch: list[_Input], batch_idx: int = 0) -> int:
        # Sharing out by length gives each sentence one owner, whatever each process found cached.
        if batch and len(batch[0].ids) % self.trainer.world_size == self.global_rank:
            self._fill(batch)
            self._bar.update(len(batch) * len(batch[0].ids))
        return len(batch)

    def transfer_batch_to_device(self, batch: Any, device: Any, dataloader_idx: int) -> Any:
        return batch  # `_fill` moves only what is still missing

    def _follow_model(self) -> None:
        """The cache is keyed by the weights, so nothing else may shape the vectors."""
        if self.model.has_hooks or torch.is_autocast_enabled(self.network.device.type):
            raise MutatisError(
                "vectors are cached by the model's weights, so they cannot be taken under a"
                " forward hook, `intervene` or autocast; call the network itself for those"
            )
        if self._stamps != (stamps := _weight_stamps(self.network)):
            self._stamps, self.cache = stamps, FeatureCache(self._folder, self.model.fingerprint)

    def _plan(self, words: Iterable[Word]) -> tuple[list[list[_Input]], dict[Word, str]]:
        """Batch the missing words. A batch holds one length, so there is never any padding."""
        by_text: dict[str, list[Word]] = defaultdict(list)
        for word in dict.fromkeys(words):
            if word.key not in self.cache:
                by_text[word.composed.text].append(word)
        inputs: dict[tuple[int, ...], _Input] = {}
        refused: dict[Word, str] = {}
        limit, tokenizer = self.model.max_tokens, self.model.tokenizer
        for text, its_words in by_text.items():
            if len(text) > self.model.max_characters:
                refused |= dict.fromkeys(its_words, TOO_LONG)
                continue
            (plain,) = tokenize(tokenizer, [text])
            for word in its_words:
                ids, place = self._locate(word.composed, plain)
                if len(ids) > limit or not place:
                    refused[word] = TOO_LONG if place else NO_TOKEN
                else:
                    inputs.setdefault(ids, _Input(ids)).tokens_of[word.key] = place
        by_length: dict[int, list[_Input]] = defaultdict(list)
        for ids, item in inputs.items():
            by_length[len(ids)].append(item)
        batches = []
        for length, items in sorted(by_length.items(), reverse=True):
            count = min(len(items), -(-length * len(items) // self.batch_tokens))
            batches += [items[start::count] for start in range(count)]
        return batches, refused

    def _locate(self, word: Word, tokens: Tokens) -> tuple[tuple[int, ...], range]:
        """The model's input for a word, and the word's tokens in it."""
        if word.span is None:
            whole = range(len(tokens.ids))
            return tuple(tokens.ids), whole[-1:] if self.model.is_decoder else whole[:1]
        if not word.masked:
            return tuple(tokens.ids), tokens.of(word.span)
        index, count = word.piece
        tokens = tokens.replacing(word.span, [self.model.tokenizer.mask_token_id] * count)
        return tuple(tokens.ids), tokens.of(word.span)[index : index + 1]

    @torch.inference_mode()
    def _fill(self, batch: list[_Input]) -> None:
        with self.cache.claim(f"length-{len(batch[0].ids)}"):
            batch = [item for item in batch if any(k not in self.cache for k in item.tokens_of)]
            if not batch:
                return
            states = self(torch.tensor([item.ids for item in batch], device=self.network.device))
            rows = {
                key: states[:, row, tokens.start : tokens.stop].float().mean(dim=1)
                for row, item in enumerate(batch)
                for key, tokens in item.tokens_of.items()
            }
            vectors = torch.stack(list(rows.values()), dim=1)
            if not vectors.isfinite().all():
                raise MutatisError(
                    f"{self.model.name} gave NaN or infinite features; try trainer.precision=32"
                )
            self.cache.write(list(rows), vectors.cpu().numpy())
            self.sentences_encoded += len(batch)

    def forward(self, ids: Tensor) -> Tensor:
        """[layer, sentence, token, width], with dropout off even if someone called `train()`."""
        was_training = self.network.training
        try:
            output = self.network.eval()(
                ids, attention_mask=torch.ones_like(ids), output_hidden_states=True
            )
        finally:
            self.network.train(was_training)
        return torch.stack(output.hidden_states)


def _weight_stamps(network: torch.nn.Module) -> list[tuple[int, torch.dtype, int]]:
    """They change when a weight is replaced, cast or edited, and cost far less than a hash."""
    return [(id(w), w.dtype, 0 if w.is_inference() else w._version) for w in network.parameters()]
