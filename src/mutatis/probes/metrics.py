"""How well a probe does on original sentences, on counterfactuals, and on both."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from mutatis.effects.few_groups import interval_of
from mutatis.effects.proportions import auc
from mutatis.effects.samples import Sample
from mutatis.encoding.steps import Columns

TEST_SETS = {"original": [0], "counterfactual": [1], "augmented": [0, 1]}


def pair_samples(
    scores: np.ndarray, labels: np.ndarray, sentences: np.ndarray, inflation: float = 1
) -> dict[str, Sample]:
    """The metrics that are means over pairs, from a probe's scores and the labels [pair, side]."""
    right, samples = (scores > 0) == labels, {}
    sample = partial(Sample, groups=sentences, inflation=inflation)
    for name, sides in TEST_SETS.items():
        hits = right[:, sides].mean(axis=1)
        samples[f"{name}/accuracy"] = plain = sample(hits, kind="rate")
        balanced = sample(hits, kind="balanced_rate", by=labels[:, sides[0]].astype(float))
        # With both sides, every pair has both classes.
        samples[f"{name}/balanced_accuracy"] = balanced if len(sides) == 1 else plain
    return samples | {"pair_consistency": sample(right.all(axis=1), kind="rate")}


def sample_metrics(samples: Mapping[str, Sample]) -> dict[str, float]:
    metrics: dict[str, float] = {}
    for key, sample in samples.items():
        with interval_of(key):
            metrics |= sample.interval().metrics(key)
    return metrics


def pair_scores(
    scores: np.ndarray, labels: np.ndarray, sentences: np.ndarray, inflation: float = 1
) -> dict[str, float]:
    """Every metric, with its interval."""
    metrics = sample_metrics(pair_samples(scores, labels, sentences, inflation))
    for name, sides in TEST_SETS.items():
        score, truth = scores[:, sides].ravel(), labels[:, sides].ravel()
        with interval_of(key := f"{name}/auc"):
            metrics |= auc(score, truth, sentences.repeat(len(sides)), inflation).metrics(key)
        metrics[f"{name}/majority"] = float(max(truth.mean(), 1 - truth.mean()))
    return metrics


class PairScores(Columns):
    """`pair_scores` over batches. Pair consistency is the share of pairs right on both sides."""

    def __init__(self) -> None:
        super().__init__("scores", "labels", "sentences")

    def compute(self) -> dict[str, float]:
        return pair_scores(*super().compute())
