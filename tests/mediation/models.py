"""A tiny random model of every family, and examples for them."""

from functools import cache

import torch
import transformers

from mutatis.mediation.sweeps.patches import each_layer, everything
from mutatis.mediation.tasks.prompts import encode
from mutatis.mediation.tasks.protocols import conventions_of
from mutatis.models.families import FAMILIES
from mutatis.models.loading import LanguageModel
from tests.tiny import tiny_model, tiny_tokenizer

ALL = list(FAMILIES)
KINDS = ("attention", "output", "neuron", "residual")  # those of the paper, which XLNet has too
PACKABLE = [name for name in ALL if name != "xlnet"]
PROMPT = ("Ayer el niño dijo que", "Ayer la niño dijo que", ("era de la casa", "era un"))


def build(family, **changes):
    if family == "xlnet":
        config = transformers.XLNetConfig(
            vocab_size=1200, d_model=32, n_layer=3, n_head=4, d_inner=64, initializer_range=0.2
        )
        torch.manual_seed(0)
        return LanguageModel(transformers.XLNetLMHeadModel(config).eval(), tiny_tokenizer(True))
    if family == "llama":
        changes = {"num_key_value_heads": 2} | changes
    model = tiny_model(family, **{"num_hidden_layers": 3} | changes)
    with torch.no_grad():  # transformers starts biases at 0, which would hide a forgotten one
        for name, parameter in model.network.named_parameters():
            if name.endswith("bias"):
                parameter.normal_(std=0.1)
    return model


tiny = cache(build)


def example_for(model, scheme=1):
    return encode(model, *PROMPT, conventions_of("vig", scheme))


def whole_layers(model, kind):
    return each_layer(model, kind) + everything(model, kind)
