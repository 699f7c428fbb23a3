"""Solvers whose time grows linearly with the examples, and which hold no float64 copy of them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.kernel_approximation import Nystroem
from sklearn.preprocessing import StandardScaler

LARGE = 8000  # training examples; an exact kernel matrix of more passes half a gigabyte
LANDMARKS = 2000
_ROWS = 512
_FLAT = 1e-4  # an example with less curvature than this is left out of a Newton step's matrix
_CORNER = 0.1  # the hinge is rounded over this much of the margin, so that it has a gradient


def _chunks(count: int) -> Iterator[slice]:
    return (slice(start, start + _ROWS) for start in range(0, count, _ROWS))


def logistic(vectors: np.ndarray, labels: np.ndarray, C: float) -> dict[str, Any]:
    """The problem of scikit-learn's LogisticRegression with balanced classes."""
    signs, mean = 2.0 * labels - 1, vectors.mean(0, dtype=float)
    costs = C * len(labels) / (2 * np.bincount(labels)[labels])
    penalised = np.append(np.ones(len(mean)), 0)
    margins: dict[bytes, np.ndarray] = {}

    def design(rows: Any, dtype: type = float) -> np.ndarray:
        found: np.ndarray = np.empty((len(part := vectors[rows]), len(penalised)), dtype)
        np.subtract(part, mean.astype(dtype), out=found[:, :-1])
        found[:, -1] = 1
        return found

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        own, gradient = np.empty(len(labels)), penalised * weights
        for rows in _chunks(len(labels)):
            own[rows] = signs[rows] * ((part := design(rows)) @ weights)
            gradient -= (costs[rows] * signs[rows] * expit(-own[rows])) @ part
        margins[weights.tobytes()] = own
        return costs @ np.logaddexp(0, -own) + penalised @ weights**2 / 2, gradient

    def curvature(weights: np.ndarray) -> np.ndarray:
        if weights.tobytes() not in margins:
            loss(weights)
        bends = (chance := expit(margins.pop(weights.tobytes()))) * (1 - chance)
        bent, total = np.flatnonzero(bends > _FLAT * bends.mean()), np.diag(penalised)
        for rows in map(bent.__getitem__, _chunks(len(bent))):
            part = design(rows, np.float32)  # the gradient alone decides where it stops
            part *= np.sqrt(costs[rows] * bends[rows], dtype=np.float32)[:, None]
            total += part.T @ part
        return total

    options = {"gtol": 1e-6 * costs.sum(), "initial_trust_radius": 10}
    found = minimize(
        loss, 0 * penalised, method="trust-exact", jac=True, hess=curvature, options=options
    )
    return {"weight": found.x[:-1], "bias": found.x[-1] - found.x[:-1] @ mean}


def nystroem_svm(vectors: np.ndarray, labels: np.ndarray, C: float, seed: int) -> dict[str, Any]:
    """An RBF SVM whose support vectors are a random sample, with the exact one's buffers."""
    scaler = StandardScaler()
    for rows in _chunks(len(vectors)):
        scaler.partial_fit(vectors[rows].astype(float))
    drawn = np.random.default_rng(seed).permutation(len(vectors))[:LANDMARKS]
    points = scaler.transform(np.unique(vectors[drawn], axis=0).astype(float))
    kernel = Nystroem(gamma=1 / vectors.shape[1], n_components=len(points), random_state=seed)
    centre = kernel.fit_transform(points).mean(0)
    features = np.empty((len(vectors), len(points)), dtype=np.float32)
    for rows in _chunks(len(vectors)):
        features[rows] = kernel.transform(scaler.transform(vectors[rows].astype(float))) - centre
    signs = 2.0 * labels - 1

    def loss(both: np.ndarray) -> tuple[float, np.ndarray]:
        weights = both[:-1]
        short = 1 + _CORNER / 2 - signs * (features @ weights.astype(np.float32) + both[-1])
        slopes = (short / _CORNER).clip(0, 1)
        pulls = C * signs * slopes
        gradient = np.append(weights - pulls.astype(np.float32) @ features, -pulls.sum())
        return weights @ weights / 2 + C * slopes @ (short - _CORNER * slopes / 2), gradient

    options = {"ftol": 1e-5, "maxiter": 300, "maxcor": 30}
    found = minimize(
        loss, np.zeros(len(points) + 1), method="L-BFGS-B", jac=True, options=options
    ).x
    return {
        "mean": scaler.mean_,
        "scale": scaler.scale_,
        "support": kernel.components_,
        "coefficients": kernel.normalization_.T @ found[:-1],
        "bias": found[-1] - centre @ found[:-1],
    }
