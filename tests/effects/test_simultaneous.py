"""The strongest of many, in seeded simulations."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from mutatis.analyses.mediators.top_neurons import top_neurons
from mutatis.effects.few_groups import gathering_warnings, interval_of
from mutatis.effects.intervals import Resamples, mean_interval
from mutatis.effects.proportions import proportion
from mutatis.effects.simultaneous import simultaneous
from mutatis.errors import MutatisWarning

CELLS, TRIALS = 144, 200


def noise(random, rows, is_skewed):
    """Heads differ much in scale, and share some of their noise."""
    normal = 0.8 * random.normal(size=(rows, CELLS)) + 0.6 * random.normal(size=(rows, 1))
    values = np.exp(0.7 * normal) - np.exp(0.7**2 / 2) if is_skewed else normal
    return values * np.geomspace(1, 0.2, CELLS)


@pytest.mark.parametrize("rows", [20, 30, 200])
@pytest.mark.parametrize(("effect", "is_skewed"), [(0, False), (0.5, False), (0.5, True)])
def test_the_strongest_cell_s_interval_covers(rows, effect, is_skewed):
    random, resamples = np.random.default_rng(0), Resamples(np.arange(rows), count=400)
    truth, covered = effect * (np.arange(CELLS) % 12 == 0), []
    for _ in range(TRIALS):
        value, low, high = simultaneous(resamples, truth + noise(random, rows, is_skewed))
        top = np.abs(value).argmax()
        covered.append(low[top] <= truth[top] <= high[top])
    assert np.mean(covered) >= 0.92


def test_a_plain_interval_would_not_cover_and_a_clear_effect_still_shows():
    random, resamples = np.random.default_rng(0), Resamples(np.arange(30), count=400)
    missed = []
    for _ in range(40):
        values = random.normal(size=(30, CELLS))
        _, low, high = resamples.mean(values[:, np.abs(values.mean(0)).argmax()])
        missed.append(not low <= 0 <= high)
        values[:, 7] += 1.5
        assert simultaneous(resamples, values)[1, 7] > 0
    assert np.mean(missed) > 0.5


def test_the_margin_is_sidak_s_for_independent_cells_and_student_s_for_copies_of_one():
    values = np.random.default_rng(0).normal(size=(400, CELLS))
    resamples, errors = Resamples(np.arange(400)), stats.sem(values)
    value, _, high = simultaneous(resamples, values)
    sidak = stats.t.isf((1 - 0.95 ** (1 / CELLS)) / 2, 399)
    assert (high - value) / errors == pytest.approx(sidak, rel=0.04)
    value, _, high = simultaneous(resamples, values[:, [0] * CELLS])
    assert (high - value) / errors[0] == pytest.approx(stats.t.isf(0.025, 399), rel=0.06)


def test_the_unit_is_the_group_and_a_cell_counts_only_its_own_rows():
    values = np.random.default_rng(0).normal(size=(40, 2, 3))
    values[30:, 0, 0], values[1:, 0, 1], values[:, 0, 2] = np.nan, np.nan, np.nan
    found = simultaneous(Resamples(np.arange(40)), values)
    assert found[0, 0, :2] == pytest.approx([values[:30, 0, 0].mean(), values[0, 0, 1]])
    assert np.isnan(found[1:, 0, 1:]).all()
    assert np.isfinite(found[:, 1]).all()
    thrice = simultaneous(Resamples(np.arange(120) // 3), values.repeat(3, axis=0))
    np.testing.assert_allclose(thrice, found)


def test_the_best_of_several_rates_or_medians_is_covered():
    random, groups, covered = np.random.default_rng(0), np.arange(40), []
    for _ in range(TRIALS):
        hits, values = random.random((40, 7)) < 0.3, random.normal(size=(40, 30))
        rate = proportion(hits[:, hits.mean(0).argmax()], groups, among=7)
        _, low, high = Resamples(groups).median(values[:, [np.median(values, 0).argmax()]], 30)
        covered.append([rate.low <= 0.3 <= rate.high, low[0] <= 0 <= high[0]])
    assert (np.mean(covered, axis=0) >= 0.92).all()


def test_what_the_top_neurons_carry_is_covered_where_none_has_an_effect():
    random, groups, covered = np.random.default_rng(0), np.arange(30), []
    for _ in range(TRIALS):
        effects = random.normal(size=(30, 3, 100))
        sweep = SimpleNamespace(
            files={
                "nie": SimpleNamespace(shape=(3, 100), chunks=partial(iter, [(slice(30), effects)]))
            },
            sign=lambda: 1,
            joint=lambda masks, _, rows, x=effects: np.einsum("eln,sln->es", x[rows], masks),
        )
        found = [top_neurons(sweep, 0.05, groups, 0, hold_out) for hold_out in (True, False)]
        lows = [simultaneous(Resamples(groups), x.together, None, x.inflation)[1] for x in found]
        covered.append([low.max() <= 0 for low in lows])
    held_out, where_chosen = np.mean(covered, axis=0)
    assert held_out >= 0.96  # the upper tail alone
    assert where_chosen < 0.1


def test_a_warning_names_the_intervals_that_rest_on_few_groups():
    with pytest.warns(MutatisWarning) as caught, gathering_warnings():  # noqa: PT031
        for name, rows in {"all/te": 30, "filtered/te": 9, "filtered/nie": 8}.items():
            with interval_of(name):
                mean_interval(np.arange(rows))
    (message,) = (str(each.message) for each in caught)
    assert message.endswith("too few to be reliable: filtered/te and 1 like it (8)")
