"""Where the weights are kept changes no number, and nothing moves them."""

import json
import subprocess
import sys
from copy import deepcopy
from functools import partial

import numpy as np
import pytest
import torch
import transformers

import mutatis
from mutatis.composition import choices_of
from mutatis.errors import MutatisError
from mutatis.mediation.engines import choose_engine
from mutatis.mediation.sweeps.patches import each_unit
from mutatis.models import identity
from mutatis.models.kernels import quick_kernels
from mutatis.models.lent import Lent
from mutatis.models.loading import ModelSpec
from mutatis.models.sharing import longest_shared
from mutatis.models.thinning import thinned
from tests.conftest import ROOT
from tests.mediation.models import build, example_for
from tests.models.jobs import JOBS, MAIN_JOBS, PROMPTS, assert_same, family_for
from tests.tiny import save_tiny, tiny_model

pytestmark = pytest.mark.filterwarnings("ignore::mutatis.errors.MutatisWarning")
IDS = torch.tensor([[5, 6, 7, 8]])
ON_DISK = {
    "llama": {"model.embed_tokens": "disk", "model.layers.0": "cpu", "model.layers.1": "disk"}
    | {"model.norm": "disk", "model.rotary_emb": "cpu", "lm_head": "disk"},
    "bert": {"bert.embeddings": "cpu", "bert.encoder": "disk", "cls": "cpu"},
}


def save_half(family, folder, **changes):
    model = tiny_model(family, **changes)
    model.network.bfloat16().save_pretrained(folder)
    model.tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {family: save_half(family, tmp_path_factory.mktemp(family)) for family in ON_DISK}


def test_every_analysis_is_tried():
    assert set(choices_of("analysis")) - {"probe"} <= JOBS.keys()  # a probe runs on the CPU


@pytest.mark.parametrize("jobs", [["heads", "scores"], pytest.param([], marks=pytest.mark.slow)])
def test_on_a_pretend_device(jobs):
    command = [sys.executable, "-m", "tests.models.on_a_device", *jobs]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr[-3000:]


@pytest.mark.parametrize(
    "job", [pytest.param(x, marks=[pytest.mark.slow] * (x not in MAIN_JOBS)) for x in JOBS]
)
def test_a_model_on_disk_gives_the_numbers_of_its_float32_copy(job, folders, tmp_path, monkeypatch):
    family, name = family_for(job), job.partition(" ")[0]
    copy = ModelSpec(folders[family]).load(head=True)
    copy.network.float()
    monkeypatch.setenv("MUTATIS_CACHE", str(tmp_path / "in memory"))
    expected = mutatis.run(name, model=copy, **JOBS[job])
    monkeypatch.setenv("MUTATIS_CACHE", str(tmp_path / "on disk"))
    found = mutatis.run(name, model=folders[family], device_map=ON_DISK[family], **JOBS[job])
    assert_same(found, expected)
    assert found.provenance["model"] == expected.provenance["model"]
    assert found.provenance.get("engine") == expected.provenance.get("engine")


@pytest.mark.parametrize("head", [False, True])
def test_offloaded_weights_stay_offloaded(folders, head):
    model = ModelSpec(folders["llama"], device_map=ON_DISK["llama"]).load(head)
    with model.running():
        assert model.network.base_model(IDS)[0].dtype == torch.float32
    first, second = (block.mlp.up_proj.weight for block in model.network.base_model.layers)
    assert (first.dtype, first.is_meta, second.is_meta) == (torch.bfloat16, False, True)
    assert model.network.base_model(IDS)[0].dtype == torch.bfloat16


def test_one_map_serves_an_encoder_with_and_without_its_head(folders):
    spec = ModelSpec(folders["bert"], device_map=ON_DISK["bert"])
    first, second = (spec.load(head).network.base_model(IDS)[0] for head in (False, True))
    assert torch.equal(first, second)


@pytest.mark.parametrize(
    "device_map",
    ["nowhere", {"model.layers.0": "cpu", "lm_head": "disk"}, "cuda:99", {"": "nowhere"}],
)
def test_a_bad_device_map_is_an_error(folders, device_map):
    with pytest.raises(MutatisError, match="device_map"):
        mutatis.run("totals", model=folders["llama"], device_map=device_map, **PROMPTS)


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("gemma", {"num_key_value_heads": 2, "head_dim": 8}),  # whose embedding's scale is rounded
        ("mixtral", {"num_key_value_heads": 2}),
        ("mamba", {}),  # which reads its layers' weights and dtypes from outside them
    ],
)
def test_a_half_checkpoint_stays_half_and_computes_as_if_loaded_wide(family, changes, tmp_path):
    folder = save_half(family, tmp_path, **changes)
    model = ModelSpec(folder).load(head=True)
    wide = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    assert model.network.dtype == torch.bfloat16
    with model.running():
        torch.testing.assert_close(model.network(IDS).logits, wide(IDS).logits)
        assert isinstance(model.network.get_input_embeddings().weight, Lent)


def test_a_config_that_names_too_narrow_a_dtype_rounds_nothing(tmp_path):
    path = save_tiny("gpt2", tmp_path) / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"dtype": "bfloat16"}))
    found = ModelSpec(str(tmp_path)).load(head=True).network.lm_head.weight
    assert torch.equal(found, tiny_model("gpt2").network.lm_head.weight)


def test_a_checkpoint_is_read_for_its_fingerprint_once_and_after_the_sweep(tmp_path, monkeypatch):
    folder, events, as_bytes = str(save_tiny("gpt2", tmp_path)), [], identity._bytes
    monkeypatch.setattr(identity, "_bytes", lambda x: events.append("read") or as_bytes(x))

    def outcome(logits, row):
        events.append("measured")
        return logits[:, 5]

    def fingerprint():
        events.clear()
        result = mutatis.run("totals", model=folder, outcome=outcome, **PROMPTS)
        return result.provenance["model"]["fingerprint"]

    first = fingerprint()
    assert (events[0], events[-1]) == ("measured", "read")
    assert fingerprint() == first
    assert "read" not in events
    save_tiny("gpt2", tmp_path, seed=1)
    assert fingerprint() != first


def test_untrained_bodies_share_an_identity_only_with_their_weights(folders):
    spec = ModelSpec(folders["bert"], random=True)
    bodies = [spec.load_sealed(head).body for head in (False, True, True)]
    weights = [each.network.encoder.layer[1].output.dense.weight for each in bodies]
    assert [torch.equal(each, weights[2]) for each in weights] == [False, True, True]
    assert [each.identity == bodies[2].identity for each in bodies] == [False, True, True]


def test_one_value_edited_through_data_is_another_model(tmp_path):
    model, words = tiny_model("gpt2"), [mutatis.Word("La casa", (3, 7))]
    encoder = mutatis.FrozenEncoder(model, cache=tmp_path)

    def measured():
        return encoder.vectors(words), mutatis.run("totals", model=model, **PROMPTS).arrays["te"]

    before = measured()
    model.network.transformer.h[0].mlp.c_proj.weight.data[3, 4] += 5
    for old, new in zip(before, measured(), strict=True):
        assert not np.allclose(old, new)


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_batches_are_halved_until_they_fit(engine, capsys):
    model = build("gpt2")
    examples, patches = [example_for(model)], each_unit(model, "neuron")
    expected = choose_engine(model, engine).sweep(examples, patches)
    chosen, mlp = choose_engine(model, engine, 8), model.network.transformer.h[2].mlp
    forward, most_rows = mlp.forward, 30

    def in_little_memory(hidden):
        if len(hidden) > most_rows:
            raise torch.OutOfMemoryError
        return forward(hidden)

    mlp.forward = in_little_memory
    torch.testing.assert_close(chosen.sweep(examples, patches), expected, atol=1e-5, rtol=0)
    assert "Out of memory; going on" in capsys.readouterr().err
    most_rows = 0
    with pytest.raises(MutatisError, match="smallest batch"):
        chosen.sweep(examples, patches)


@pytest.mark.parametrize("job", ["ate", "scores", "scores masked"])
def test_batches_of_whole_texts_are_halved_too(job, tmp_path, monkeypatch, capsys):
    model, name = tiny_model(family_for(job)), job.partition(" ")[0]
    monkeypatch.setitem(JOBS, "scores", JOBS["scores"] | {"max_pairs": 20})  # for several rows
    monkeypatch.setenv("MUTATIS_CACHE", str(tmp_path / "roomy"))
    expected = mutatis.run(name, model=model, **JOBS[job])
    longest_shared(model)  # whose trial is no batch
    lookup = torch.nn.functional.embedding

    def in_little_memory(ids, *more):
        if len(ids) > 1 and ids.numel() > 100:
            raise torch.OutOfMemoryError
        return lookup(ids, *more)

    monkeypatch.setattr(torch.nn.functional, "embedding", in_little_memory)
    monkeypatch.setattr("mutatis.models.likelihood.planned_tokens", lambda *_: 4096)
    monkeypatch.setenv("MUTATIS_CACHE", str(tmp_path / "tight"))
    assert_same(mutatis.run(name, model=model, verbose=True, **JOBS[job]), expected)
    assert "Out of memory; going on" in capsys.readouterr().err


@pytest.mark.parametrize("job", ["heads", "steering", "interchange", "paths", "circuit"])
def test_a_long_sweep_states_its_time_and_memory(job, monkeypatch, capsys):
    monkeypatch.setattr("mutatis.mediation.sweeps.runner.LARGE_OPERATIONS", 0)
    monkeypatch.setattr("mutatis.mediation.sweeps.runner.minutes_for", lambda *_: 3)
    mutatis.run(job, model=tiny_model("llama"), **JOBS[job])
    assert "will take about 3 min on cpu, with 0.0 GB of weights" in capsys.readouterr().err


@pytest.mark.parametrize("family", ["gpt2", "llama", "bert"])
def test_a_matrix_that_is_cast_in_tiles_gives_the_same(family, monkeypatch):
    monkeypatch.setattr("mutatis.models.lent._TILE", 200)
    model = tiny_model(family)
    for weight in model.network.parameters():
        weight.data = (weight + 0.1 * torch.randn_like(weight)).bfloat16()  # so no bias is 0
    expected = deepcopy(model.network).float()(IDS).logits
    for mode in (torch.no_grad, torch.inference_mode, partial(quick_kernels, model.network)):
        with model.running(), mode():
            torch.testing.assert_close(model.network(IDS).logits, expected, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
@pytest.mark.parametrize("ignores_positions", [False, True])
def test_a_thinned_trial_still_finds_a_fault(family, ignores_positions, monkeypatch):
    monkeypatch.setattr("mutatis.models.thinning._MOST_WHOLE", 0)
    monkeypatch.setattr("mutatis.models.thinning._INPUTS", 8)
    model = build(family)
    body, before = model.network.base_model, model.network(IDS).logits
    with thinned(model):
        assert not torch.allclose(model.network(IDS).logits, before, atol=1e-3)
    if ignores_positions:
        forward = body.forward
        body.forward = lambda *given, position_ids=None, **more: forward(*given, **more)
    assert choose_engine(model).name == ("reference" if ignores_positions else "fast")
    assert torch.equal(model.network(IDS).logits, before)


@pytest.mark.parametrize("family", ["llama", "gpt_neox", "bert"])
def test_a_half_model_that_is_first_inspected_while_thinned_gives_the_same(family, monkeypatch):
    found = []
    for most_whole in (2**28, 0):
        monkeypatch.setattr("mutatis.models.thinning._MOST_WHOLE", most_whole)
        monkeypatch.setattr("mutatis.models.thinning._INPUTS", 8)
        model = tiny_model(family)
        model.network.bfloat16()
        engine = choose_engine(model, "fast")
        found.append(engine.sweep([example_for(model)], each_unit(model, "head_output")))
    assert found[0].abs().max() > 0
    assert torch.equal(*found)
