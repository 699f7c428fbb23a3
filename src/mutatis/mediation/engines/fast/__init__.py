"""The fast engine: the reference engine's answers, with no work done twice.

trees.py packs inputs so that shared tokens run once, and recorded.py runs a batch of patches from
one recorded pass. kernels.py and denominators.py quicken the arithmetic on a CPU.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import torch
from torch import Tensor

from mutatis.errors import MutatisError
from mutatis.mediation.engines.checks import require_sound
from mutatis.mediation.engines.fast.kernels import Derived, quick_kernels
from mutatis.mediation.engines.fast.recorded import RecordedTree
from mutatis.mediation.engines.fast.trees import plan
from mutatis.mediation.engines.reference import ReferenceEngine
from mutatis.mediation.engines.scoring import evaluating, finite, head_features, outcome_by_place
from mutatis.mediation.hooks import open_attention
from mutatis.mediation.patches import Patches
from mutatis.mediation.tasks.examples import Example, InputPair, Term, Text, effective_pairs
from mutatis.models.families import family_of
from mutatis.models.sharing import longest_shared

# Attention grows as the square of a tree, and past this it costs more than sharing saves.
_TREE_INPUTS = 32
_MOVED_TOKENS = 1536  # more at once no longer fit the processor's cache


@dataclass(frozen=True)
class FastEngine(ReferenceEngine):
    """Keeps a rearranged copy of a small model's weights: after editing them, make a new engine."""

    name: ClassVar[str] = "fast"
    falls_back: bool = False
    """Whether a sweep that it does not support goes to the reference engine."""
    _packed: Derived = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def shares_examples(self) -> bool:
        return family_of(self.model.network).objective == "causal"

    def objection(self, examples: Sequence[Example], patches: Patches) -> str | None:
        texts = [text for each in examples for run in each.passes for text in run[:2]]
        if kinds := {site.kind for site in patches.sites} & {"key", "value"}:
            return f"it takes each earlier {min(kinds)} from a recorded pass"
        if patches.baseline is not None or patches.projections:
            return "it patches in only the counterfactual's whole values"
        if not all(isinstance(term.token, int) for text in texts for term in text.readings):
            return "it reads single tokens, and not sets or a KL divergence"
        if 0 < longest_shared(self.model) < max(len(text.ids) for text in texts):
            return "a text is longer than the model's sliding window"
        return None

    @torch.no_grad()
    def sweep(self, examples: Sequence[Example], patches: Patches) -> Tensor:
        if objection := self.objection(examples, patches):
            if not self.falls_back:
                raise MutatisError(f"the fast engine cannot run: {objection}; use engine=auto")
            return super().sweep(examples, patches)
        require_sound(self.model, {site.kind for site in patches.sites})
        shifts = torch.zeros(len(examples), len(patches), dtype=torch.float64)
        if not (sites := patches.sites):
            return shifts
        model, kinds = self.model, sorted({site.kind for site in sites})
        causal = family_of(model.network).objective == "causal"
        held, starts = patches.factor(never=model.network.config.num_hidden_layers + 1)
        order = starts.argsort(stable=True)
        with evaluating(model), open_attention(model), quick_kernels(model, self._packed):
            for runs in _trees(examples, kinds, causal):
                owners, numbers = torch.tensor([row for row, _ in runs]).unique(return_inverse=True)
                numbered = zip(numbers.tolist(), (run for _, run in runs), strict=True)
                packed = plan(list(numbered), kinds, causal)
                if not len(packed.rows):
                    continue  # a decoder's outcome is read before anything is patched
                recorded = RecordedTree(model, packed, sites, held, self._packed)
                tokens = len(packed.target.tokens)
                live = order[
                    torch.isin(order, patches.touching(packed.target.depths[packed.fixed :]))
                ]
                size = self.batch_size(tokens - packed.fixed, tokens)
                for chunk in live.split(size) if len(live) else ():
                    found = recorded.shifts(patches[chunk], starts[chunk])
                    shifts[owners[:, None], chunk] += found.T
        return shifts

    def moved(
        self, texts: Sequence[Text], tokens: Sequence[range], moves: Mapping[int, Tensor]
    ) -> Tensor:
        model, count = self.model, len(tokens[0])
        causal = family_of(model.network).objective == "causal"
        # Each moved token is paired with its move, as it would be with a donor's token.
        stand_in, runs = Text((-1,) * count * len(texts), ()), []
        for row, (text, places) in enumerate(zip(texts, tokens, strict=True)):
            first = count * row * (not causal)
            pairs = tuple((place, first + k) for k, place in enumerate(places))
            runs.append(InputPair(text, stand_in, pairs, pairs))
        none = Patches.of(model, [])
        if self.objection([Example(tuple(runs))], none):
            return super().moved(texts, tokens, moves)
        packed = plan([(0, run) for run in runs], ["residual"], causal)
        sources, size = packed.sources["residual"], len(packed.target.tokens)
        readings = zip(packed.tokens.tolist(), packed.weights[:, 0].tolist(), strict=True)
        terms = [Term(0, token, weight) for token, weight in readings]
        edits = len(next(iter(moves.values())))
        rows = min(
            self.batch_size(size - packed.fixed, size), _MOVED_TOKENS // (size - packed.fixed)
        )
        with evaluating(model), open_attention(model), quick_kernels(model, self._packed):
            with torch.no_grad():
                recorded = RecordedTree(model, packed, [], none)
            found = []
            for part in torch.arange(edits).split(max(1, rows // len(moves))):
                spread = {
                    layer: (each[part].flatten(1, 2)[:, sources] * (sources >= 0)[:, None]).to(
                        recorded.mask
                    )
                    for layer, each in sorted(moves.items())
                }
                found.append(recorded.final_states(spread).unflatten(0, (len(moves), -1)))
            features = head_features(model, torch.cat(found, 1))
            return finite(outcome_by_place(model, features, terms, packed.rows).sum(-1))


def _trees(
    examples: Sequence[Example], kinds: list[str], causal: bool
) -> Iterator[list[tuple[int, InputPair]]]:
    """Group the passes that share their first patched token, which is where sharing pays."""
    groups: dict[Hashable, list[tuple[int, InputPair]]] = {}
    for row, example in enumerate(examples):
        for run in example.passes:
            key: Hashable = run
            if causal:
                pairs = effective_pairs(run, kinds, causal).values()
                here, there = min(pair for each in pairs for pair in each.items())
                key = run.original.ids[: here + 1], run.counterfactual.ids[: there + 1]
            groups.setdefault(key, []).append((row, run))
    for runs in groups.values():
        for start in range(0, len(runs), _TREE_INPUTS):
            yield runs[start : start + _TREE_INPUTS]
