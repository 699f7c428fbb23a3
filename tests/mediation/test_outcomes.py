"""Classifiers, outcomes of one's own, regions, and new sites and sources, against plain hooks."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
import torch
import transformers
from tokenizers import processors

import mutatis
from mutatis.cli.main import main
from mutatis.errors import MutatisError
from mutatis.mediation import (
    SITE_KINDS,
    Basis,
    Intervention,
    Site,
    SiteKind,
    Source,
    Unit,
    mediate,
)
from mutatis.mediation.sources import SOURCES
from tests.mediation.models import PROMPT, build, tiny
from tests.tiny import tiny_tokenizer

pytestmark = pytest.mark.filterwarnings("ignore::mutatis.errors.MutatisWarning")

SST = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEXTS = PROMPT[:2]
QUICK = {
    "heads": {},
    "neurons": {},
    "subsets": {"greedy": 1, "holdout": 0, "steps": 2},
    "tokens": {},
    "paths": {},
    "circuit": {"edges": 10**6, "sizes": [], "audit_edges": 2},
}


def entropy(logits, row):
    return torch.distributions.Categorical(logits=logits).entropy()


@torch.no_grad()
def by_hand(network, inputs, module, place, read):
    """The change in `read(logits)` when `place` of a module's input is the counterfactual's."""
    kept = []

    def edit(_, arguments):
        value = arguments[0].clone()
        if kept:
            value[place[0]] = kept[0][place[1]]
        else:
            kept.append(value.clone())
        return value, *arguments[1:]

    before = read(network(**inputs[0]).logits)
    with module.register_forward_pre_hook(edit):
        network(**inputs[1])
        return float(read(network(**inputs[0]).logits) - before)


def head(number, width=64):
    return [(..., slice(width * number, width * (number + 1)))] * 2


@cache
def real(name):
    return mutatis.ModelSpec(name).load(head=True)


def test_a_real_classifiers_heads_and_circuit():
    model, texts = real(SST), ("The film was great.", "The film was awful.")
    result = mutatis.run("heads", model=SST, prompts=[texts])
    inputs = [model.tokenizer(text, return_tensors="pt") for text in texts]
    nie = result.arrays["nie"][0]
    for layer, number in [np.unravel_index(np.abs(nie).argmax(), nie.shape), (0, 3), (5, 11)]:
        module = model.network.distilbert.transformer.layer[layer].attention.out_lin
        expected = by_hand(model.network, inputs, module, head(number), lambda x: x[0].diff())
        assert nie[layer, number] == pytest.approx(expected, abs=5e-4)
    assert result.provenance["engine"] == "fast"
    assert result.metrics["all/te"] < -10
    assert "all/accuracy" not in result.metrics  # no label was named as the right one

    rows = [(*texts, ("positive", "NEGATIVE"))]
    circuit = mutatis.run("circuit", model=model, prompts=rows, **QUICK["circuit"])
    assert circuit.metrics["all/accuracy"] == 1
    assert circuit.metrics["all/faithfulness"] == pytest.approx(1, abs=1e-4)
    assert circuit.arrays["te"] == pytest.approx(-result.arrays["te"], abs=5e-4)


def test_a_real_decoders_entropy_and_regions():
    model = real("distilbert/distilgpt2")
    network, blocks = model.network, model.network.transformer.h
    prompts = [
        {"det": "The", "subject": subject, "link": " near the", "other": " old doors"}
        for subject in (" heavy receptionist", " keys")
    ]
    inputs = [model.tokenizer("".join(each.values()), return_tensors="pt") for each in prompts]
    edit = mediate(network, model.tokenizer, *prompts, outcome=entropy)

    def read(logits):
        return entropy(logits[:, -1], None)

    # " heavy", " reception", "ist" against " keys": the last is paired with it.
    pairs = [([0], [0]), ([3], [1]), ([4, 5], [2, 3]), ([6, 7], [4, 5])]
    found = edit.indirect("residual", by="region")
    for region, pair in enumerate(pairs):
        expected = by_hand(network, inputs, blocks[2], [(0, each) for each in pair], read)
        assert found[2, region] == pytest.approx(expected, abs=5e-4)
    last = by_hand(network, inputs, blocks[2], [(0, 7), (0, 5)], read)
    assert edit.indirect("residual", "region", "last")[2, 3] == pytest.approx(last, abs=5e-4)
    here, there = ([place for pair in pairs for place in pair[side]] for side in (0, 1))
    places = [(0, each, slice(64, 128)) for each in (here, there)]
    expected = by_hand(network, inputs, blocks[4].attn.c_proj, places, read)
    assert edit.indirect()[4, 1] == pytest.approx(expected, abs=5e-4)
    assert np.abs(found).max() > 0.05


@cache
def classifier(family, labels=2):
    config = tiny(family).network.config.to_dict() | {"id2label": dict(enumerate("abc"[:labels]))}
    config = type(tiny(family).network.config).from_dict(config)
    config.pad_token_id = None if family == "gpt2" else config.pad_token_id
    torch.manual_seed(0)
    network = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    tokenizer = tiny_tokenizer(masked=family != "gpt2")
    if family == "bert":
        tokenizer.backend_tokenizer.post_processor = processors.BertProcessing(
            ("</s>", 2), ("<s>", 0)
        )
        tokenizer.model_input_names = ["input_ids", "token_type_ids", "attention_mask"]
    return mutatis.LanguageModel(network, tokenizer)


@pytest.mark.parametrize("engine", ["fast", "reference"])
@pytest.mark.parametrize(
    ("family", "path"),
    [
        ("bert", "bert.encoder.layer.1.attention.output.dense"),
        ("roberta", "roberta.encoder.layer.1.attention.output.dense"),
        ("gpt2", "transformer.h.1.attn.c_proj"),
    ],
)
def test_a_classifier_of_two_texts_and_three_labels(family, path, engine):
    model = classifier(family, 3)
    options = {"text_pair": "La casa es", "engine": engine}
    edit = mediate(model.network, model.tokenizer, *TEXTS, ["c", 0], **options)
    inputs = [model.tokenizer(text, "La casa es", return_tensors="pt") for text in TEXTS]
    module = model.network.get_submodule(path)
    expected = by_hand(model.network, inputs, module, head(2, 8), lambda x: x[0, 0] - x[0, 2])
    assert edit.indirect()[1, 2] == pytest.approx(expected, abs=2e-5)
    assert abs(expected) > 1e-4
    assert model.network.config.pad_token_id == (None if family == "gpt2" else 1)


@pytest.mark.parametrize("job", QUICK)
@pytest.mark.parametrize("kind", ["classifier", "outcome"])
def test_every_sweep_takes_a_classifier_or_an_outcome(job, kind):
    model = classifier("bert") if kind == "classifier" else tiny("llama")
    outcome = {"outcome": entropy} if kind == "outcome" else {}
    rows = [TEXTS, ("Vio el tren", "Vio extraordinariamente tren")]
    result = mutatis.run(job, model=model, prompts=rows, **outcome, **QUICK[job])
    edits = [mediate(model.network, model.tokenizer, *row, **outcome) for row in rows]
    np.testing.assert_allclose(result.arrays["te"], [x.total() for x in edits], atol=2e-5)
    if job in ("heads", "neurons"):
        expected = [x.indirect({"heads": "output", "neurons": "neuron"}[job]) for x in edits]
        np.testing.assert_allclose(result.arrays["nie"], expected, atol=2e-5)
    if job == "circuit":
        np.testing.assert_allclose(result.arrays["circuit"], result.arrays["full"], atol=2e-5)


def test_an_outcome_is_named_on_the_command_line_and_gets_each_row(
    run, tiny_gpt2, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    code = "def chosen(logits, row):\n    return logits[:, int(row['token'])]\n"
    (tmp_path / "my_outcomes.py").write_text(code)
    (tmp_path / "prompts.csv").write_text("prompt,counterfactual,token\nY el,Y la,7\nY el,Y un,9\n")
    settings = f"model.name={tiny_gpt2}", "prompts.path=prompts.csv"
    folder = run("evaluate", "analysis=tokens", "analysis.outcome=my_outcomes:chosen", *settings)
    model, result = real(str(tiny_gpt2)), mutatis.load_result(folder)
    logits = model.network(**model.tokenizer(["Y el", "Y la", "Y un"], return_tensors="pt")).logits
    expected = [logits[1, -1, 7] - logits[0, -1, 7], logits[2, -1, 9] - logits[0, -1, 9]]
    np.testing.assert_allclose(result.arrays["te"], expected, atol=1e-5)
    main(["rerun", str(folder), "--out", "again"])
    assert mutatis.load_result("again").metrics == result.metrics


def test_two_outcomes_never_share_saved_results():
    def te(scale):
        settings = {"model": tiny("gpt2"), "prompts": [TEXTS]}
        return mutatis.run("tokens", outcome=lambda x, _: scale * x[:, 5], **settings).arrays["te"]

    assert te(2) == pytest.approx(2 * te(1))


@pytest.mark.parametrize(
    ("job", "settings", "message"),
    [
        ("heads", {"outcome": lambda logits, _: logits}, "one number for each row"),
        (
            "heads",
            {"outcome": lambda logits, _: logits[:, 0] / 0},
            "outcome gave NaN or an infinite",
        ),
        ("heads", {"outcome": entropy, "metric": "ratio"}, "leave out metric='ratio'"),
        ("heads", {"outcome": "no.such:thing"}, "cannot be imported"),
        ("circuit", {"outcome": lambda x, _: x.detach().numpy()[:, 0]}, "the outcome's gradient"),
        ("heads", {"model": classifier("bert", 3)}, "has 3 labels"),
        ("heads", {"model": classifier("bert"), "prompts": [PROMPT]}, "no label 'era de la casa'"),
        ("heads", {"site": "mlp_output"}, "choose from attention, head_output"),
        ("heads", {"baseline": "noise"}, "one of counterfactual, zero, mean"),
        ("tokens", {"prompts": [({"a": "Y el"}, {"b": "Y la"}, ("un", "de"))]}, "same regions"),
    ],
)
def test_refusals(job, settings, message):
    with pytest.raises(MutatisError, match=message):
        mutatis.run(job, **{"model": tiny("gpt2"), "prompts": [TEXTS]} | settings)


def test_a_classifier_is_refused_where_a_language_model_is_due():
    with pytest.raises(MutatisError, match="is a classifier"):
        mutatis.run("scores", model=classifier("bert"), corpus=[TEXTS])


def test_a_map_by_region():
    model, words = tiny("gpt2"), ("un", "de")
    rows = [
        [{"start": start, "noun": noun, "end": end} for noun in (" el", " la")]
        for start, end in (("Y", " de que"), ("Ayer dijo que", ""), ("Con", " en la casa"))
    ]
    result = mutatis.run("tokens", model=model, prompts=[(*row, words) for row in rows])
    edits = [mediate(model.network, model.tokenizer, *row, words) for row in rows]
    nie = result.arrays["nie"]
    np.testing.assert_allclose(nie, [x.indirect("residual", by="region") for x in edits], atol=1e-5)
    np.testing.assert_allclose(nie[:, 0, 1], result.arrays["te"], atol=1e-5)
    cells = result.frame("tokens").query("layer == 1").set_index("token")
    assert cells["n"].to_dict() == {"start": 3, "noun": 3, "end": 2}
    assert cells.loc["end", "value"] == pytest.approx(np.nanmean(nie[:, 1, 2]))


@pytest.mark.parametrize(
    ("align", "offsets"), [("edit", [0]), ("start", [1, 3]), ("end", [-2, -1])]
)
def test_prompts_line_up_at_the_edit(align, offsets):
    rows = [
        (f"{a} el {b}", f"{a} la {b}", ("un", "de"))
        for a, b in (("Y", "de que"), ("Y de la", "en"))
    ]
    result = mutatis.run("tokens", model=tiny("gpt2"), prompts=rows, align=align)
    first = result.frame("tokens").query("layer == 0 and abs(value) > 1e-6")
    assert first["offset"].tolist() == offsets
    by_token = result.arrays["nie"][:, 0]
    assert np.nanargmax(np.abs(by_token), axis=1).tolist() == [1, 3]
    if align == "edit":
        assert first["value"].item() == pytest.approx(result.metrics["all/te"], abs=1e-5)


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_gradients_reach_a_basis(engine):
    model = build("gpt2")
    model.network.double()
    edit = mediate(model.network, model.tokenizer, *PROMPT, engine=engine)
    directions = torch.randn(2, 32, dtype=torch.float64, generator=torch.Generator().manual_seed(0))

    def shift(basis):
        return edit.sweep([[Intervention(Site("resid_post", 0), basis=Basis(directions=basis))]])[0]

    (gradient,) = torch.autograd.grad(shift(directions.requires_grad_()), directions)
    with torch.no_grad():
        step = 1e-4 * gradient / gradient.norm()
        slope = (shift(directions + step) - shift(directions - step)) / 2e-4
    assert float(slope) == pytest.approx(float(gradient.norm()), rel=1e-3)


@pytest.fixture
def extended(monkeypatch):
    """A site that comes before attention, and a source, each added in one place."""
    monkeypatch.setitem(SITE_KINDS, "normed", SiteKind("ln_1", "after"))
    monkeypatch.setitem(SOURCES, "halfway", None)

    @dataclass(frozen=True)
    class Halfway(Source, name="halfway"):
        reads_counterfactual = True

        def value(self, site, own, counterfactual):
            return (own + counterfactual) / 2


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_a_new_site_works_in_both_engines(extended, engine):
    model = tiny("gpt2")
    edit = mediate(model.network, model.tokenizer, *TEXTS, ["el", "la"], engine=engine)
    inputs = [model.tokenizer(text, return_tensors="pt") for text in TEXTS]
    el, la = (model.tokenizer(f" {word}").input_ids[0] for word in ("el", "la"))
    module, token = model.network.transformer.h[1].attn.c_attn, edit.tokens.index(" el")
    expected = by_hand(
        model.network, inputs, module, [(0, token)] * 2, lambda x: x[0, -1, la] - x[0, -1, el]
    )
    assert edit.indirect("normed", by="token")[1, token] == pytest.approx(expected, abs=2e-5)
    assert abs(expected) > 1e-3


@torch.no_grad()
def halfway_stream(model, texts):
    """With no edge, every sender is halfway, and so is their sum before the last norm."""
    network, streams = model.network, []
    un, de = (model.tokenizer(f" {word}").input_ids[0] for word in ("un", "de"))
    with network.transformer.ln_f.register_forward_pre_hook(
        lambda _, x: streams.append(x[0][0, -1])
    ):
        for text in texts:
            network(**model.tokenizer(text, return_tensors="pt"))
    logits = network.lm_head(network.transformer.ln_f(torch.stack([streams[0], sum(streams) / 2])))
    return float((logits[:, de] - logits[:, un]).diff())


@pytest.mark.parametrize("baseline", ["halfway", "zero", "mean"])
@pytest.mark.parametrize("job", QUICK)
def test_every_source_works_in_every_sweep(extended, job, baseline):
    model, texts = tiny("gpt2"), ("Vio extraordinariamente tren", "Vio el tren")
    site = {"site": "normed"} if job in ("neurons", "tokens") else {}
    row = (*texts, ("un", "de"))
    result = mutatis.run(job, model=model, prompts=[row], baseline=baseline, **site, **QUICK[job])
    options = {"baseline": baseline, "mean_over": texts[:1] * (baseline == "mean")}
    edit = mediate(model.network, model.tokenizer, *row, engine="reference", **options)
    heads = [Unit("output", layer) for layer in range(3)]
    if job == "subsets":
        found, expected = result.arrays["nie_all"][0], edit.through(*heads)
    elif job == "paths":  # with no MLP after it, the last layer has only the direct path
        held = mutatis.run(job, model=model, prompts=[row], baseline=baseline, mlps="recomputed")
        found, expected = held.arrays["nie"][0, -1], edit.indirect("output")[-1]
    elif job == "circuit":
        senders = [Unit("resid_pre", 0), *heads, *(Unit("mlp_output", n) for n in range(3))]
        found = result.arrays["empty"][0] - result.arrays["full"][0]
        expected = halfway_stream(model, texts) if baseline == "halfway" else edit.through(*senders)
    else:
        found = result.arrays["nie"][0]
        expected = edit.indirect(site.get("site"), "token" if job == "tokens" else "unit")
    np.testing.assert_allclose(found, expected, atol=5e-5)
    assert np.nanmax(np.abs(found)) > 1e-3
    assert "nde" not in result.arrays


def test_a_run_says_once_why_the_fast_engine_cannot_run_and_records_the_one_that_did(capsys):
    model = build("gpt2")
    model.network.transformer.h[0].register_forward_hook(lambda *_: None)
    result = mutatis.run("heads", model=model, prompts=[PROMPT], verbose=True)
    assert capsys.readouterr().err.count("slower reference engine") == 1
    assert result.provenance["engine"] == "reference"
    assert "forward hooks" in result.provenance["engine_reason"]
