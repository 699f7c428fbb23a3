"""Runs analyses on the pretend device and on the CPU. test_devices.py starts it."""

import os
import sys
import tempfile
import warnings

import pytest
import torch
from accelerate.hooks import attach_align_device_hook_on_blocks

import mutatis
from mutatis.mediation.engines import choose_engine
from mutatis.mediation.intervention import Basis, Intervention
from mutatis.mediation.sites import Site
from tests.mediation.models import example_for
from tests.models.jobs import JOBS, MAIN_JOBS, assert_same, family_for
from tests.pretend import DEVICE, crossings, pretending
from tests.tiny import tiny_model


def run(job, model):
    with tempfile.TemporaryDirectory() as os.environ["MUTATIS_CACHE"]:
        settings = JOBS[job] | {"model": model, "accelerator": "cpu"}
        return mutatis.run(job.partition(" ")[0], **settings)


def whole(network):
    network.to(DEVICE)


def in_two(network):
    """As a `device_map` puts it on two GPUs."""
    parts = [f"model.{name}" for name in ("embed_tokens", "rotary_emb", "layers.0")]
    later = ["model.layers.1", "model.norm", "lm_head"]
    places = dict.fromkeys(parts, "cpu") | dict.fromkeys(later, DEVICE)
    attach_align_device_hook_on_blocks(network, places | {"": "cpu"}, dict.fromkeys(places, False))


def check(job, place):
    model = tiny_model(family_for(job))
    model.network.bfloat16()
    expected = run(job, model)
    with pretending():
        place(model.network)
        before = [(id(each), each.device) for each in model.network.parameters()]
        found = run(job, mutatis.LanguageModel(model.network, model.tokenizer))
    assert before == [(id(each), each.device) for each in model.network.parameters()]
    assert found.provenance["model"] == expected.provenance["model"]
    assert found.provenance.get("engine") == expected.provenance.get("engine"), found.provenance
    assert_same(found, expected)


def check_the_device():
    """The control: it does fail where a real one would."""
    with pretending():
        there = torch.ones(2, device=DEVICE)
        for mistake in (there.double, there.numpy, lambda: there + torch.ones(2)):
            with pytest.raises((TypeError, RuntimeError)):
                mistake()


def check_the_identity():
    model = tiny_model("llama")
    with pretending():
        weights = model.network.to(DEVICE).lm_head.weight.data
        seen = [model.identity, model.identity]
        weights[7, 3] += 1e-6
        seen.append(model.identity)
        weights[[1, 2]] = weights[[2, 1]]
        seen.append(model.identity)
    assert len(set(seen)) == 3


def check_the_inner_loop():
    """Nothing crosses to or from the device block by block, so more blocks add no crossing."""
    counts = []
    for depth in (3, 7):
        model = tiny_model("llama", num_hidden_layers=depth)
        heads = [[Intervention(Site("head_output", 0), basis=Basis((k,)))] for k in range(2)]
        tokens = [[Intervention(Site("resid_pre", 1), (k,))] for k in range(1, 3)]
        with pretending():
            model.network.to(DEVICE)
            engine = choose_engine(model, "fast")
            for _ in range(2):  # the first sends the indices
                crossings.clear()
                engine.sweep([example_for(model)], heads + tokens)
        counts.append(dict(crossings))
    assert counts[0] == counts[1] != {}, counts


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.__future__.set_overwrite_module_params_on_conversion(True)
    check_the_device()
    check_the_identity()
    check_the_inner_loop()
    for job in sys.argv[1:] or JOBS:
        for place in [whole, in_two] if job in MAIN_JOBS else [whole]:
            print(job, place.__name__, flush=True)
            check(job, place)
