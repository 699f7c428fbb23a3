import random
from dataclasses import replace

import pytest
import torch

from mutatis.errors import MutatisError
from mutatis.mediation.engines import FastEngine, choose_engine
from mutatis.mediation.engines.attribution import attribute
from mutatis.mediation.engines.reference import ReferenceEngine
from mutatis.mediation.intervention import Basis, Intervention
from mutatis.mediation.sites import Site, grid, kind_of
from mutatis.mediation.sources import COUNTERFACTUAL, Step, Zero
from mutatis.mediation.sweeps.patches import each_unit, everything
from mutatis.mediation.tasks.examples import Example, Text
from mutatis.mediation.tasks.prompts import encode
from mutatis.mediation.tasks.protocols import conventions_of
from tests.mediation.models import ALL, KINDS, PACKABLE, build, example_for, tiny, whole_layers

WORDS = ["el", "la", "de", "que", "en", "un", "los", "profesora", "extraordinariamente"]

MORE = (
    "query",
    "key",
    "value",
    "resid_pre",
    "resid_post",
    "attention_output",
    "mlp_output",
    "mlp_hidden",
)


def random_examples(model, draw, aligned):
    """With shared openings and shared endings, so that the trees have branches of every kind."""
    opening = draw.choices(WORDS, k=draw.randrange(3))
    examples = []
    for _ in range(4):
        word, other = draw.sample(WORDS[:3] if aligned else WORDS[-3:], 2)
        rest = draw.choices(WORDS[:3], k=draw.randrange(3))
        texts = (" ".join(["Y", *opening, each, *rest]) for each in (word, other))
        first, second = (" ".join(draw.choices(WORDS[:4], k=draw.randint(1, 3))) for _ in "12")
        second += " un" * (first == second)
        conventions = conventions_of(draw.choice(["plain", "vig"]), draw.randint(1, 6))
        examples.append(encode(model, *texts, (first, second), conventions))
    return [*examples, examples[0], examples[1].reversed()]


def random_patches(model, draw, kinds, varied):
    """If `varied`, with every source and basis, and at single tokens."""
    sources = [COUNTERFACTUAL, Zero(), Step(torch.tensor(0.3))][: 3 if varied else 1]

    def intervention():
        kind = draw.choice(kinds)
        layers, width = grid(model, kind)
        units = draw.choice([None, *((unit,) for unit in draw.sample(range(width), 3))])
        positions, directions = None, None
        if varied and draw.random() < 0.5:
            positions = tuple(draw.sample(range(6), 2))
        if varied and kind != "attention" and draw.random() < 0.3:
            size = 8 if kind_of(kind).has_heads else width
            directions = torch.tensor([[draw.gauss(0, 1) for _ in range(size)] for _ in "12"])
        site = Site(kind, draw.randrange(layers))
        return Intervention(site, positions, Basis(units, directions), draw.choice(sources))

    held = [intervention() for _ in range(draw.randrange(3))]
    counts = [draw.randrange(4) for _ in range(draw.randint(1, 12))]
    return [held + [intervention() for _ in range(count)] for count in counts]


@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=[pytest.mark.slow] * (n > 3)) for n in range(16)]
)
@pytest.mark.parametrize("family", PACKABLE)
def test_fast_engine_equals_reference_engine(family, seed):
    model, draw = tiny(family), random.Random(f"{family}{seed}")
    kinds = draw.sample([*KINDS, *MORE][: 12 if seed % 2 else 4], draw.randint(1, 4))
    examples = random_examples(
        model, draw, aligned=bool({"attention", "query", "key"} & set(kinds))
    )
    patches = random_patches(model, draw, kinds, varied=seed % 4 > 1)
    found = FastEngine(model, memory_mb=draw.choice([0.1, 256])).sweep(examples, patches)
    expected = ReferenceEngine(model).sweep(examples, patches)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("family", PACKABLE)
@pytest.mark.parametrize("at", [[(4, 5)], [(1, 2)], [(1, 2), (4, 5)], [(0, 0)], [(5, 1)]])
def test_engines_agree_on_positions_that_differ(family, at):
    model = tiny(family)
    texts = (
        Text.choice([5, 6, 7, 8, 3, 9], 4, 20, 21),
        Text.choice([5, 16, 17, 7, 8, 3, 9], 5, 20, 21),
    )
    example = Example.single(*texts, at, at)
    patches = each_unit(model, "output") + whole_layers(model, "residual")
    found, expected = (
        engine(model).sweep([example, example.reversed()], patches)
        for engine in (FastEngine, ReferenceEngine)
    )
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("family", ALL)
def test_a_self_patch_is_zero_and_a_real_patch_is_not(family, kind):
    model = tiny(family)
    example, patches = example_for(model), whole_layers(model, kind)
    for engine in (ReferenceEngine(model), choose_engine(model)):
        itself, real = engine.sweep([example.against_itself(), example], patches).abs()
        assert itself.max() < 1e-5
        assert real.max() > 1e-3


@pytest.mark.parametrize("family", ALL)
def test_all_neurons_carry_the_total_effect(family):
    model = tiny(family)
    engine, example = choose_engine(model), example_for(model)
    before, after = engine.totals([example])[0]
    shift = engine.sweep([example], everything(model, "neuron"))
    assert float(shift) == pytest.approx(float(after - before), abs=2e-5)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("family", ALL)
def test_batch_size_and_padding_change_nothing(family, side):
    model = build(family)
    model.tokenizer.padding_side = side
    short = example_for(model)
    long = encode(model, "Y el" + " de la" * 15, "Y la" + " de la" * 15, ("un", "que era la"))
    patches = whole_layers(model, "attention")
    for name in ("reference", "auto"):
        batched, alone = choose_engine(model, name), choose_engine(model, name, memory_mb=1e-9)
        close = {"atol": 2e-5, "rtol": 0}
        torch.testing.assert_close(
            batched.totals([long, short])[1:], alone.totals([short]), **close
        )
        torch.testing.assert_close(
            batched.sweep([long, short], patches)[1:], alone.sweep([short], patches), **close
        )


@pytest.mark.parametrize("family", ALL)
def test_the_screen_is_the_first_order_of_the_exact_sweep(family):
    model = build(family)
    model.network.requires_grad_(family == "gpt2")
    embeddings = model.network.get_input_embeddings().weight.data
    (el,), (la,) = model.tokenizer([" el", " la"], add_special_tokens=False)["input_ids"]
    embeddings[la] = embeddings[el] + 0.02 * embeddings[la]  # a step small enough to be linear
    examples = [example_for(model), encode(model, "Y el de", "Y la de", ("un", "que"))]
    engine, both = choose_engine(model), [e for each in examples for e in (each, each.reversed())]
    exact = engine.sweep(both, each_unit(model, "neuron"))
    with torch.no_grad():
        estimates = attribute(engine, examples).reshape(exact.shape)
    assert ((estimates - exact).norm(dim=1) < 0.03 * exact.norm(dim=1)).all()
    assert all(parameter.grad is None for parameter in model.network.parameters())


def test_grouped_query_attention_has_a_site_for_each_query_head():
    model = tiny("llama")
    assert model.network.config.num_key_value_heads == 2
    shifts = FastEngine(model).sweep([example_for(model)], each_unit(model, "attention"))
    assert len(shifts.view(3, 4)[0].unique()) == 4


@pytest.mark.parametrize("engine", [ReferenceEngine, FastEngine])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_gives_float64_near_the_full_answer(engine, dtype):
    model = build("gpt2")
    example, patches = example_for(model), whole_layers(model, "output")
    full = engine(model).sweep([example], patches)
    model.network.to(dtype)
    found = engine(replace(model, half=True)).sweep([example], patches)
    assert found.dtype == torch.float64
    assert 0 < (found - full).abs().max() < 0.2 * full.abs().max()


@pytest.mark.parametrize("engine", [ReferenceEngine, FastEngine])
def test_nan_is_an_error(engine):
    model = build("gpt2")
    model.network.transformer.h[2].mlp.c_fc.bias.data[0] = torch.nan
    with pytest.raises(MutatisError, match="NaN"):
        engine(model).sweep([example_for(model)], each_unit(model, "attention"))


@pytest.mark.parametrize("engine", [ReferenceEngine, FastEngine])
def test_the_budget_sets_the_largest_batch_of_a_long_prompt(engine):
    model = build("gpt2", max_position_embeddings=512)
    example = encode(model, "Y el" + " de" * 300, "Y la" + " de" * 300, ("un", "el"))
    batches = []
    mlp = model.network.transformer.h[1].mlp
    mlp.register_forward_hook(lambda _, __, output: batches.append(len(output)))
    largest = []
    for count in (8, 40):
        engine(model, memory_mb=32).sweep([example], each_unit(model, "neuron")[:count])
        largest.append(max(batches))
    assert 1 < largest[0] == largest[1] < 8


def test_the_fast_engine_follows_a_change_of_weights():
    model = build("gpt2")
    engine, example, patches = FastEngine(model), example_for(model), whole_layers(model, "output")
    engine.sweep([example], patches)
    with torch.no_grad():
        model.network.transformer.h[1].mlp.c_fc.weight.mul_(2)
    expected = ReferenceEngine(model).sweep([example], patches)
    torch.testing.assert_close(engine.sweep([example], patches), expected, atol=1e-4, rtol=0)
