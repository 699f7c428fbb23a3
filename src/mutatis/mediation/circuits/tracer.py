"""Measures paths and circuits on examples, in a model that it has checked."""

import math
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from mutatis.errors import MutatisError
from mutatis.mediation.circuits.batch import Batch
from mutatis.mediation.circuits.edges import circuit_outcome
from mutatis.mediation.circuits.graph import Graph
from mutatis.mediation.circuits.streams import Streams, first_change
from mutatis.mediation.circuits.wiring import NoWiring, find_wiring
from mutatis.mediation.engines.checks import require_sound, tolerance, trial
from mutatis.mediation.engines.fast.kernels import Derived, quick_kernels
from mutatis.mediation.engines.reference import ReferenceEngine
from mutatis.mediation.engines.scoring import evaluating, final_features, head_features
from mutatis.mediation.hooks import open_attention, record
from mutatis.mediation.sites import Site, grid
from mutatis.mediation.tasks.examples import Example, InputPair
from mutatis.models.families import family_of

Measure = Callable[[Batch], Tensor]
"""Gives [..., text], which must add up over an example's inputs."""

_MOST_PADDING = 1.3


class Tracer:
    """Keeps a rearranged copy of some weights: after editing or moving them, make a new one."""

    @torch.inference_mode(False)
    @torch.no_grad()
    def __init__(self, engine: ReferenceEngine, in_probability: bool = False) -> None:
        self.engine, self.model, self.in_probability = engine, engine.model, False
        self.device, self._packed = self.model.network.device, Derived()
        try:
            self._inspect()
        except (NoWiring, MutatisError) as reason:
            raise MutatisError(
                "paths and circuits need a decoder whose heads and MLPs add to one residual"
                f" stream, and {self.model.name} ({self.model.network.config.model_type}) is not"
                f" one: {reason}"
            ) from None
        self.in_probability = in_probability

    @torch.no_grad()
    def measure(self, what: Measure, examples: Sequence[Example], held: int = 1) -> Tensor:
        """[example, ...]. `what` holds about `held` vectors a token for each sender."""
        model, found = self.model, dict[int, Tensor]()
        runs = [(row, run) for row, example in enumerate(examples) for run in example.passes]
        with evaluating(model), open_attention(model), quick_kernels(model, self._packed):
            for chunk in self._chunks(runs, held):
                streams = Streams(model, self.wiring, [run for _, run in chunk])
                values = what(Batch(self.graph, streams, self.scale, self.in_probability))
                for (row, _), value in zip(chunk, values.movedim(-1, 0), strict=True):
                    found[row] = found.get(row, 0) + value
        return torch.stack([found[row] for row in range(len(examples))])

    def _chunks(
        self, runs: list[tuple[int, InputPair]], held: int
    ) -> Iterator[list[tuple[int, InputPair]]]:
        def live(run: InputPair) -> int:
            return len(run.original.ids) - first_change(run)

        width = self.model.network.config.hidden_size
        queue = sorted(runs, key=lambda each: -live(each[1]))
        while queue:
            longest, tokens = max(len(run.original.ids) for _, run in queue), live(queue[0][1])
            vectors = held * len(self.graph.senders) * tokens + 10 * self.graph.layers * longest
            size = self.engine.batch_size(longest, more=vectors * width)
            alike = sum(live(run) * _MOST_PADDING + 1 >= tokens for _, run in queue)
            size = math.ceil(alike / math.ceil(alike / size))
            yield queue[:size]
            queue = queue[size:]

    def _inspect(self) -> None:
        model, network = self.model, self.model.network
        if (objective := family_of(network).objective) != "causal":
            raise NoWiring(f"it is a {objective} model")
        if model.has_hooks:
            raise NoWiring("it has forward hooks, which may change the stream")
        require_sound(model, {"output"})
        last, ids = Site("residual", grid(model, "output")[0]), torch.arange(4).to(self.device)
        with evaluating(model):
            self.wiring = find_wiring(model)
            with record(model, [last]) as seen:
                features = final_features(model, {"input_ids": ids[None]})
        if features is None:
            raise NoWiring("its logits are not a linear function of its last norm")
        self.scale = float(
            features.double().norm() / head_features(model, seen[last]).double().norm()
        )
        self.graph = Graph(*grid(model, "output"), self.wiring[0].is_parallel)
        circuits, example = [self.graph.edges, self.graph.edges & False], trial(model)
        found = self.measure(
            lambda b: torch.stack([circuit_outcome(b, x) for x in circuits]), [example]
        )
        expected = self.engine.totals([example])
        if not (found - expected).abs().max() <= tolerance(model) * (1 + expected.abs().max()):
            raise NoWiring("on a trial, the circuit of all its edges differs from the model")
