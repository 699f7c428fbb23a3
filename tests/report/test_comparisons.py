import pytest

from mutatis.report.comparisons import headline, headline_comparisons, layer_curves, read_scores
from mutatis.report.runs import find_runs
from tests.report.synthetic import probe_run


def rows_of(folder):
    return headline_comparisons(read_scores(find_runs([folder])))


def augmented(row):
    return {kind: score.tests["augmented"].value for kind, score in row.scores.items()}


def test_twins_share_a_row_wherever_their_corpus_is_stored(tmp_path):
    probe_run(tmp_path / "a", "correlational", 0.874, 0.638)
    probe_run(tmp_path / "b", "causal", 0.76, 0.724)
    (row,) = rows_of(tmp_path)
    assert augmented(row) == {"correlational": 0.638, "causal": 0.724}
    assert (row.panel, row.label) == ("Gender · AnCora", "alpha · logistic")
    assert "accuracy 0.874 (majority class 0.840), but 0.638 once" in headline([row])
    assert headline([row]).endswith("the causal probe scores 0.724.")


@pytest.mark.parametrize(
    ("change", "stated"),
    [
        ({"corpus": "gsd"}, "Spanish GSD"),
        ({"corpus": "AnCora", "checksum": "of a namesake"}, "files="),
        ({"model": "beta"}, "beta"),
        ({"model": "alpha-untrained"}, "untrained"),
        ({"checksum": "bb"}, "files="),
        ({"pairs": "of another lexicon"}, "pairs="),
        ({"max_pairs": None}, "max_pairs=null"),
        ({"weights": "saved over"}, "weights="),
        ({"C": 0.1}, "C=0.1"),
        ({"seed": 1}, "seed=1"),
        ({"layer": 6}, "layer=6"),
        ({"trained_on": "own"}, "trained on own"),
        ({"trained_on": "ancora"}, "stored"),
    ],
)
@pytest.mark.parametrize("kind", ["causal", "correlational"])
def test_runs_that_differ_are_neither_averaged_nor_paired(tmp_path, change, stated, kind):
    probe_run(tmp_path / "a", "causal", augmented=0.7)
    probe_run(tmp_path / "b", kind, augmented=0.9, **change)
    names = {max(augmented(r).values()): f"{r.panel} {r.label}" for r in rows_of(tmp_path)}
    assert set(names) == {0.7, 0.9}
    assert stated in names[0.9]
    assert names[0.7] != names[0.9]


def test_a_repeat_counts_once_unless_its_numbers_differ(tmp_path):
    probe_run(tmp_path / "a", augmented=0.7)
    probe_run(tmp_path / "b", augmented=0.7)
    assert len(rows_of(tmp_path)) == 1
    probe_run(tmp_path / "c", augmented=0.75)
    rows = rows_of(tmp_path)
    assert [augmented(row)["causal"] for row in rows] == [0.7, 0.75]
    assert "rerun" in rows[1].label


def test_a_causal_probe_of_matched_size_meets_the_same_correlational_one(tmp_path):
    probe_run(tmp_path / "a", "correlational", augmented=0.6)
    probe_run(tmp_path / "b", augmented=0.7, match_size=True)
    probe_run(tmp_path / "c", augmented=0.8)
    full, matched = rows_of(tmp_path)
    assert augmented(full) == {"correlational": 0.6, "causal": 0.8}
    assert augmented(matched) == {"correlational": 0.6, "causal": 0.7}
    assert "matched size" in matched.label


def test_an_approximate_kernel_is_named(tmp_path):
    probe_run(tmp_path / "a", "correlational", augmented=0.6)
    probe_run(tmp_path / "b", augmented=0.7, approximate=True)
    probe_run(tmp_path / "c", augmented=0.8)
    assert [row.variant for row in rows_of(tmp_path)] == ["", "approximate kernel"]


def test_a_search_shows_the_best_on_validation_not_on_test(tmp_path):
    trials = {0.01: (0.6, 0.95), 0.1: (0.9, 0.7), 1.0: (0.8, 0.8), 10.0: (0.7, 0.9)}
    for C, (validation, test) in trials.items():
        probe_run(tmp_path / str(C), augmented=test, C=C, validation=validation)
    (row,) = rows_of(tmp_path)
    assert augmented(row) == {"causal": 0.7}
    assert "C=0.1 (best of 4)" in row.label


def test_a_search_with_no_validation_set_shows_every_trial(tmp_path):
    for C in (0.01, 0.1, 1.0, 10.0):
        probe_run(tmp_path / str(C), C=C)
    assert len(rows_of(tmp_path)) == 4


def test_curves_come_from_whole_runs_and_from_single_layers(tmp_path):
    probe_run(tmp_path / "all", "correlational", augmented=0.8, layer="all")
    for layer in (0, 4, 8, 12):
        probe_run(tmp_path / str(layer), "causal", augmented=0.6 + layer / 100, layer=layer)
    probe_run(tmp_path / "lone", corpus="gsd")
    (curve,) = layer_curves(read_scores(find_runs([tmp_path])))
    assert [row.layer for row in curve] == list(range(13))
    assert augmented(curve[4]) == pytest.approx({"correlational": 0.72, "causal": 0.64})
    assert augmented(curve[5]) == pytest.approx({"correlational": 0.73})
    assert [row.layer for row in rows_of(tmp_path)] == [12, 12]


def test_the_headline_is_the_largest_fall_and_claims_none_that_is_not_there(tmp_path):
    probe_run(tmp_path / "a", "correlational", 0.9, 0.95)
    assert "and 0.950 once" in headline(rows_of(tmp_path))
    probe_run(tmp_path / "b", "correlational", 0.85, 0.51, position="cls")
    assert "but 0.510 once" in headline(rows_of(tmp_path))
    probe_run(tmp_path / "c", "correlational", 0.99, 0.5, model="alpha-untrained")
    probe_run(tmp_path / "d", "correlational", 0.99, 0.5, corpus="sample")
    assert "but 0.510 once" in headline(rows_of(tmp_path))


def test_the_headline_passes_over_a_probe_that_starts_below_its_majority_class(tmp_path):
    probe_run(tmp_path / "a", "correlational", 0.83, 0.45)
    probe_run(tmp_path / "b", "causal")
    assert headline(rows_of(tmp_path)).startswith("No correlational probe here beats")
    probe_run(tmp_path / "c", "correlational", 0.9, 0.85, model="beta")
    assert "beta’s focus word with accuracy 0.900" in headline(rows_of(tmp_path))


def test_stored_probes_are_twins_only_if_trained_on_the_same_pairs(tmp_path):
    probe_run(tmp_path / "a", "correlational", augmented=0.6, trained_on="gsd", training_set="x")
    probe_run(tmp_path / "b", augmented=0.7, trained_on="gsd", training_set="x")
    probe_run(tmp_path / "c", augmented=0.8, trained_on="gsd", training_set="y")
    twins, lone = rows_of(tmp_path)
    assert augmented(twins) == {"correlational": 0.6, "causal": 0.7}
    assert augmented(lone) == {"causal": 0.8}
    assert "training_set=y" in lone.label


def test_rows_of_a_panel_state_every_setting_in_which_they_differ(tmp_path):
    probe_run(tmp_path / "a")
    probe_run(tmp_path / "b", model="beta", weights="other", C=10.0, seed=1, pairs="of seed 1")
    labels = [row.label for row in rows_of(tmp_path)]
    assert labels == ["alpha · logistic · C=1, seed=0", "beta · logistic · C=10, seed=1"]


def test_cross_validated_probes_have_a_row_of_their_own(tmp_path):
    probe_run(tmp_path / "a", "correlational")
    probe_run(tmp_path / "b", folds=5)
    assert [row.label for row in rows_of(tmp_path)] == [
        "alpha · logistic",
        "alpha · logistic · 5 folds",
    ]
