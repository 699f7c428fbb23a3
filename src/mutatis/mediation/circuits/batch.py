"""A batch of recorded inputs, with their graph and their outcome."""

from dataclasses import dataclass

import torch
from torch import Tensor

from mutatis.mediation.circuits.graph import Graph
from mutatis.mediation.circuits.streams import Run, Streams
from mutatis.mediation.engines.scoring import (
    finite,
    head_features,
    log_denominator,
    outcome_by_place,
)


@dataclass(frozen=True)
class Batch:
    graph: Graph
    streams: Streams
    scale: float
    """What some families multiply their logits by."""
    in_probability: bool
    """Whether the outcome weighs the terms' probabilities, and not their logarithms."""

    def input(self, run: Run, receiver: int) -> Tensor:
        """What a receiver reads in an ordinary run."""
        layer = self.graph.layer_of(receiver)
        return run.states[layer].mlp_input if self.graph.is_mlp(receiver) else run.stream(layer)

    def totals(self) -> Tensor:
        """[2, text]: the outcome on the original and on the counterfactual."""
        runs = self.streams.original, self.streams.counterfactual
        return self.outcome(torch.stack([run.stream(self.graph.layers) for run in runs]))

    def outcome(self, stream: Tensor) -> Tensor:
        """[..., text] in float64, from the final stream [..., text, token, width]."""
        model, texts, starts = self.streams.model, self.streams.texts, self.streams.starts
        terms = [term for text in texts for term in text.readings]
        rows = torch.tensor([row for row, text in enumerate(texts) for _ in text.readings])
        read = rows * stream.shape[-2] + torch.tensor([x.position for x in terms]) - starts[rows]
        places, place = read.unique(return_inverse=True)
        features = self.scale * head_features(model, stream.flatten(-3, -2)[..., places, :])
        total = torch.zeros(*stream.shape[:-3], len(texts), dtype=torch.float64)
        if not self.in_probability and all(isinstance(term.token, int) for term in terms):
            found = outcome_by_place(model, features, terms, place)
            return finite(total.index_add(-1, places // stream.shape[-2], found))

        unembedding = model.network.get_output_embeddings()
        sets = (torch.tensor(term.token, device=stream.device).reshape(-1) for term in terms)
        scores = [
            log_denominator(unembedding, features[..., at, :], tokens)
            for at, tokens in zip(place.tolist(), sets, strict=True)
        ]
        found = torch.stack(scores, -1) - log_denominator(unembedding, features)[..., place]
        weights = torch.tensor([term.weight for term in terms], dtype=torch.float64)
        found = weights * (found.exp() if self.in_probability else found)
        return finite(total.index_add(-1, rows, found))
