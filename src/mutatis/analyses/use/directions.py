"""What `steering` fits on the training sentences, at one layer."""

from dataclasses import dataclass
from typing import Self

from concept_erasure import LeaceEraser
from torch import Tensor
from torch.nn.functional import normalize

from mutatis.data.features import PairFeatures
from mutatis.data.modules import AugmentedDataModule, OriginalDataModule, PairBatch
from mutatis.effects.estimators import estimate, individual_effects
from mutatis.effects.geometry import principal_components
from mutatis.probes.classifiers import LogisticProbe, Probe


@dataclass(frozen=True)
class Fitted:
    directions: dict[str, Tensor]
    """Unit vectors, towards the contrast's first value."""
    length: float
    """Of the paired estimate: how far the feature moves a noun on average."""
    probes: dict[str, Probe]
    eraser: LeaceEraser

    @classmethod
    def at(cls, features: PairFeatures, layer: int, C: float, seed: int) -> Self:
        batch, labels = PairBatch.of(features, layer), features.labels
        kinds = {"correlational": OriginalDataModule, "causal": AugmentedDataModule}
        if len(labels.unique()) < 2:
            del kinds["correlational"]
        probes = {
            k: LogisticProbe(C, seed).fit(data({"train": batch})) for k, data in kinds.items()
        }
        estimates = estimate([batch.vectors], labels)
        components = principal_components(individual_effects(batch.vectors, labels))
        directions = {"paired": estimates.paired.vector, "naive": estimates.naive.vector}
        directions |= {name: probe.get_buffer("weight") for name, probe in probes.items()}
        directions["pc1"] = components.directions[0]
        return cls(
            {
                name: normalize(each, dim=0).float()
                for name, each in directions.items()
                if each.isfinite().all()
            },
            float(estimates.paired.vector.norm()),
            probes,
            LeaceEraser.fit(batch.vectors.flatten(0, 1).double(), batch.labels.flatten().double()),
        )

    def erasure(self, vectors: Tensor) -> Tensor:
        """The steps [row, width] after which no linear probe can read the feature."""
        return self.eraser(vectors.double()).float() - vectors
