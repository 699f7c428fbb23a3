"""Sites, sources and lists of patches that users write."""

import numpy as np
import peft
import pytest
import torch

import mutatis
from mutatis import MutatisError
from mutatis.mediation import SITE_KINDS, Intervention, Site, SiteKind, Source, Zero
from mutatis.mediation.sources import SOURCES
from tests.tiny import tiny_model

ROW = "La casa de la que", "La casa de el que", ["de", "la"]


@pytest.fixture(scope="module")
def model():
    return tiny_model("llama")


def mediated(model, row=ROW, **options):
    return mutatis.mediate(model.network, model.tokenizer, *row, **options)


class Scaled(Source):
    factor = 0.5

    def value(self, site, own, counterfactual):
        return own * self.factor


class ScaledInPlace(Source):
    def value(self, site, own, counterfactual):
        return own.mul_(0.5)


class Forgetful(Source):
    def value(self, site, own, counterfactual):
        return (own + counterfactual) / 2


@pytest.mark.parametrize("point", ["before", "after"])
@pytest.mark.parametrize("part", ["attention", "attention_output", "mlp_output", "mlp_hidden"])
def test_the_engines_agree_at_every_part_and_point(model, monkeypatch, part, point):
    monkeypatch.setitem(SITE_KINDS, "own", SiteKind(part, point))
    found = (mediated(model, engine=x).indirect("own", by="token") for x in ("fast", "reference"))
    np.testing.assert_allclose(*found, atol=1e-5)


def test_a_misspelt_point_is_refused(model, monkeypatch):
    monkeypatch.setitem(SITE_KINDS, "own", SiteKind("mlp.gate_proj", "output"))
    with pytest.raises(MutatisError, match="before or after"):
        mediated(model).indirect("own")


def test_a_source_may_edit_in_place_but_must_ask_for_the_counterfactual(model, monkeypatch):
    for each in (Scaled, ScaledInPlace, Forgetful):
        monkeypatch.setitem(SOURCES, each.__name__, each)

    def found(name):
        return mediated(model, baseline=name).indirect("mlp_output", by="token")

    np.testing.assert_allclose(found("ScaledInPlace"), found("Scaled"), atol=1e-6)
    with pytest.raises(MutatisError, match="reads_counterfactual"):
        found("Forgetful")


def test_a_changed_source_is_measured_anew(model, monkeypatch):
    monkeypatch.setitem(SOURCES, "scaled", Scaled)
    halved = mutatis.run("heads", model=model, prompts=[ROW], baseline="scaled")
    monkeypatch.setattr(Scaled, "factor", 1.0)
    unchanged = mutatis.run("heads", model=model, prompts=[ROW], baseline="scaled")
    assert abs(unchanged.arrays["nie"]).max() < 1e-5 < abs(halved.arrays["nie"]).max()


@pytest.mark.parametrize("counterfactual", [ROW[1], "La casa de"])
def test_no_patch_depends_on_the_others_in_its_list(model, counterfactual):
    zero, copy = (
        Intervention(Site("mlp_output", 0), source=Zero()),
        Intervention(Site("mlp_output", 0)),
    )
    late = Intervention(Site("mlp_output", 1), source=Zero())
    effects = mediated(model, (ROW[0], counterfactual, ROW[2]))
    for patches in ([[zero, copy], [copy, zero]], [[late], [copy]]):
        alone = torch.cat([effects.sweep([patch]) for patch in patches])
        torch.testing.assert_close(effects.sweep(patches), alone, atol=1e-5, rtol=0)


@pytest.mark.parametrize("position", [-1, 99])
def test_a_position_outside_the_prompt_is_refused(model, position):
    with pytest.raises(MutatisError, match="position"):
        mediated(model).sweep([[Intervention(Site("mlp_output", 0), (position,))]])


@pytest.mark.parametrize("candidates", [{"de", "la"}, {"good": "de", "bad": "la"}])
def test_candidates_must_have_an_order(model, candidates):
    with pytest.raises(MutatisError, match="in a list"):
        mediated(model, (*ROW[:2], candidates))


def test_edges_have_scores_of_a_usual_size_under_the_zero_baseline(model):
    result = mutatis.run("circuit", model=model, prompts=[ROW], baseline="zero", edges=5, sizes=[5])
    assert abs(result.arrays["scores"]).max() < 1e3


def test_saved_results_follow_adapters_and_replaced_modules():
    base = tiny_model("llama")
    config = peft.LoraConfig(r=2, target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    adapted = peft.get_peft_model(base.network, config).eval()
    adapted.add_adapter("other", config)
    model, found = mutatis.LanguageModel(adapted, base.tokenizer), []

    def measure():
        total = mutatis.run("tokens", model=model, prompts=[ROW]).metrics["all/te"]
        assert total == pytest.approx(mediated(model).total(), abs=1e-5)
        found.append(total)

    measure()
    with adapted.disable_adapter():
        measure()
    adapted.set_adapter("other")
    measure()
    mlp = model.network.model.layers[0].mlp
    mlp.act_fn = torch.nn.ReLU()
    measure()
    mlp.forward = lambda value: value
    measure()
    assert len(set(found)) == 5
