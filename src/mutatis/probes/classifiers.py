"""The probes. Each problem is convex, so scikit-learn solves it after one epoch of batches.

The solution is kept as plain tensors: it predicts in torch, and is stored without pickle.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from torch import Tensor

from mutatis.console import warn
from mutatis.data.modules import PairsDataModule
from mutatis.effects.few_groups import gathering_warnings, interval_of
from mutatis.encoding.steps import Columns, Step, Stepwise
from mutatis.encoding.trainers import drive, make_trainer
from mutatis.errors import MutatisError
from mutatis.probes import large
from mutatis.probes.metrics import PairScores


class Probe(Stepwise):
    """Its output is positive for the contrast's first value."""

    name: ClassVar[str]
    gives_log_odds: ClassVar[bool] = False

    def __init__(self, C: float = 1.0, seed: int = 0, exact: bool = False) -> None:
        super().__init__()
        self.C, self.seed, self.exact = C, seed, exact
        self.is_approximate = False
        self.automatic_optimization = False
        self.examples, self.scores = Columns("vectors", "labels"), PairScores()
        self.metrics: dict[str, float] = {}
        self.unused = torch.nn.Parameter(torch.zeros(()))  # DDP refuses a module with none

    def to(self, *arguments: Any, **options: Any) -> Self:
        """Under a Trainer on Apple's MPS it stays on the CPU, since its solution is in float64."""
        if arguments and str(arguments[0]).startswith("mps"):
            return self
        return super().to(*arguments, **options)

    def solve(self, vectors: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        """The buffers that `forward` needs."""
        raise NotImplementedError

    def solve_large(self, vectors: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        """The same, for more than `large.LARGE` examples, in the dtype in which they came."""
        return self.solve(vectors.astype(float), labels)

    def set_solution(self, solution: Mapping[str, Any]) -> None:
        for name, value in solution.items():
            self.register_buffer(name, torch.as_tensor(value, dtype=torch.float64).contiguous())

    def learn(self, vectors: Any, labels: Any) -> None:
        if len(np.unique(labels)) < 2:
            raise MutatisError("the probe's training examples have one class")
        vectors, labels = np.asarray(vectors), np.asarray(labels)
        if len(labels) > large.LARGE and not self.exact:
            self.set_solution(self.solve_large(vectors, labels.astype(int)))
        else:
            self.set_solution(self.solve(vectors.astype(float), labels))

    def training_step(self, step: Step, batch_idx: int) -> None:
        self.examples.update(step.number, step.batch.vectors, step.batch.labels)

    def on_train_batch_end(self, outputs: Any, step: Step, batch_idx: int) -> None:
        if batch_idx + 1 == self.trainer.num_training_batches:
            self.learn(*self.examples.compute())
            self.examples.reset()
            self.trainer.should_stop = True  # a second epoch would find the same solution

    def test_step(self, step: Step, batch_idx: int) -> None:
        if self._buffers:
            vectors, labels, sentences = step.batch
            self.scores.update(step.number, self(vectors), labels, sentences)
        elif not self.trainer.sanity_checking:
            raise MutatisError("this probe is not trained; fit it before it is validated or tested")

    def on_test_epoch_end(self) -> None:
        if self.scores.update_called:
            split = "test" if self.trainer.testing else "val"
            with gathering_warnings(), interval_of(split):
                found = {f"{split}/{key}": value for key, value in self.scores.compute().items()}
            self.metrics |= found
            self.log_numbers(found)
            self.scores.reset()

    validation_step, on_validation_epoch_end = test_step, on_test_epoch_end

    def configure_optimizers(self) -> None:
        return None

    def fit(self, data: PairsDataModule) -> "Probe":
        trainer = make_trainer(accelerator="cpu")
        trainer.limit_val_batches = 0  # `score` validates
        drive(trainer.fit, self, datamodule=data)
        return self

    def score(self, data: PairsDataModule) -> dict[str, float]:
        """Every metric of the test split, and of the validation split if `data` has one."""
        trainer = make_trainer(accelerator="cpu")
        self.metrics = {}
        if "val" in data.splits:
            drive(trainer.validate, self, datamodule=data, verbose=False)
        drive(trainer.test, self, datamodule=data, verbose=False)
        return dict(self.metrics)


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

    def solve_large(self, vectors: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        return large.logistic(vectors, labels, self.C)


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
        if len(points) <= large.LARGE:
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

    def solve_large(self, vectors: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        self.is_approximate = True
        warn(
            f"with more than {large.LARGE:,} training examples, the SVM's kernel is approximated"
            f" (Nystroem, {large.LANDMARKS:,} landmarks); probe.exact=true solves it exactly"
        )
        return large.nystroem_svm(vectors, labels, self.C, self.seed)

    def forward(self, vectors: Tensor) -> Tensor:
        points = ((vectors.to(self.mean) - self.mean) / self.scale).reshape(-1, len(self.mean))
        sums = [_rbf(chunk, self.support) @ self.coefficients for chunk in points.split(2048)]
        return torch.cat(sums).reshape(vectors.shape[:-1]) + self.bias


def _rbf(a: Tensor, b: Tensor) -> Tensor:
    return torch.cdist(a, b).square_().div_(-a.shape[1]).exp_()


PROBES: dict[str, type[Probe]] = {
    probe.name: probe for probe in (LogisticProbe, KernelSVMProbe, LinearSVMProbe)
}
