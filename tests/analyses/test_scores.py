"""Against one plain forward pass for each text, or for each masked token."""

import numpy as np
import pytest
import torch

import mutatis
from tests.agreement.test_cloze import model_of
from tests.tiny import tiny_model

ROWS = [
    ("La vecina llegó ayer.", "La vecina llegaron ayer.", "a"),
    ("La vecina es alta", "La vecina son alta", "a"),
    ("El extraordinario médico habló.", "El extraordinaria médico habló.", "b"),
    ("Ella no vino.", "Ella vino.", "b"),
]


@torch.no_grad()
def plain_score(model, text):
    tokenizer, network = model.tokenizer, model.network
    if model.is_decoder:
        ids = torch.tensor([tokenizer.bos_token_id, *tokenizer(text).input_ids])
        return float(
            network(ids[None]).logits[0].log_softmax(-1)[range(len(ids) - 1), ids[1:]].sum()
        )
    encoded, total = tokenizer(text), 0.0
    words = encoded.word_ids()
    for place in range(1, len(words) - 1):
        ids = torch.tensor(encoded.input_ids)
        ids[[k for k in range(place, len(words)) if words[k] == words[place]]] = (
            tokenizer.mask_token_id
        )
        total += float(
            network(ids[None]).logits[0, place].log_softmax(-1)[encoded.input_ids[place]]
        )
    return total


def scored(model, **settings):
    rows = [{"text": a, "counterfactual": b, "kind": kind} for a, b, kind in ROWS]
    return mutatis.run("scores", corpus=rows, model=model, **settings)


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        *((kind, {}) for kind in ("gpt2", "gpt_neox", "llama", "opt", "bloom", "bert", "roberta")),
        ("mistral", {"sliding_window": 3, "num_key_value_heads": 2}),
    ],
)
def test_whole_sentences(kind, changes):
    model = tiny_model(kind, **changes)
    result = scored(model, by="kind")
    expected = np.array([[plain_score(model, text) for text in row[:2]] for row in ROWS])
    np.testing.assert_allclose(result.arrays["log_prob"], expected, atol=2e-4)
    ratios = expected[:, 0] - expected[:, 1]
    assert result.metrics["all/accuracy"] == (ratios > 0).mean()
    assert result.metrics["kind/b/log_ratio"] == pytest.approx(ratios[2:].mean(), abs=2e-4)


@torch.no_grad()
def test_a_decoders_changed_word_must_end():
    model = tiny_model("gpt2")
    tokenizer, found = model.tokenizer, scored(model).arrays["changed_log_prob"]
    ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer("La vecina llegó").input_ids]])
    following = model.network(ids).logits[0, -1].softmax(-1)
    ends = model.word_ends
    word = plain_score(model, "La vecina llegó") - plain_score(model, "La vecina")
    assert found[0, 0] == pytest.approx(word + float(following[ends].sum().log()), abs=2e-3)


def test_a_masked_model_can_score_the_changed_words_alone():
    whole, quick = (scored(tiny_model("bert"), whole=each) for each in (True, False))
    np.testing.assert_allclose(*(r.arrays["changed_log_prob"] for r in (whole, quick)), atol=1e-4)
    assert quick.metrics["all/accuracy"] is None


def test_an_ending_is_scored_with_the_text():
    model, rows = tiny_model("bert"), [("La vecina ríe", "La vecina ríen")]
    as_given = mutatis.run("scores", corpus=rows, model=model).arrays["log_prob"]
    assert as_given[0, 0] == pytest.approx(plain_score(model, "La vecina ríe"), abs=2e-4)
    found = mutatis.run("scores", corpus=rows, model=model, ending=".").arrays["log_prob"]
    assert found[0, 0] == pytest.approx(plain_score(model, "La vecina ríe."), abs=2e-4)


@pytest.mark.parametrize(("kind", "ending"), [("bert", "."), ("gpt2", "")])
def test_a_masked_model_gets_the_full_stop_that_clams_leaves_out(kind, ending, tmp_path):
    (path := tmp_path / "set.txt").write_text("True\tla vecina es\nFalse\tla vecina son\n")
    model = tiny_model(kind)
    found = mutatis.run("scores", corpus=path, model=model).arrays["log_prob"]
    assert found[0, 0] == pytest.approx(plain_score(model, "la vecina es" + ending), abs=2e-4)


def test_special_tokens_in_a_text_are_whole_and_the_start_token_stands_once():
    model = tiny_model("gpt2")
    rows = [("<s>La vecina</s> es alta", "<s>La vecina</s> son alta")]
    found = mutatis.run("scores", corpus=rows, model=model).arrays["log_prob"]
    assert found[0, 0] == pytest.approx(plain_score(model, "La vecina</s> es alta"), abs=2e-4)


def test_a_changed_word_that_the_model_cannot_spell_is_counted_and_not_scored():
    rows = [("el profesor llegó", f"el profesor {verb}") for verb in ("llegaron", "xyz")]
    result = mutatis.run("scores", corpus=rows, model=model_of("bert"))
    assert result.metrics["all/n"] == 1
    assert result.skipped["scores"] == {"a changed word is outside the model's vocabulary": 1}


def test_an_inserted_word_does_not_take_its_neighbour_along():
    rows = [("Ella nunca canta hoy.", "Ella ya nunca cantó hoy.")]
    model = tiny_model("gpt2")
    found = mutatis.run("scores", corpus=rows, model=model).arrays["changed_log_prob"][0, 1]
    words = [
        plain_score(model, text)
        for text in ("Ella", "Ella ya", "Ella ya nunca", "Ella ya nunca cantó")
    ]
    without_ends = words[1] - words[0] + words[3] - words[2]
    assert without_ends - 4 < found < without_ends  # a further word would cost about 7 a token
