import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

import mutatis
from mutatis import Direction, MutatisError
from mutatis.mediation import Site, intervene
from mutatis.probes.fitters import Fitter
from tests.tiny import tiny_model

VECTOR = torch.randn(32, generator=torch.Generator().manual_seed(1))
TEXTS = ["La casa de la que", "El vecino"]
PAIRS = [(f"La {x} llegó.", f"Las {x}s llegaron.") for x in ("vecina", "casa", "niña", "amiga")]
PROMPTS = [("La casa de la que", "La casa de el que", ["de", "la"])]


def plainly_added(network, blocks, text, tokenizer, step):
    """Greedy tokens from whole passes over one text."""
    ids = tokenizer(text, return_tensors="pt").input_ids
    hook = blocks[1].register_forward_pre_hook(
        lambda _, given: (torch.cat([given[0][:, :1], given[0][:, 1:] + step], 1), *given[1:])
    )
    with hook, torch.no_grad():
        for _ in range(8):
            ids = torch.cat([ids, network(ids).logits[:, -1:].argmax(-1)], 1)
    return ids[0, -8:].tolist()


@pytest.mark.parametrize("family", ["gpt2", "llama", "opt"])
@pytest.mark.parametrize("cache", [{"use_cache": False}, {}, {"cache_implementation": "static"}])
def test_greedy_text_in_a_padded_batch_equals_a_plain_hook(family, cache):
    model = tiny_model(family, **({"word_embed_proj_dim": 32} if family == "opt" else {}))
    network, tokenizer = model.network, model.tokenizer
    tokenizer.pad_token, tokenizer.padding_side = "<pad>", "left"
    blocks = next(x for x in network.modules() if isinstance(x, torch.nn.ModuleList))
    inputs = tokenizer(TEXTS, return_tensors="pt", padding=True)
    options = {"max_new_tokens": 8, "do_sample": False, "eos_token_id": None, **cache}
    plain = network.generate(**inputs, **options)[:, -8:].tolist()
    with Direction("resid_pre", 1, VECTOR).added(network, strength=0.5):
        steered = network.generate(**inputs, **options)[:, -8:].tolist()
    assert steered == [plainly_added(network, blocks, x, tokenizer, VECTOR / 2) for x in TEXTS]
    assert steered != plain == network.generate(**inputs, **options)[:, -8:].tolist()


@pytest.mark.parametrize(("family", "first"), [("gpt2", 1), ("bert", 0)])
def test_erasing_leaves_nothing_in_the_span_and_all_else(family, first):
    network, ids = tiny_model(family).network, torch.arange(10, 16)[None]
    vectors = torch.stack([VECTOR, VECTOR.flip(0)])
    before = network(ids, output_hidden_states=True).hidden_states[1][0]
    with Direction("resid_pre", 1, vectors).erased(network):
        after = network(ids, output_hidden_states=True).hidden_states[1][0]
    basis = torch.linalg.qr(vectors.T).Q
    torch.testing.assert_close(after[first:], (before - before @ basis @ basis.T)[first:])
    assert after[:first].equal(before[:first])


def test_after_leace_a_fresh_probe_is_at_chance():
    model = tiny_model("gpt2")
    encoder = mutatis.FrozenEncoder(model)
    starts = ["", "Ayer ", "Hoy ", "Y ", "Pero "]
    texts = [start + text for start in starts for pair in PAIRS for text in pair]
    words = [mutatis.Word(text) for text in texts]
    plain, labels = encoder.vectors(words, 1), np.arange(len(words)) % 2
    fitter = Fitter(
        Site("residual", 1), plain.reshape(-1, 2, 32), torch.ones(len(words) // 2).long()
    )
    with fitter.direction("leace").erased(model.network):
        erased = encoder.vectors(words, 1)
    assert LogisticRegression().fit(plain, labels).score(plain, labels) > 0.9
    chances = LogisticRegression().fit(erased, labels).predict_proba(erased)
    np.testing.assert_allclose(chances, 0.5, atol=1e-3)
    assert encoder.vectors(words, 1).equal(plain)


@pytest.mark.parametrize(
    ("job", "data", "key"),
    [
        ("heads", {"prompts": PROMPTS}, "all/te"),
        ("ate", {"corpus": PAIRS, "feature": "number", "layer": 2}, "norm/paired_sample"),
    ],
)
def test_caches_tell_the_changed_model_from_the_plain_one(job, data, key):
    model, direction = tiny_model("gpt2"), Direction("resid_pre", 1, VECTOR)

    def measured():
        result = mutatis.run(job, model=model, **data)
        return result.metrics[key], result.labels["model"]

    found = [measured()]
    for strength in (1, 2):
        with direction.added(model.network, strength):
            found.append(measured())
    assert len({value for value, _ in found}) == len({label for _, label in found}) == 3
    assert measured() == found[0]


def test_another_edit_at_the_same_site_is_not_taken_for_the_direction():
    model = tiny_model("gpt2")
    with (
        Direction("resid_pre", 1, VECTOR).added(model.network),
        intervene(model, {Site("resid_pre", 1): lambda value: 2 * value}),
        pytest.raises(MutatisError, match="forward hook"),
    ):
        mutatis.FrozenEncoder(model).vectors([mutatis.Word("La casa")], 1)


def test_a_run_keeps_its_directions_for_its_own_model(tmp_path):
    model = tiny_model("gpt2")
    result = mutatis.run(
        "steering",
        model=model,
        corpus="sample",
        feature="number",
        max_pairs=60,
        max_examples=4,
        das_steps=1,
        selectivity=False,
    )
    direction = result.directions["das"][1]
    step = result.arrays["step_length"][1] * result.arrays["direction_das"][1]
    np.testing.assert_allclose(direction.vectors[0], step, atol=1e-5)
    assert direction.origin["feature"] == "number"

    folder = result.save(tmp_path / "run")
    eraser = mutatis.load_direction(folder, "leace", 1)
    eraser.save(tmp_path / "one.safetensors")
    again = mutatis.load_direction(tmp_path / "one.safetensors")
    assert again.readers.equal(mutatis.load_result(folder).directions["leace"][1].readers)
    with pytest.raises(MutatisError, match="name one of each"):
        mutatis.load_direction(folder)
    again.require_fit(model.network.to(torch.bfloat16))
    with pytest.raises(MutatisError, match="other weights"):
        again.require_fit(tiny_model("gpt2", seed=1).network)
    with pytest.raises(MutatisError, match="32 coordinates"):
        again.require_fit(tiny_model("gpt2", hidden_size=16).network)


@pytest.mark.parametrize("content", [b"", b"text", b"\x02\0\0\0\0\0\0\0{}"])
def test_a_damaged_file_is_named(tmp_path, content):
    (path := tmp_path / "broken.safetensors").write_bytes(content)
    with pytest.raises(MutatisError, match="no file of directions"):
        mutatis.load_direction(path)


def test_every_layers_probe_is_kept(tmp_path, tiny_bert):
    settings = {"model": str(tiny_bert), "corpus": "sample", "max_pairs": 40}
    folder = mutatis.run("train", layer="all", **settings).save(tmp_path / "all")
    alone = mutatis.run("train", layer=1, **settings).save(tmp_path / "alone")
    kept, trained = mutatis.load_probe(folder, layer=1), mutatis.load_probe(alone)
    assert kept("La vecina", "vecina") == pytest.approx(trained("La vecina", "vecina"))
    assert mutatis.run("probe", checkpoint=folder, layer=1, corpus="sample").labels["layer"] == 1
