import numpy as np
import pytest
import torch
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy
from sklearn.decomposition import PCA

import mutatis
from mutatis.effects.divergences import jensen_shannon, symmetric_kl
from mutatis.effects.estimators import cosine, cosine_interval, estimate, individual_effects
from mutatis.effects.geometry import principal_components, resampled_first_component
from mutatis.effects.intervals import Resamples, mean_interval, reflected_interval
from mutatis.errors import MutatisError
from tests.pairs import many_pairs

WIDTH = 24
EFFECT, CONFOUNDER = torch.eye(WIDTH, dtype=torch.float64)[:2]


def confounded(count, seed):
    """Masculine nouns come with another context, which moves both sides of their pairs."""
    generator = torch.Generator().manual_seed(seed)
    labels = (torch.rand(count, generator=generator) < 0.7).long()
    is_masculine = torch.stack([labels, 1 - labels], dim=1)[..., None]
    noise = 0.4 * torch.randn(count, 2, WIDTH, generator=generator, dtype=torch.float64)
    return is_masculine * EFFECT + labels[:, None, None] * CONFOUNDER + noise, labels


def test_the_paired_estimator_finds_the_effect_that_the_naive_one_misses():
    outcomes, labels = confounded(4000, 0)
    estimates = estimate([outcomes], labels, Resamples(np.arange(4000), count=0))
    torch.testing.assert_close(estimates.paired[0], EFFECT, atol=0.04, rtol=0)
    torch.testing.assert_close(estimates.naive[0], EFFECT + CONFOUNDER, atol=0.06, rtol=0)


def test_each_resample_equals_the_plain_formula_whatever_the_batches():
    outcomes, labels = confounded(60, 0)
    resamples = Resamples(np.arange(60) // 3, count=5)

    def plain(rows):
        x, y = outcomes[rows].numpy(), labels[rows].numpy() == 1
        masculine, feminine = (np.where(y[:, None], x[:, a], x[:, 1 - a]) for a in (0, 1))
        return [(masculine - feminine).mean(0), x[y, 0].mean(0) - x[~y, 0].mean(0)]

    estimates = estimate(outcomes.split(7), labels, resamples)
    np.testing.assert_allclose(
        torch.stack([estimates.paired, estimates.naive], 1), resamples.apply(plain)
    )


def test_intervals_of_a_mean_cover_95_percent_only_when_sentences_are_resampled():
    random, sentences = np.random.default_rng(0), np.arange(400) // 4
    covered = []
    for seed in range(300):
        values = random.normal(size=100)[sentences] + 0.3 * random.normal(size=400)
        intervals = [mean_interval(values, groups, seed) for groups in (sentences, None)]
        covered.append([interval.low <= 0 <= interval.high for interval in intervals])
    by_sentence, by_pair = np.mean(covered, axis=0)
    assert 0.92 <= by_sentence <= 0.98
    assert by_pair < 0.8


def test_intervals_of_a_cosine_and_of_explained_variance_cover_about_95_percent():
    variance = (1 + 2 * 0.4**2) / (1 + WIDTH * 2 * 0.4**2)
    covered = []
    for seed in range(200):
        outcomes, labels = confounded(300, seed)
        resamples = Resamples(np.arange(300), seed, count=300)
        estimates = estimate([outcomes], labels, resamples)
        angle = cosine_interval(estimates.paired, estimates.naive)
        effects = [individual_effects(outcomes, labels)]
        first = principal_components(effects).directions[0]
        _, shares = resampled_first_component(effects.copy, first, resamples)
        share = reflected_interval(shares, 0, 1)
        covered.append([angle.low <= 0.5**0.5 <= angle.high, share.low <= variance <= share.high])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.04)


def test_principal_components_agree_with_scikit_learn():
    outcomes, labels = confounded(200, 0)
    effects = individual_effects(outcomes, labels).split(33)
    pca, resamples = principal_components(effects), Resamples(np.arange(200), count=4)

    def oracle(rows):
        centred = outcomes[rows] - outcomes[rows].mean(dim=1, keepdim=True)
        return PCA().fit(centred.flatten(0, 1))

    whole = oracle(slice(None))
    np.testing.assert_allclose(pca.variance, whole.explained_variance_ratio_)
    assert abs(cosine(pca.directions[0], torch.tensor(whole.components_[0]))) == pytest.approx(1)
    assert pca.directions[0] @ EFFECT > 0.9
    _, shares = resampled_first_component(lambda: effects, pca.directions[0], resamples)
    expected = resamples.apply(lambda rows: oracle(rows).explained_variance_ratio_[0])
    np.testing.assert_allclose(shares, expected, atol=1e-5)


def test_divergences_agree_with_scipy():
    logits = 3 * torch.randn(
        2, 5, 50, generator=torch.Generator().manual_seed(0), dtype=torch.float64
    )
    p, q = logits.softmax(dim=-1)
    kl = (entropy(p, q, axis=1) + entropy(q, p, axis=1)) / 2
    np.testing.assert_allclose(symmetric_kl(p.log(), q.log()), kl)
    np.testing.assert_allclose(jensen_shannon(p.log(), q.log()), jensenshannon(p, q, axis=1) ** 2)


def test_any_function_of_a_sentence_can_be_the_outcome():
    pairs = many_pairs(30)
    effect = mutatis.treatment_effect(pairs, lambda text: 2.5 * text.startswith("El") + len(text))
    assert (effect.paired.value, effect.paired.low, effect.paired.high) == pytest.approx((2.5,) * 3)
    assert effect.naive.low < effect.naive.high
    vector = mutatis.treatment_effect(pairs, lambda text: [text.count("vecina"), 1])
    assert [interval.value for interval in vector.paired] == pytest.approx([-1, 0])
    with pytest.raises(MutatisError, match="not finite"):
        mutatis.treatment_effect(pairs, lambda text: float("nan"))
