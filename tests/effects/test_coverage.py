"""Every kind of interval, in seeded simulations at the sizes and dimensions of real runs."""

import numpy as np
import pytest
import torch
from scipy import stats

import mutatis
from mutatis.analyses.means import correlation
from mutatis.analyses.mediators.head_summary import no_interaction_fit
from mutatis.effects.estimators import (
    class_halves,
    cosine_interval,
    estimate,
    mean_cosine,
    norm_interval,
)
from mutatis.effects.geometry import PrincipalComponents, first_component_scores
from mutatis.effects.intervals import Interval, Resamples, mean_interval
from mutatis.effects.proportions import auc, proportion, proportion_difference
from mutatis.errors import MutatisWarning
from tests.pairs import many_pairs

pytestmark = pytest.mark.filterwarnings("ignore::mutatis.errors.MutatisWarning")

WIDTH = 768
# A few directions hold much of the noise, as in a model's vectors.
SPECTRUM = (np.arange(WIDTH) + 3.0) ** -0.5 / np.linalg.norm((np.arange(WIDTH) + 3.0) ** -0.5)
FIRST, SECOND = np.linalg.qr(np.random.default_rng(0).normal(size=(WIDTH, 2)))[0].T


def sentences(random, rows, mean_size):
    return np.repeat(np.arange(rows), random.geometric(1 / mean_size, rows))[:rows]


def normal(random, groups, *shape, shared=0.4):
    """Standard normal rows, of whose variance a sentence shares some."""
    common = random.standard_normal((groups.max() + 1, *shape), dtype=np.float32)[groups]
    own = random.standard_normal((len(groups), *shape), dtype=np.float32)
    return shared**0.5 * common + (1 - shared) ** 0.5 * own


def coverage(trial, truths, trials):
    random = np.random.default_rng(0)
    found = [trial(random) for _ in range(trials)]
    return np.mean(
        [[i.low <= t <= i.high for i, t in zip(each, truths, strict=True)] for each in found], 0
    )


def check(covered, most=0.98):
    assert (covered >= 0.92).all(), covered
    assert (covered <= most).all(), covered


@pytest.mark.parametrize(("rows", "size"), [(40, 1), (127, 1.2), (600, 2.5)])
def test_a_proportion(rows, size):
    rates = [0.5, 0.8, 0.95, 0.99, 0.995]

    def trial(random):
        groups = sentences(random, rows, size)
        latent = normal(random, groups)
        return [proportion(latent < stats.norm.ppf(rate), groups) for rate in rates]

    check(coverage(trial, rates, 500), most=[0.98, 0.98, 1, 1, 1])


def test_fewer_errors_never_lower_the_bound_and_none_give_the_exact_one():
    for size in (1, 2, 5, 20):
        groups = np.arange(600) // size
        lows = [proportion(np.arange(600) >= errors, groups).low for errors in range(30)]
        assert lows == sorted(lows, reverse=True)
        assert lows[0] == pytest.approx(stats.beta.ppf(0.025, 600 // size, 1))


@pytest.mark.parametrize(("rows", "size"), [(127, 1.2), (600, 2.5)])
def test_balanced_accuracy_auc_and_differences_with_a_rare_class(rows, size):
    cdf = stats.norm.cdf
    truths = [(cdf(0.3) + cdf(0.7)) / 2, cdf(0.5**0.5), 0.35, cdf(3.3 / 2**0.5), 0.01]

    def trial(random):
        groups, labels = sentences(random, rows, size), random.random(rows) < 0.87
        noise = normal(random, groups)
        return [
            proportion((noise + labels > 0.3) == labels, groups, classes=labels),
            auc(noise + labels, labels, groups),
            proportion_difference((cdf(noise) < 0.4) * 1.0 - (cdf(noise) > 0.95), groups),
            auc(noise + 3.3 * labels, labels, groups),
            proportion_difference(cdf(noise) < 0.01, groups),
        ]

    check(coverage(trial, truths, 500), most=[0.98, 0.98, 0.98, 1, 1])


@pytest.mark.parametrize(
    ("rows", "size"), [(20, 1), pytest.param(44, 1, marks=pytest.mark.slow), (160, 2)]
)
def test_means_medians_ratios_and_fits(rows, size):
    # The mean of exp(z) is as skewed as the ratios that mediation reports.
    truths = [0, np.exp(0.5), 1, 0.5, 0.5, 0.5, 0, 0.25]

    def trial(random):
        groups = sentences(random, rows, size)
        resamples, everything = Resamples(groups, count=400), np.ones(rows, dtype=bool)
        x = normal(random, groups).astype(float)
        y = 0.5 * x + 0.75**0.5 * normal(random, groups)
        effects = {"nie": x[:, None, None], "te": y, "nde": np.zeros((rows, 1, 1))}
        fit = no_interaction_fit(effects, resamples, everything)
        return [
            *(Interval(*each) for each in resamples.mean(np.column_stack([x, np.exp(x)])).T),
            Interval(*resamples.median(np.exp(x)[:, None])[:, 0]),
            resamples.smooth(np.divide, np.column_stack([y + 3, x + 6])),
            correlation(x, y, resamples, everything),
            *fit.itertuples(),
        ]

    check(coverage(trial, truths, 600))


def test_rows_that_are_taken_for_independent_cover_far_less():
    def trial(random):
        groups = np.arange(400) // 4
        values = normal(random, groups, shared=0.9)
        return [mean_interval(values)]

    assert coverage(trial, [0], 60) < 0.8


@pytest.mark.parametrize(
    "scales", [SPECTRUM, pytest.param(WIDTH**-0.5, marks=pytest.mark.slow)], ids=["uneven", "even"]
)
def test_cosines_and_norms_of_two_corpora(scales):
    """300 pairs with a 90% majority, where a naive cosine of 0.85 reads about 0.65."""
    cosine, samples = 0.85, []

    def trial(random):
        groups = [sentences(random, 300, 1.3) for _ in range(2)]
        groups[1] += groups[0].max() + 1
        labels = random.random((2, 300)) < 0.9
        halved = class_halves(np.r_[labels[0], 2 + labels[1]], np.concatenate(groups))
        found = []
        effects = FIRST, cosine * FIRST + (1 - cosine**2) ** 0.5 * SECOND
        for effect, group, label in zip(effects, groups, labels, strict=True):
            context = 1 + 3 * scales * normal(random, group - group.min(), WIDTH)
            own = effect + 2 * scales * random.standard_normal((300, WIDTH), dtype=np.float32)
            half = (label - 0.5)[:, None] * own
            outcomes = torch.tensor(np.stack([context + half, context - half], axis=1))
            found.append(estimate([outcomes], torch.tensor(label).long(), group, halved))
        a, b = found
        samples.append(naive := cosine_interval(a.naive, b.naive))
        norms = norm_interval(a.naive), norm_interval(a.paired)
        return [
            naive,
            cosine_interval(a.paired, b.paired),
            *norms,
            cosine_interval(a.paired, a.naive),
        ]

    check(coverage(trial, [cosine, cosine, 1, 1, 1], 200), most=[0.98, 0.98, 0.98, 0.98, 1])
    assert np.mean([each.sample for each in samples]) < 0.7
    assert np.mean([each.value for each in samples]) == pytest.approx(cosine, abs=0.01)


def test_the_first_component_and_the_mean_cosine():
    other = 0.6 * (FIRST + SECOND)
    moment = np.diag(4 * SPECTRUM**2) + np.outer(FIRST, FIRST) + np.outer(other, other)
    values, vectors = np.linalg.eigh(moment)
    start = PrincipalComponents(torch.tensor(vectors[:, -1:].T), torch.ones(1).double())

    def effects(random, groups):
        noise = 2 * SPECTRUM * normal(random, groups, WIDTH)
        return FIRST + noise + random.normal(size=(len(groups), 1)) * other

    many = effects(np.random.default_rng(1), np.arange(30_000))
    truths = [values[-1] / values.sum(), abs(vectors[:, -1] @ FIRST)]
    truths.append(np.mean(many @ FIRST / np.linalg.norm(many, axis=1)))

    def trial(random):
        groups = sentences(random, 150, 1.3)
        sample = torch.tensor(effects(random, groups))
        scores = first_component_scores(sample, start, groups)
        return [scores["pc1/variance"], scores["pc1/cosine_paired"], mean_cosine(sample, groups)]

    check(coverage(trial, truths, 200))


@pytest.mark.filterwarnings("default::mutatis.errors.MutatisWarning")
def test_too_few_groups_give_a_warning_and_one_gives_null():
    for values in ([0.2, 0.5, 0.9], [True, True, True]):
        with pytest.warns(MutatisWarning, match="fewer than 20"):
            assert mean_interval(values).low < mean_interval(values).high
        with pytest.warns(MutatisWarning, match="fewer than 20"):
            assert np.isnan(mean_interval(values, groups=["a"] * 3).low)
    with pytest.warns(MutatisWarning, match="fewer than 20"):
        effect = mutatis.treatment_effect(many_pairs(1), len)
    assert np.isnan([effect.paired.low, effect.naive.high]).all()
