"""How well a probe does on original sentences, on counterfactuals, and on both."""

import numpy as np
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from mutatis.effects.proportions import auc, proportion

TEST_SETS = {"original": [0], "counterfactual": [1], "augmented": [0, 1]}


def pair_scores(scores: np.ndarray, labels: np.ndarray, sentences: np.ndarray) -> dict[str, float]:
    """Metrics with intervals, from a probe's scores and the labels, both [pair, side]."""
    right, metrics = (scores > 0) == labels, {}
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


class PairScores(Metric):
    """`pair_scores` over batches. Pair consistency is the share of pairs right on both sides."""

    full_state_update = False
    scores: list[Tensor]
    labels: list[Tensor]
    sentences: list[Tensor]

    def __init__(self) -> None:
        super().__init__(sync_on_compute=False)  # every process scores the whole split
        for name in ("scores", "labels", "sentences"):
            self.add_state(name, default=[], dist_reduce_fx="cat")

    def update(self, scores: Tensor, labels: Tensor, sentences: Tensor) -> None:
        self.scores.append(scores)
        self.labels.append(labels)
        self.sentences.append(sentences)

    def compute(self) -> dict[str, float]:
        states = (self.scores, self.labels, self.sentences)
        return pair_scores(*(dim_zero_cat(state).cpu().numpy() for state in states))
