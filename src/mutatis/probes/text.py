"""A trained probe around its frozen encoder, for predictions from text."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

from lightning import LightningModule

from mutatis.corpus.pairs import Span
from mutatis.encoding.encoder import FrozenEncoder, Word
from mutatis.errors import MutatisError
from mutatis.models.loading import LanguageModel, not_a_language_model
from mutatis.probes.checkpoint import Checkpoint, probe_file


class TextProbe(LightningModule):
    def __init__(self, checkpoint: Checkpoint, encoder: FrozenEncoder) -> None:
        super().__init__()
        checkpoint.check_encoder(encoder)
        self.checkpoint, self.encoder, self.probe = checkpoint, encoder, checkpoint.probe

    def forward(self, text: str, word: str | Span | None = None) -> float:
        """The probe's score: positive for the contrast's first value."""
        if self.checkpoint.position == "cls":
            found = Word(text)
        elif word is None:
            raise MutatisError(f"this probe reads the {self.checkpoint.position} word: name it")
        else:
            found = _find(text, word)
        return float(self.probe(self.encoder.vectors([found], self.checkpoint.layer)))

    def predict(self, text: str, word: str | Span | None = None) -> str:
        """One of the contrast's values, for a word given as itself or by its offsets."""
        first, second = self.checkpoint.contrast.values
        return first if self(text, word) > 0 else second


def load_probe(
    path: str | Path, model: str | LanguageModel | None = None, layer: int | None = None
) -> TextProbe:
    """A probe from its file or run folder. `model` is its encoder, or where that has moved to.

    `layer` chooses among those of a run with `layer=all`.
    """
    checkpoint = Checkpoint.load(probe_file(path, layer))
    if layer not in (None, checkpoint.layer):
        raise MutatisError(f"{path} has no probe of layer {layer}")
    if isinstance(model, LanguageModel):
        as_trained = replace(model, start_token=checkpoint.model.start_token)
        return TextProbe(checkpoint, FrozenEncoder(as_trained))
    if not isinstance(model, str | Path | None):
        raise not_a_language_model(model, "model takes a name, a folder or")
    spec = replace(checkpoint.model, name=str(model)) if model else checkpoint.model
    return TextProbe(checkpoint, FrozenEncoder(spec.load_sealed()))


def _find(text: str, word: str | Span) -> Word:
    if not isinstance(word, str):
        return Word(text, word)
    composed = unicodedata.normalize("NFC", text)
    pattern = rf"(?<!\w){re.escape(unicodedata.normalize('NFC', word))}(?!\w)"
    spans = [match.span() for match in re.finditer(pattern, composed)]
    if len(spans) != 1:
        hint = f"; give the offsets of one: {spans}" if spans else ""
        raise MutatisError(f"{word!r} occurs {len(spans)} times in the text{hint}")
    return Word(composed, spans[0])
