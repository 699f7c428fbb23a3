import numpy as np
import pytest
import torch
from tokenizers import processors

from mutatis.errors import MutatisError
from mutatis.mediation.engines.reference import ReferenceEngine
from mutatis.mediation.outcomes.metrics import effect, paper_filter
from mutatis.mediation.tasks.examples import UnusablePrompt
from mutatis.mediation.tasks.prompts import encode
from tests.mediation.models import PROMPT, build, example_for, tiny


def ids(model, text):
    return model.tokenizer(text, add_special_tokens=False)["input_ids"]


def outcome(model, scheme=1):
    return float(ReferenceEngine(model).totals([example_for(model, scheme)])[0, 0])


def by_hand(model, predict):
    """`predict(prompt, continuation, k)` gives the logits for the continuation's token k."""
    means = []
    for candidate in PROMPT[2]:
        prompt, tokens = ids(model, PROMPT[0]), ids(model, f" {candidate}")
        scores = [
            predict(prompt, tokens, k).log_softmax(-1)[t].item() for k, t in enumerate(tokens)
        ]
        means.append(np.mean(scores))
    return pytest.approx(means[1] - means[0], abs=1e-5)


@pytest.mark.parametrize("family", ["gpt2", "gpt_neox", "llama"])
@pytest.mark.parametrize(("scheme", "start"), [(1, []), (4, [0])])
def test_a_tokenizer_with_bos_and_no_pad_token_scores_as_by_hand(family, scheme, start):
    model = build(family)
    model.tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", 0)]
    )
    assert model.tokenizer.pad_token is None

    def predict(prompt, tokens, k):
        return model.network(torch.tensor([start + prompt + tokens[:k]])).logits[0, -1]

    assert outcome(model, scheme) == by_hand(model, predict)


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "xlm-roberta"])
@pytest.mark.parametrize("scheme", range(1, 7))
def test_masked_schemes_score_as_by_hand(family, scheme):
    model = tiny(family)
    mask = model.tokenizer.mask_token_id

    def predict(prompt, tokens, k):
        later = tokens[k + 1 :]
        later = {1: [], 2: later, 0: [mask] * len(later)}[scheme % 3]
        start, end = ([0], [2]) if scheme > 3 else ([], [])
        row = [*start, *prompt, *tokens[:k], mask, *later, *end]
        return model.network(torch.tensor([row])).logits[0, len(start + prompt) + k]

    assert outcome(model, scheme) == by_hand(model, predict)


def test_xlnet_predicts_each_token_from_those_before_it():
    model = tiny("xlnet")
    padding = ids(model, "Era de noche.")

    def predict(prompt, tokens, k):
        row = [*padding, *prompt, *tokens[:k], 99]
        hidden, target = torch.zeros(1, len(row), len(row)), torch.zeros(1, 1, len(row))
        for position in range(len(padding + prompt), len(row)):
            hidden[0, : position + 1, position] = 1
        target[..., -1] = 1
        return model.network(torch.tensor([row]), perm_mask=hidden, target_mapping=target)[0][0, 0]

    assert outcome(model) == by_hand(model, predict)


def patched_words(model, prompt, counterfactual):
    run = encode(model, prompt, counterfactual, ("un", "el")).passes[0]
    return [
        model.tokenizer.decode([text.ids[pair[side]] for pair in run.pairs("neuron")])
        for side, text in enumerate(run[:2])
    ], run


def test_the_second_mention_is_found_by_its_place():
    model = tiny("gpt2")
    opening = "Profesora, llame a la"
    _, run = patched_words(model, f"{opening} profesora", f"{opening} directora")
    assert min(i for i, _ in run.vectors_at) >= len(ids(model, opening))
    assert run.vectors_at[-1] == (len(run.original.ids) - 1, len(run.counterfactual.ids) - 1)


@pytest.mark.parametrize("opening", ["Y ", "Y  ", "Y…", "Y «", ""])
def test_a_word_of_several_subwords_is_paired_from_its_end(opening):
    model = tiny("gpt2")
    words, run = patched_words(model, f"{opening}zyxwvq, de la", f"{opening}kq, de la")
    assert words[0].endswith("vq")
    assert words[1].strip() == "kq"
    shared = len(ids(model, ", de la"))
    assert all(run.original.ids[i] == run.counterfactual.ids[j] for i, j in run.heads_at[-shared:])
    with pytest.raises(UnusablePrompt, match="do not line up"):
        run.pairs("attention")


def test_words_between_two_edits_are_not_part_of_them():
    words, _ = patched_words(tiny("gpt2"), "Y el de que el un", "Y la de que la un")
    assert words == [" el el", " la la"]


def test_a_phrase_for_a_word_keeps_the_later_words_aligned():
    words, run = patched_words(tiny("gpt2"), "Y el un de que", "Y la de que")
    assert words == [" un", " la"]
    assert run.heads_at[-2:] == ((3, 2), (4, 3))


def test_attention_is_refused_when_equal_lengths_hide_a_shift():
    _, run = patched_words(tiny("gpt2"), "Y kq de el", "Y el de kq")
    assert len(run.original.ids) == len(run.counterfactual.ids)
    with pytest.raises(UnusablePrompt):
        run.pairs("attention")


@pytest.mark.parametrize(
    ("prompt", "counterfactual", "candidates", "message"),
    [
        ("Y el" + " de" * 200, "Y la" + " de" * 200, ("un", "el"), "limit of 128"),
        ("", "Y la", ("un", "el"), "empty"),
        ("Y el", "Y la", ("un", ""), "empty"),
        ("Y el", "Y la", ("un", " un"), "same tokens"),
        ("Y el", "Y la", "un", "two candidates"),
        ("Y el", "Y de el", ("un", "el"), "replaces no word"),
    ],
)
def test_what_cannot_be_run_names_its_reason(prompt, counterfactual, candidates, message):
    with pytest.raises(MutatisError, match=message):
        encode(tiny("gpt2"), prompt, counterfactual, candidates).passes[0].pairs("neuron")


def test_metrics_follow_their_definitions_on_probabilities():
    p, q = np.array([0.8, 0.2]), np.array([0.3, 0.7])
    expected = {
        "ratio": (q[1] / q[0]) / (p[1] / p[0]) - 1,
        "log_odds": np.log(q[1] / q[0]) - np.log(p[1] / p[0]),
        "normalized_difference": (q[1] - q[0]) - (p[1] - p[0]),
        "total_variation": np.abs(p - q).sum() / 2,
        "relative_linf": np.abs(np.log(p / q)).max(),
    }
    for metric, value in expected.items():
        assert effect(metric, np.log(p[1] / p[0]), np.log(q[1] / q[0])) == pytest.approx(value)


def test_the_filter_drops_the_negative_and_the_lowest_quartile():
    totals = np.column_stack([np.zeros(6), [-1, 0, 0.1, 0.2, 0.3, 0.4]])
    assert paper_filter(totals).tolist() == [False, False, False, True, True, True]
    assert not paper_filter(-np.abs(totals)).any()
