"""Cross-validation by group."""

import numpy as np
import pytest
from scipy.special import ndtr
from sklearn.linear_model import LogisticRegression

import mutatis
from mutatis.corpus.grouping import lemma_ids, sentence_ids
from mutatis.data.corpora import SAMPLE
from mutatis.data.features import extract
from mutatis.data.folds import INFLATION, fold_ids, fold_rows
from mutatis.effects.differences import paired_difference
from mutatis.effects.samples import Sample
from tests.pairs import many_pairs

pytestmark = pytest.mark.filterwarnings("ignore::mutatis.errors.MutatisWarning")


def test_sixty_pairs_are_all_tested_by_probes_that_never_saw_them(tiny_bert, tmp_path):
    pairs, job = many_pairs(60), {"model": tiny_bert, "position": "cls"}
    plain = mutatis.run("train", corpus=pairs, **job)
    assert plain.metrics["pairs/test"] == 12
    assert "folds=5 tests every pair" in plain.finding
    assert any("test/original/accuracy and" in each for each in plain.warnings)

    result = mutatis.run("train", corpus=pairs, folds=5, controls=True, **job)
    folds = result.tables["predictions"]["fold"].to_numpy()
    assert [each["text"] for each in result.examples] == [pair.text for pair in pairs]
    assert np.bincount(folds).tolist() == [12] * 5

    encoder = mutatis.FrozenEncoder(mutatis.ModelSpec(str(tiny_bert)).load())
    vectors = extract(encoder, [pairs], "cls")[0].vectors(-1).double().numpy()
    labels = np.array([[pair.label, 1 - pair.label] for pair in pairs])

    def scores(trained, tested):
        oracle = LogisticRegression(tol=1e-8).fit(
            np.vstack(vectors[trained]), labels[trained].ravel()
        )
        return oracle.decision_function(np.vstack(vectors[tested])).reshape(-1, 2)

    for fold in range(5):
        expected = scores(folds != fold, folds == fold)
        assert result.arrays["scores"][folds == fold, 0] == pytest.approx(expected, abs=1e-3)
    stored = mutatis.load_probe(result.save(tmp_path))
    assert stored(pairs[0].text) == pytest.approx(scores(folds >= 0, [0])[0, 0], abs=1e-3)

    twin = mutatis.run("train", corpus=pairs, folds=5, data="original", **job)
    assert set(mutatis.compare(twin, tmp_path)[["paired", "n"]].itertuples(False)) == {(True, 60)}


def test_no_sentence_or_lemma_is_on_both_sides_of_a_fold():
    pairs = list(mutatis.augment(SAMPLE, "gender"))
    sentences, lemmas = sentence_ids(pairs), lemma_ids(pairs)
    for by_lemma in (False, True):
        ids = fold_ids(pairs, 5, 0, by_lemma)
        for trained, tested in fold_rows(ids, sentences):
            assert trained.sum() > 2 * tested.sum()
            assert not set(sentences[trained]) & set(sentences[tested])
            assert bool(set(lemmas[trained]) & set(lemmas[tested])) != by_lemma
    assert fold_ids(pairs, 5, 0).tolist() == fold_ids(pairs[::-1], 5, 0)[::-1].tolist()
    with pytest.raises(mutatis.MutatisError, match="folds=5 needs as many"):
        fold_ids(pairs[:3], 5, 0)


def cross_validated(random, signal, pairs=60, width=64):
    """A ridge probe's hits on Gaussian pairs, and the true accuracy of its five fits."""
    signs, folds = np.array([1.0, -1.0]), np.arange(pairs) % 5
    vectors = 0.6 * random.normal(size=(pairs, 1, width)) + 0.8 * random.normal(
        size=(pairs, 2, width)
    )
    vectors[:, :, 0] += signal * signs
    right, truths = np.empty((pairs, 2)), []
    for fold in range(5):
        x = np.vstack(vectors[folds != fold])
        weights = np.linalg.solve(x.T @ x + width * np.eye(width), x.T @ np.resize(signs, len(x)))
        right[folds == fold] = np.sign(vectors[folds == fold] @ weights) == signs
        truths.append(ndtr(signal * weights[0] / np.linalg.norm(weights)))
    return Sample(right.mean(1), np.arange(pairs), "rate", inflation=INFLATION), np.mean(truths)


@pytest.mark.parametrize("signal", [0, 0.7, 1.8])
def test_the_interval_covers_the_accuracy_that_such_a_probe_has(signal):
    random = np.random.default_rng(0)
    samples, truths = zip(*(cross_validated(random, signal) for _ in range(400)), strict=True)
    covered = [(found := each.interval()).low <= np.mean(truths) <= found.high for each in samples]
    assert 0.92 <= np.mean(covered) <= (0.98 if signal < 1 else 0.995)
    if not signal:
        twos = zip(samples[::2], samples[1::2], strict=True)
        assert np.mean([paired_difference(*two).p < 0.05 for two in twos]) <= 0.08
