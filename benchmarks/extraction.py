"""Feature extraction's speed, as a share of this machine's matrix-multiply speed.

python -m benchmarks.extraction
"""

import tempfile
import time
from pathlib import Path

import torch

from mutatis.data.corpora import CorpusSpec
from mutatis.data.features import extract
from mutatis.data.splits import load_splits
from mutatis.encoding.encoder import FrozenEncoder
from mutatis.encoding.trainers import make_trainer
from mutatis.models.alignment import tokenize
from mutatis.models.loading import ModelSpec

MBERT = "google-bert/bert-base-multilingual-cased"


def matmul_gflops(size: int = 2048) -> float:
    a, b = torch.randn(2, size, size)
    seconds = []
    for _ in range(10):
        start = time.perf_counter()
        a @ b
        seconds.append(time.perf_counter() - start)
    return 2 * size**3 / min(seconds) / 1e9


def measure(model: str = MBERT, max_pairs: int = 250) -> dict[str, float]:
    """From text to an empty cache: tokenising, pooling and writing are all timed."""
    pairs = load_splits(CorpusSpec(), "gender", max_pairs).train
    loaded = ModelSpec(model).load()
    peak = matmul_gflops()
    with tempfile.TemporaryDirectory() as folder:
        encoder = FrozenEncoder(loaded, make_trainer(accelerator="cpu"), cache=Path(folder))
        start = time.perf_counter()
        extract(encoder, [pairs], "focus")
        seconds = time.perf_counter() - start
    texts = list({text for pair in pairs for text in pair.texts})
    tokens = sum(len(sentence.ids) for sentence in tokenize(loaded.tokenizer, texts))
    # Only the blocks' weight matrices count as work: two operations a weight and token.
    blocks = [w for name, w in loaded.network.named_parameters() if any(map(str.isdigit, name))]
    gflops = 2 * tokens * sum(w.numel() for w in blocks if w.ndim == 2) / seconds / 1e9
    peak = max(peak, matmul_gflops())
    return {
        "tokens_per_second": tokens / seconds,
        "gflops": gflops,
        "peak_gflops": peak,
        "share_of_peak": gflops / peak,
    }


if __name__ == "__main__":
    for key, value in measure().items():
        print(f"{key}: {value:.2f}")
