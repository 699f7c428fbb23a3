"""`python -m benchmarks.scores FILE…`: analysis=scores against minicons, from the `peers` extra."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from minicons import scorer

import mutatis
from mutatis.models.likelihood import DecoderScorer, MaskedScorer, encode

GPT2, BERT = "openai-community/gpt2", "google-bert/bert-base-uncased"


@torch.no_grad()
def ours(model: mutatis.LanguageModel, texts: list[str]) -> np.ndarray:
    engine = DecoderScorer(model) if model.is_decoder else MaskedScorer(model)
    found = {
        sentence.text: scores.tokens.sum()
        for batch in engine.batches(encode(model, list(dict.fromkeys(texts))))
        for sentence, scores in zip(batch, engine.score(batch), strict=True)
    }
    return np.array([found[text] for text in texts])


def theirs(peer: scorer.LMScorer, texts: list[str], size: int, **options: object) -> np.ndarray:
    """Sorted by length, which spares it most padding."""
    order, found = sorted(set(texts), key=lambda text: len(peer.tokenizer(text).input_ids)), {}
    for batch in (order[start : start + size] for start in range(0, len(order), size)):
        sums = peer.sequence_score(batch, reduction=lambda x: x.sum(0).item(), **options)
        found.update(zip(batch, sums, strict=True))
    return np.array([found[text] for text in texts])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="BLiMP's .jsonl files")
    parser.add_argument("--pairs", type=int, default=200, help="from the start of each file")
    args = parser.parse_args()
    model, peer = mutatis.ModelSpec(GPT2).load(head=True), scorer.IncrementalLMScorer(GPT2, "cpu")
    for path in args.files:
        texts = [text for pair in mutatis.read_pairs(path)[: args.pairs] for text in pair.texts]
        ours(model, texts[:8]), theirs(peer, texts[:8], 8, bos_token=True)  # warm both up
        start = time.perf_counter()
        found = ours(model, texts)
        middle = time.perf_counter()
        expected = theirs(peer, texts, 32, bos_token=True)
        own, other = middle - start, time.perf_counter() - middle
        print(
            f"GPT-2, {path.stem}: {own:.1f} s against {other:.1f} s, {other / own:.2f} times as"
            f" fast; largest difference {np.abs(found - expected).max():.1e}"
        )
    texts = [
        text for path in args.files for pair in mutatis.read_pairs(path)[:5] for text in pair.texts
    ]
    found = ours(mutatis.ModelSpec(BERT).load(head=True), texts)
    peer = scorer.MaskedLMScorer(BERT, "cpu")
    peer.tokenizer.batch_encode_plus = peer.tokenizer.__call__  # gone from transformers 5
    expected = theirs(peer, texts, 4, PLL_metric="within_word_l2r")
    print(f"BERT, {len(texts)} sentences: largest difference {np.abs(found - expected).max():.1e}")


if __name__ == "__main__":
    main()
