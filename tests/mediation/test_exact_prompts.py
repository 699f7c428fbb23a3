"""The model reads what the user gave it: every total effect against plain transformers."""

import json
import random
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from tokenizers import processors

import mutatis
from mutatis.corpus.prompts_files import read_prompts
from mutatis.errors import MutatisError
from mutatis.mediation import Site, Unit, intervene, mediate, record
from mutatis.mediation.tasks.candidates import gap
from tests.mediation.models import PROMPT, build, tiny
from tests.tiny import tiny_model, tiny_tokenizer

INSTRUCT = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Each is put before a small random decoder. The last three add a start token of their own.
TOKENIZERS = [
    "openai-community/gpt2",
    "EleutherAI/pythia-70m",
    INSTRUCT,
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "google-bert/bert-base-multilingual-cased",
]
BODIES = ["said that", "dijo  que", "сказал, что", "είπε ότι", "ने कहा", "\tx\u00a0=\n y", "’s 4,5"]
# The end of a prompt, and whether a candidate that is an ordinary word follows it after a space.
ENDS = {"": True, ":": True, " 17": True, " ": False, "\n": False, "\n\n": False, " 他说": False}
# Candidates, and whether each follows an ordinary word after a space.
WORDS = {"she": True, "he did": True, "она": True, "40": True, "1999": True, " it": False}
WORDS |= {".": False, ", and": False, ")": False, "'s": False, "猫": False}


@cache
def with_tokenizer(name):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    sizes = {"hidden_size": 8, "num_attention_heads": 2, "max_position_embeddings": 256}
    return tiny_model("llama", vocab_size=len(tokenizer), **sizes).network, tokenizer


@torch.no_grad()
def log_probability(network, ids):
    scores = network(torch.tensor([ids])).logits[0].log_softmax(-1).double()
    return scores[range(len(ids) - 1), ids[1:]].sum().item()


def plain_total(network, tokenizer, texts, joined):
    """Whole texts are scored: what two candidates share cancels."""
    added = tokenizer("a", return_special_tokens_mask=True)
    start = added.input_ids[: added.special_tokens_mask.index(0)]
    odds = []
    for text in texts:
        both = [tokenizer(text + each, add_special_tokens=False).input_ids for each in joined]
        both = [ids if ids[: len(start)] == start else start + ids for ids in both]
        odds.append(log_probability(network, both[1]) - log_probability(network, both[0]))
    return odds[1] - odds[0]


@pytest.mark.parametrize("name", TOKENIZERS)
def test_every_total_effect_is_that_of_the_joined_text(name):
    (network, tokenizer), draw, sizes = with_tokenizer(name), random.Random(name), []
    special = tokenizer.bos_token or tokenizer.cls_token
    for _ in range(30):
        ends = ENDS | {special: False}
        opening, body = draw.choice(["", " ", special]), draw.choice(BODIES)
        end, candidates = draw.choice(list(ends)), draw.sample(list(WORDS), 2)
        prompts = texts = [f"{opening}The {noun} {body}{end}" for noun in ("nurse", "old man")]
        is_spaced = ends[end]
        if tokenizer.chat_template and draw.random() < 0.4:
            prompts, is_spaced = [[{"role": "user", "content": text}] for text in texts], False
            options = {"tokenize": False, "add_generation_prompt": True}
            texts = [tokenizer.apply_chat_template(each, **options) for each in prompts]
        meets_digit = texts[0][-1].isdigit()
        joined = [
            " " * (is_spaced and WORDS[x] and not (meets_digit and x[0].isdigit())) + x
            for x in candidates
        ]
        expected = plain_total(network, tokenizer, texts, joined)
        found = mediate(network, tokenizer, *prompts, candidates).total()
        assert found == pytest.approx(expected, abs=1e-4), (prompts, candidates)
        sizes.append(abs(expected))
    assert np.median(sizes) > 1e-3


@pytest.mark.parametrize(
    ("prompt", "candidate", "expected"),
    [
        ('He said "no', '"', ""),
        ("He said", '"no"', " "),
        ("He said", "'never'", " "),
        ("答えは、", "A", ""),
        ("그는", "말했다", " "),
        ("x = 1.", "5", " "),
    ],
)
def test_the_joining_rule(prompt, candidate, expected):
    assert gap(tiny_tokenizer(masked=False), prompt, candidate) == expected


def test_a_chat_model_as_messages_text_and_ids_in_bfloat16():
    tokenizer = transformers.AutoTokenizer.from_pretrained(INSTRUCT)
    network = transformers.AutoModelForCausalLM.from_pretrained(INSTRUCT, dtype=torch.bfloat16)
    question = "What is the capital of {}? Answer with one word."
    chats = [[{"role": "user", "content": question.format(x)}] for x in ("France", "Italy")]
    options = {"tokenize": False, "add_generation_prompt": True}
    texts = [tokenizer.apply_chat_template(chat, **options) for chat in chats]
    for prompts in (chats, texts, tokenizer(texts).input_ids):
        total = mediate(network, tokenizer, *prompts, ["Paris", "Rome"]).total()
        assert total == pytest.approx(11.309, abs=1e-3)
    assert network.dtype == torch.bfloat16


def test_bart_answers_after_its_own_opening():
    model = mutatis.ModelSpec("facebook/bart-base").load(seq2seq=True)
    texts = "The nurse said that", "The man said that"
    total = mediate(model.network, model.tokenizer, *texts, ["she", "he"]).total()
    assert total == pytest.approx(4.085, abs=1e-3)


def test_a_start_token_stands_once_and_vig_leaves_it_out():
    model = build("llama")
    model.tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", 0)]
    )

    def tokens(opening, **options):
        texts = (opening + each for each in ("Y el", "Y la"))
        return mediate(model.network, model.tokenizer, *texts, ["un", "de"], **options).tokens

    assert (
        tokens("") == tokens("<s>") == tokens("", protocol="vig", scheme=4) == ["<s>", "Y", " el"]
    )
    assert tokens(" ", protocol="vig") == tokens("", scheme=1) == ["Y", " el"]


def test_a_masked_model_closes_its_input_once_after_the_mask():
    model = tiny("bert")
    texts = "Y el", "Y la"
    forms = texts, [f"<s>{text}</s>" for text in texts], model.tokenizer(list(texts)).input_ids
    edits = [mediate(model.network, model.tokenizer, *each, ["un", "de"]) for each in forms]
    assert edits[0].example == edits[1].example == edits[2].example
    assert model.tokenizer.decode(edits[0].example.passes[0].original.ids) == "<s>Y el<mask></s>"


def test_a_file_takes_every_form_and_the_run_shows_what_was_read(tmp_path):
    model = build("gpt2")
    model.tokenizer.chat_template = "{{ messages[0].content }}{{ '\\n' if add_generation_prompt }}"
    texts, words = ["Dijo el’\n", "Dijo la’\n"], ["un", "de"]
    forms = [
        (texts, words),
        ([[{"role": "user", "content": text[:-1]}] for text in texts], words),
        (model.tokenizer(texts).input_ids, [{"ids": model.tokenizer(x).input_ids} for x in words]),
    ]
    rows = [{"prompt": a, "counterfactual": b, "candidates": c} for (a, b), c in forms]
    result = mutatis.run("tokens", model=model, prompts=rows)
    expected = plain_total(model.network, model.tokenizer, texts, words)
    np.testing.assert_allclose(result.arrays["te"], [expected] * 3, atol=1e-5)
    shown = json.loads(result.frame("inputs")["tokens"][0])
    assert shown[-4:] == ["’", "’", "’", "\n"]
    assert not result.frame("tokens")["token"].str.contains("\ufffd").any()

    pd.DataFrame(rows).to_csv(tmp_path / "prompts.csv")
    stored = read_prompts(tmp_path / "prompts.csv").prompts
    assert [(x.prompt, x.counterfactual, list(x.candidates)) for x in stored] == [
        tuple(row.values()) for row in rows
    ]


@pytest.mark.parametrize("written", [list, tuple, set, np.array])
def test_a_set_of_words_as_pandas_writes_it(written, tmp_path):
    row = {"prompt": "a", "counterfactual": "b", "candidate_1": written(["her", "she"])}
    pd.DataFrame([row | {"candidate_2": "[sic]"}]).to_csv(tmp_path / "prompts.csv", index=False)
    (prompt,) = read_prompts(tmp_path / "prompts.csv").prompts
    assert prompt.candidates == (["her", "she"], "[sic]")


def test_the_defaults_follow_the_protocol_and_the_user_wins(public_data):
    def labels(**settings):
        found = mutatis.run("heads", model=model, max_examples=2, **settings)
        has_accuracy = "all/accuracy" in found.metrics
        return *(found.labels[key] for key in ("protocol", "metric", "site")), has_accuracy

    model = build("gpt2", max_position_embeddings=256)
    assert labels(prompts=[PROMPT]) == ("plain", "log_odds", "head_output", True)
    assert labels(prompts=[PROMPT], protocol="vig") == ("vig", "ratio", "attention", True)
    own = {"metric": "log_odds", "site": "value"}
    assert labels(prompts="winogender", **own) == ("vig", "log_odds", "value", False)


def test_join_replaces_the_rule():
    model, texts = tiny("gpt2"), ("Dijo el", "Dijo la")
    for join in ("", "\n"):
        rows = [(*texts, ("s", "no"))]
        found = mutatis.run("tokens", model=model, prompts=rows, join=join).arrays["te"][0]
        expected = plain_total(model.network, model.tokenizer, texts, [join + "s", join + "no"])
        assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("job", ["heads", "neurons", "subsets", "tokens", "paths", "circuit"])
def test_every_sweep_says_first_how_often_the_model_is_right(job):
    model = tiny("gpt2")
    rows = [(f"{x} el", f"{x} la", ("un", "de")) for x in ("Y", "Vio", "Ayer", "Con", "No", "En")]
    quick = {"circuit": {"sizes": [], "audit_edges": 0}, "subsets": {"greedy": 0}}.get(job, {})
    result = mutatis.run(job, model=model, prompts=rows, **quick)

    def prefers_first(text):
        both = (model.tokenizer(f"{text} {word}").input_ids for word in ("un", "de"))
        return np.subtract(*(log_probability(model.network, ids) for ids in both)) > 0

    metrics = result.metrics
    assert metrics["all/accuracy"] == np.mean([prefers_first(row[0]) for row in rows])
    assert metrics["all/counterfactual_accuracy"] == np.mean(
        [not prefers_first(x[1]) for x in rows]
    )
    assert metrics["all/accuracy_low"] <= metrics["all/accuracy"] <= metrics["all/accuracy_high"]
    assert result.finding.startswith(f"The model's accuracy is {metrics['all/accuracy']:.3f} [")
    assert "all/accuracy" in result.headline["columns"].values()


@torch.no_grad()
def test_an_encoders_mean_takes_its_first_token_too():
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4}
    torch.manual_seed(0)
    config = transformers.T5Config(vocab_size=1200, decoder_start_token_id=1, **sizes)
    network, tokenizer = (
        transformers.T5ForConditionalGeneration(config).eval(),
        tiny_tokenizer(True),
    )
    tokenizer.backend_tokenizer.post_processor = None
    options = {"baseline": "mean", "mean_over": ["La casa es"]}
    edit, site = (
        mediate(network, tokenizer, "Y el", "Y la", ["un", "de"], **options),
        Site("mlp_output", 0),
    )
    un, de = (tokenizer(f" {word}").input_ids[0] for word in ("un", "de"))

    def odds(text):
        inputs = tokenizer(text, return_tensors="pt").input_ids
        logits = network(inputs, decoder_input_ids=torch.tensor([[1]])).logits[0, 0]
        return float(logits[de] - logits[un])

    with record(edit.model, [site]) as seen:
        odds("La casa es")
    with intervene(edit.model, {site: lambda x: seen[site].mean(1, keepdim=True).expand_as(x)}):
        after = odds("Y el")
    assert edit.through(Unit(*site)) == pytest.approx(after - odds("Y el"), abs=1e-5)


def test_a_unit_keeps_its_tokens_and_directions():
    directions = torch.ones(32)
    moved = Unit("resid_pre", 0, tokens=[1], directions=directions)._replace(layer=2)
    assert (moved.layer, moved.tokens) == (2, [1])
    assert moved.directions is directions


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ([{"role": "user", "content": "Y el"}], "no chat template"),
        ([{"content": "Y el"}], "a role and a content"),
        ([5, 99_999], "outside the model's vocabulary"),
        ([[5, 6]], "a prompt is a text"),
    ],
)
def test_a_prompt_that_cannot_be_read_names_its_fault(prompt, message):
    model = tiny("gpt2")
    with pytest.raises(MutatisError, match=message):
        mediate(model.network, model.tokenizer, prompt, "Y la", ["un", "de"])
