"""Differences between runs, against SciPy and against seeded data of known truth."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr

from mutatis.effects import differences, intervals
from mutatis.effects.differences import (
    LEAST_P,
    holm,
    paired_difference,
    permutation_p,
    sign_flip_p,
    unpaired_difference,
)
from mutatis.effects.samples import Sample

pytestmark = pytest.mark.filterwarnings("ignore::mutatis.errors.MutatisWarning")
TRIALS = 200
_SIZES = np.random.default_rng(0).integers(1, 6, 50)


def alone(values, kind="mean"):
    return Sample(np.asarray(values, dtype=float), np.arange(len(values)), kind)


def test_sign_flips_match_scipys_exact_test_of_the_sentences_sums():
    random = np.random.default_rng(0)
    groups, changes = np.arange(33) % 11, random.normal(0.3, size=33)
    exact = stats.permutation_test(
        (np.bincount(groups, changes),), np.sum, permutation_type="samples"
    )
    assert 0.02 < exact.pvalue < 0.5
    assert sign_flip_p(changes, groups) == pytest.approx(exact.pvalue, abs=0.012)


def test_sign_flips_of_hits_are_mcnemars_exact_test():
    changes = [1] * 20 + [-1] * 9 + [0] * 71
    assert sign_flip_p(changes, range(100)) == pytest.approx(
        stats.binomtest(20, 29).pvalue, abs=0.007
    )
    assert sign_flip_p([1] * 40, range(40)) == LEAST_P
    assert sign_flip_p([0] * 40, range(40)) == 1


def test_permutations_match_scipys_and_fishers_exact_tests():
    random = np.random.default_rng(1)
    a, b = random.normal(size=8), random.normal(1.5, 2, size=6)
    exact = stats.permutation_test(
        (a, b),
        lambda x, y, axis: abs(stats.ttest_ind(x, y, axis=axis, equal_var=False).statistic),
        alternative="greater",
    )
    assert permutation_p(alone(a), alone(b)) == pytest.approx(exact.pvalue, abs=0.012)
    for table in ([[16, 4], [10, 10]], [[3, 0], [0, 3]], [[9, 0], [9, 0]]):
        first, second = (alone([1] * hits + [0] * misses, "rate") for hits, misses in table)
        fisher = stats.fisher_exact(table).pvalue
        assert unpaired_difference(first, second).p == pytest.approx(fisher, abs=0.012)


def test_holm_matches_a_worked_example_and_passes_over_nan():
    found = holm([0.01, np.nan, 0.04, 0.03, 0.005, 0.9])
    np.testing.assert_allclose(found, [0.04, np.nan, 0.09, 0.09, 0.025, 0.9])
    assert holm([0.6, 0.7]).tolist() == [1, 1]


def test_one_sentence_gives_no_interval_and_no_p():
    first, second = (Sample(np.array([1.0, x]), np.zeros(2)) for x in (2.0, 4.0))
    for found in (paired_difference(first, second), unpaired_difference(first, second)):
        assert found.value == 1
        assert np.isnan([found.low, found.high, found.p]).all()


def draw(random, kind, shift, is_paired):
    """Two samples, and their true difference. A run's luck is shared by a sentence's rows."""
    samples, groups = [], np.repeat(np.arange(len(_SIZES)), _SIZES)
    for side in (0, 1):
        if not (side and is_paired):
            groups = groups[: len(groups) // (1 + side)]
            common, is_rare = random.normal(size=groups[-1] + 1), random.random(len(groups)) < 0.3
            by = 2 + random.normal(0, 0.3, len(groups))
        luck = 0.8 * common + 0.5 * random.normal(size=len(common))
        normal = luck[groups] + 0.11**0.5 * random.normal(size=len(groups)) + side * shift
        values, more = {
            "mean": (normal, None),
            "ratio": (normal + by, by),
            "rate": (normal > -1, None),
            "balanced_rate": (normal > is_rare - 1.0, is_rare),
        }[kind]
        samples.append(Sample(values.astype(float), groups, kind, more))
    common, rare = ndtr(1 + shift) - ndtr(1), ndtr(shift) - 0.5
    truth = {
        "mean": shift,
        "ratio": shift / 2,
        "rate": common,
        "balanced_rate": (common + rare) / 2,
    }
    return *samples, truth[kind]


@pytest.mark.filterwarnings("ignore:Precision loss")
@pytest.mark.parametrize("kind", ["mean", "ratio", "rate", "balanced_rate"])
@pytest.mark.parametrize("is_paired", [True, False])
def test_intervals_cover_and_tests_have_their_size_and_power(kind, is_paired, monkeypatch):
    """Over 200 trials a share of 0.05 has a standard error of 0.015. Three are allowed."""
    monkeypatch.setattr(differences, "DRAWS", 500)
    monkeypatch.setattr(
        differences, "_deals", differences.lru_cache(differences._deals.__wrapped__)
    )
    draws = {size: intervals.Resamples(range(size), count=300).draws for size in range(20, 51)}
    monkeypatch.setattr(intervals.Resamples, "draws", property(lambda self: draws[self.size]))
    random = np.random.default_rng(0)
    test = paired_difference if is_paired else unpaired_difference
    covered, rejected, by_oracle, estimates = [], [], [], []
    for _ in range(TRIALS):
        first, second, truth = draw(random, kind, 0.55 if is_paired else 0.7, is_paired)
        found = test(first, second)
        covered.append(found.low <= truth <= found.high)
        estimates.append((found.value, found.high - found.low))
        rejected.append(found.p < 0.05)
        by_oracle.append(
            [np.bincount(s.groups, s.values) / np.bincount(s.groups) for s in (first, second)]
        )
    oracle = (stats.ttest_rel if is_paired else stats.ttest_ind)(
        *zip(*by_oracle, strict=True), axis=1
    )
    values, widths = np.transpose(estimates)
    assert np.mean(covered) >= 0.92
    assert widths.mean() <= (1.5 if kind.endswith("rate") else 1.2) * 3.92 * values.std()
    assert np.mean(rejected) >= max(0.3, np.mean(oracle.pvalue < 0.05) - 0.15)
    null = [test(*draw(random, kind, 0, is_paired)[:2]).p < 0.05 for _ in range(TRIALS)]
    assert np.mean(null) == pytest.approx(0.05, abs=0.045)
