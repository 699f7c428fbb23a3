"""How well a probe does on original sentences, on counterfactuals, and on both."""

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.functional.classification import binary_stat_scores
from torchmetrics.utilities import dim_zero_cat

from mutatis.effects.intervals import Resamples, percentile_interval, share_interval

TEST_SETS = {"original": [0], "counterfactual": [1], "augmented": [0, 1]}


def pair_scores(
    predictions: Tensor, labels: Tensor, sentences: Tensor, seed: int = 0
) -> dict[str, float]:
    """Scores with intervals, from predictions and labels [pair, side]."""
    resamples, groups = Resamples(sentences.numpy(), seed), len(sentences.unique())
    scores: dict[str, float] = {}
    for name, sides in TEST_SETS.items():
        # The rows are doubled because torchmetrics fails on a single one.
        guess, truth = (values[:, sides].repeat(2, 1) for values in (predictions, labels))
        counts = binary_stat_scores(guess, truth, multidim_average="samplewise")
        tp, fp, tn, fn, _ = resamples.means(counts[: len(labels)]).T
        with np.errstate(invalid="ignore"):  # a class that is absent has no recall
            balanced = np.nanmean([tp / (tp + fn), tn / (tn + fp)], axis=0)
        positive_share = float(labels[:, sides].double().mean())
        accuracy = (tp + tn) / (tp + fp + tn + fn)
        scores |= share_interval(accuracy, groups).metrics(f"{name}/accuracy")
        scores |= percentile_interval(balanced).metrics(f"{name}/balanced_accuracy")
        scores[f"{name}/majority"] = max(positive_share, 1 - positive_share)
    both_right = (predictions == labels).all(dim=1)
    return scores | share_interval(resamples.means(both_right), groups).metrics("pair_consistency")


class PairScores(Metric):
    """`pair_scores` over batches. Pair consistency is the share of pairs right on both sides."""

    full_state_update = False
    predictions: list[Tensor]
    labels: list[Tensor]
    sentences: list[Tensor]

    def __init__(self, seed: int = 0) -> None:
        super().__init__(sync_on_compute=False)  # every process scores the whole split
        self.seed = seed
        for name in ("predictions", "labels", "sentences"):
            self.add_state(name, default=[], dist_reduce_fx="cat")

    def update(self, predictions: Tensor, labels: Tensor, sentences: Tensor) -> None:
        self.predictions.append(predictions.to(torch.long))
        self.labels.append(labels)
        self.sentences.append(sentences)

    def compute(self) -> dict[str, float]:
        states = (self.predictions, self.labels, self.sentences)
        predictions, labels, sentences = (dim_zero_cat(state).cpu() for state in states)
        return pair_scores(predictions, labels, sentences, self.seed)
