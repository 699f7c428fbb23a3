"""The probes. Each problem is convex, so one training step solves it, with scikit-learn.

The solution is kept as plain tensors: it predicts in torch, and is stored without pickle.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from lightning import LightningModule
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from torch import Tensor

from mutatis.data.modules import Examples, PairBatch, PairsDataModule
from mutatis.encoding.trainers import make_trainer
from mutatis.probes.metrics import PairScores


class Probe(LightningModule):
    """Its output is positive for masculine or singular."""

    name: ClassVar[str]
    gives_log_odds: ClassVar[bool] = False

    def __init__(self, C: float = 1.0, seed: int = 0) -> None:
        super().__init__()
        self.C, self.seed = C, seed
        self.automatic_optimization = False
        self.scores = PairScores()

    def solve(self, vectors: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        """The buffers that `forward` needs."""
        raise NotImplementedError

    def set_solution(self, solution: Mapping[str, Any]) -> None:
        for name, value in solution.items():
            self.register_buffer(name, torch.as_tensor(value, dtype=torch.float64).contiguous())

    def training_step(self, batch: Examples, batch_idx: int = 0) -> None:
        vectors, labels = batch.vectors.cpu().double(), batch.labels.cpu()
        self.set_solution(self.solve(vectors.numpy(), labels.numpy()))

    def test_step(self, batch: PairBatch, batch_idx: int = 0) -> None:
        self.scores.update(self(batch.vectors), batch.labels, batch.sentences)

    def configure_optimizers(self) -> None:
        return None

    def fit(self, data: PairsDataModule) -> "Probe":
        make_trainer(accelerator="cpu").fit(self, data.train_dataloader())
        return self

    def score(self, data: PairsDataModule) -> dict[str, float]:
        """Every metric, on whichever of the validation and test splits `data` has."""
        loaders = {"val": data.val_dataloader, "test": data.test_dataloader}
        metrics: dict[str, float] = {}
        for split in filter(data.splits.__contains__, loaders):
            self.scores.reset()
            make_trainer(accelerator="cpu").test(self, loaders[split](), verbose=False)
            metrics |= {f"{split}/{key}": value for key, value in self.scores.compute().items()}
        return metrics


class LinearProbe(Probe):
    weight: Tensor
    bias: Tensor

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors.to(self.weight) @ self.weight + self.bias


class LogisticProbe(LinearProbe):
    """L2 penalty, balanced class weights."""

    name = "logreg"
    gives_log_odds = True

    def solve(self, vectors: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        solver = LogisticRegression(
            C=self.C, class_weight="balanced", solver="newton-cg", tol=1e-6, max_iter=1000
        ).fit(vectors, labels)
        return {"weight": solver.coef_[0], "bias": solver.intercept_[0]}


class LinearSVMProbe(LinearProbe):
    """Squared hinge loss on standardised inputs, with the scaling folded into the weights."""

    name = "linear_svm"

    def solve(self, vectors: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        scaler = StandardScaler().fit(vectors)
        solver = LinearSVC(C=self.C, dual=False).fit(scaler.transform(vectors), labels)
        weight = solver.coef_[0] / scaler.scale_
        return {"weight": weight, "bias": solver.intercept_[0] - weight @ scaler.mean_}


class KernelSVMProbe(Probe):
    """RBF kernel with γ = 1 / width, on standardised inputs."""

    name = "svm"
    mean: Tensor
    scale: Tensor
    support: Tensor
    coefficients: Tensor
    bias: Tensor

    def solve(self, vectors: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        scaler = StandardScaler().fit(vectors)
        points = torch.from_numpy(scaler.transform(vectors))
        # One matrix product is many times faster than libsvm's kernel, while the matrix fits.
        if len(points) <= 8000:
            solver = SVC(C=self.C, kernel="precomputed").fit(_rbf(points, points).numpy(), labels)
        else:
            solver = SVC(C=self.C, gamma="auto", cache_size=500).fit(points.numpy(), labels)
        return {
            "mean": scaler.mean_,
            "scale": scaler.scale_,
            "support": points[solver.support_],
            "coefficients": solver.dual_coef_[0],
            "bias": solver.intercept_[0],
        }

    def forward(self, vectors: Tensor) -> Tensor:
        points = ((vectors.to(self.mean) - self.mean) / self.scale).reshape(-1, len(self.mean))
        sums = [_rbf(chunk, self.support) @ self.coefficients for chunk in points.split(2048)]
        return torch.cat(sums).reshape(vectors.shape[:-1]) + self.bias


def _rbf(a: Tensor, b: Tensor) -> Tensor:
    return torch.cdist(a, b).square_().div_(-a.shape[1]).exp_()


PROBES: dict[str, type[Probe]] = {
    probe.name: probe for probe in (LogisticProbe, KernelSVMProbe, LinearSVMProbe)
}
