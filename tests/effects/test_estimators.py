import numpy as np
import pytest
import torch
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy
from sklearn.decomposition import PCA

import mutatis
from mutatis.effects.divergences import jensen_shannon, symmetric_kl
from mutatis.effects.estimators import (
    class_halves,
    cosine,
    cosine_interval,
    estimate,
    individual_effects,
)
from mutatis.effects.geometry import first_components, principal_components
from mutatis.effects.halves import halves_of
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
    estimates = estimate([outcomes], labels)
    torch.testing.assert_close(estimates.paired.vector, EFFECT, atol=0.04, rtol=0)
    torch.testing.assert_close(estimates.naive.vector, EFFECT + CONFOUNDER, atol=0.06, rtol=0)


def test_each_half_equals_the_plain_formulas_whatever_the_batches():
    outcomes, labels = confounded(60, 0)
    groups = np.arange(60) // 3
    halved = class_halves(labels.numpy(), groups)[:5]
    estimates = estimate(outcomes.split(7), labels, groups, halved)
    for half, rows in enumerate(halved[:, groups]):
        x, y = outcomes[rows].numpy(), labels[rows].numpy() == 1
        effects = np.where(y[:, None], x[:, 0] - x[:, 1], x[:, 1] - x[:, 0])
        np.testing.assert_allclose(on_half(estimates.paired, half), effects.mean(0))
        naive = x[y, 0].mean(0) - x[~y, 0].mean(0)
        np.testing.assert_allclose(on_half(estimates.naive, half), naive)
        across = (effects @ effects.T)[groups[rows][:, None] != groups[rows]]
        assert estimates.paired.dot(estimates.paired)[half] == pytest.approx(across.mean())


def test_a_vector_that_is_lost_in_noise_has_no_corrected_cosine():
    outcomes = torch.tensor([[[1.0], [0.0]], [[-1.0], [0.0]]] * 10 + [[[1.0], [0.0]]])
    labels, groups = torch.ones(21).long(), np.arange(21)
    paired = estimate([outcomes], labels, groups, class_halves(labels.numpy(), groups)).paired
    found = cosine_interval(paired, paired)
    assert found.sample == 1
    assert np.isnan([found.value, found.low, found.high]).all()


def test_principal_components_agree_with_scikit_learn():
    outcomes, labels = confounded(200, 0)
    effects = individual_effects(outcomes, labels)
    pca, chosen = principal_components(effects), halves_of(np.arange(200))[:4]

    def oracle(rows):
        centred = outcomes[rows] - outcomes[rows].mean(dim=1, keepdim=True)
        return PCA().fit(centred.flatten(0, 1))

    whole = oracle(slice(None))
    np.testing.assert_allclose(pca.variance, whole.explained_variance_ratio_)
    assert abs(cosine(pca.directions[0], torch.tensor(whole.components_[0]))) == pytest.approx(1)
    assert pca.directions[0] @ EFFECT > 0.9
    _, shares = first_components(effects, pca.directions[0], torch.tensor(chosen))
    expected = [oracle(rows).explained_variance_ratio_[0] for rows in chosen]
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


def on_half(found, half):
    return sum(sign * m.totals[half] / (m.halves[half] @ m.sizes) for sign, m in found.terms)
