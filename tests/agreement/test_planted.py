"""Both analyses find what was planted, and the controls find nothing."""

import json
from functools import partial

import numpy as np
import pytest
import torch

from mutatis.data.clozes import make_clozes
from mutatis.directions.search import alignment_search
from mutatis.mediation.engines import FastEngine
from mutatis.mediation.sweeps.nouns import agreement_losses
from mutatis.results.folder import read_csv
from tests.agreement.planted import DIRECTIONS, HEAD, LAYER, REST, planted_model, toy_pairs


def results(folder):
    return json.loads((folder / "metrics.json").read_text()), np.load(folder / "effects.npz")


def test_agreement_finds_the_head_and_the_layer_where_the_feature_moves(run, planted):
    folder = run("evaluate", "analysis=agreement", *planted, "max_examples=6")
    metrics, arrays = results(folder)
    te = arrays["te"]
    assert (te > 3).all()
    assert metrics["all/n"] == len(te) == len((folder / "examples.jsonl").read_text().splitlines())
    assert metrics["all/n"] == 6
    assert metrics["traced/all/n"] == 30
    assert metrics["traced/all/accuracy"] == 1
    assert metrics["all/share_all_heads"] == pytest.approx(1, abs=1e-4)
    assert (metrics["all/top/layer"], metrics["all/top/head"]) == (LAYER, HEAD)

    through = np.zeros((6, 3, 4))
    through[:, LAYER, HEAD] = te
    expected = {
        "nie": through,
        "nde": te[:, None, None] - through,
        "nie_layer": through.sum(2),
        "nde_layer": te[:, None] - through.sum(2),
        "nie_all": te,
        "nde_all": 0 * te,
        "residual_noun": te[:, None] * (np.arange(4) <= LAYER),
        "residual_target": te[:, None] * (np.arange(4) > LAYER),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(arrays[name], values, atol=1e-3, err_msg=name)
    for key in ("te", "nie_all", "nie_sum"):
        assert metrics[f"all/{key}"] == pytest.approx(te.mean(), abs=1e-3)

    examples = read_csv(folder / "tables/traced_examples.csv")
    far = examples[examples["distance"] == 4]
    assert metrics["traced/distance/4-7/n"] == len(far) > 0
    assert metrics["traced/distance/4-7/te"] == pytest.approx(far["te"].mean())


@pytest.mark.parametrize(
    ("planted", "feature"), [("bert", "gender"), ("gpt2", "number")], indirect=["planted"]
)
def test_steering_finds_the_direction_and_where_it_is_used(run, planted, feature):
    settings = f"feature={feature}", "analysis.das_steps=4"
    folder = run("evaluate", "analysis=steering", *planted, *settings)
    metrics, arrays = results(folder)
    table = read_csv(folder / "tables/layers.csv").set_index(["edit", "quantity"]).sort_index()

    def by_layer(edit, quantity, column="value"):
        return table.loc[edit, quantity].sort_values("layer")[column].to_numpy()

    assert metrics["all/accuracy"] == 1
    for name in ("paired", "naive", "correlational", "causal", "pc1", "das"):
        assert (arrays[f"direction_{name}"][: LAYER + 1] @ DIRECTIONS[feature].numpy() > 0.9).all()
    for name in ("paired", "naive", "correlational", "causal", "pc1", "das", "full"):
        assert by_layer(name, "flip_rate").tolist() == [1, 1, 0]
    assert by_layer("full", "shift") == pytest.approx([metrics["all/te"]] * 2 + [0], abs=1e-3)
    # After the head has copied it, the feature is still there to read, but is no longer used.
    assert by_layer("causal", "probe_accuracy").tolist() == [1, 1, 1]

    assert metrics["random/flip_rate"] == 0
    # Not quite 0: any step lengthens the vector, and the layer norm then shrinks the feature.
    assert abs(metrics["random/shift"]) < 0.1 * metrics["paired/shift"]
    assert np.abs(arrays["log_odds_leace"][:, : LAYER + 1]).max() < 0.05 * metrics["all/te"]
    assert metrics["all/other_te"] > 3
    assert metrics["paired/other_flip_rate"] == 0
    assert abs(metrics["paired/other_shift"]) < 0.01


def test_alignment_search_finds_the_direction_from_a_poor_start():
    model = planted_model("bert")
    pairs = [pair for pair in toy_pairs() if pair.feature == "gender"]
    tests = make_clozes(model, pairs, None, 0).tests[:4]
    start = 0.3 * DIRECTIONS["gender"] + REST[0]
    found = alignment_search(
        {0: start[None] / start.norm()},
        [tests] * 60,
        partial(agreement_losses, FastEngine(model)),
        0.15 / len(start) ** 0.5,
    )
    assert torch.dot(found[0][0], DIRECTIONS["gender"]).abs() > 0.98
