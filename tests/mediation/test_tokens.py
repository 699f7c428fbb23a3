"""Patches with positions, other baselines and outcomes, and the map by layer and token."""

import json

import numpy as np
import pytest
import torch

import mutatis
from mutatis.errors import MutatisError
from mutatis.mediation import Site, Unit, intervene, mediate, record
from mutatis.mediation.engines import FastEngine
from mutatis.mediation.sweeps.patches import of_units
from mutatis.models.loading import ModelSpec
from tests.mediation.models import PACKABLE, PROMPT, tiny

TEXTS, WORDS = PROMPT[:2], ("el", "la")


def start(family="gpt2", candidates=WORDS, metric="log_odds", **options):
    model = tiny(family)
    return mediate(model.network, model.tokenizer, *TEXTS, candidates, metric=metric, **options)


@torch.no_grad()
def scores(edit, text, edits=None):
    with intervene(edit.model, edits or {}):
        inputs = edit.model.tokenizer(text, return_tensors="pt")
        return edit.model.network(**inputs).logits[0, -1].double().log_softmax(-1)


def ids(edit, *words):
    return [edit.model.tokenizer(f" {word}").input_ids[0] for word in words]


def test_the_reference_maps(shared):
    model = ModelSpec("openai-community/gpt2").load(head=True)
    row = json.loads((shared / "reference/patching/gpt2.jsonl").read_text().splitlines()[0])
    texts = row["prompt"], row["counterfactual"], row["candidates"]
    edit = mediate(model.network, model.tokenizer, *texts, metric="logit_difference")
    for kind in ("residual", "attention_output", "mlp_output"):
        np.testing.assert_allclose(edit.indirect(kind, by="token"), row[kind], atol=5e-4)


@pytest.mark.parametrize("family", PACKABLE)
@pytest.mark.parametrize("kind", ["residual", "mlp_output", "pattern", "head_output"])
def test_the_engines_agree_by_token(family, kind):
    fast, plain = (
        start(family, PROMPT[2], engine=name).indirect(kind, by="token")
        for name in ("fast", "reference")
    )
    np.testing.assert_allclose(fast, plain, atol=1e-4)
    assert np.abs(fast).max() > 1e-3


def test_a_unit_takes_tokens():
    edit = start()
    found, last = edit.indirect("residual", by="token"), len(edit.tokens) - 1
    assert edit.through(Unit("residual", 2, tokens=-1)) == pytest.approx(found[2, last], abs=1e-5)
    everywhere = Unit("residual", 2, tokens=range(last + 1))
    assert edit.through(everywhere) == pytest.approx(edit.total(), abs=1e-5)
    assert edit.around(everywhere) == pytest.approx(0, abs=1e-5)
    mixed = edit.through(Unit("neuron", 0), Unit("output", 1, 0, tokens=0))
    assert mixed == pytest.approx(edit.total(), abs=1e-5)
    with pytest.raises(MutatisError, match="no token 99"):
        edit.through(Unit("residual", 0, tokens=99))


def test_tokens_before_the_edit_run_no_block():
    edit, rows = start(), []
    patches = [of_units(units) for units in [[Unit("resid_pre", 0, tokens=0)]] * 50]
    block = edit.model.network.transformer.h[2]
    with block.register_forward_pre_hook(lambda _, inputs: rows.append(len(inputs[0]))):
        assert not FastEngine(edit.model).sweep([edit.example], patches).any()
    assert set(rows) == {1}


def test_a_subspace():
    edit, site = start(), Site("resid_post", 1)
    direction = torch.randn(32, generator=torch.Generator().manual_seed(0))
    unit = direction / direction.norm()
    with record(edit.model, [site]) as seen:
        scores(edit, TEXTS[1])
    donor = seen[site]
    after = scores(edit, TEXTS[0], {site: lambda x: x + ((donor - x) @ unit)[..., None] * unit})
    expected = (after - scores(edit, TEXTS[0]))[ids(edit, *WORDS)].diff().item()
    assert edit.through(Unit(*site, directions=direction)) == pytest.approx(expected, abs=1e-5)
    whole = edit.through(Unit(*site, directions=torch.eye(32)))
    assert whole == pytest.approx(edit.total(), abs=1e-5)


@pytest.mark.parametrize("baseline", ["zero", "mean"])
def test_a_baseline(baseline):
    others = ["La casa es grande", "El niño come"] * (baseline == "mean")
    edit, site, values = start(baseline=baseline, mean_over=others), Site("mlp_output", 1), []
    for text in others:
        with record(edit.model, [site]) as seen:
            scores(edit, text)
        values.append(seen[site][0, 1:])
    value = torch.cat(values).mean(0) if values else torch.zeros(32)
    after = scores(edit, TEXTS[0], {site: lambda x: torch.cat([value[None, None], x[:, 1:]], 1)})
    expected = (after - scores(edit, TEXTS[0]))[ids(edit, *WORDS)].diff().item()
    assert edit.indirect(site.kind, by="token")[1, 0] == pytest.approx(expected, abs=1e-5)
    assert abs(expected) > 1e-3


def test_sets_of_words_and_kl():
    edit = start(candidates=(["el", "un"], {"la", "una"}))
    before, after = (scores(edit, text) for text in TEXTS)
    first, second = ids(edit, "el", "un"), ids(edit, "la", "una")
    odds = [each[second].logsumexp(0) - each[first].logsumexp(0) for each in (before, after)]
    assert edit.through(Unit("neuron", 0)) == pytest.approx(float(odds[1] - odds[0]), abs=1e-5)
    with pytest.raises(MutatisError, match="must be one token"):
        start(candidates=(["el", "el niño"], "la"))

    edit, expected = start(candidates=None, metric="kl"), float(before.exp() @ (before - after))
    assert [edit.total(), edit.through(Unit("neuron", 0))] == pytest.approx(
        [expected] * 2, abs=1e-5
    )
    assert edit.indirect("residual", by="token").min() > -1e-6


def test_the_analysis_on_prompts():
    prompts = [(*TEXTS, WORDS), ("Vio el tren", "Vio la tren", WORDS)]
    result = mutatis.run("tokens", model=tiny("gpt2"), prompts=prompts, site="attention_output")
    nie, short = result.arrays["nie"], len(result.examples[1]["tokens"])
    np.testing.assert_allclose(nie[0], start().indirect("attention_output", by="token"), atol=1e-5)
    assert np.isnan(nie[1, :, short:]).all()
    assert np.isfinite(nie[1, :, :short]).all()
    means = result.frame("tokens").pivot(index="layer", columns="position", values="value")
    np.testing.assert_allclose(means, np.nanmean(nie, 0), atol=1e-6)


@pytest.mark.parametrize("family", ["gpt2", "bert"])
def test_the_analysis_on_a_treebank(family):
    settings = {"corpus": "sample", "feature": "number", "max_examples": 12}
    result = mutatis.run("tokens", model=tiny(family), **settings)
    nie, te = result.arrays["nie"], result.arrays["te"]
    assert nie.shape == (12, 3, 4)
    # The words between are the same in both texts, and so is their first layer if they line up.
    assert np.nanmin(np.abs(nie[:, 0, 2])) < 1e-5 < np.abs(nie[:, 0, 1]).max()
    assert np.isfinite(te).all()
    assert result.frame("tokens").token.unique().tolist() == [
        "determiner",
        "noun",
        "between",
        "last",
    ]


def test_heads_at_some_tokens():
    settings = {"model": tiny("gpt2"), "prompts": [(*TEXTS, WORDS)], "metric": "log_odds"}
    nie = mutatis.run("heads", site="value", tokens="last", **settings).arrays["nie"]
    assert nie[0, 1, 2] == pytest.approx(start().through(Unit("value", 1, 2, -1)), abs=1e-5)
