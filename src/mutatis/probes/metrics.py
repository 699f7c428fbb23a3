"""How well a probe does on original sentences, on counterfactuals, and on both."""

import numpy as np

from mutatis.effects.proportions import auc, proportion
from mutatis.encoding.steps import Columns

TEST_SETS = {"original": [0], "counterfactual": [1], "augmented": [0, 1]}


def pair_scores(scores: np.ndarray, labels: np.ndarray, sentences: np.ndarray) -> dict[str, float]:
    """Metrics with intervals, from a probe's scores and the labels, both [pair, side]."""
    right, metrics = (scores > 0) == labels, dict[str, float]()
    for name, sides in TEST_SETS.items():
        score, truth, hit = (each[:, sides].ravel() for each in (scores, labels, right))
        groups = sentences.repeat(len(sides))
        found = {
            "accuracy": proportion(hit, groups),
            "balanced_accuracy": proportion(hit, groups, classes=truth),
            "auc": auc(score, truth, groups),
        }
        for key, interval in found.items():
            metrics |= interval.metrics(f"{name}/{key}")
        metrics[f"{name}/majority"] = float(max(truth.mean(), 1 - truth.mean()))
    return metrics | proportion(right.all(axis=1), sentences).metrics("pair_consistency")


class PairScores(Columns):
    """`pair_scores` over batches. Pair consistency is the share of pairs right on both sides."""

    def __init__(self) -> None:
        super().__init__("scores", "labels", "sentences")

    def compute(self) -> dict[str, float]:
        return pair_scores(*super().compute())
