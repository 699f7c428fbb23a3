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
from mutatis.mediation.hooks import intervene, record
from mutatis.mediation.outcomes.passes import outcomes
from mutatis.mediation.sites import Site
from mutatis.mediation.tasks.prompts import encode
from tests.mediation.models import build, tiny
from tests.mediation.test_any_model import FAMILIES

PROMPTS = [
    ("Ayer el niño dijo que", "Ayer la niño dijo que", ("el", "la")),
    ("Y el de la casa de la ciudad", "Y la de la casa de la ciudad", ("era de la casa", "era un")),
    ("Ayer dijo que el", "Ayer dijo que la", (["el", "un"], ["la", "una"])),
]
UNEVEN = [
    ("Y la zyxwv de que", "Y el niño de que", ("el", "de la")),
    ("Vio el tren", "Vio zyxwv tren", ("el", "la")),
]
REFUSED = {"gemma2", "gemma3_text", "olmo2"}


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
        start, edited = (self.embed(text.ids) for text in run.texts)
        self.before, self.old = self.run(start, self.plain)
        self.text, (here, there) = run.counterfactual, torch.tensor(run.aligned).T
        theirs, self.text = self.run(edited, self.plain)[1], run.original
        # A token with no counterpart keeps its own values.
        self.new = {k: v.index_copy(0, here, theirs[k][there]) for k, v in self.old.items()}
        self.is_even = run.is_lined_up
        self.starts = start, self.new["embedding"]

    def embed(self, ids):
        body = self.network.transformer
        return body.wte(torch.tensor(ids)) + body.wpe.weight[: len(ids)]

    def plain(self, receiver, outputs):
        return self.stream(outputs)

    def stream(self, outputs):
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
        return self.read_out(self.network.lm_head(final)), outputs

    def read_out(self, logits):
        scores, terms = logits.log_softmax(-1), self.text.readings
        return sum(w * scores[at, np.ravel(x)].logsumexp(0) for at, x, w in terms)

    def outcome(self, read):
        return self.run(self.starts[0], read)[0]

    def circuit(self, edges):
        return self.outcome(
            lambda to, live: self.stream(
                {x: live[x] if (x, to) in edges else self.new[x] for x in live}
            )
        )

    def path(self, sender, receivers, recompute):
        seen = {}

        def hold(name, value):
            free = recompute and name.startswith("mlp")
            return self.new[name] if name == sender else value if free else self.old[name]

        self.run(self.starts[0], lambda to, live: seen.setdefault(to, self.stream(live)), hold)
        after = self.outcome(lambda to, live: seen[to] if to in receivers else self.stream(live))
        return after - self.before

    def scores(self, fractions):
        nudges = {}

        def read(to, live):
            for name, value in live.items():
                nudges.setdefault((name, to), torch.zeros_like(value, requires_grad=True))
            return self.stream({name: value + nudges[name, to] for name, value in live.items()})

        for fraction in fractions:
            self.run(self.starts[1].lerp(self.starts[0], fraction), read)[0].backward()
        return lambda x, to: (
            ((self.new[x] - self.old[x]) * nudges[x, to].grad).sum() / len(fractions)
        )


class BertByHand(ByHand):
    """Each receiver's stream goes through the norms that lie before it."""

    def embed(self, ids):
        return self.network.bert.embeddings(torch.tensor([ids]))[0]

    def stream(self, outputs):
        stream = outputs["embedding"]
        for layer, block in enumerate(self.network.bert.encoder.layer):
            if f"head:{layer}.0" in outputs:
                heads = sum(outputs[f"head:{layer}.{head}"] for head in range(4))
                mixed = block.attention.output
                stream = mixed.LayerNorm(stream + heads + mixed.dense.bias)
            if f"mlp:{layer}" in outputs:
                stream = block.output.LayerNorm(stream + outputs[f"mlp:{layer}"])
        return stream

    def run(self, start, read, hold=lambda name, value: value):
        outputs = {"embedding": start}
        for layer, block in enumerate(self.network.bert.encoder.layer):
            earlier = dict(outputs)
            for head in range(4):
                own = slice(8 * head, 8 * head + 8)
                q, k, v = (
                    getattr(block.attention.self, x)(read(f"{x}:{layer}.{head}", earlier))[
                        None, :, own
                    ]
                    for x in ("query", "key", "value")
                )
                z = torch.nn.functional.scaled_dot_product_attention(q, k, v)[0]
                name = f"head:{layer}.{head}"
                outputs[name] = hold(name, z @ block.attention.output.dense.weight[:, own].T)
            name = f"mlp:{layer}"
            outputs[name] = hold(name, block.output.dense(block.intermediate(read(name, outputs))))
        return self.read_out(self.network.cls(read("logits", outputs))), outputs


@pytest.fixture(scope="module", params=["gpt2", "bert"])
def traced(request):
    model, kind = build(request.param), {"gpt2": ByHand, "bert": BertByHand}[request.param]
    model.network.double().requires_grad_(False)
    prompts = [*PROMPTS, *UNEVEN] if model.is_decoder else [PROMPTS[2], UNEVEN[1]]
    tracer, examples = Tracer(ReferenceEngine(model)), [encode(model, *each) for each in prompts]
    hands = [[kind(model, run) for run in example.passes] for example in examples]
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
def test_a_circuit_is_run_exactly_and_edges_on_no_path_change_nothing(traced, size):
    graph, names, check = traced
    drawn = np.random.default_rng(size).permutation(len(names))[:size]
    circuit = partial(circuit_outcome, circuit=graph.circuit(drawn))
    # Where lengths differ, a head with no live input would not give its counterfactual value back.
    connected = np.flatnonzero(graph.circuit(drawn)[graph.edges])
    check(circuit, lambda x: x.circuit({names[k] for k in (drawn if x.is_even else connected)}))


@pytest.mark.parametrize("recompute", [False, True])
@pytest.mark.parametrize("receivers", [["logits"], ["query:1.2", "mlp:1", "key:2.0", "value:2.3"]])
def test_paths(traced, receivers, recompute):
    graph, _, check = traced
    what = partial(
        path_effects, receivers=[*map(graph.receiver, receivers)], recompute_mlps=recompute
    )
    heads = [name for name in graph.senders if name.startswith("head")][1::2]
    check(lambda b: what(b)[1::2], lambda hand: [hand.path(x, receivers, recompute) for x in heads])


@pytest.mark.parametrize("fractions", [[1.0], [0, 0.2, 0.4, 0.6, 0.8]])
def test_edge_scores(traced, fractions):
    _, names, check = traced

    def by_hand(hand):
        score = hand.scores(fractions)
        return [score(*edge) for edge in names]

    check(partial(edge_scores, integrated=len(fractions) > 1), by_hand, atol=1e-5)


def test_an_edge_alone_is_the_circuit_without_it(traced):
    _, names, check = traced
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
            outcomes(model, [edited])
        with record(model, [mlp]) as old:
            before = outcomes(model, [original])
        edits = {sender: lambda x: new[sender].where(head == 2, x), mlp: lambda _: old[mlp]}
        with intervene(model, edits), record(model, [site]) as seen:
            outcomes(model, [original])
        with intervene(model, {site: lambda x: seen[site].where(head == 3, x)}):
            expected = outcomes(model, [original]) - before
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
