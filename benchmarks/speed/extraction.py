"""Feature extraction's speed, as a share of this machine's matrix-multiply speed."""

import tempfile
from pathlib import Path

from benchmarks.yardstick import Yardstick, clock
from mutatis.data.corpora import CorpusSpec
from mutatis.data.features import extract
from mutatis.data.splits import load_splits
from mutatis.encoding.encoder import FrozenEncoder
from mutatis.encoding.trainers import make_trainer
from mutatis.models.alignment import tokenize
from mutatis.models.loading import ModelSpec

MODELS = ("google-bert/bert-base-multilingual-cased", "openai-community/gpt2")


class _SamplingEncoder(FrozenEncoder):
    yardstick: Yardstick

    def on_predict_batch_end(self, *_) -> None:
        self.yardstick.sample()


def extraction(count: int = 250) -> None:
    """Features of AnCora pairs, from text to an empty cache"""
    pairs = load_splits(CorpusSpec(), "gender", count).train
    texts = list({text for pair in pairs for text in pair.texts})
    for name in MODELS:
        model, yardstick = ModelSpec(name).load(), Yardstick()
        with tempfile.TemporaryDirectory() as folder:
            encoder = _SamplingEncoder(model, make_trainer(accelerator="cpu"), cache=Path(folder))
            encoder.yardstick = yardstick
            start = clock()
            extract(encoder, [pairs], "focus")  # tokenising, pooling and writing are all timed
            seconds = clock() - start - sum(yardstick.seconds)
        tokens = sum(len(sentence.ids) for sentence in tokenize(model.tokenizer, texts))
        # Only the blocks' weight matrices count as work: two operations a weight and token.
        blocks = [w for key, w in model.network.named_parameters() if any(map(str.isdigit, key))]
        operations = 2 * tokens * sum(w.numel() for w in blocks if w.ndim == 2)
        speed = yardstick.describe(operations, seconds)
        print(f"  {name}: {tokens / seconds:.0f} tokens a second, {speed}")
