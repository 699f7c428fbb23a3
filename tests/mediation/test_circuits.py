"""The analyses `paths` and `circuit`, as a user runs them."""

import json

import numpy as np
import pytest

import mutatis
from mutatis.analyses.circuits.circuit_summary import EdgeTally, faithfulness
from mutatis.errors import MutatisError
from mutatis.mediation.circuits.tracer import Tracer
from mutatis.models.loading import ModelSpec
from tests.agreement.planted import HEAD, LAYER, planted_model, toy_pairs
from tests.mediation.models import tiny

pytestmark = pytest.mark.filterwarnings("ignore::mutatis.errors.MutatisWarning")

PAIRS = [pair for pair in toy_pairs() if pair.feature == "gender"]
SMALL = {"sizes": [1, 2, 20], "random_circuits": 1, "audit_edges": 3, "audit_examples": 4}


@pytest.fixture(scope="module")
def toy():
    model = planted_model("gpt2")
    return {"model": model, "corpus": PAIRS, "feature": "gender", "max_examples": 24}


def test_paths_finds_the_planted_head_and_no_other(toy):
    result = mutatis.run("paths", **toy)
    expected = np.zeros((24, 3, 4))
    expected[:, LAYER, HEAD] = result.arrays["te"]
    assert (result.arrays["te"] > 3).all()
    np.testing.assert_allclose(result.arrays["nie"], expected, atol=1e-4)
    assert (result.metrics["all/top/layer"], result.metrics["all/top/head"]) == (LAYER, HEAD)


@pytest.mark.parametrize("method", ["eap", "eap_ig"])
def test_circuit_finds_the_planted_path_and_no_other(toy, method):
    result = mutatis.run("circuit", method=method, edges=2, **SMALL | {"random_circuits": 4}, **toy)
    edges, head = result.frame("edges"), f"{LAYER}.{HEAD}"
    expected = {("embedding", f"value:{head}"), (f"head:{head}", "logits")}
    assert set(zip(edges["sender"], edges["receiver"], strict=True)) == expected
    assert (edges["stability"] == 1).all()
    assert np.sort(np.abs(result.arrays["scores"]))[-3] < 1e-3
    assert result.metrics["held_out/n"] == 12
    assert result.metrics["held_out/faithfulness"] == pytest.approx(1, abs=1e-3)
    assert result.metrics["held_out/size_for_85"] == 2
    curve = result.frame("faithfulness").set_index(["kind", "size"])["value"]
    assert abs(curve["strongest", 1]) < 1e-3
    assert abs(curve["random", 2]) < 0.5


def prompts(*openings):
    ends = ["dijo que", "vio que", "de la casa vio que", "no dijo que"]
    return [(f"{x} el {end}", f"{x} la {end}", ("el", "la")) for x in openings for end in ends]


def test_held_out_prompts_choose_no_edge_and_a_run_resumes(monkeypatch, tmp_path):
    rows = [*prompts("Ayer", "Hoy"), ("Y el dijo", "Y la de la casa dijo", ("el", "la"))]
    settings = {"model": tiny("gpt2"), "edges": 60, **SMALL}
    result = mutatis.run("circuit", prompts=rows, **settings)
    assert result.metrics["all/n"] == len(rows)
    choosing = [rows[row] for row in np.flatnonzero(~result.arrays["held_out"])]
    alone = mutatis.run("circuit", prompts=choosing, holdout=0, resume=False, **settings)
    np.testing.assert_allclose(alone.arrays["scores"], result.arrays["scores"], atol=1e-5)
    assert "held_out/n" not in alone.metrics

    moved = mutatis.run("circuit", prompts=rows, edges_from=alone.save(tmp_path / "a"), **settings)
    for name in ("held_out", "circuit"):
        np.testing.assert_allclose(moved.arrays[name], result.arrays[name], atol=1e-5)
    measure = Tracer.measure

    def only_the_trial(self, what, examples, held=None, source=None):
        assert held is None
        return measure(self, what, examples)

    monkeypatch.setattr(Tracer, "measure", only_the_trial)
    assert mutatis.run("circuit", prompts=rows, **settings).metrics == result.metrics


def test_what_chose_the_edges_is_not_held_out_in_reverse_or_at_second_hand(tmp_path):
    rows, settings = prompts("Ayer", "Hoy"), {"model": tiny("gpt2"), "edges": 60, **SMALL}
    mirrored = [(b, a, candidates[::-1]) for a, b, candidates in rows]
    first = mutatis.run("circuit", prompts=rows + mirrored, **settings)
    held_out = first.arrays["held_out"].reshape(2, -1)
    np.testing.assert_array_equal(*held_out)
    second = mutatis.run(
        "circuit", prompts=mirrored, edges_from=first.save(tmp_path / "a"), **settings
    )
    np.testing.assert_array_equal(second.arrays["held_out"], held_out[0])
    with pytest.raises(MutatisError, match="took its edges from another run"):
        mutatis.run("circuit", prompts=rows, edges_from=second.save(tmp_path / "b"), **settings)


@pytest.mark.parametrize(("edges", "same", "share"), [(10**6, "full", 1), (0, "empty", 0)])
def test_all_edges_and_none(edges, same, share):
    settings = {"model": tiny("gpt_neox"), "prompts": prompts("Ayer")}
    result = mutatis.run("circuit", edges=edges, **SMALL, **settings)
    np.testing.assert_allclose(result.arrays["circuit"], result.arrays[same], atol=1e-5)
    assert result.metrics["all/faithfulness"] == pytest.approx(share, abs=1e-3)


def test_the_probability_difference():
    model, row = tiny("gpt2"), prompts("Ayer")[0]
    sets = (["el", "un"], ["la"])
    result = mutatis.run(
        "paths", model=model, prompts=[(*row[:2], sets)], metric="probability_difference"
    )
    found = model.network(**model.tokenizer(row[0], return_tensors="pt")).logits[0, -1].softmax(0)
    first, second = (sum(found[model.tokenizer.encode(f" {x}")] for x in each) for each in sets)
    expected = (second - first).item()
    assert result.arrays["probability_difference"][0, 0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"receiver": "query:9.9"}, "3 layers of 4 heads"),
        ({"receiver": ["logits", "mlp:1"]}, "logits alone"),
        ({"receiver": "key:0.1"}, "no head comes before key:0.1"),
        ({"model": "xlnet"}, "no tree of tokens"),
    ],
)
def test_refusals(settings, message):
    settings = settings | {"model": tiny(settings.get("model", "gpt2"))}
    with pytest.raises(MutatisError, match=message):
        mutatis.run("paths", prompts=prompts("Ayer"), **settings)


def test_gpt2_equals_the_reference_and_reads_greater_than(shared, public_data):
    model, path = ModelSpec("openai-community/gpt2").load(head=True), "reference/patching"
    rows = [*map(json.loads, (shared / path / "gpt2.jsonl").read_text().splitlines())]
    found = mutatis.run("paths", model=model, prompts=shared / path / "gpt2.jsonl", resume=False)
    np.testing.assert_allclose(found.arrays["nie"], [x["head_to_logits"] for x in rows], atol=5e-4)

    years = mutatis.run("paths", model=model, prompts="greater_than", max_examples=1, resume=False)
    tokenizer, prompt = model.tokenizer, years.examples[0]["prompt"]
    inputs = tokenizer(tokenizer.bos_token + prompt, return_tensors="pt")
    ids = tokenizer.convert_tokens_to_ids([f"{year:02}" for year in range(100)])
    each, year = model.network(**inputs).logits[0, -1].softmax(0)[ids], int(prompt[-17:-15])
    expected = (each[year + 1 :].sum() - each[: year + 1].sum()).item()
    assert years.arrays["probability_difference"][0, 0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("rows", [100, 500])
def test_the_intervals_cover(rows):
    random, hits = np.random.default_rng(0), []
    for _ in range(200):
        groups = np.sort(random.integers(rows * 2 // 3, size=rows))
        size = random.gamma(2, 0.5, rows)[groups] * random.gamma(4, 0.25, rows)
        outcomes = {
            "empty": 0 * size,
            "full": size,
            "circuit": size * random.normal(0.8, 0.3, rows),
        }
        share = faithfulness(outcomes, groups).interval()
        tally = EdgeTally(groups, 1, 0)
        tally.add(0, size[:, None])
        score = tally.intervals(np.array([0]))
        hits.append(
            [share.low <= 0.8 <= share.high, score["score_low"][0] <= 1 <= score["score_high"][0]]
        )
    assert (np.abs(np.mean(hits, 0) - 0.95) <= 0.035).all(), np.mean(hits, 0)
