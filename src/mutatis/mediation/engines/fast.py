"""The fast engine: the reference engine's answers, with no work done twice.

Inputs that start alike share one tree of tokens. Until its first site a patch equals the unpatched
run, and so do the tokens that it cannot reach, so both are taken from one recorded pass.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import torch
from torch import Tensor

from mutatis.mediation.engines.layout import Entry, Layout, open_pairs, tree_size
from mutatis.mediation.engines.reference import ReferenceEngine
from mutatis.mediation.engines.tree_sweep import TreeSweep
from mutatis.mediation.hooks import open_attention
from mutatis.mediation.intervention import Intervention, Patch, sites_of, sources_of
from mutatis.mediation.outcomes.passes import evaluating, predictions
from mutatis.mediation.sites import Site
from mutatis.mediation.tasks.examples import Example, InputPair
from mutatis.models.families import family_of
from mutatis.models.kernels import Derived, quick_kernels
from mutatis.models.packing import ROW_TOKENS, alike

_MOST_IDLE = 1.3  # how many more tokens a patch may run than it reaches, to share a batch
_FEW_TOKENS = 1024  # up to which reading the weights again costs more than any idle tokens


@dataclass(frozen=True)
class FastEngine(ReferenceEngine):
    """Keeps a rearranged copy of a small model's weights. `choose_engine` says if it is exact."""

    name: ClassVar[str] = "fast"
    _kept: Derived = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def shares_examples(self) -> bool:
        return self.model.is_decoder

    @contextmanager
    def computing(self) -> Iterator[None]:
        network = self.model.network
        blocks = network.get_submodule(family_of(network).blocks)
        with evaluating(self.model), quick_kernels(blocks, self._kept):
            yield

    def cost(self, patches: Sequence[Patch]) -> Callable[[Sequence[Example]], float]:
        """A patch runs the blocks after its first site, and in a decoder only the later tokens."""
        last, is_causal = self.model.config.num_hidden_layers, self.model.is_decoder
        depths: dict[int | None, float] = defaultdict(float)  # by the first patched position
        for patch in filter(None, patches):
            places = [each.positions for each in patch]
            first = min(min(x or (0,)) for x in places) if all(places) else None
            depths[first] += 1 - max(0, min(each.site.stage for each in patch) - 1) / last

        def tokens(examples: Sequence[Example]) -> float:
            runs = [run for example in examples for run in example.passes]
            size, opening = tree_size(runs, is_causal), runs[0].shared_opening * is_causal
            skipped = {first: max(opening, (first or 0) * is_causal) for first in depths}
            return 2 * size + sum(depth * max(0, size - skipped[k]) for k, depth in depths.items())

        return tokens

    def _sweep(self, examples: Sequence[Example], patches: Sequence[Patch]) -> Tensor:
        model, held = self.model, _shared(patches)
        own = (
            [[each for each in patch if each not in held] for patch in patches] if held else patches
        )
        last = model.config.num_hidden_layers
        starts = [min((each.site.stage for each in patch), default=last) for patch in own]
        order = sorted(range(len(patches)), key=starts.__getitem__)
        held_patch = [each for each in patches[0] if each in held]
        shifts = torch.zeros(len(examples), len(patches), dtype=torch.float64)
        with open_attention(model):
            for rows, entries in self._trees(examples, patches):
                layout = Layout.of(model, entries)
                if not len(layout.readings()[0]):
                    continue  # a decoder's outcome is read before anything is patched
                expected = predictions(model, [entry.run.original for entry in entries])
                sweep = TreeSweep(
                    model, layout, sites_of(patches), held_patch, expected, self._kept
                )
                found = sweep.held_shift.repeat(len(patches), 1)
                for batch in self._batches(sweep, order, own):
                    reached = sweep.reached([each for number in batch for each in own[number]])
                    joining = [starts[number] for number in batch]
                    found[batch] += sweep.shifts([patches[k] for k in batch], joining, reached)
                shifts[rows] += found.T
        return shifts

    def _batches(
        self, sweep: TreeSweep, order: list[int], own: Sequence[Patch]
    ) -> Iterator[list[int]]:
        """Of patches that reach about as many tokens, each in the order of its first stage."""
        counts = {number: sweep.reach(own[number]) for number in order}
        active = [number for number in order if counts[number]]
        size = partial(self.batch_size, context=sweep.layout.size, more=3 * sweep.logits_held)
        reaches = [counts[k] for k in active]
        is_small = len(reaches) * max(reaches, default=0) <= _FEW_TOKENS
        for chosen in alike(reaches, sweep.layout.size, size, math.inf if is_small else _MOST_IDLE):
            yield [active[place] for place in sorted(chosen)]

    def _trees(
        self, examples: Sequence[Example], patches: Sequence[Patch]
    ) -> Iterator[tuple[list[int], list[Entry]]]:
        """Passes that share their first patched token, which is where sharing pays.

        Each tree comes with the examples that it holds, and its entries count among those.
        """
        groups: dict[Hashable, list[list[Entry]]] = {}
        sample = list({(x.site.kind, id(x.source)): x for patch in patches for x in patch}.values())
        for row, example in enumerate(examples):
            for run in example.passes:
                entry, key = self._entry(row, run, sample)
                trees = groups.setdefault(key, [[]])
                runs = [each.run for each in (*trees[-1], entry)]
                is_full = tree_size(runs, self.model.is_decoder) - entry.first > ROW_TOKENS
                if trees[-1] and is_full:
                    trees.append([])
                trees[-1].append(entry)
        for entries in (tree for trees in groups.values() for tree in trees):
            rows = sorted({entry.example for entry in entries})
            yield rows, [each._replace(example=rows.index(each.example)) for each in entries]

    def _entry(self, row: int, run: InputPair, sample: Patch) -> tuple[Entry, Hashable]:
        """For a sweep with the sample's kinds and sources, with a key for those that may share."""
        pairs = open_pairs(self.model, run, [sample])
        has_donor = any(source.reads_counterfactual for source in sources_of([sample]))
        if not self.model.is_decoder:
            length = len(run.counterfactual.ids) if has_donor else 0
            return Entry(row, run, pairs, 0, length), run
        both = [pair for each in pairs.values() for pair in each.items()]
        here, there = min(both)
        length = 1 + max(place for _, place in both) if has_donor else 0
        key = run.original.ids[: here + 1], run.counterfactual.ids[: there + 1]
        return Entry(row, run, pairs, here, length), key


def _shared(patches: Sequence[Patch]) -> set[Intervention]:
    """What every patch holds can go into the recorded pass, unless it needs a gradient."""
    if len(patches) < 2 or torch.is_grad_enabled():
        return set()
    common = set(patches[0])
    for patch in patches[1:]:
        if not common:
            break
        common &= set(patch)
    # Where a site is written in several ways, their order matters.
    ways: dict[Site, set[tuple[int, ...]]] = {}
    for each in (each for patch in patches for each in patch) if common else ():
        ways.setdefault(each.site, set()).add(each.way)
    return {each for each in common if len(ways[each.site]) == 1}
