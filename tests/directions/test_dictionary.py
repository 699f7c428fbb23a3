import numpy as np
import pytest
import torch
from torch import nn

import mutatis
from mutatis import Dictionary, MutatisError
from tests.tiny import tiny_model

ROWS = [(f"La {x} de la que", f"La {x} de el que", ["de", "la"]) for x in ("casa", "vecina")]


class Coder(nn.Module):
    def __init__(self, width=32):
        super().__init__()
        self.up, self.down = nn.Linear(width, 96), nn.Linear(96, width)

    def encode(self, values):
        return self.up(values).relu()

    def decode(self, codes):
        return self.down(codes)


@pytest.fixture(scope="module")
def model():
    return tiny_model("llama")


@pytest.fixture(scope="module")
def coder(model):
    torch.manual_seed(0)
    with torch.no_grad():
        outputs = model.network(torch.randint(4, 1200, (32, 16)), output_hidden_states=True)
    values, coder = outputs.hidden_states[1].flatten(0, 1), Coder()
    optimizer = torch.optim.Adam(coder.parameters(), 1e-2)
    for _ in range(150):
        codes = coder.encode(values)
        optimizer.zero_grad()
        ((coder.decode(codes) - values).square().mean() + codes.mean()).backward()
        optimizer.step()
    return coder


@torch.no_grad()
def plain_effects(model, coder, row):
    """[feature], and then the error's."""
    network, block = model.network, model.network.model.layers[1]
    first, second = (model.tokenizer.encode(f" {word}")[0] for word in row[2])
    ids = [torch.tensor([model.tokenizer.encode(text)]) for text in row[:2]]
    own, other = (network(x, output_hidden_states=True).hidden_states[1] for x in ids)

    def odds(value):
        with block.register_forward_pre_hook(lambda _, given: (value, *given[1:])):
            logits = network(ids[0]).logits[0, -1]
        return float(logits[second] - logits[first])

    codes, theirs = coder.encode(own), coder.encode(other)
    values = []
    for feature in range(codes.shape[-1]):
        mixed = codes.clone()
        mixed[..., feature] = theirs[..., feature]
        values.append(own + coder.decode(mixed) - coder.decode(codes))
    values.append(coder.decode(codes) + other - coder.decode(theirs))
    return np.array([odds(value) for value in values]) - odds(own)


def assert_equals_plain_hooks(result, model, coder):
    expected = np.stack([plain_effects(model, coder, row) for row in ROWS])
    np.testing.assert_allclose(result.arrays["nie"][:, 0], expected[:, :-1], atol=2e-4)
    np.testing.assert_allclose(result.arrays["nie_error"], expected[:, -1], atol=2e-4)
    np.testing.assert_allclose(result.arrays["nie_site"], result.arrays["te"], atol=2e-4)


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_features_and_the_error_equal_plain_hooks(model, coder, engine):
    dictionary = Dictionary("resid_pre", 1, coder)
    result = mutatis.run("neurons", model=model, prompts=ROWS, dictionary=dictionary, engine=engine)
    assert_equals_plain_hooks(result, model, coder)
    assert 0 < result.metrics["features/changed"] < 96


def test_the_screen_is_near_and_its_strongest_are_exact(model, coder):
    dictionary = Dictionary("resid_pre", 1, coder)
    result = mutatis.run(
        "neurons", model=model, prompts=ROWS, dictionary=dictionary, method="screened"
    )
    found, is_exact = result.arrays["nie"][:, 0], result.arrays["exact_neurons"][0]
    expected = np.stack([plain_effects(model, coder, row)[:-1] for row in ROWS])
    np.testing.assert_allclose(found[:, is_exact], expected[:, is_exact], atol=2e-4)
    assert np.corrcoef(found[:, ~is_exact].ravel(), expected[:, ~is_exact].ravel())[0, 1] > 0.9


def test_a_dictionary_that_does_not_fit_is_refused(model):
    curved = Coder()
    curved.decode = lambda codes: curved.down(codes).tanh()
    for coder, cause in ((Coder(16), "cannot encode"), (curved, "linearly")):
        with pytest.raises(MutatisError, match=cause):
            mutatis.run(
                "neurons", model=model, prompts=ROWS, dictionary=Dictionary("resid_pre", 1, coder)
            )


def test_a_folder_that_saelens_saved(model, tmp_path):
    sae_lens = pytest.importorskip("sae_lens")
    config = sae_lens.StandardSAEConfig(d_in=32, d_sae=48)
    config.metadata.hook_name = "blocks.1.hook_resid_pre"
    coder = sae_lens.StandardSAE(config)
    coder.save_model(tmp_path / "sae")
    result = mutatis.run("neurons", model=model, prompts=ROWS, dictionary=tmp_path / "sae")
    assert_equals_plain_hooks(result, model, coder)
