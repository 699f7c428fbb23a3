"""On random models: against plain transformers, across processes, and with bad input."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from mutatis.analyses.agreement import Agreement
from mutatis.analyses.base import Inputs
from mutatis.analyses.steering import Steering
from mutatis.corpus.pair_files import write_pairs
from mutatis.counterfactual import augment
from mutatis.data.clozes import make_clozes
from mutatis.data.corpora import SAMPLE, CorpusSpec
from mutatis.encoding.trainers import make_trainer
from mutatis.errors import MutatisError
from mutatis.mediation.steering import NounBatch
from mutatis.models.families import family_of
from mutatis.models.loading import ModelSpec
from tests.agreement import both
from tests.agreement.planted import toy_pairs
from tests.tiny import tiny_model


@pytest.fixture(scope="module")
def pairs():
    return list(augment(SAMPLE, "number"))[:60]


def plain_outcome(model, test, layer, step):
    """One whole forward pass of one text, with a hook of its own."""
    (text, _), (noun, _) = test.texts, test.nouns

    def move(_, arguments):
        hidden = arguments[0].clone()
        hidden[0, noun.start : noun.stop] += step
        return (hidden, *arguments[1:])

    block = model.network.get_submodule(family_of(model.network).blocks)[layer]
    with block.register_forward_pre_hook(move):
        logits = model.network(torch.tensor([text.ids])).logits[0]
    return sum(weight * logits[position, token] for position, token, weight in text.readings)


@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta", "gpt2", "gpt_neox", "llama"])
@torch.no_grad()
def test_a_batch_that_starts_at_its_layer_equals_whole_passes(kind, pairs):
    model = tiny_model(kind, num_hidden_layers=3)
    tests = make_clozes(model, pairs, None, 0).balanced(0).tests[:6]
    assert {len(test.nouns[0]) == len(test.nouns[1]) for test in tests} == {True, False}
    batch, steps = NounBatch(model, tests, range(3)), torch.randn(len(tests), 2, 32)
    for layer in range(3):
        steered, patched = batch.steered(layer, steps), batch.patched(layer)
        for row, test in enumerate(tests):
            here, there = (
                model.network(torch.tensor([text.ids]), output_hidden_states=True).hidden_states[
                    layer
                ][0, noun.start : noun.stop]
                for text, noun in zip(test.texts, test.nouns, strict=True)
            )
            whole = there - here if len(here) == len(there) else there.mean(0) - here.mean(0)
            expected = [plain_outcome(model, test, layer, s) for s in (*steps[row], whole)]
            np.testing.assert_allclose([*steered[row], patched[row]], expected, atol=1e-3)


def test_site_and_metric_are_settings(tiny_bert):
    inputs = Inputs(ModelSpec(str(tiny_bert)), CorpusSpec("sample"), max_examples=3)
    result = Agreement("attention", "ratio", context=None, trace_multiple=1).run(inputs)
    before, after = result.arrays["log_odds"].T
    assert result.arrays["te"] == pytest.approx(np.exp(after - before) - 1)
    assert any("do not line up" in reason for reason in result.skipped["agreement"])
    assert all(example["inputs"][0].endswith(".</s>") for example in result.examples)


def test_two_processes_give_what_one_does(tiny_bert, toy_corpus, tmp_path):
    subprocess.run(
        [sys.executable, "-m", both.__name__, tiny_bert, toy_corpus, tmp_path / "two.npz"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"MUTATIS_CACHE": str(tmp_path / "cache"), "OMP_NUM_THREADS": "1"},
        check=True,
        timeout=300,
    )
    one, two = both.arrays(tiny_bert, toy_corpus, make_trainer()), np.load(tmp_path / "two.npz")
    assert list(one) == list(two)
    for name in one:
        np.testing.assert_allclose(one[name], two[name], atol=1e-4, err_msg=name)


@pytest.mark.parametrize("analysis", [Agreement, Steering])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda change: replace(change, relation="_"), "do not say which words agree"),
        (lambda change: replace(change, upos="DET"), "no verb, participle or adjective"),
    ],
)
def test_pairs_with_no_target_are_refused_before_a_model_loads(tmp_path, analysis, spoil, message):
    spoilt = [replace(pair, changes=tuple(map(spoil, pair.changes))) for pair in toy_pairs()]
    write_pairs(tmp_path / "pairs.jsonl", spoilt)
    corpus = CorpusSpec(path=str(tmp_path / "pairs.jsonl"))
    with pytest.raises(MutatisError, match=message):
        analysis().run(Inputs(ModelSpec(str(tmp_path / "no-model")), corpus))


def test_steering_refuses_the_last_layer(tiny_bert, toy_corpus):
    with pytest.raises(MutatisError, match="choose from 0 to 1"):
        Steering(-1).run(Inputs(ModelSpec(str(tiny_bert)), CorpusSpec(path=str(toy_corpus))))


def test_one_layer_of_a_file_with_one_feature(tiny_gpt2, tmp_path, capsys):
    write_pairs(tmp_path / "pairs.jsonl", [p for p in toy_pairs() if p.feature == "gender"])
    corpus = CorpusSpec(path=str(tmp_path / "pairs.jsonl"))
    result = Steering(1, das_steps=0).run(Inputs(ModelSpec(str(tiny_gpt2)), corpus, max_examples=4))
    assert result.arrays["log_odds_causal"].shape == (4, 1)
    assert not any("other_" in key or "das" in key for key in result.metrics)
    assert "Selectivity is left out" in capsys.readouterr().err
