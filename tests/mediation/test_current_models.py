"""Today's configurations, against plain hooks and plain transformers, or refused by name."""

import numpy as np
import pytest
import torch
import transformers

import mutatis
from mutatis.errors import MutatisError
from mutatis.mediation import Unit
from mutatis.models.loading import LanguageModel
from tests.mediation.models import build
from tests.mediation.test_any_model import GROUPED, MIXED, PROMPT, by_hand, start
from tests.tiny import tiny_tokenizer

pytestmark = pytest.mark.filterwarnings("ignore::mutatis.errors.MutatisWarning")
TEXT = GROUPED | {
    "vocab_size": 1200,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "max_position_embeddings": 128,
    "initializer_range": 0.2,
}
EXPERTS = GROUPED | {"num_experts_per_tok": 2}


def nested(kind, config):
    torch.manual_seed(0)
    return LanguageModel(kind(config).eval(), tiny_tokenizer(masked=False))


def gemma3():
    """Its list of blocks for images is the larger."""
    images = {"hidden_size": 64, "intermediate_size": 256, "num_hidden_layers": 2}
    images |= {"num_attention_heads": 2, "image_size": 28, "patch_size": 14}
    text = TEXT | MIXED | {"sliding_window": 4}
    config = transformers.Gemma3Config(
        text_config=text, vision_config=images, mm_tokens_per_image=4, initializer_range=0.2
    )
    return nested(transformers.Gemma3ForConditionalGeneration, config)


def qwen3_5():
    text = TEXT | {"layer_types": ["linear_attention", "full_attention"] * 2}
    text |= {f"linear_{x}_head_dim": 8 for x in ("key", "value")}
    text |= {f"linear_num_{x}_heads": 2 for x in ("key", "value")}
    images = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2}
    config = transformers.Qwen3_5Config(text_config=text, vision_config=images)
    return nested(transformers.Qwen3_5ForConditionalGeneration, config)


def opt():
    return build(
        "opt", word_embed_proj_dim=16, ffn_dim=64, do_layer_norm_before=False, init_std=0.2
    )


# The model; its blocks; what the MLP adds; and the layer that reads the heads, if they are sites.
MODELS = {
    "gemma3": (gemma3, "language_model.layers", "post_feedforward_layernorm", "self_attn.o_proj"),
    "qwen3_5": (qwen3_5, "language_model.layers", None, None),
    "opt": (opt, "decoder.layers", None, "self_attn.out_proj"),
    "falcon": (lambda: build("falcon"), "h", "mlp", "self_attention.dense"),
    "mixtral": (
        lambda: build("mixtral", num_local_experts=4, **EXPERTS),
        "layers",
        "mlp",
        "self_attn.o_proj",
    ),
    "qwen3_moe": (
        lambda: build("qwen3_moe", num_experts=4, moe_intermediate_size=16, **EXPERTS),
        "layers",
        "mlp",
        "self_attn.o_proj",
    ),
}


@torch.no_grad()
@pytest.mark.parametrize("family", MODELS)
def test_each_site_equals_a_plain_hook_or_is_refused(family):
    make, blocks, mlp, heads = MODELS[family]
    model = make()
    edit, block = start(model), model.network.base_model.get_submodule(blocks)[1]
    token = int(np.nonzero(np.subtract(*(x.ids for x in edit.example.passes[0][:2])))[0][0])
    one = slice(None), token
    found = [edit.through(Unit("resid_pre", 1, tokens=token))]
    expected = [by_hand(edit, block, "input", one)]
    if mlp:
        found.append(edit.through(Unit("mlp_output", 1, tokens=token)))
        expected.append(by_hand(edit, block.get_submodule(mlp), "output", one))
    else:
        with pytest.raises(MutatisError, match="no mlp output"):
            edit.through(Unit("mlp_output", 1))
    if heads:
        found.append(edit.through(Unit("head_output", 1, 2)))
        expected.append(by_hand(edit, block.get_submodule(heads), "input", (..., slice(16, 24))))
    else:
        with pytest.raises(MutatisError, match="attention"):
            edit.through(Unit("head_output", 1, 2))
    assert found == pytest.approx(expected, abs=5e-5)
    assert np.abs(expected).max() > 1e-3


@torch.no_grad()
@pytest.mark.parametrize("family", MODELS)
def test_vectors_and_scores_are_those_of_a_plain_pass(family, tmp_path):
    model, text = MODELS[family][0](), "La casa es alta"
    ids = torch.tensor([[0, *model.tokenizer(text)["input_ids"]]])
    last = model.network.base_model.get_submodule(MODELS[family][1])[-1]
    outputs = []
    with last.register_forward_hook(lambda _, __, output: outputs.append(output)):
        plain = model.network(ids, output_hidden_states=True)
    states = [*plain.hidden_states[:-1], outputs[0] if family == "opt" else plain.hidden_states[-1]]
    vectors = mutatis.FrozenEncoder(model, cache=tmp_path).vectors([mutatis.Word(text)], "all")
    torch.testing.assert_close(vectors[:, 0], torch.stack(states)[:, 0, -1], atol=1e-4, rtol=1e-4)

    scored = mutatis.run("scores", model=model, corpus=[(text, "La casa es altas")])
    expected = plain.logits[0, :-1].log_softmax(-1).gather(1, ids[0, 1:, None]).sum()
    assert scored.arrays["log_prob"][0, 0] == pytest.approx(float(expected), abs=1e-3)


@torch.no_grad()
def test_a_router_chooses_anew_under_a_patch():
    model = MODELS["mixtral"][0]()
    edit, (_, patched, later) = start(model), model.network.model.layers
    found = edit.indirect("residual", by="token")[1]
    choices = []
    with later.mlp.gate.register_forward_hook(lambda _, __, x: choices.append(x[2].sort().values)):
        places = [(slice(None), token) for token in range(len(found))]
        expected = [by_hand(edit, patched, "input", place) for place in places]
    assert any(not torch.equal(choices[0], each) for each in choices[2::3])
    assert found == pytest.approx(expected, abs=5e-5)
    with pytest.raises(MutatisError, match="no mlp hidden"):
        edit.through(Unit("mlp_hidden", 1, 0))


@torch.no_grad()
@pytest.mark.parametrize("family", ["falcon", "mixtral"])
def test_a_path_to_the_logits_equals_a_plain_hook(family):
    make, blocks, _, heads = MODELS[family]
    model = make()
    edit, blocks = start(model), model.network.base_model.get_submodule(blocks)
    writer, head, read = blocks[1].get_submodule(heads), slice(16, 24), []
    original, counterfactual = edit.example.passes[0].texts
    with writer.register_forward_pre_hook(lambda _, x: read.append(x[0][..., head])):
        before = model.network(torch.tensor([original.ids])).logits[0]
        model.network(torch.tensor([counterfactual.ids]))
    step = (read[1] - read[0]) @ writer.weight[:, head].T

    def arrive(_, __, output):
        return (output[0] + step, *output[1:]) if isinstance(output, tuple) else output + step

    with blocks[-1].register_forward_hook(arrive):
        change = model.network(torch.tensor([original.ids])).logits[0] - before
    expected = sum(weight * float(change[at, token]) for at, token, weight in original.readings)
    found = mutatis.run("paths", model=model, prompts=[PROMPT]).arrays["nie"]
    assert found[0, 1, 2] == pytest.approx(expected, abs=5e-5)
    assert abs(expected) > 1e-3


@pytest.mark.parametrize("family", ["gemma3", "qwen3_5", "opt"])
def test_paths_are_refused_by_name(family):
    with pytest.raises(MutatisError, match=rf"paths and circuits need .*\({family}\)"):
        mutatis.run("paths", model=MODELS[family][0](), prompts=[PROMPT])


def test_a_narrow_embedding_is_no_row_of_neurons():
    with pytest.raises(MutatisError, match="embedding is 16 wide and its stream 32"):
        start(opt()).indirect("neuron")
