"""On random models: against plain transformers, across processes, and with bad input."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

import mutatis
from mutatis.analyses.base import Inputs
from mutatis.analyses.use.agreement import Agreement
from mutatis.analyses.use.steering import Steering
from mutatis.corpus.pair_files import write_pairs
from mutatis.counterfactual import augment
from mutatis.data.clozes import make_clozes
from mutatis.data.corpora import SAMPLE, CorpusSpec
from mutatis.errors import MutatisError
from mutatis.mediation.engines import FastEngine, ReferenceEngine, choose_engine
from mutatis.mediation.sweeps.nouns import Noun, record_nouns, stepping
from mutatis.mediation.sweeps.patches import each_layer, each_unit
from mutatis.models.families import family_of
from mutatis.models.loading import ModelSpec
from tests.agreement.planted import toy_pairs
from tests.tiny import tiny_model


@pytest.fixture(scope="module")
def pairs():
    return list(augment(SAMPLE, "number"))[:60]


def plain_outcome(model, text, noun, layer, step):
    """One whole forward pass of one text, with a hook of its own."""

    def move(_, arguments):
        hidden = arguments[0].clone()
        hidden[0, noun.start : noun.stop] += step
        return (hidden, *arguments[1:])

    block = model.network.get_submodule(family_of(model.network).blocks)[layer]
    with block.register_forward_pre_hook(move):
        scores = model.network(torch.tensor([text.ids])).logits[0].log_softmax(-1)
    scores = torch.cat([scores, scores[:, model.word_ends].logsumexp(1, keepdim=True)], dim=1)
    return sum(weight * scores[position, token] for position, token, weight in text.readings)


@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta", "gpt2", "gpt_neox", "llama"])
@torch.no_grad()
def test_a_move_that_starts_at_its_layer_equals_whole_passes(kind, pairs):
    model = tiny_model(kind, num_hidden_layers=3)
    tests = make_clozes(model, pairs, None, 0).balanced(0).tests[:6]
    assert {len(here) == len(there) for t in tests for here, there in t.nouns} == {True, False}
    engines = (record_nouns(each(model), tests, range(3)) for each in (FastEngine, ReferenceEngine))
    for test, *nouns in zip(tests, *engines, strict=True):
        steps = torch.randn(2, 1 if model.is_decoder else len(test.passes), 32)
        expected = np.zeros((3, 3))
        for row, (run, places) in enumerate(zip(test.passes, test.nouns, strict=True)):
            runs = [
                model.network(torch.tensor([t.ids]), output_hidden_states=True) for t in run[:2]
            ]
            for layer in range(3):
                here, there = (
                    x.hidden_states[layer][0, at] for x, at in zip(runs, places, strict=True)
                )
                whole = there - here if len(here) == len(there) else there.mean(0) - here.mean(0)
                moves = (*steps[:, row % steps.shape[1]], whole)
                expected[layer] += [
                    plain_outcome(model, run.original, places[0], layer, x) for x in moves
                ]
        for noun in nouns:
            patches = [[] for _ in noun.parts]
            for (part, own), n in product(enumerate(patches), range(3)):
                own += [*(stepping(n, x) for x in steps[:, part]), noun.replacing(n, part)]
            np.testing.assert_allclose(noun.outcomes(patches), expected.ravel(), atol=1e-3)


@pytest.mark.parametrize("kind", ["bert", "llama"])
def test_the_engines_give_one_gradient_of_a_move(kind, pairs):
    model, found = tiny_model(kind, num_hidden_layers=3), []
    tests = make_clozes(model, pairs, None, 0).tests[:1]
    for engine in (FastEngine, ReferenceEngine):
        (noun,) = record_nouns(engine(model), tests, [0, 2])
        step = (torch.ones(32).cumsum(0) / 99).requires_grad_()
        outcome = noun.outcomes([[stepping(n, step) for n in (0, 2)]] * len(noun.parts)).sum()
        found += torch.autograd.grad(outcome, step)
    assert found[0].norm() > 0.01
    torch.testing.assert_close(*found, atol=1e-3, rtol=1e-3)


def test_steering_resumes(tiny_gpt2, monkeypatch):
    settings = {"model": tiny_gpt2, "corpus": "sample", "feature": "number", "max_pairs": 60}
    settings |= {"max_examples": 4, "das_steps": 1, "selectivity": False}
    first = mutatis.run("steering", **settings)
    assert first.provenance["engine"] == "fast"
    other = mutatis.run("steering", strength=2, **settings)
    assert not np.allclose(other.arrays["log_odds_paired"], first.arrays["log_odds_paired"])
    monkeypatch.setattr(Noun, "outcomes", lambda *_: pytest.fail("it was run again"))
    assert mutatis.run("steering", **settings).metrics == first.metrics


@torch.no_grad()
def test_a_decoder_scores_whole_words_from_the_contexts_that_it_reports(tiny_gpt2):
    spec = ModelSpec(str(tiny_gpt2))
    inputs = Inputs(spec, CorpusSpec("sample"), feature="number", max_examples=12)
    result, model = Agreement(trace_multiple=1, relation="verb").run(inputs), spec.load(head=True)
    tokenizer = model.tokenizer
    ends = model.word_ends

    def score(context, form):
        context = tokenizer.bos_token + context
        start, ids = len(tokenizer(context.rstrip()).input_ids), tokenizer(context + form).input_ids
        scores = model.network(torch.tensor([ids])).logits[0].log_softmax(-1)
        word = sum(scores[k - 1, ids[k]] for k in range(start, len(ids)))
        return float(word + scores[-1, ends].logsumexp(0))

    expected = [
        [score(text, each["forms"][1]) - score(text, each["forms"][0]) for text in each["contexts"]]
        for each in result.examples
    ]
    np.testing.assert_allclose(result.arrays["log_odds"], expected, atol=1e-3)
    assert {each["relation"] for each in result.examples} == {"verb"}
    assert all(text.endswith(" ") for each in result.examples for text in each["contexts"])


@pytest.mark.parametrize("kind", ["bert", "gpt_neox"])
def test_both_engines_patch_whole_words_alike(kind, pairs):
    model = tiny_model(kind)
    tests = make_clozes(model, pairs, 2, 0).tests[:8]
    examples = [test.example(at_noun=k % 2) for k, test in enumerate(tests)]
    for patches in (each_unit(model, "output"), each_layer(model, "residual")):
        fast, reference = (choose_engine(model, name) for name in ("fast", "reference"))
        expected = reference.sweep(examples, patches)
        np.testing.assert_allclose(fast.sweep(examples, patches), expected, atol=1e-4)


def test_site_and_metric_are_settings(tiny_bert):
    inputs = Inputs(ModelSpec(str(tiny_bert)), CorpusSpec("sample"), max_examples=3)
    result = Agreement("attention", "ratio", context=None, trace_multiple=1).run(inputs)
    before, after = result.arrays["log_odds"].T
    assert result.arrays["te"] == pytest.approx(np.exp(after - before) - 1)
    assert any("do not line up" in reason for reason in result.skipped["agreement"])
    assert all(example["inputs"][0].endswith(".</s>") for example in result.examples)


@pytest.mark.parametrize("analysis", [Agreement, Steering])
def test_pairs_with_no_target_are_refused_before_a_model_loads(tmp_path, analysis):
    spoilt = [
        replace(pair, changes=tuple(replace(change, upos="DET") for change in pair.changes))
        for pair in toy_pairs()
    ]
    write_pairs(tmp_path / "pairs.jsonl", spoilt)
    corpus = CorpusSpec(path=str(tmp_path / "pairs.jsonl"))
    with pytest.raises(MutatisError, match="no verb, participle, adjective"):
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
