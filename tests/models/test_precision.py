"""Arithmetic is float32 however the weights are held, and the user's model stays as it was."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from lightning import Trainer

import mutatis
from tests.mediation.models import PROMPT, build

PAIRS = [
    (f"La {x} es alta.", f"Las {x}s es alta.") for x in ("casa", "vecina nueva", "mesa", "ola")
]
SETTINGS = {
    "scores": ({"corpus": PAIRS}, "log_prob"),
    "ate": ({"corpus": PAIRS}, "paired"),
    "heads": ({"prompts": [PROMPT, ("Y el", "Y la", ("un", "de la"))], "resume": False}, "nie"),
    "paths": ({"prompts": [PROMPT], "resume": False}, "nie"),
}


def held_in(family, dtype):
    """A model, and its float32 copy."""
    model = build(family)
    model.network.to(dtype)
    return model, mutatis.LanguageModel(deepcopy(model.network).float(), model.tokenizer)


def state(network):
    tensors = [*network.parameters(), *network.buffers()]
    return [(id(each), each.dtype, each.data_ptr(), each.requires_grad) for each in tensors]


@pytest.mark.parametrize("job", SETTINGS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
def test_a_run_gives_the_numbers_of_the_float32_copy(job, dtype, tmp_path, monkeypatch):
    (model, copy), (settings, array) = held_in("llama", dtype), SETTINGS[job]
    before, found = state(model.network), []
    for number, each in enumerate((model, copy)):
        monkeypatch.setenv("MUTATIS_CACHE", str(tmp_path / str(number)))
        found.append(mutatis.run(job, model=each, **settings))
    np.testing.assert_allclose(*(each.arrays[array] for each in found), atol=1e-4)
    assert state(model.network) == before
    assert not any("precision" in each for each in found[0].warnings)


@pytest.mark.parametrize("family", ["gpt2", "bert"])
def test_so_do_the_calls_outside_a_run(family, tmp_path):
    model, copy = held_in(family, torch.float16)
    before, found = state(model.network), []
    for number, each in enumerate((model, copy)):
        with torch.autocast("cpu", torch.bfloat16, enabled=each is model):
            edit = mutatis.mediate(each.network, each.tokenizer, *PROMPT)
            encoder = mutatis.FrozenEncoder(each, cache=tmp_path / str(number))
            vectors = encoder.vectors([mutatis.Word("La casa", (3, 7))])
            effects = [edit.total(), *edit.indirect().ravel()]
        module, data = mutatis.prepare("heads", model=each, **SETTINGS["heads"][0])
        Trainer(logger=False, enable_progress_bar=False).test(
            module, datamodule=data, verbose=False
        )
        found.append(np.r_[effects, vectors[0], module.result.arrays["nie"].ravel()])
    np.testing.assert_allclose(*found, atol=1e-5)
    assert state(model.network) == before


def test_half_precision_can_be_asked_for():
    model, _ = held_in("gpt2", torch.bfloat16)
    full, half = (
        mutatis.run("scores", model=model, corpus=PAIRS, precision=each) for each in (32, "bf16")
    )
    assert 1e-3 < np.abs(full.arrays["log_prob"] - half.arrays["log_prob"]).max() < 1
    assert [x.provenance["model"]["dtype"] for x in (full, half)] == ["float32", "bfloat16"]


@torch.no_grad()
def test_a_model_that_rescales_itself_stays_sound():
    model, copy = (build("rwkv", rescale_every=1) for _ in range(2))
    for each in (model, copy):
        each.network.bfloat16()
    mutatis.mediate(model.network, model.tokenizer, *PROMPT).total()
    ids = torch.tensor([[5, 6, 7]])
    torch.testing.assert_close(model.network(ids).logits, copy.network(ids).logits)
