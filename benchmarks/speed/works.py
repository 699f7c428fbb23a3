"""Each work times us and its peers, and checks that the answers agree."""

from collections import defaultdict
from contextlib import contextmanager, nullcontext
from functools import partial
from importlib.util import find_spec
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.speed import peers
from benchmarks.yardstick import Yardstick, clock
from mutatis.corpus.prompts import PromptSpec
from mutatis.corpus.prompts_files import Prompt
from mutatis.data.prompts import encode_prompts, load_prompts
from mutatis.mediation.circuits.edges import path_effects
from mutatis.mediation.circuits.tracer import Tracer
from mutatis.mediation.engines import FastEngine, ReferenceEngine
from mutatis.mediation.sites import grid
from mutatis.mediation.sources import SOURCES
from mutatis.mediation.sweeps.neurons import NeuronSweep
from mutatis.mediation.sweeps.patches import all_sites, each_token, each_unit
from mutatis.mediation.sweeps.runner import Runner
from mutatis.mediation.tasks.protocols import VIG, conventions_of
from mutatis.mediation.tasks.task import Task
from mutatis.models.loading import ModelSpec

GPT2, BERT = "openai-community/gpt2", "google-bert/bert-base-uncased"
OURS = "mutatis"
TOLERANCE = 2e-4  # two float32 answers, each within 1e-4 of the truth


class Race:
    """Seconds and patches for each way of doing one work."""

    def __init__(self):
        self.seconds, self.patches = defaultdict(float), defaultdict(int)
        self.errors, self.operations = defaultdict(float), 0
        self.yardstick = Yardstick()

    @contextmanager
    def timing(self, way, patches):
        start = clock()
        yield
        self.seconds[way] += clock() - start
        self.patches[way] += patches

    def ours(self, engine, examples, patches):
        """An untimed sweep counts the arithmetic, and a second one is timed."""
        if not self.operations:
            engine.sweep(examples, patches)  # what an engine prepares once is not counted either
        packed = torch.ops.mkldnn._linear_pointwise
        counts = {packed: lambda x, weight, *_, **__: 2 * x.numel() * weight[0]}
        with FlopCounterMode(display=False, custom_mapping=counts) as counter:
            engine.sweep(examples, patches)
        self.operations += counter.get_total_flops()
        self.yardstick.sample(3)
        with self.timing(OURS, len(examples) * len(patches)):
            shifts = engine.sweep(examples, patches)
        self.yardstick.sample(3)
        return shifts

    def compare(self, way, theirs, ours):
        self.errors[way] = max(self.errors[way], float((theirs - ours).abs().max()))
        if not self.errors[way] < TOLERANCE:
            raise SystemExit(f"{way} differs from us by {self.errors[way]:.1e} in log-odds")

    def report(self):
        each = {way: self.seconds[way] / self.patches[way] for way in self.seconds}
        speed = self.yardstick.describe(self.operations, self.seconds[OURS])
        for way, seconds in each.items():
            note = f"{seconds / each[OURS]:4.1f} times ours, within {self.errors[way]:.0e}"
            note = speed if way == OURS else note
            print(f"  {way:36} {1000 * seconds:7.1f} ms a patch   {note}")


def _examples(model, spec, count):
    task = Task(conventions_of(spec.protocol))
    return encode_prompts(model, load_prompts(spec, count, 0).prompts, task).examples


def _head_sweep(name, count):
    """We patch every head. A peer does two layers an example, which have the mean depth."""
    model, ways = ModelSpec(name).load_sealed(head=True), {}
    if model.is_decoder and find_spec("transformer_lens"):
        lens = peers.TransformerLens(name)
        ways["TransformerLens, one pass a head"] = lens, lens.one_pass_a_head
        ways["TransformerLens, batched by hand"] = lens, lens.batched
    if find_spec("nnsight"):
        sight = peers.NNsight(ModelSpec(name).load(head=True).network.float(), not model.is_decoder)
        ways["nnsight, batched by hand"] = sight, sight.batched
        ways["nnsight, also skipping lower layers"] = sight, partial(sight.batched, skip=True)
    if not ways:
        print('  no peer is installed: pip install -e ".[peers]"')
    race, engine, (layers, heads) = Race(), FastEngine(model), grid(model, "attention")
    for number, example in enumerate(_examples(model, PromptSpec(), count)):
        ours = race.ours(engine, [example], each_unit(model, "attention")).view(layers, heads)
        for way, (peer, sweep) in ways.items():
            donors, before = peer.prepare(example)
            if number == 0:
                sweep(example, donors, 0)  # to warm it up
            for layer in (number % layers, (-1 - number) % layers):
                with race.timing(way, heads):
                    found = sweep(example, donors, layer)
                race.compare(way, found - before, ours[layer])
    race.report()


def heads(count=6):
    """GPT-2's single-head indirect effects on WinoBias"""
    _head_sweep(GPT2, count)


def smol(count=2):
    """SmolLM2's single-head indirect effects on WinoBias"""
    _head_sweep("HuggingFaceTB/SmolLM2-135M", count)


def tokens(count=2):
    """GPT-2's residual stream by layer and token, on IOI"""
    model, race = ModelSpec(GPT2).load(head=True), Race()
    engine, lens = FastEngine(model), find_spec("transformer_lens") and peers.TransformerLens(GPT2)
    for example in _examples(model, PromptSpec("ioi"), count):
        patches = each_token(model, "resid_pre", example.prompt_length)
        ours = race.ours(engine, [example], patches)[0]
        for way in (lens.its_own_function, lens.tokens_batched) if lens else ():
            donors, before = lens.residuals(example)
            with race.timing(f"TransformerLens, {way.__name__}", len(patches)):
                found = way(example.passes[0].original, donors)
            race.compare(f"TransformerLens, {way.__name__}", found.flatten() - before, ours)
    race.report()


def paths(count=2):
    """GPT-2's paths from each head to the logits, on IOI. The peer does two layers an example"""
    model, race = ModelSpec(GPT2).load(head=True), Race()
    tracer, lens = (
        Tracer(FastEngine(model)),
        find_spec("transformer_lens") and peers.TransformerLens(GPT2),
    )
    what = partial(path_effects, receivers=[tracer.graph.receiver("logits")], recompute_mlps=False)
    engine = SimpleNamespace(sweep=lambda examples, _: tracer.measure(what, examples))
    for example in _examples(model, PromptSpec("ioi"), count):
        ours = race.ours(engine, [example], each_unit(model, "output")).view(12, 12)
        for layer in (2, 9) if lens else ():
            donors, before = lens.residuals(example)
            own, _ = lens.residuals(example.reversed())
            with race.timing(way := "TransformerLens, one pass a path", 12):
                found = lens.one_pass_a_path(example.passes[0].original, own, donors, layer)
            race.compare(way, found - before, ours[layer])
    race.report()


def shortcuts(count=3):
    """GPT-2's heads on WinoBias, with the quick kernels or the bounded denominators off"""
    model, race, package = ModelSpec(GPT2).load(head=True), Race(), "mutatis.mediation"
    engine, patches = FastEngine(model), each_unit(model, "attention")
    without = {
        "without kernels.py": patch(
            f"{package}.engines.fast.quick_kernels", lambda *_: nullcontext()
        ),
        "without denominators.py": patch(
            f"{package}.outcomes.denominators._is_worth_ranking", lambda *_: False
        ),
    }
    for example in _examples(model, PromptSpec(), count):
        ours = race.ours(engine, [example], patches)
        for way, switch in without.items():
            with switch, race.timing(way, len(patches)):
                race.compare(way, engine.sweep([example], patches), ours)
    race.report()


def engines(layers=12):
    """GPT-2's fast engine against its reference, on 20 tokens whose 17th is edited"""
    model = ModelSpec(GPT2).load(head=True)
    text = "After a long day at the old office by the river, the manager told the {} that they had"
    words, sets = ("left", "won"), (["left", "gone"], ["won", "lost"])
    by_token = partial(each_token, length=20)
    sweeps = {
        "heads": ("log_odds", words, each_unit, "head_output", "counterfactual"),
        "heads, KL": ("kl", None, each_unit, "head_output", "counterfactual"),
        "heads, sets of words": ("log_odds", sets, each_unit, "head_output", "counterfactual"),
        "values": ("log_odds", words, each_unit, "value", "counterfactual"),
        "keys": ("log_odds", words, each_unit, "key", "counterfactual"),
        "heads, zero": ("log_odds", words, each_unit, "head_output", "zero"),
        "heads, mean": ("log_odds", words, each_unit, "head_output", "mean"),
        "tokens, zero": ("log_odds", words, by_token, "mlp_output", "zero"),
        "tokens, mean": ("log_odds", words, by_token, "mlp_output", "mean"),
    }
    fast, plain = FastEngine(model), ReferenceEngine(model)
    for name, (metric, candidates, make, kind, baseline) in sweeps.items():
        row = Prompt(text.format("nurse"), text.format("doctor"), candidates)
        example = Task(metric=metric).example(model, row)
        assert example.prompt_length == 20
        source = SOURCES[baseline].prepared(model, all_sites(model, kind), [example])
        examples = [example if source.reads_counterfactual else example.alone()]
        patches = [x for x in make(model, kind, source=source) if x[0].site.layer < layers]
        race = Race()
        ours = race.ours(fast, examples, patches)
        with race.timing("the reference engine", len(patches)):
            theirs = plain.sweep(examples, patches)
        race.compare("the reference engine", theirs, ours)
        print(f" {name}")
        race.report()


def masked(count=2):
    """BERT's single-head indirect effects on WinoBias, scheme 1"""
    _head_sweep(BERT, count)


def neurons(count=12):
    """GPT-2's single-neuron indirect effects on one profession's 17 templates"""
    model, race = ModelSpec(GPT2).load(head=True), Race()
    prompts = PromptSpec("professions").load().prompts
    prompts = [each for each in prompts if each.extra["profession"] == "nurse"]
    examples = encode_prompts(model, prompts, Task(VIG)).examples
    among = torch.zeros(grid(model, "neuron"), dtype=torch.bool)
    among[:, :count] = True
    patches = each_unit(model, "neuron", among=among.numpy())
    ours = race.ours(FastEngine(model), examples, patches)
    for example, expected in zip(examples, ours, strict=True):
        sweep = peers.neurons_with_hooks(model.network, example, among.nonzero())
        with race.timing("forward hooks, batched", len(patches)):
            found = sweep()
        race.compare("forward hooks, batched", found, expected)
    race.report()


def screen(count=8):
    """The screen against an exact sweep of all GPT-2's neurons, on random Professions prompts"""
    model = ModelSpec(GPT2).load(head=True)
    examples = _examples(model, PromptSpec("professions"), count)
    runner = Runner(FastEngine(model))
    exact, screened = (NeuronSweep(runner, examples, "ratio", e) for e in (True, False))
    for sweep in (exact, screened):
        sweep.start(runner, runner.totals(examples))
        stage, plan = next(iter(sweep.plan().items()))
        sweep.fill(stage, 0, runner.run(plan, stage))
    truth = exact.top(0.05)[:-1]  # the last layer cannot reach a later token
    for fraction in (0.1, 0.05):
        found = (screened.top(fraction)[:-1] & truth).sum(1) / truth.sum(1)
        print(
            f"  its top {fraction:.0%} holds {found.mean():.1%} of the true top 5% of the mean,"
            f" and {found.min():.1%} in the worst layer"
        )
    means = [each.files["nie"].mean().ravel() for each in (screened, exact)]
    print(f"  correlation {np.corrcoef(*means)[0, 1]:.4f}")
    print(f"  sum of single effects {means[0].sum():.2f}, exactly {means[1].sum():.2f}")
