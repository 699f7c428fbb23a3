"""A model whose logits are not its output embedding's product is still measured rightly."""

import pytest
import torch
from torch import nn

from mutatis.mediation import Unit, mediate
from mutatis.mediation.engines import choose_engine
from mutatis.models.families import FAMILIES, Family
from tests.mediation.models import PACKABLE, PROMPT, build, example_for

LIKE_LLAMA = Family("causal", "model.layers", "self_attn", "mlp", ("model.norm",))


class Adapted(nn.Module):
    """Shows its base layer's weights as its own, as a LoRA layer does."""

    def __init__(self, base, strength):
        super().__init__()
        self.base, self.weight, self.bias = base, base.weight, base.bias
        self.extra, self.strength = nn.Linear(base.in_features, base.out_features), strength

    def forward(self, features):
        return self.base(features) + self.strength * self.extra(features)


def through_embeddings(model, engine="auto"):
    edit = mediate(
        model.network, model.tokenizer, *PROMPT, protocol="vig", metric="log_odds", engine=engine
    )
    return edit.through(Unit("neuron", 0))


@torch.no_grad()
def plain_total(model):
    def outcome(text):
        scores = model.network(torch.tensor([text.ids])).logits[0].log_softmax(-1)
        return sum(weight * float(scores[at, token]) for at, token, weight in text.readings)

    passes = example_for(model).passes
    return sum(outcome(run.counterfactual) - outcome(run.original) for run in passes)


@pytest.mark.parametrize(
    ("family", "changes"), [("cohere", {}), ("granite", {"logits_scaling": 7.0})]
)
def test_scaled_logits_take_part_in_both_engines(family, changes, monkeypatch):
    monkeypatch.setitem(FAMILIES, family, LIKE_LLAMA)
    model = build(family, num_key_value_heads=4, **changes)
    for engine in ("fast", "reference"):
        assert through_embeddings(model, engine) == pytest.approx(plain_total(model), abs=1e-5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("family", PACKABLE)
def test_every_listed_family_keeps_the_fast_engine(family, dtype):
    model = build(family)
    model.network.to(dtype).train()
    assert choose_engine(model).name == "fast"


@pytest.mark.parametrize("hook", [lambda *_: None, lambda _, __, logits: logits / 0.7])
def test_a_hook_may_watch_or_scale_the_logits(hook):
    model = build("gpt2")
    model.network.lm_head.register_forward_hook(hook)
    assert through_embeddings(model) == pytest.approx(plain_total(model), abs=1e-5)


@pytest.mark.parametrize(
    ("family", "change"),
    [
        ("gpt2", lambda logits: 30 * torch.tanh(logits / 30)),
        ("gpt2", lambda logits: logits.index_fill_(-1, torch.tensor(3), 0)),
        ("bert", lambda logits: 2 * logits),  # its bias would go unscaled
    ],
)
def test_any_other_change_to_the_logits_takes_part(family, change):
    model = build(family)
    model.network.get_output_embeddings().register_forward_hook(lambda _, __, out: change(out))
    assert through_embeddings(model) == pytest.approx(plain_total(model), abs=1e-5)


@pytest.mark.parametrize("engine", ["auto", "reference"])
def test_an_adapter_on_the_output_embedding_takes_part(engine):
    model = build("gpt2")
    model.network.lm_head = Adapted(model.network.lm_head, strength=0)
    assert through_embeddings(model, engine) == pytest.approx(plain_total(model), abs=1e-5)
    model.network.lm_head.strength = 0.01
    assert through_embeddings(model, engine) == pytest.approx(plain_total(model), abs=1e-5)
