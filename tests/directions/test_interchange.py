import json

import numpy as np
import pytest
import torch

import mutatis
from mutatis import MutatisError
from mutatis.analyses.use.interchange_summary import Maps, interchange_result
from mutatis.corpus.prompts import PromptSpec
from mutatis.corpus.sources import fetch
from mutatis.effects.best_cells import as_sample, best_cells, spanning
from tests.tiny import tiny_model

ROWS = [
    {
        "prompt": {"det": "La", "noun": f" {noun}", "rest": rest},
        "counterfactual": {"det": "La", "noun": f" {noun}s nuevas", "rest": rest},
        "candidates": ["de", "la"],
    }
    for noun in ("casa", "vecina", "niña", "amiga", "mesa")
    for rest in (" que", " de la", " en el", " y una")
]


@pytest.fixture(scope="module")
def model():
    return tiny_model("llama")


@pytest.fixture(scope="module")
def result(model):
    return mutatis.run("interchange", model=model, prompts=ROWS, das_steps=12, rank=2)


def plain_odds(model, row, layer, region, vectors):
    network, tokenizer, seen = model.network, model.tokenizer, []
    block = network.model.layers[layer]
    first, second = (tokenizer.encode(f" {word}")[0] for word in row["candidates"])

    def odds(side):
        logits = network(torch.tensor([tokenizer.encode("".join(row[side].values()))])).logits
        return float(logits[0, -1, second] - logits[0, -1, first])

    def end(side):
        upto = list(row[side].values())[: 1 + list(row[side]).index(region)]
        return len(tokenizer.encode("".join(upto))) - 1

    def exchange(_, __, value):
        step = seen[0][0, end("counterfactual")] - value[0, end("prompt")]
        if vectors is not None:
            basis = torch.linalg.qr(vectors.T).Q
            step = step @ basis @ basis.T
        value[0, end("prompt")] += step

    with torch.no_grad():
        with block.register_forward_hook(lambda _, __, value: seen.append(value)):
            odds("counterfactual")
        before = odds("prompt")
        with block.register_forward_hook(exchange):
            return odds("prompt") - before


@pytest.mark.parametrize("method", ["full", "mean", "das"])
def test_every_cell_equals_plain_hooks(model, result, method):
    regions, directions = result.arrays["regions"].tolist(), result.directions
    assert regions == ["noun", "rest"]
    for (number, layer, column), found in np.ndenumerate(result.arrays[f"odds_{method}"]):
        own = directions.get(f"{method}/{regions[column]}")
        vectors = own and own[layer].vectors
        expected = plain_odds(model, result.examples[number], layer, regions[column], vectors)
        assert found == pytest.approx(expected, abs=2e-4)


def test_the_scores_reduce_the_maps(result):
    metrics, arrays = result.metrics, result.arrays
    prefers = arrays["log_odds"][:, :1, None] + arrays["odds_das"] > 0
    assert metrics["das/odds"] == pytest.approx(arrays["odds_das"].mean(0).max(1).mean())
    assert metrics["das/iia"] == pytest.approx(prefers.mean(0).max(1).mean())
    assert metrics["das/selectivity"] == pytest.approx(
        metrics["das/odds"] - metrics["das/control_odds"]
    )
    assert metrics["das/odds"] > metrics["random/odds"]
    assert result.directions["das"][0].rank == 2


def test_mirrored_prompts_do_not_cancel_the_mean(model, result):
    mirrored = [
        {"prompt": x["counterfactual"], "counterfactual": x["prompt"], "candidates": ["la", "de"]}
        for x in ROWS
    ]
    rows = [(ROWS, mirrored)[k % 2][k] for k in range(len(ROWS))]
    found = mutatis.run(
        "interchange", model=model, prompts=rows, methods=["mean"], selectivity=False
    )
    torch.testing.assert_close(*(x.directions["mean/noun"][0].vectors for x in (found, result)))


def test_an_earlier_runs_directions_are_tested_only_on_unseen_texts(model, result, tmp_path):
    rows, folder = [row | {"split": "test"} for row in ROWS], result.save(tmp_path / "first")
    again = mutatis.run("interchange", model=model, prompts=rows, directions_from=folder)
    assert sum(again.skipped["interchange"].values()) == result.metrics["pairs/train"]
    for name in ("odds_das", "control_odds_das"):
        np.testing.assert_allclose(again.arrays[name], result.arrays[name], atol=1e-4)
    with pytest.raises(MutatisError, match="other weights"):
        mutatis.run(
            "interchange", model=tiny_model("llama", 1), prompts=rows, directions_from=folder
        )


@pytest.mark.parametrize("family", ["gpt2", "bert"])
def test_both_engines_agree_on_a_corpus(family):
    settings = {"corpus": "sample", "feature": "number", "max_pairs": 80, "max_examples": 3}
    fast, slow = (
        mutatis.run("interchange", model=tiny_model(family), das_steps=2, engine=engine, **settings)
        for engine in ("fast", "reference")
    )
    assert "noun" in fast.arrays["regions"]
    for name in ("odds_correlational", "odds_das", "control_odds_full"):
        np.testing.assert_allclose(fast.arrays[name], slow.arrays[name], atol=2e-3)


def test_every_task_of_causalgym_holds_out_its_texts(shared, monkeypatch):
    monkeypatch.setenv("MUTATIS_DATA", str(shared / "data"))
    tasks = json.loads(fetch("causalgym", "data/templates/syntaxgym.json").read_bytes())
    assert len(tasks) == 29
    for name in tasks:
        texts = {"train": [], "test": []}
        for each in PromptSpec("causalgym", task=name).load().prompts:
            assert list(each.prompt) == list(each.counterfactual)
            texts[each.extra["split"]] += ["".join(side.values()) for side in each.sides]
        assert [len(each) for each in texts.values()] == [400, 100]
        assert set(texts["train"]).isdisjoint(texts["test"])
        assert not any("  " in text or "{" in text for text in texts["train"])


@pytest.mark.slow
def test_pythia_gives_causalgyms_published_odds(shared, monkeypatch):
    monkeypatch.setenv("MUTATIS_DATA", str(shared / "data"))
    published = {"full": 3.94, "mean": 3.91, "probe": 4.02}
    found = mutatis.run(
        "interchange", task="filler_gap_obj", methods=[*published], selectivity=False
    )
    for method, odds in published.items():
        assert found.metrics[f"{method}/odds"] == pytest.approx(odds, abs=0.4)


@pytest.mark.parametrize("gap", [0.0, 0.15, 1.0])
def test_the_best_regions_interval_covers(gap):
    """At CausalGym's size. With no gap all regions tie, and a plain interval would never cover."""
    random, groups, covered = np.random.default_rng(0), np.arange(100) // 2, 0
    truth = np.zeros((6, 8))
    truth[:, 0] = gap
    for seed in range(200):
        values = (
            truth + random.normal(size=(50, 6, 8)).repeat(2, 0) + random.normal(size=(100, 1, 1))
        )
        found = spanning(*(as_sample(each, groups) for each in best_cells(values, groups, seed)))
        covered += found.low <= gap <= found.high
    assert covered >= 184


def test_the_best_method_allows_for_the_choice_and_a_tie_is_called_one():
    random, methods = np.random.default_rng(0), ("das", "probe", "mean", "pca", "random", "full")

    def result(odds):
        maps = Maps(odds, {}, np.zeros((30, 2)), np.arange(30), ["noun"])
        return interchange_result(maps, "", 0)

    noise = {method: random.normal(size=(30, 1, 1)) for method in methods}
    found = result(noise)
    best = found.tables["ranking"].iloc[0]
    own = max(
        (found.by_item[f"{x}/held_out_odds"].sample for x in methods), key=lambda x: x.estimate
    )
    assert best["low"] < own.interval().low < best["value"] == pytest.approx(own.estimate)
    assert "in a tie with" in result(dict.fromkeys(methods[:2], noise["das"])).finding
