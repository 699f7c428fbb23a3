"""Paths, edge scores and circuits, against a forward pass that is written out edge by edge."""

from functools import partial

import numpy as np
import pytest
import torch

from mutatis.errors import MutatisError
from mutatis.mediation.circuits.edges import (
    circuit_outcome,
    edge_effects,
    edge_scores,
    path_effects,
)
from mutatis.mediation.circuits.graph import Graph
from mutatis.mediation.circuits.tracer import Tracer
from mutatis.mediation.engines import ReferenceEngine
from mutatis.mediation.engines.scoring import log_odds
from mutatis.mediation.hooks import intervene, record
from mutatis.mediation.sites import Site
from mutatis.mediation.tasks.prompts import encode
from tests.mediation.models import build, tiny
from tests.mediation.test_any_model import FAMILIES

PROMPTS = [
    ("Ayer el niño dijo que", "Ayer la niño dijo que", ("el", "la")),
    ("Y el de la casa de la ciudad", "Y la de la casa de la ciudad", ("era de la casa", "era un")),
    ("Ayer dijo que el", "Ayer dijo que la", (["el", "un"], ["la", "una"])),
]
REFUSED = {"bert", "electra", "camembert", "modernbert", "gemma2", "gemma3_text", "olmo2"}


def examples_for(model):
    return [encode(model, *each) for each in PROMPTS]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_full_circuit_is_the_model_and_the_empty_one_the_counterfactual(family):
    changes = FAMILIES[family][0]
    model = build(family, **changes, num_hidden_layers=len(changes.get("layer_types", "ab")))
    if family in REFUSED:
        with pytest.raises(MutatisError, match=rf"\({family}\) is not one"):
            Tracer(ReferenceEngine(model))
        return
    tracer, examples = Tracer(engine := ReferenceEngine(model)), examples_for(model)
    circuits = tracer.graph.edges, tracer.graph.edges & False
    found = [tracer.measure(partial(circuit_outcome, circuit=x), examples) for x in circuits]
    expected = engine.totals(examples)
    assert expected.diff().abs().max() > 1e-2
    torch.testing.assert_close(torch.stack(found, 1), expected, atol=2e-5, rtol=0)
    assert not model.has_hooks


class ByHand:
    """GPT-2 on one input, with `read(receiver, outputs)` giving every receiver its input."""

    def __init__(self, model, run):
        self.network, self.text = model.network, run.original
        self.starts = [self.embed(text.ids) for text in run[:2]]
        (self.before, self.old), (_, self.new) = (self.run(x, self.plain) for x in self.starts)

    def embed(self, ids):
        body = self.network.transformer
        return body.wte(torch.tensor(ids)) + body.wpe.weight[: len(ids)]

    @staticmethod
    def plain(receiver, outputs):
        return sum(outputs.values())

    def run(self, start, read, hold=lambda name, value: value):
        outputs, bias = {"embedding": start}, 0
        for layer, block in enumerate(self.network.transformer.h):
            earlier = dict(outputs)
            for head in range(4):
                own = slice(8 * head, 8 * head + 8)
                inputs = (read(f"{x}:{layer}.{head}", earlier) for x in ("query", "key", "value"))
                q, k, v = (
                    block.attn.c_attn(block.ln_1(x + bias)).chunk(3, -1)[kind][None, :, own]
                    for kind, x in enumerate(inputs)
                )
                z = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)[0]
                name = f"head:{layer}.{head}"
                outputs[name] = hold(name, z @ block.attn.c_proj.weight[own])
            bias, name = bias + block.attn.c_proj.bias, f"mlp:{layer}"
            outputs[name] = hold(name, block.mlp(block.ln_2(read(name, outputs) + bias)))
        final = self.network.transformer.ln_f(read("logits", outputs) + bias)
        scores = self.network.lm_head(final).log_softmax(-1)
        terms = self.text.readings
        return sum(w * scores[at, np.ravel(x)].logsumexp(0) for at, x, w in terms), outputs

    def outcome(self, read):
        return self.run(self.starts[0], read)[0]

    def circuit(self, edges):
        return self.outcome(
            lambda to, live: sum(live[x] if (x, to) in edges else self.new[x] for x in live)
        )

    def path(self, sender, receivers, recompute):
        seen = {}

        def hold(name, value):
            free = recompute and name.startswith("mlp")
            return self.new[name] if name == sender else value if free else self.old[name]

        self.run(self.starts[0], lambda to, live: seen.setdefault(to, sum(live.values())), hold)
        after = self.outcome(lambda to, live: seen[to] if to in receivers else sum(live.values()))
        return after - self.before

    def scores(self, fractions):
        nudges = {}

        def read(to, live):
            zero = torch.zeros_like(self.starts[0], requires_grad=True)
            return sum(live.values()) + nudges.setdefault(to, zero)

        for fraction in fractions:
            self.run(self.starts[1].lerp(self.starts[0], fraction), read)[0].backward()
        return lambda x, to: ((self.new[x] - self.old[x]) * nudges[to].grad).sum() / len(fractions)


@pytest.fixture(scope="module")
def gpt2():
    model = build("gpt2")
    model.network.double().requires_grad_(False)
    tracer, examples = Tracer(ReferenceEngine(model)), examples_for(model)
    hands = [[ByHand(model, run) for run in example.passes] for example in examples]
    graph = tracer.graph
    names = [(graph.senders[s], graph.receivers[r]) for r, s in np.argwhere(graph.edges)]

    def check(what, by_hand, atol=1e-7):
        expected = np.array(
            [sum(torch.as_tensor(by_hand(x)).numpy() for x in each) for each in hands]
        )
        assert np.abs(expected).max() > 1e-3
        np.testing.assert_allclose(tracer.measure(what, examples), expected, atol=atol)

    return graph, names, check


@pytest.mark.parametrize("size", [40, 150, 280])
def test_a_circuit_is_run_exactly_and_edges_on_no_path_change_nothing(gpt2, size):
    graph, names, check = gpt2
    drawn = np.random.default_rng(size).permutation(len(names))[:size]
    circuit = partial(circuit_outcome, circuit=graph.circuit(drawn))
    check(circuit, lambda hand: hand.circuit({names[k] for k in drawn}))


@pytest.mark.parametrize("recompute", [False, True])
@pytest.mark.parametrize("receivers", [["logits"], ["query:1.2", "mlp:1", "key:2.0", "value:2.3"]])
def test_paths(gpt2, receivers, recompute):
    graph, _, check = gpt2
    what = partial(
        path_effects, receivers=[*map(graph.receiver, receivers)], recompute_mlps=recompute
    )
    heads = [name for name in graph.senders if name.startswith("head")][1::2]
    check(lambda b: what(b)[1::2], lambda hand: [hand.path(x, receivers, recompute) for x in heads])


@pytest.mark.parametrize("fractions", [[1.0], [0, 0.2, 0.4, 0.6, 0.8]])
def test_edge_scores(gpt2, fractions):
    _, names, check = gpt2

    def by_hand(hand):
        score = hand.scores(fractions)
        return [score(*edge) for edge in names]

    check(partial(edge_scores, integrated=len(fractions) > 1), by_hand, atol=1e-5)


def test_an_edge_alone_is_the_circuit_without_it(gpt2):
    _, names, check = gpt2
    edges, whole = np.arange(12, len(names), 31), set(names)
    check(
        partial(edge_effects, edges=edges),
        lambda hand: [hand.circuit(whole - {names[k]}) - hand.before for k in edges],
    )


@pytest.mark.parametrize("kind", ["query", "key", "value"])
def test_a_head_that_shares_its_keys_has_inputs_of_its_own(kind):
    model = tiny("llama")
    tracer, example = Tracer(ReferenceEngine(model)), examples_for(model)[0]
    original, edited = example.passes[0][:2]
    sender, site, head = Site("output", 0), Site(kind, 1), torch.arange(4)[:, None]
    mlp = Site("mlp_output", 0)
    with torch.no_grad():
        with record(model, [sender]) as new:
            log_odds(model, [edited])
        with record(model, [mlp]) as old:
            before = log_odds(model, [original])
        edits = {sender: lambda x: new[sender].where(head == 2, x), mlp: lambda _: old[mlp]}
        with intervene(model, edits), record(model, [site]) as seen:
            log_odds(model, [original])
        with intervene(model, {site: lambda x: seen[site].where(head == 3, x)}):
            expected = log_odds(model, [original]) - before
    receivers = [tracer.graph.receiver(f"{kind}:1.3")]
    found = tracer.measure(
        partial(path_effects, receivers=receivers, recompute_mlps=False), [example]
    )
    assert abs(expected) > 1e-4
    assert found[0, 2] == pytest.approx(expected.item(), abs=1e-5)


def test_gpt2_has_the_published_count_of_edges_and_random_circuits_are_connected():
    graph = Graph(12, 12)
    assert graph.edges.sum() == 32_491
    circuit = graph.random_circuit(150, np.random.default_rng(0))
    assert 150 <= circuit.sum() < 180
    np.testing.assert_array_equal(graph.circuit(np.flatnonzero(circuit[graph.edges])), circuit)
