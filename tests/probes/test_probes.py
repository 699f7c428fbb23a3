import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from mutatis.data.modules import (
    AugmentedDataModule,
    BalancedDataModule,
    Examples,
    OriginalDataModule,
    PairBatch,
)
from mutatis.errors import MutatisWarning
from mutatis.probes.classifiers import PROBES
from mutatis.probes.controls import online_code_bits
from mutatis.probes.metrics import pair_scores

ORACLES = {
    "logreg": lambda C: LogisticRegression(C=C, class_weight="balanced", tol=1e-10, max_iter=9999),
    "svm": lambda C: make_pipeline(StandardScaler(), SVC(C=C, gamma="auto")),
    "linear_svm": lambda C: make_pipeline(StandardScaler(), LinearSVC(C=C, tol=1e-8)),
}


def batch(count, seed, signal=1.0):
    generator = torch.Generator().manual_seed(seed)
    original = (torch.rand(count, generator=generator) < 0.8).long()
    labels = torch.stack([original, 1 - original], dim=1)
    vectors = torch.randn(count, 2, 12, generator=generator) * torch.linspace(0.5, 3, 12) + 2
    vectors[..., 0] += signal * labels
    return PairBatch(vectors, labels, torch.arange(count) // 2)


@pytest.mark.parametrize("name", PROBES)
@pytest.mark.parametrize("C", [1.0, 0.03])
@pytest.mark.parametrize(("module", "sides"), [(OriginalDataModule, 1), (AugmentedDataModule, 2)])
def test_a_probe_agrees_with_scikit_learn(name, C, module, sides):
    train, test = batch(200, 0), batch(80, 1)
    data = module({"train": train, "test": test})
    probe = PROBES[name](C).fit(data)
    oracle = ORACLES[name](C).fit(
        train.vectors[:, :sides].flatten(0, 1).double(), train.labels[:, :sides].flatten()
    )
    expected = oracle.decision_function(test.vectors.flatten(0, 1).double()).reshape(-1, 2)
    np.testing.assert_allclose(probe(test.vectors), expected, atol=5e-3)

    scores, predicted = probe.score(data), (probe(test.vectors) > 0).long()
    for test_set, side in {"original": [0], "counterfactual": [1], "augmented": [0, 1]}.items():
        truth, guess = test.labels[:, side].flatten(), predicted[:, side].flatten()
        key = f"test/{test_set}"
        assert scores[f"{key}/accuracy"] == pytest.approx(accuracy_score(truth, guess))
        balanced = balanced_accuracy_score(truth, guess)
        assert scores[f"{key}/balanced_accuracy"] == pytest.approx(balanced)
        ranked = roc_auc_score(truth, probe(test.vectors)[:, side].flatten())
        assert scores[f"{key}/auc"] == pytest.approx(ranked)
        assert scores[f"{key}/majority"] == pytest.approx(truth.bincount().max() / len(truth))
    assert scores["test/pair_consistency"] == pytest.approx(
        accuracy_score(test.labels, predicted)  # on two columns, the share right in both
    )


def test_copies_of_a_sentence_do_not_narrow_the_interval():
    _, labels, sentences = (each.numpy() for each in batch(100, 0))
    predictions = batch(100, 1).labels.numpy()
    once = pair_scores(predictions, labels, sentences)
    assert (
        once["original/accuracy_low"] < once["original/accuracy"] < once["original/accuracy_high"]
    )
    copied = pair_scores(*(each.repeat(9, 0) for each in (predictions, labels, sentences)))
    assert copied == pytest.approx(once)


def test_one_test_pair_can_be_scored():
    scores = pair_scores(np.array([[1, 1]]), np.array([[1, 0]]), np.array([0]))
    assert (scores["augmented/accuracy"], scores["original/balanced_accuracy"]) == (0.5, 1.0)


def test_balanced_keeps_the_rarer_class_and_as_many_natural_others():
    train = batch(100, 0)
    examples = BalancedDataModule({"train": train}).training_examples()
    assert examples.labels.bincount().tolist() == [int((train.labels[:, 0] == 0).sum())] * 2
    natural = {
        tuple(v.tolist()): y for v, y in zip(train.vectors[:, 0], train.labels[:, 0], strict=True)
    }
    assert [natural.pop(tuple(v.tolist())) for v in examples.vectors] == examples.labels.tolist()


def test_match_size_keeps_whole_pairs():
    examples = AugmentedDataModule({"train": batch(50, 0)}, match_size=True).training_examples()
    assert examples.labels.bincount().tolist() == [25, 25]


@pytest.mark.parametrize("name", PROBES)
def test_only_a_real_signal_compresses_the_labels(name):
    def bits_per_label(signal):
        vectors, labels, sentences = batch(300, 0, signal)
        examples = Examples(vectors.flatten(0, 1), labels.flatten(), sentences.repeat_interleave(2))
        return online_code_bits(PROBES[name], examples).mean()

    assert bits_per_label(signal=0) > 0.99
    assert bits_per_label(signal=6) < 0.3


@pytest.mark.parametrize("C", [1.0, 0.03])
def test_the_large_logistic_solver_finds_the_same_probe(monkeypatch, C):
    monkeypatch.setattr("mutatis.probes.large.LARGE", 100)
    (vectors, labels, _), probe = batch(3000, 0, signal=3), PROBES["logreg"](C)
    vectors, labels = vectors[:, 0] * torch.logspace(-1, 2, 12), labels[:, 0]
    probe.learn(vectors, labels)
    oracle = LogisticRegression(C=C, class_weight="balanced", tol=1e-12, solver="newton-cholesky")
    expected = oracle.fit(vectors.double(), labels).decision_function(vectors.double())
    np.testing.assert_allclose(probe(vectors), expected, atol=5e-3)


def test_a_large_svm_is_approximate_says_so_and_is_near_the_exact_one(monkeypatch):
    monkeypatch.setattr("mutatis.probes.large.LARGE", 1000)
    monkeypatch.setattr("mutatis.probes.large.LANDMARKS", 400)
    vectors = batch(3000, 0).vectors.flatten(0, 1)
    labels = ((vectors[:, 0] - 2) * (vectors[:, 1] - 2) > 0).long()  # which no line separates
    near, exact = PROBES["svm"](), PROBES["svm"](exact=True)
    with pytest.warns(MutatisWarning, match="probe.exact=true"):
        near.learn(vectors[:1600], labels[:1600])
    exact.learn(vectors[:1600], labels[:1600])
    assert near.is_approximate
    assert not exact.is_approximate
    right = [((x(vectors[1600:]) > 0) == labels[1600:]).double().mean() for x in (near, exact)]
    assert right[1] > 0.8
    assert abs(right[0] - right[1]) < 0.01
