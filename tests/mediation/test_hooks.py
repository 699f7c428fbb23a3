import numpy as np
import pytest
import torch

from mutatis.errors import MutatisError
from mutatis.mediation import Site, Unit, intervene, mediate, record
from mutatis.mediation.engines import choose_engine
from mutatis.mediation.outcomes.passes import outcomes
from mutatis.mediation.sweeps.patches import of_units
from mutatis.mediation.tasks.examples import Text
from mutatis.models.families import FAMILIES, Family, family_of
from tests.mediation.models import ALL, KINDS, PROMPT, build, example_for, tiny

TEXT = Text.choice([5, 6, 7, 8], 3, 20, 21)


def state(network):
    modules = [
        (list(m._forward_hooks), list(m._forward_pre_hooks), sorted(vars(m)), m.training)
        for m in network.modules()
    ]
    return network.config._attn_implementation, modules


@pytest.mark.parametrize("engine", ["reference", "auto"])
@pytest.mark.parametrize("family", ALL)
def test_the_model_is_as_it_was_after_an_exception_in_mid_sweep(family, engine, monkeypatch):
    model = build(family)
    engine = choose_engine(model, engine)
    model.network.train()
    model.network.get_input_embeddings().register_forward_hook(lambda *_: None)
    before = state(model.network)
    patches = [of_units(units) for units in [[Unit(kind, 1)] for kind in KINDS]]

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("mutatis.mediation.intervention._replaced", interrupt)
    with pytest.raises(KeyboardInterrupt):
        engine.sweep([example_for(model)], patches)
    assert state(model.network) == before


def test_a_model_in_training_mode_is_measured_without_dropout():
    model = build("gpt2")
    expected = mediate(model.network, model.tokenizer, *PROMPT).indirect()
    found = mediate(model.network.train(), model.tokenizer, *PROMPT).indirect()
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert model.network.training


def test_a_users_hook_takes_part_and_stays():
    model = build("gpt2")
    mediation = mediate(model.network, model.tokenizer, *PROMPT)
    plain = mediation.indirect("output")
    model.network(torch.tensor([[5, 6]]), output_hidden_states=True)  # transformers' own hooks
    assert choose_engine(model).name == "fast"

    projection = model.network.transformer.h[1].attn.c_proj
    projection.register_forward_hook(lambda _, __, output: output * 0)
    assert choose_engine(model).name == "reference"
    assert np.abs(mediation.indirect("output")[1]).max() < 1e-5 < np.abs(plain[1]).min()
    assert len(projection._forward_hooks) == 1
    with pytest.raises(MutatisError, match="forward hooks"):
        choose_engine(model, "fast")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("family", ALL)
def test_blocks_nest_and_gradients_flow_through_edits(family, kind):
    model, site = tiny(family), Site(kind, 1)
    scale = torch.ones((), requires_grad=True)

    def outcome(factor):
        with intervene(model, {site: lambda value: value * factor}), record(model, [site]) as seen:
            return outcomes(model, [TEXT])[0], seen[site]

    found, plain = outcome(scale)
    torch.testing.assert_close(outcome(2)[1], 2 * plain)
    slope = (outcome(1.01)[0] - outcome(0.99)[0]).item() / 0.02
    assert torch.autograd.grad(found, scale)[0].item() == pytest.approx(slope, abs=5e-3)


def test_the_notebook_calls_agree_with_each_other():
    model = tiny("gpt2")
    mediation = mediate(model.network, model.tokenizer, *PROMPT)
    head = Unit("head_output", 1, 2)
    assert mediation.through(head) == pytest.approx(mediation.indirect()[1, 2], abs=1e-5)
    assert mediation.around(head) == pytest.approx(mediation.direct()[1, 2], abs=1e-5)
    assert mediation.through(Unit("neuron", 0)) == pytest.approx(mediation.total(), abs=1e-5)
    assert mediation.around(Unit("neuron", 0)) == pytest.approx(0, abs=1e-5)
    with pytest.raises(MutatisError, match="3 layers of 4"):
        mediation.through(Unit("attention", 3, 0))


def test_a_row_overrides_inspection(monkeypatch):
    model = build("qwen2", num_key_value_heads=2)
    row = Family("causal", "model.layers", "self_attn", "mlp", ("model.norm",))
    monkeypatch.setitem(FAMILIES, "qwen2", row)
    fast, plain = (
        mediate(model.network, model.tokenizer, *PROMPT, engine=name).indirect()
        for name in ("fast", "reference")
    )
    np.testing.assert_allclose(fast, plain, atol=1e-4)


def test_a_model_without_its_head_is_refused():
    with pytest.raises(MutatisError, match="AutoModelForMaskedLM"):
        family_of(tiny("bert").network.base_model)
