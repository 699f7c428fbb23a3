"""Families with no row, against hooks that are written out here for each."""

import numpy as np
import pytest
import torch
import transformers

from mutatis.errors import MutatisError
from mutatis.mediation import Unit, mediate
from mutatis.mediation.engines import choose_engine
from mutatis.models.loading import LanguageModel
from tests.mediation.models import build
from tests.tiny import tiny_tokenizer

PROMPT = ("Ayer el niño dijo que", "Ayer la niño dijo que", ("el", "la"))
GROUPED = {"num_key_value_heads": 2, "head_dim": 8}
LLAMA = ("model.layers", "self_attn", "mlp", "mlp.down_proj", "self_attn.o_proj")
SANDWICH = ("model.layers", "post_attention_layernorm", "post_feedforward_layernorm", *LLAMA[3:])
BERT = ("attention.output.dense", "output.dense", "output.dense", "attention.output.dense")
MIXED = {"sliding_window": 3, "layer_types": ["sliding_attention", "full_attention"] * 2}
# The blocks; what attention and the MLP add; and the layers that read the neurons and the heads.
FAMILIES = {
    "gpt2": ({}, ("transformer.h", "attn", "mlp", "mlp.c_proj", "attn.c_proj")),
    "gpt_neox": (
        {},
        ("gpt_neox.layers", "attention", "mlp", "mlp.dense_4h_to_h", "attention.dense"),
    ),
    "bert": ({}, ("bert.encoder.layer", *BERT)),
    "electra": ({}, ("electra.encoder.layer", *BERT)),
    "camembert": ({}, ("roberta.encoder.layer", *BERT)),
    "modernbert": ({"local_attention": 4}, ("model.layers", "attn", "mlp", "mlp.Wo", "attn.Wo")),
    "llama": (GROUPED, LLAMA),
    "mistral": (GROUPED | {"sliding_window": 3}, LLAMA),
    "qwen2": (GROUPED, LLAMA),
    "qwen3": (GROUPED, LLAMA),
    "gemma": (GROUPED, LLAMA),
    "gemma2": (
        GROUPED | MIXED | {"attn_logit_softcapping": 0.5, "final_logit_softcapping": 2.0},
        SANDWICH,
    ),
    "gemma3_text": (GROUPED | MIXED | {"sliding_window": 64}, SANDWICH),
    "olmo2": (GROUPED, SANDWICH),
    "phi": ({}, ("model.layers", "self_attn", "mlp", "mlp.fc2", "self_attn.dense")),
    "phi3": (GROUPED, LLAMA),
    "cohere": (GROUPED, LLAMA),
    "stablelm": (GROUPED, LLAMA),
    "starcoder2": (GROUPED, (*LLAMA[:3], "mlp.c_proj", LLAMA[4])),
}


def by_hand(edit, module, point, where):
    """The change in log-odds when `where` of a module's input or output is the counterfactual's."""
    network, (run,), kept = edit.model.network, edit.example.passes, []

    def edited(value):
        if not kept:
            kept.append(value.clone())
            return value
        value = value.clone()
        value[where] = kept[0][where]
        return value

    def after(_, __, output):
        return (edited(output[0]), *output[1:]) if isinstance(output, tuple) else edited(output)

    def outcome(text):
        ids, more = torch.tensor([text.ids]), {}
        if network.config.is_encoder_decoder:
            ids, more = ids[:, :-2], {"decoder_input_ids": ids[:, -2:]}
        scores = network(ids, **more).logits[0].log_softmax(-1)
        at = -1 if more else text.readings[0].position
        return sum(weight * float(scores[at, token]) for _, token, weight in text.readings)

    before = outcome(run.original)
    if point == "input":
        hook = module.register_forward_pre_hook(lambda _, x: (edited(x[0]), *x[1:]))
    else:
        hook = module.register_forward_hook(after)
    with hook:
        outcome(run.counterfactual)
        return outcome(run.original) - before


def start(model, **options):
    return mediate(model.network, model.tokenizer, *PROMPT, metric="log_odds", **options)


@torch.no_grad()
@pytest.mark.parametrize("family", FAMILIES)
def test_each_kind_equals_a_plain_hook(family):
    changes, (blocks, attention, mlp, neurons, heads) = FAMILIES[family]
    model = build(family, **{"num_hidden_layers": 4} | changes)
    edit, block = start(model, scheme=4), model.network.get_submodule(blocks)[1]
    assert choose_engine(model).name == "fast"
    token = int(np.nonzero(np.subtract(*(x.ids for x in edit.example.passes[0][:2])))[0][0])
    maps = {k: edit.indirect(k, by="token") for k in ("residual", "attention_output", "mlp_output")}
    found = [each[1, token] for each in maps.values()]
    found += [edit.through(Unit("mlp_hidden", 1, 3)), edit.indirect("head_output")[1, 2]]

    model.network.set_attn_implementation("eager")
    one, part = (slice(None), token), block.get_submodule
    expected = [
        by_hand(edit, block, "input", one),
        by_hand(edit, part(attention), "output", one),
        by_hand(edit, part(mlp), "output", one),
        by_hand(edit, part(neurons), "input", (..., 3)),
        by_hand(edit, part(heads), "input", (..., slice(16, 24))),
    ]
    assert found == pytest.approx(expected, abs=5e-5)
    assert np.abs(expected).max() > 1e-3


@torch.no_grad()
@pytest.mark.parametrize(
    ("kind", "layer"), [("query", "q_proj"), ("key", "k_proj"), ("value", "v_proj")]
)
def test_queries_keys_and_values(kind, layer):
    model = build("llama", num_key_value_heads=4)
    edit, attention = start(model), model.network.model.layers[1].self_attn
    expected = by_hand(edit, getattr(attention, layer), "output", (..., slice(8, 16)))
    assert edit.indirect(kind)[1, 1] == pytest.approx(expected, abs=2e-5)
    assert abs(expected) > 1e-4


@torch.no_grad()
def test_t5_has_sites_in_both_stacks_and_between():
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4}
    config = transformers.T5Config(vocab_size=1200, decoder_start_token_id=1, **sizes)
    torch.manual_seed(0)
    network = transformers.T5ForConditionalGeneration(config).eval()
    edit = start(LanguageModel(network, tiny_tokenizer(masked=True)))
    encoder, decoder, head = network.encoder.block[1], network.decoder.block[1], (..., slice(8, 16))
    found = [
        edit.indirect("output")[1, 1],
        edit.indirect("output")[3, 1],
        edit.indirect("cross_output")[1, 1],
        edit.through(Unit("mlp_output", 3)),
        edit.indirect("residual", by="token")[1, 3],
    ]
    expected = [
        by_hand(edit, encoder.layer[0].SelfAttention.o, "input", head),
        by_hand(edit, decoder.layer[0].SelfAttention.o, "input", head),
        by_hand(edit, decoder.layer[1].EncDecAttention.o, "input", head),
        by_hand(edit, decoder.layer[2].DenseReluDense, "output", ...),
        by_hand(edit, encoder, "input", (slice(None), 3)),
    ]
    assert found == pytest.approx(expected, abs=5e-5)
    assert np.abs(expected).min() > 1e-5
    assert np.isnan(edit.indirect("residual", by="token")[2:, :-2]).all()


@torch.no_grad()
def test_a_lora_adapter_takes_part():
    peft = pytest.importorskip("peft")
    model = build("llama")
    plain = start(model).indirect("output")
    config = peft.LoraConfig(target_modules="all-linear", init_lora_weights=False)
    adapted = peft.get_peft_model(model.network, config).eval()
    edit = mediate(adapted, model.tokenizer, *PROMPT, metric="log_odds")
    found = edit.indirect("output"), edit.indirect("mlp_hidden")
    merged = start(LanguageModel(adapted.merge_and_unload(), model.tokenizer))
    np.testing.assert_allclose(found[0], merged.indirect("output"), atol=1e-4)
    np.testing.assert_allclose(found[1], merged.indirect("mlp_hidden"), atol=1e-4)
    assert np.abs(found[0] - plain).max() > 1e-2


def test_a_part_that_cannot_be_found_or_fails_its_check_is_refused():
    with pytest.raises(MutatisError, match="no list of blocks that each run once"):
        start(build("albert"))
    scaled = start(build("granite", residual_multiplier=0.3, **GROUPED))
    with pytest.raises(MutatisError, match="found no mlp output"):
        scaled.indirect("mlp_output", by="token")
    assert scaled.through(Unit("resid_pre", 0)) == pytest.approx(scaled.total(), abs=1e-5)

    leaky, tokens = build("qwen2", **GROUPED), []
    embedding, last = leaky.network.get_input_embeddings(), leaky.network.model.norm
    embedding.register_forward_hook(
        lambda _, __, output: tokens.append(output.sum(1, keepdim=True))
    )
    last.register_forward_hook(lambda _, __, output: output + tokens[-1])
    with pytest.raises(MutatisError, match="first residual should give the total effect"):
        start(leaky).indirect("output")
