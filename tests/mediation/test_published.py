"""Real checkpoints against Vig et al.'s per-example results, within 2e-4."""

from functools import lru_cache

import numpy as np
import pytest

from mutatis.corpus.prompts_files import read_prompts
from mutatis.mediation.engines import FastEngine
from mutatis.mediation.engines.attribution import attribute
from mutatis.mediation.engines.reference import ReferenceEngine
from mutatis.mediation.sweeps.heads import head_patches
from mutatis.mediation.sweeps.patches import each_unit
from mutatis.mediation.sweeps.selection import top_by_layer
from mutatis.mediation.tasks.prompts import encode
from mutatis.mediation.tasks.protocols import VIG, conventions_of
from mutatis.models.loading import ModelSpec

NAMES = {
    "bert": "google-bert/bert-base-uncased",
    "distilbert": "distilbert/distilbert-base-uncased",
    "distilgpt2": "distilbert/distilgpt2",
    "gpt2": "openai-community/gpt2",
    "roberta": "FacebookAI/roberta-base",
}
MASKED = {"bert": (1, 5), "distilbert": range(1, 7), "roberta": (1, 4)}
FILES = [
    *(
        pytest.param(
            name,
            f"winobias-dev-filtered-scheme{n}",
            n,
            marks=[pytest.mark.slow] * (n not in ((1, 5) if name == "distilbert" else each[:1])),
        )
        for name, each in MASKED.items()
        for n in each
    ),
    *(
        (name, data, 1)
        for name in ("distilgpt2", "gpt2")
        for data in ("winobias-dev", "winogender-bergsma")
    ),
]


@lru_cache(maxsize=1)
def engine_for(name):
    return FastEngine(ModelSpec(NAMES[name]).load(head=True))


def assert_published(found, published):
    error = np.abs(np.expm1(np.asarray(found)) - published) / np.maximum(1, np.abs(published))
    assert error.max() < 2e-4


@pytest.mark.parametrize(("name", "data", "scheme"), FILES)
def test_heads(shared, name, data, scheme):
    engine = engine_for(name)
    patches = head_patches(engine.model, "attention")
    prompts = read_prompts(shared / f"reference/heads/{name}-{data}.jsonl").prompts
    cheapest = sorted(prompts, key=lambda each: len(" ".join(each.candidates).split()))[:2]
    for number, each in enumerate(cheapest):
        example = encode(
            engine.model,
            each.prompt,
            each.counterfactual,
            each.candidates,
            conventions_of("vig", scheme),
        )
        before, after = engine.totals([example])[0]
        assert_published(after - before, each.extra["te"])
        for key, run, start in (("nie", example, 0), ("nde", example.reversed(), after - before)):
            heads, layers = np.ravel(each.extra[key]), np.array(each.extra[f"{key}_layer"])
            published = np.concatenate([heads, layers, [each.extra[f"{key}_all"]]])
            # The heads and the layer that do most, and all heads together.
            strongest = np.argsort(-np.abs(heads - np.expm1(float(start))))[:3]
            layer = len(heads) + np.abs(layers - np.expm1(float(start))).argmax()
            chosen = [*strongest, layer, len(published) - 1]
            some = [patches[number] for number in chosen]
            assert_published(start + engine.sweep([run], some)[0], published[chosen])
            if number == 0 and key == "nie":
                plain = ReferenceEngine(engine.model).sweep([run], some[:1])
                assert_published(plain[0], published[strongest[:1]])


@pytest.mark.parametrize("name", ["gpt2", "distilgpt2"])
def test_neurons(shared, name):
    engine = engine_for(name)
    (each,) = read_prompts(shared / f"reference/neurons/{name}.jsonl").prompts
    example = encode(engine.model, each.prompt, each.counterfactual, each.candidates, VIG)
    published = np.array(each.extra["nie"])
    chosen = top_by_layer(np.abs(published), 0.02)
    patches = each_unit(engine.model, "neuron", among=chosen)
    assert_published(engine.sweep([example], patches)[0], published[chosen])

    kept = top_by_layer(attribute(engine, [example])[0, 0].numpy(), 0.1)
    assert kept[:-1][top_by_layer(published, 0.05)[:-1]].mean() >= 0.97
