"""Measures paths and circuits on examples, in a model that it has checked."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from mutatis.errors import MutatisError
from mutatis.mediation.circuits.edges import circuit_outcome
from mutatis.mediation.circuits.graph import Graph
from mutatis.mediation.circuits.streams import SENT, Streams
from mutatis.mediation.circuits.wiring import NoWiring, find_wiring
from mutatis.mediation.engines import FastEngine, obstacle_to_trees
from mutatis.mediation.engines.checks import is_within_rounding, trial
from mutatis.mediation.engines.layout import Entry, Layout, tree_size
from mutatis.mediation.engines.reference import ReferenceEngine
from mutatis.mediation.hooks import open_attention
from mutatis.mediation.sites import grid
from mutatis.mediation.sources import COUNTERFACTUAL, Source
from mutatis.mediation.tasks.examples import Example, InputPair
from mutatis.models.kernels import Derived
from mutatis.models.placement import devices_of

Measure = Callable[[Streams], Tensor]
"""Gives [..., example]."""

_TREE_TOKENS = 320  # attention grows as a tree's square


class Tracer:
    """Keeps a rearranged copy of some weights: after editing them, make a new one."""

    @torch.inference_mode(False)
    @torch.no_grad()
    def __init__(self, engine: ReferenceEngine, longest: int = 1) -> None:
        """For texts of up to `longest` tokens."""
        self.engine, self.model = engine, engine.model
        self._quick = FastEngine(engine.model)
        self._kept = Derived()
        if len(devices_of(self.model.network)) > 1:
            raise MutatisError(
                "paths and circuits add up what all blocks write, so the model must compute on one"
                " device; give model.device_map one device, and offload what does not fit there"
            )
        try:
            self._inspect(longest)
        except (NoWiring, MutatisError) as reason:
            raise MutatisError(
                "paths and circuits need a model whose heads and MLPs add to one residual"
                f" stream, and {self.model.name} ({self.model.network.config.model_type}) is not"
                f" one: {reason}"
            ) from None

    @torch.no_grad()
    def measure(
        self,
        what: Measure,
        examples: Sequence[Example],
        held: int = 1,
        source: Source = COUNTERFACTUAL,
    ) -> Tensor:
        """[example, ...]. `what` holds about `held` vectors a token for each sender."""
        model, found = self.model, []
        with self._quick.computing(), open_attention(model):
            for entries in self._trees(examples, held, source):
                layout = Layout.of(model, entries, apart=True)
                streams = Streams(model, self.graph, self.wiring, layout, source, self._kept)
                found.append(what(streams).movedim(-1, 0))
        return torch.cat(found)

    def _trees(
        self, examples: Sequence[Example], held: int, source: Source
    ) -> Iterator[list[Entry]]:
        """As many whole examples at a time as the budget allows."""
        numbers = (held * len(self.graph.senders) + 60) * self.model.config.hidden_size
        most_live = self.engine.budget.megabytes * 2**20 / 4 / numbers
        entries, live = list[Entry](), 0
        for example in examples:
            own = [self._entry(run, source) for run in example.passes]
            count = tree_size(example.passes, self.model.is_decoder) - own[0].first
            runs = [entry.run for entry in entries + own]
            is_full = tree_size(runs, self.model.is_decoder) > _TREE_TOKENS
            if entries and (is_full or live + count > most_live):
                yield entries
                entries, live = [], 0
            number = entries[-1].example + 1 if entries else 0
            entries += [entry._replace(example=number) for entry in own]
            live += count
        yield entries

    def _entry(self, run: InputPair, source: Source) -> Entry:
        pairs, first = dict(run.aligned), 0
        if not source.reads_counterfactual:
            pairs = dict.fromkeys(range(len(run.original.ids)), 0)  # any counterpart will do
        if source == COUNTERFACTUAL and self.model.is_decoder:
            moved = (here for here, there in pairs.items() if here != there)
            first = min(run.shared_opening, run.original.first_read, *moved)
        pairs = {here: there for here, there in pairs.items() if here >= first}
        return Entry(0, run, {SENT: pairs}, first, len(run.counterfactual.ids))

    def _inspect(self, longest: int) -> None:
        model = self.model
        if obstacle := obstacle_to_trees(model, longest):
            raise NoWiring(obstacle)
        with self._quick.computing():
            self.wiring = find_wiring(model)
        self.graph = Graph(*grid(model, "head_output"), self.wiring[0].is_parallel)

        def all_and_none(streams: Streams) -> Tensor:
            circuits = self.graph.edges, self.graph.edges & False
            return torch.stack([circuit_outcome(streams, each) for each in circuits])

        examples = [trial(model)]
        found, expected = self.measure(all_and_none, examples), self.engine.totals(examples)
        if not is_within_rounding(model, found, expected):
            raise NoWiring("on a trial, the circuit of all its edges differs from the model")
