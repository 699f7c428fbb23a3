"""The fast engine: the reference engine's answers, with no work done twice."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import torch
from torch import Tensor

from mutatis.console import notify
from mutatis.errors import MutatisError
from mutatis.mediation.examples import Example, Pass, Text
from mutatis.mediation.hooks import open_attention, record
from mutatis.mediation.kernels import Packed, quick_kernels
from mutatis.mediation.linearity import is_close
from mutatis.mediation.reference import ReferenceEngine
from mutatis.mediation.scoring import evaluating, final_features, head_features
from mutatis.mediation.sites import Patches, Site
from mutatis.mediation.staircase import Staircase
from mutatis.mediation.trees import effective_pairs, plan
from mutatis.models.families import family_of
from mutatis.models.loading import LanguageModel

EngineName = Literal["auto", "fast", "reference"]

# Attention grows as the square of a tree, and past this it costs more than sharing saves.
_TREE_INPUTS = 32


@dataclass(frozen=True)
class FastEngine(ReferenceEngine):
    """Keeps a rearranged copy of a small model's weights: after editing them, make a new engine."""

    name: ClassVar[str] = "fast"
    _packed: Packed = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def shares_examples(self) -> bool:
        return family_of(self.model.network).objective == "causal"

    @torch.no_grad()
    def sweep(self, examples: Sequence[Example], patches: Patches) -> Tensor:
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
                staircase = Staircase(model, packed, sites, held, self._packed)
                tokens = len(packed.target.tokens)
                for chunk in order.split(self.batch_size(tokens - packed.fixed, tokens)):
                    found = staircase.shifts(patches[chunk], starts[chunk])
                    shifts[owners[:, None], chunk] += found.T
        return shifts


def choose_engine(
    model: LanguageModel, name: EngineName = "auto", memory_mb: float = 256
) -> ReferenceEngine:
    """The fast engine wherever it is exact, and otherwise the reference engine."""
    if name not in ("auto", "fast", "reference"):
        raise MutatisError(f"engine must be auto, fast or reference, not {name!r}")
    model.warn_of_rounding()
    if name == "reference":
        return ReferenceEngine(model, memory_mb)
    engine = FastEngine(model, memory_mb)
    obstacle = _obstacle(engine)
    if name == "fast" and obstacle:
        raise MutatisError(f"the fast engine cannot run: {obstacle}; use the reference engine")
    if obstacle:
        notify(f"Using the slower reference engine, since {obstacle}.")
    return ReferenceEngine(model, memory_mb) if obstacle else engine


def _obstacle(engine: FastEngine) -> str | None:
    model = engine.model
    if family_of(model.network).objective == "permutation":
        return "XLNet's attention takes no tree"
    if model.has_hooks:
        return "the model has forward hooks, which expect whole inputs in order"
    try:
        if not _head_is_whole(model):
            return "the model does more after its last block than its family's `head` lists"
        return None if _agrees_on_a_trial(engine) else "on a trial it differs from the reference"
    except Exception as error:  # it calls a block in ways that only some models allow
        return f"a trial failed ({error})"


@torch.no_grad()
def _head_is_whole(model: LanguageModel) -> bool:
    """Some models scale their logits in `forward`, which the fast engine does not run."""
    network = model.network
    last = Site("residual", network.config.num_hidden_layers)
    ids = torch.arange(4, device=network.device)[None]
    with evaluating(model), record(model, [last]) as seen:
        features = final_features(model, {"input_ids": ids, "attention_mask": torch.ones_like(ids)})
        return is_close(head_features(model, seen[last]), features)


def _agrees_on_a_trial(engine: FastEngine) -> bool:
    """Patching the whole embedding of the one edited token must give the total effect."""
    first, second = (Text.choice((5, word, 8), 2, 5, 8) for word in (6, 7))
    example = Example.single(first, second, vectors_at=[(1, 1)])
    ((before, after),) = engine.totals([example])
    ((shift,),) = engine.sweep([example], Patches.layers(engine.model, "residual")[torch.arange(1)])
    # Loosely, since rounding in half precision is no fault of the engine.
    tolerance = max(1e-2, 500 * torch.finfo(engine.model.network.dtype).eps)
    return bool(abs(before + shift - after) <= tolerance * (1 + abs(after - before)))


def _trees(
    examples: Sequence[Example], kinds: list[str], causal: bool
) -> Iterator[list[tuple[int, Pass]]]:
    """Group the passes that share their first patched token, which is where sharing pays."""
    groups: dict[Hashable, list[tuple[int, Pass]]] = {}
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
