import pytest
import torch
from torch import nn

from mutatis.mediation.engines import FastEngine
from mutatis.mediation.engines.reference import ReferenceEngine
from mutatis.mediation.outcomes import denominators
from mutatis.mediation.outcomes.denominators import TOLERANCE, denominator_changes
from mutatis.mediation.sites import Unit, grid
from mutatis.mediation.sweeps.patches import of_units
from tests.mediation.models import PACKABLE, build, example_for

VOCABULARY, WIDTH, ROWS, PATCHES = 20_000, 24, 20, 40

pytestmark = pytest.mark.usefixtures("_no_gradients")


@pytest.fixture
def _no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture
def shortcuts(monkeypatch):
    """For each softmax that was offered the shortcut, whether it took it."""
    taken, bounded = [], denominators._bounded

    def watch(*arguments):
        found = bounded(*arguments)
        taken.extend(found.isfinite().tolist())
        return found

    monkeypatch.setattr(denominators, "_bounded", watch)
    return taken


def scene(seed, bias=True, sharpness=1.0):
    """Token vectors that share an offset, as trained ones do, and moves from 1e-5 to 1."""
    torch.manual_seed(seed)
    unembedding = nn.Linear(WIDTH, VOCABULARY, bias)
    unembedding.weight.normal_().add_(torch.randn(WIDTH))
    before = sharpness * torch.randn(ROWS, WIDTH)
    sizes = torch.logspace(-5, 0, PATCHES)[:, None, None]
    after = before + sizes * torch.randn(PATCHES, ROWS, WIDTH) / WIDTH**0.5
    return unembedding, before, after, torch.rand(PATCHES, ROWS) < 0.9


def in_float64(unembedding, before, after, wanted):
    bias = 0 if unembedding.bias is None else unembedding.bias.double()

    def denominator(features):
        return (features.double() @ unembedding.weight.double().T + bias).logsumexp(-1)

    return (torch.stack([denominator(each) for each in after]) - denominator(before)) * wanted


@pytest.mark.parametrize("sharpness", [0.01, 1, 2])
@pytest.mark.parametrize("bias", [True, False])
def test_changes_equal_those_of_the_whole_vocabulary(bias, sharpness, shortcuts):
    given = scene(0, bias, sharpness)
    found, expected = denominator_changes(*given, {}), in_float64(*given)
    torch.testing.assert_close(found, expected, atol=2e-5, rtol=0)
    assert 0 < sum(shortcuts) < len(shortcuts)


@pytest.mark.parametrize("seed", range(3))
def test_the_shortcut_leaves_out_less_than_the_tolerance(seed, shortcuts):
    unembedding, before, after, wanted = scene(seed)
    found = denominator_changes(unembedding, before, after, wanted, {})
    errors = (found - in_float64(unembedding, before, after, wanted)).T[wanted.T]
    assert errors[torch.tensor(shortcuts)].abs().max() < TOLERANCE


@pytest.mark.parametrize("rise", [3, 15, 40, 200])
def test_an_unlikely_token_that_a_patch_raises_is_not_missed(rise):
    unembedding, before, _, wanted = scene(0)
    unembedding.weight[:, 0], before[:, 0] = 0, 0
    unembedding.weight[7], unembedding.bias[7] = torch.eye(WIDTH)[0], -5
    after = before.repeat(PATCHES, 1, 1)
    after[..., 0] = rise
    given = unembedding, before, after, wanted
    torch.testing.assert_close(
        denominator_changes(*given, {}), in_float64(*given), atol=2e-5, rtol=0
    )


def test_tokens_that_a_bias_rules_out_add_nothing():
    given = scene(0)
    given[0].bias[100:] = -torch.inf
    torch.testing.assert_close(
        denominator_changes(*given, {}), in_float64(*given), atol=2e-5, rtol=0
    )


def test_nan_stays_nan_and_spreads_nowhere():
    unembedding, before, after, wanted = scene(0)
    after[3, 5, 0], wanted[3, 5] = torch.nan, True
    found = denominator_changes(unembedding, before, after, wanted, {})
    assert found.isnan().nonzero().tolist() == [[3, 5]]


def test_the_bound_follows_a_change_of_weights():
    given, kept = scene(0, sharpness=1e-3), {}
    given[0].weight.mul_(1e-3)
    denominator_changes(*given, kept)
    given[0].weight.mul_(1e3)
    torch.testing.assert_close(
        denominator_changes(*given, kept), in_float64(*given), atol=2e-5, rtol=0
    )


@pytest.mark.parametrize("family", PACKABLE)
def test_the_engines_agree_when_the_shortcut_is_taken(family, shortcuts, monkeypatch):
    monkeypatch.setattr(denominators, "_MIN_SOFTMAXES", 1)
    model = build(family)
    unembedding = model.network.get_output_embeddings()
    # Random weights find all tokens about as likely, and then none can be left out.
    unembedding.bias = nn.Parameter(-0.05 * torch.randperm(unembedding.out_features))
    examples, (layers, width) = [example_for(model)], grid(model, "neuron")
    units = [Unit("neuron", layer, unit) for layer in range(layers) for unit in range(width)]
    for held in ([], [Unit("neuron", 1, 0), Unit("neuron", 0, 3)]):
        patches = [of_units(units) for units in [[*held, unit] for unit in units]]
        found = FastEngine(model).sweep(examples, patches)
        expected = ReferenceEngine(model).sweep(examples, patches)
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
    assert any(shortcuts)


def test_a_rise_of_all_logits_in_a_large_vocabulary_keeps_its_precision(shortcuts):
    torch.manual_seed(0)
    unembedding = nn.Linear(WIDTH, 250_000, bias=False)
    unembedding.weight.normal_(std=WIDTH**-0.5)[:, 0] = 1
    before = 4 * torch.randn(8, WIDTH)
    after = before + 1e-3 * torch.randn(PATCHES, 8, WIDTH) + 5 * torch.eye(WIDTH)[0]
    given = unembedding, before, after, torch.ones(PATCHES, 8, dtype=torch.bool)
    torch.testing.assert_close(
        denominator_changes(*given, {}), in_float64(*given), atol=2e-5, rtol=0
    )
    assert all(shortcuts)
