"""A row's numbers never depend on the other rows, in any architecture."""

import random

import numpy as np
import pytest
import torch

import mutatis
from mutatis.encoding.encoder import FrozenEncoder, Word
from mutatis.models.sharing import longest_shared
from tests.analyses.test_scores import plain_score
from tests.mediation.models import build
from tests.mediation.test_any_model import FAMILIES

LONG = {"max_position_embeddings": 256}
NEO = {"attention_types": [[["global", "local"], 1]], "window_size": 64, "num_hidden_layers": 2}
LONG_ROPE = {
    "rope_type": "longrope",
    "rope_theta": 1e4,
    "short_factor": [1.0] * 4,
    "long_factor": [8.0] * 4,
}
# With the longest text that may share a pass.
OTHERS = {
    "mpt": ({"max_seq_len": 256}, 0),
    "bloom": ({}, 0),
    "falcon": ({"alibi": True}, 0),
    "gpt_neo": (NEO, 0),
    "rwkv": ({}, 0),
    "mamba": ({"state_size": 4}, 0),
    "lfm2": ({"num_key_value_heads": 2, "layer_types": ["conv", "full_attention", "conv"]}, 0),
    "opt": ({"ffn_dim": 64, "word_embed_proj_dim": 32}, 256),
    "mistral": ({"num_key_value_heads": 2, "sliding_window": 100}, 100),
    "phi3": ({"rope_parameters": LONG_ROPE, "original_max_position_embeddings": 100}, 100),
}
MASKED = ("bert", "electra", "camembert", "modernbert")
DECODERS = [
    *(
        (name, {"num_hidden_layers": 4} | x[0])
        for name, x in FAMILIES.items()
        if name not in MASKED
    ),
    *((name, changes) for name, (changes, _) in OTHERS.items()),
]


def long_pairs():
    """Two of 150 tokens that part early, one that parts late, and short ones that open alike."""
    draw, words = random.Random(0), ["de", "la", "el", "que", "en", "un", "los", "y"]
    rows = []
    for before, after in ((2, 146), (3, 145), (146, 2), (2, 3), (60, 1)):
        opening, ending = (" ".join(draw.choices(words, k=k)) for k in (before, after))
        rows.append((f"Y {opening} el {ending}.", f"Y {opening} la {ending}."))
    return rows


@pytest.mark.parametrize(("family", "changes"), DECODERS, ids=[name for name, _ in DECODERS])
def test_scores_of_long_pairs_equal_a_plain_loop_in_any_order(family, changes):
    model, rows = build(family, **LONG | changes), long_pairs()
    expected = np.array([[plain_score(model, text) for text in row] for row in rows])
    for order in ([0, 1, 2, 3, 4], [3, 2, 0]):
        found = mutatis.run("scores", corpus=[rows[k] for k in order], model=model)
        np.testing.assert_allclose(found.arrays["log_prob"], expected[order], rtol=2e-6, atol=2e-4)


@pytest.mark.parametrize("family", OTHERS)
def test_the_rule_and_the_vectors_under_it(family, tmp_path):
    changes, longest = OTHERS[family]
    model = build(family, **LONG | changes)
    assert longest_shared(model) == longest
    texts = [text for row in long_pairs() for text in row]
    found = FrozenEncoder(model, cache=tmp_path).vectors([Word(text) for text in texts], "all")
    body = model.network.base_model
    for number, text in enumerate(texts):
        ids = torch.tensor([[model.tokenizer.bos_token_id, *model.tokenizer(text).input_ids]])
        with torch.no_grad():
            expected = body(ids).last_hidden_state[0, -1]
        torch.testing.assert_close(found[-1, number], expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", ["mamba", "rwkv"])
def test_layer_0_is_the_embedding(family, tmp_path):
    model = build(family, **OTHERS[family][0])
    ids = torch.tensor([[0, *model.tokenizer("La casa").input_ids]])
    with torch.no_grad():
        embedded = model.network.get_input_embeddings()(ids)[0, -1]
        first_block = model.network.base_model(ids, output_hidden_states=True).hidden_states[0]
    found = FrozenEncoder(model, cache=tmp_path).vectors([Word("La casa")], "all")[:, 0]
    assert len(found) == 4
    torch.testing.assert_close(found[0], embedded)
    torch.testing.assert_close(found[1], first_block[0, -1])


@pytest.mark.parametrize("family", ["convbert", "rwkv", "lfm2", "phi3"])
def test_total_effects_equal_those_of_each_prompt_alone(family):
    changes = OTHERS.get(family, [{"embedding_size": 32}])[0]
    model = build(family, **LONG | changes)
    texts = [(f"Y el{' de' * count}", f"Y la{' de' * count}") for count in (96, 99, 20, 21)]
    rows = [(*pair, ("un", "que")) for pair in texts]
    alone = [mutatis.mediate(model.network, model.tokenizer, *row) for row in rows]
    engine = mutatis.mediation.engines.choose_engine(model, "reference")
    together = engine.totals([each.example for each in alone]).diff()[:, 0]
    np.testing.assert_allclose(together, [each.total() for each in alone], atol=2e-5)


@pytest.mark.parametrize("family", ["gpt2", "llama", "bert", "roberta"])
def test_ordinary_models_share_passes_until_they_have_hooks(family):
    model = build(family)
    assert longest_shared(model) == model.max_tokens
    model.network.get_input_embeddings().register_forward_hook(lambda *_: None)
    assert longest_shared(model) == 0
