"""What a probe is trained on: the original sentences, or those and their counterfactuals."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from mutatis.data.features import PairFeatures
from mutatis.encoding.steps import StepDataModule, loader

_BATCH_ROWS = 512


class PairBatch(NamedTuple):
    vectors: Tensor  # [pair, side, width], with the original first
    labels: Tensor  # [pair, side]
    sentences: Tensor  # [pair]

    @classmethod
    def of(cls, features: PairFeatures, layer: int) -> "PairBatch":
        labels = torch.stack([features.labels, 1 - features.labels], dim=1)
        return cls(features.vectors(layer), labels, torch.from_numpy(features.sentences))

    def only(self, rows: np.ndarray) -> "PairBatch":
        return PairBatch(*(column[torch.from_numpy(rows)] for column in self))


class Examples(NamedTuple):
    vectors: Tensor  # [example, width]
    labels: Tensor  # [example]
    sentences: Tensor  # [example]


class PairsDataModule(StepDataModule):
    """Validation and testing always see both sides of a pair."""

    def __init__(self, splits: Mapping[str, PairBatch]) -> None:
        super().__init__()
        self.splits = splits

    def training_examples(self) -> Examples:
        raise NotImplementedError

    def train_dataloader(self) -> DataLoader:
        return _loader("Training", self.training_examples())

    def val_dataloader(self) -> DataLoader:
        return _loader("Validating", self.splits.get("val"))

    def test_dataloader(self) -> DataLoader:
        return _loader("Testing", self.splits["test"])


class OriginalDataModule(PairsDataModule):
    """For the correlational probe."""

    def training_examples(self) -> Examples:
        vectors, labels, sentences = self.splits["train"]
        return Examples(vectors[:, 0], labels[:, 0], sentences)


class BalancedDataModule(OriginalDataModule):
    """Natural sentences with the classes evened: all of the rarer, and as many of the other."""

    def __init__(self, splits: Mapping[str, PairBatch], seed: int = 0) -> None:
        super().__init__(splits)
        self.seed = seed

    def training_examples(self) -> Examples:
        examples, generator = super().training_examples(), torch.Generator().manual_seed(self.seed)
        order = torch.randperm(len(examples.labels), generator=generator)
        classes = [order[examples.labels[order] == label] for label in (0, 1)]
        kept = torch.cat([rows[: min(map(len, classes))] for rows in classes]).sort().values
        return Examples(*(each[kept] for each in examples))


class AugmentedDataModule(PairsDataModule):
    """For the causal probe. `match_size` keeps half the pairs: as many examples as the original."""

    def __init__(
        self, splits: Mapping[str, PairBatch], match_size: bool = False, seed: int = 0
    ) -> None:
        super().__init__(splits)
        self.match_size, self.seed = match_size, seed

    def training_examples(self) -> Examples:
        vectors, labels, sentences = self.splits["train"]
        if self.match_size:
            order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(self.seed))
            kept = order[: (len(labels) + 1) // 2]
            vectors, labels, sentences = vectors[kept], labels[kept], sentences[kept]
        return Examples(vectors.flatten(0, 1), labels.flatten(), sentences.repeat_interleave(2))


def _loader(stage: str, rows: Examples | PairBatch | None) -> DataLoader:
    if rows is None:
        return loader({})
    batches = zip(*(column.split(_BATCH_ROWS) for column in rows), strict=True)
    return loader({stage: [type(rows)(*batch) for batch in batches]})
