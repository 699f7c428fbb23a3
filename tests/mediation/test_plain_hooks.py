"""Every layer of every kind of site, against hooks that share no code with the product."""

from contextlib import ExitStack
from unittest import mock

import pytest
import torch

from mutatis.mediation.engines import choose_engine
from mutatis.mediation.sites import Unit, grid
from mutatis.mediation.sweeps.patches import of_units
from mutatis.mediation.tasks.examples import Example, Text
from tests.mediation.models import ALL, KINDS, build

ORIGINAL, EDITED = (5, 60, 70, 80, 90, 7), (5, 60, 71, 80, 90, 7)
READ, FIRST, SECOND = 5, 11, 12
PATCHED = [1, 2, 3]

BERT = ("encoder.layer", "attention.output.dense", "output")
# The blocks, the module that the heads' outputs enter, and the one that gives the neurons.
PATHS = {
    "gpt2": ("h", "attn.c_proj", "mlp.c_proj"),
    "gpt_neox": ("layers", "attention.dense", "mlp.dense_4h_to_h"),
    "llama": ("layers", "self_attn.o_proj", "mlp.down_proj"),
    "bert": BERT,
    "roberta": BERT,
    "xlm-roberta": BERT,
    "distilbert": ("transformer.layer", "attention.out_lin", "output_layer_norm"),
    "xlnet": ("layer", None, "ff"),
}


def outcome(network, ids, kind=None, layer=None, edit=None):
    """`edit` sees the site as [token, unit, ...], and changes it in place."""
    family = network.config.model_type
    blocks, projection, neurons = PATHS[family]
    blocks = network.base_model.get_submodule(blocks)
    xlnet = family == "xlnet"
    batch_axis, calls = int(xlnet), []

    def nth(wanted, view):
        def visit(value):
            calls.append(None)
            if len(calls) == wanted + 1:
                edit(view(value))
            return value

        return visit

    def vectors(value):
        edit(value.select(batch_axis, 0))

    with ExitStack() as stack, torch.no_grad():
        if kind == "attention":  # the eager path's only softmax is attention's
            softmax = torch.nn.functional.softmax
            visit = nth(layer * (1 + xlnet), lambda value: value[0].transpose(0, 1))
            stack.enter_context(
                mock.patch("torch.nn.functional.softmax", lambda *a, **k: visit(softmax(*a, **k)))
            )
        elif kind == "output" and xlnet:
            attention, visit = blocks[layer].rel_attn, nth(0, lambda value: value[:, 0])
            core = attention.rel_attn_core
            stack.enter_context(
                mock.patch.object(attention, "rel_attn_core", lambda *a, **k: visit(core(*a, **k)))
            )
        elif kind == "output":
            module = blocks[layer].get_submodule(projection)
            hook = module.register_forward_pre_hook(lambda _, a: edit(a[0][0].view(len(ids), 4, 8)))
            stack.enter_context(hook)
        elif kind == "residual" and layer == 0:
            stack.enter_context(blocks[0].register_forward_pre_hook(lambda _, a: vectors(a[0])))
        elif kind == "residual":
            hook = blocks[layer - 1].register_forward_hook(
                lambda _, __, out: vectors(out[0] if xlnet else out)
            )
            stack.enter_context(hook)
        elif kind == "neuron":
            module = network.get_input_embeddings()
            module = blocks[layer - 1].get_submodule(neurons) if layer else module
            hook = module.register_forward_hook(  # XLNet's query stream has one row
                lambda _, __, out: vectors(out) if out.numel() == 32 * len(ids) else None
            )
            stack.enter_context(hook)
        if xlnet:
            hidden, target = torch.zeros(1, len(ids), len(ids)), torch.zeros(1, 1, len(ids))
            hidden[..., READ] = target[..., READ] = 1
            logits = network(torch.tensor([ids]), perm_mask=hidden, target_mapping=target).logits
        else:
            logits = network(torch.tensor([ids])).logits[:, READ:]
    return float(logits[0, 0, SECOND] - logits[0, 0, FIRST])


def by_hand(network, kind, layer, unit):
    donor = []
    outcome(network, EDITED, kind, layer, lambda value: donor.append(value.clone()))

    def patch(value):
        value[PATCHED, unit] = donor[0][PATCHED, unit]

    return outcome(network, ORIGINAL, kind, layer, patch) - outcome(network, ORIGINAL)


@pytest.mark.parametrize("engine", ["reference", "auto"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("family", ALL)
def test_each_site_equals_a_plain_hook(family, kind, engine):
    model = build(family)
    pairs = [(i, i) for i in PATCHED]
    texts = (Text.choice(ids, READ, FIRST, SECOND) for ids in (ORIGINAL, EDITED))
    example = Example.single(*texts, pairs, pairs)
    units = [Unit(kind, layer, n) for layer in range(grid(model, kind)[0]) for n in (1, 2, None)]
    patches = [of_units(units) for units in [[unit] for unit in units]]
    found = choose_engine(model, engine).sweep([example], patches)[0]

    if family != "xlnet":
        model.network.set_attn_implementation("eager")
    expected = [
        by_hand(model.network, kind, layer, slice(None) if n is None else n)
        for _, layer, n, *_ in units
    ]
    assert found.tolist() == pytest.approx(expected, abs=2e-5)
    assert found.abs().max() > 1e-3
