"""mBERT on the released pairs, against results from plain transformers and scikit-learn."""

import json

import numpy as np
import pytest
from transformers import AutoModel, AutoTokenizer

SIDES = ("text", "counterfactual")
WHOLE = ["corpus=amini_ancora", "max_pairs=null", "val_fraction=0"]


@pytest.fixture
def reference(shared, monkeypatch):
    monkeypatch.setenv("MUTATIS_DATA", str(shared / "data"))
    return json.loads((shared / "reference/probes-mbert.json").read_text())["gender"]


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


def test_a_few_pairs_against_plain_transformers(run, reference):
    folder = run("evaluate", "analysis=ate", "corpus=amini_ancora", "max_pairs=12")
    name = "google-bert/bert-base-multilingual-cased"
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
    effects = []
    for pair in map(json.loads, (folder / "examples.jsonl").read_text().splitlines()):
        sides = {}
        for key, value, span in zip(SIDES, ("from", "to"), pair["spans"]["focus"], strict=True):
            encoded = tokenizer(pair[key], return_tensors="pt")
            tokens = sorted({encoded.char_to_token(char) for char in range(*span)})
            sides[pair[value]] = model(**encoded).last_hidden_state[0, tokens].mean(0).detach()
        effects.append(sides["Masc"] - sides["Fem"])
    assert len(effects) == 12
    paired = np.load(folder / "effects.npz")["paired"]
    np.testing.assert_allclose(paired, np.mean(effects, axis=0), atol=1e-4)


# These share one encoding of the corpus, which is nearly all their time.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("probe", "position"),
    [
        ("logreg", "focus"),
        ("svm", "cls"),
        ("logreg", "cls"),
        ("svm", "focus"),
    ],
)
def test_probe_accuracies(run, reference, probe, position):
    job = ["train", *WHOLE, f"probe={probe}", f"position={position}"]
    by_data = {data: metrics(run(*job, f"data={data}")) for data in ("original", "augmented")}
    for name, expected in reference[f"{probe}/{position}"].items():
        data, test_set = name.split("->")
        assert by_data[data][f"test/{test_set}/accuracy"] == pytest.approx(expected, abs=0.02)
    # The reference keeps a training pair whose two sides are the same text, which we count.
    found = by_data["original"]
    assert [found["pairs/train"] + found["skipped/corpus"], found["pairs/test"]] == reference["n"]


@pytest.mark.slow
def test_cosines_and_principal_components(run, reference):
    found = metrics(run("evaluate", "analysis=ate", *WHOLE))
    found |= metrics(run("evaluate", "analysis=geometry", *WHOLE))
    expected = {
        "cosine/paired_naive": reference["cos"]["paired/naive"],
        "pc1/variance": reference["pc1_variance"],
        "pc1/cosine_paired": reference["cos_pc1_paired"],
    }
    assert {key: found[f"{key}_sample"] for key in expected} == pytest.approx(expected, abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ["paired", "naive"])
def test_cosines_across_corpora(run, reference, estimator):
    found = metrics(run("evaluate", "analysis=ate", "analysis.compare=[amini_gsd]", *WHOLE))
    expected = reference["cos"][f"{estimator}/{estimator}"]
    assert found[f"cosine/{estimator}/amini_ancora_amini_gsd"] == pytest.approx(expected, abs=0.005)
