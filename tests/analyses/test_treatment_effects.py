"""Each analysis, through the command line, against plain transformers on a tiny model."""

import json

import numpy as np
import pytest
import torch
from scipy.stats import entropy

from mutatis.corpus.adjectives import bundled_adjectives, read_adjectives
from mutatis.corpus.jsonl import read_jsonl
from mutatis.corpus.pair_files import read_pairs
from mutatis.models.loading import ModelSpec
from mutatis.results.folder import read_csv


@pytest.fixture
def model(tiny_bert):
    return ModelSpec(str(tiny_bert)).load(head=True)


@pytest.fixture
def evaluate(run, tiny_bert):
    def evaluate(*settings):
        folder = run(
            "evaluate", "corpus=sample", "max_pairs=40", f"model.name={tiny_bert}", *settings
        )
        splits = {"train": [], "test": []}
        rows = read_jsonl(folder / "pairs.jsonl")
        for (_, row), pair in zip(rows, read_pairs(folder / "pairs.jsonl"), strict=True):
            splits[row["split"]].append(pair)
        return folder, json.loads((folder / "metrics.json").read_text()), splits

    return evaluate


def sides(model, pair, position, masks=0):
    """[side, token, width]: the word's last-layer vectors, or those of masks in its place."""
    found = []
    for text, span in zip(pair.texts, pair.spans[position], strict=True):
        encoded = model.tokenizer(text)
        ids, first = encoded["input_ids"], encoded.char_to_token(span[0])
        stop = (
            max(i for i, (a, b) in enumerate(encoded.encodings[0].offsets) if a < span[1] and b) + 1
        )
        if masks:
            ids, stop = (
                ids[:first] + [model.tokenizer.mask_token_id] * masks + ids[stop:],
                first + masks,
            )
        vectors = model.network.bert(torch.tensor([ids])).last_hidden_state[0, first:stop]
        found.append(vectors if masks else vectors.mean(dim=0, keepdim=True))
    return torch.stack(found)


def paired(pairs, vectors):
    return torch.stack(
        [
            (v[0] - v[1]) * (1 if p.source == "Masc" else -1)
            for p, v in zip(pairs, vectors, strict=True)
        ]
    )


def test_ate_and_geometry_equal_the_plain_computation(evaluate, model):
    folder, metrics, splits = evaluate("analysis=ate", "layer=all", "analysis.keep_vectors=true")
    pairs, arrays = splits["train"], np.load(folder / "effects.npz")
    vectors = torch.stack([sides(model, pair, "focus")[:, 0] for pair in pairs])
    masculine = torch.tensor([pair.source == "Masc" for pair in pairs])
    effects, naive = (
        paired(pairs, vectors),
        vectors[masculine, 0].mean(0) - vectors[~masculine, 0].mean(0),
    )
    np.testing.assert_allclose(arrays["individual"], effects, atol=1e-4)
    np.testing.assert_allclose(arrays["paired"], effects.mean(0), atol=1e-4)
    np.testing.assert_allclose(arrays["naive_layers"][-1], naive, atol=1e-4)
    with_det = [pair for pair in pairs if "det" in pair.spans]
    det = paired(with_det, [sides(model, pair, "det")[:, 0] for pair in with_det]).mean(0)
    expected = torch.cosine_similarity(det, effects.mean(0), dim=0).item()
    assert metrics["cosine/paired/focus_det_sample"] == pytest.approx(expected, abs=1e-4)

    _, metrics, _ = evaluate("analysis=geometry", "layer=all")
    spectrum = torch.linalg.svdvals(effects).square().numpy()
    assert metrics["pc1/variance_sample"] == pytest.approx(spectrum[0] / spectrum.sum(), abs=1e-4)


@pytest.mark.drawn
def test_a_layer_where_nothing_differs_is_undefined_not_zero(evaluate):
    for analysis, quantity in (("ate", "cosine/paired_naive"), ("geometry", "pc1/variance")):
        folder, _, _ = evaluate(f"analysis={analysis}", "position=cls", "layer=all")
        rows = read_csv(folder / "tables/layers.csv").query(f"quantity == '{quantity}'")
        assert rows["sample"].isna().tolist() == [True, False, False]


def test_masked_equals_the_plain_computation(evaluate, model):
    _, metrics, splits = evaluate("analysis=masked")
    for position in ("det", "adj", "focus"):
        train, test = ([p for p in splits[s] if position in p.spans] for s in ("train", "test"))
        shift = paired(train, [sides(model, pair, position, masks=1) for pair in train]).mean(0)
        for added, scale in (("none", 0), ("paired", 1)):
            distances = []
            for pair in test:
                original, wanted = sides(model, pair, position, masks=1)
                moved = original + scale * (shift if pair.target == "Masc" else -shift)
                p, q = (model.network.cls(h)[0].softmax(-1).double() for h in (wanted, moved))
                distances.append((entropy(p, q) + entropy(q, p)) / 2)
            key = f"{position}/{added}/symmetric_kl"
            assert metrics[key] == pytest.approx(np.mean(distances), rel=1e-3)


def test_adjectives_equal_the_plain_computation(evaluate, model):
    folder, metrics, splits = evaluate(
        "analysis=adjectives", "analysis.adjectives=[la/el,rápido/de]"
    )
    pairs = [pair for pair in splits["train"] if "adj" in pair.spans]

    def probability(pair, form):
        ids = model.tokenizer(f" {form}", add_special_tokens=False)["input_ids"]
        predictions = model.network.cls(sides(model, pair, "adj", masks=len(ids))).softmax(-1)
        return predictions[:, range(len(ids)), ids].prod(dim=-1)

    for forms in (["la", "el"], ["rápido", "de"]):
        scores = [sum(probability(pair, form) for form in forms).log() for pair in pairs]
        expected = np.median(paired(pairs, scores))
        assert metrics[f"effect/{forms[0]}"] == pytest.approx(expected, abs=1e-4)
    assert read_csv(folder / "tables/adjectives.csv")["single_token"].tolist() == [True, False]


@pytest.mark.parametrize("language", ["es", "fr", "it"])
def test_each_language_has_thirty_adjectives(language):
    gender, number = (bundled_adjectives(language, feature) for feature in ("gender", "number"))
    assert len(gender) == 30
    assert all(set(few) <= set(every) for few, every in zip(gender, number, strict=True))


def test_a_spreadsheet_of_adjectives_is_read(tmp_path):
    (tmp_path / "a.csv").write_text(
        "Masculine;Feminine\r\nrico;rica\r\n;\r\njoven;joven", "utf-8-sig"
    )
    assert read_adjectives(tmp_path / "a.csv") == [("rico", "rica"), ("joven",)]


@pytest.mark.parametrize("analysis", ["masked", "adjectives"])
def test_a_decoder_is_refused_with_the_models_that_would_do(run, tiny_gpt2, analysis, capsys):
    with pytest.raises(SystemExit):
        run("evaluate", f"analysis={analysis}", "corpus=sample", f"model.name={tiny_gpt2}")
    assert "needs a masked model: use model=xlmr, mbert" in capsys.readouterr().err
