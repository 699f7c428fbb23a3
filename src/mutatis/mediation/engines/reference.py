"""The reference engine: one whole forward pass a patch. It is the fast engine's oracle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import ClassVar

import torch
from torch import Tensor

from mutatis.mediation.engines.checks import require_sound
from mutatis.mediation.engines.scoring import decoder_start, evaluating, log_odds, predictions
from mutatis.mediation.hooks import Edit, at_tokens, intervene, overwrite, record
from mutatis.mediation.patches import Patches
from mutatis.mediation.sites import Site
from mutatis.mediation.tasks.examples import Example, InputPair, Text, effective_pairs
from mutatis.models.families import encoder_depth, family_of
from mutatis.models.loading import LanguageModel
from mutatis.models.packing import alike
from mutatis.models.sharing import longest_shared


@dataclass(frozen=True)
class ReferenceEngine:
    """Measures outcomes in float64. `memory_mb` bounds a batch.

    Other engines are subclasses, which say in `objection` what they cannot sweep.
    """

    model: LanguageModel
    memory_mb: float = 256
    name: ClassVar[str] = "reference"

    @property
    def shares_examples(self) -> bool:
        """Whether examples that start alike are quicker to sweep together."""
        return False

    def objection(self, examples: Sequence[Example], patches: Patches) -> str | None:
        """Why this engine does not support the sweep, or None if it does."""
        return None

    def supports(self, examples: Sequence[Example], patches: Patches) -> bool:
        return self.objection(examples, patches) is None

    @torch.no_grad()
    def totals(self, examples: Sequence[Example]) -> Tensor:
        """[example, 2]: the outcome on the original and on the counterfactual."""
        texts = {text for example in examples for each in example.passes for text in each[:2]}
        queue = sorted(texts, key=repr)
        rows = {len(text.ids): self._rows(text) for text in queue}
        lengths, longest = [len(text.ids) for text in queue], longest_shared(self.model)
        outcome: dict[Text, float] = {}
        with evaluating(self.model):
            for numbers in alike(lengths, longest, rows.__getitem__):
                batch = [queue[number] for number in numbers]
                found = log_odds(self.model, batch, predictions(self.model, batch))
                outcome.update(zip(batch, found.tolist(), strict=True))
        sums = [
            [
                sum(outcome[run.original] for run in example.passes),
                sum(outcome[run.counterfactual] for run in example.passes),
            ]
            for example in examples
        ]
        return torch.tensor(sums, dtype=torch.float64).reshape(-1, 2)

    @torch.no_grad()
    def sweep(self, examples: Sequence[Example], patches: Patches) -> Tensor:
        """[example, patch]: how far the original's outcome moves when the patch's units take
        their values from the counterfactual. For direct effects, give `example.reversed()`.
        """
        require_sound(self.model, {site.kind for site in patches.sites})
        shifts = torch.zeros(len(examples), len(patches), dtype=torch.float64)
        with evaluating(self.model):
            for row, example in enumerate(examples):
                for each in example.passes:
                    shifts[row] += self._sweep_pass(each, patches)
        return shifts

    def moved(
        self, texts: Sequence[Text], tokens: Sequence[range], moves: Mapping[int, Tensor]
    ) -> Tensor:
        """[layer, move]: the sum of the texts' outcomes, when each of a layer's moves
        [move, text, token, width] is added to the stream at those tokens. Gradients flow to them.
        """

        def add(move: Tensor, places: range, stream: Tensor) -> Tensor:
            return stream.index_add(1, torch.tensor(places).to(stream.device), move.to(stream))

        found = torch.zeros(len(moves), len(next(iter(moves.values()))), dtype=torch.float64)
        for (place, layer), (row, text) in product(enumerate(sorted(moves)), enumerate(texts)):
            edit = {Site("residual", layer): partial(add, moves[layer][:, row], tokens[row])}
            with evaluating(self.model), intervene(self.model, edit):
                found[place] += log_odds(self.model, [text] * found.shape[1])
        return found

    def batch_size(self, tokens: int, context: int | None = None, more: int = 0) -> int:
        """How many rows of `tokens` tokens, each attending to `context`, fit the budget.

        Each row also holds `more` numbers.
        """
        config, context = self.model.network.config, context or tokens
        activations = config.hidden_size * (20 * tokens + 4 * context)
        attention = 4 * config.num_attention_heads * tokens * context
        return max(1, int(self.memory_mb * 2**20 / 4 / (activations + attention + more)))

    def _rows(self, text: Text) -> int:
        """With room for every logit, where they may all be computed."""
        config = self.model.network.config
        is_capped = getattr(config, "final_logit_softcapping", None)
        is_whole = is_capped or not all(isinstance(term.token, int) for term in text.readings)
        return self.batch_size(
            len(text.ids), more=3 * len(text.ids) * config.vocab_size * bool(is_whole)
        )

    def _sweep_pass(self, run: InputPair, patches: Patches) -> Tensor:
        model, positions = self.model, torch.arange(len(run.original.ids))
        expected = predictions(model, run[:2])
        if (donors := patches.baseline) is None:
            with record(model, patches.sites) as donors:
                log_odds(model, [run.counterfactual], expected)
        shifts = torch.zeros(len(patches), dtype=torch.float64)
        before = log_odds(model, [run.original], expected)
        live = patches.touching(self._reached(run, patches))
        for chunk in live.split(self._rows(run.original)) if len(live) else ():
            edits = {
                site: self._patch(run, site, donors[site], where, patches)
                for site, where in patches[chunk].masks(model, positions).items()
            }
            with intervene(model, edits):
                shifts[chunk] = log_odds(model, [run.original] * len(chunk), expected) - before
        return shifts

    def _reached(self, run: InputPair, patches: Patches) -> Tensor:
        """The positions at which a patch can change anything."""
        is_causal = family_of(self.model.network).objective == "causal"
        kinds = {site.kind for site in patches.sites}
        pairs = effective_pairs(run, kinds, is_causal and patches.baseline is None) if kinds else {}
        return torch.tensor([place for each in pairs.values() for place in each], dtype=torch.long)

    def _patch(
        self, run: InputPair, site: Site, donor: Tensor, where: Tensor, patches: Patches
    ) -> Edit:
        here, there = torch.tensor(run.pairs(site.kind)).T
        sources = torch.full((len(run.original.ids),), -1).index_put((here,), there)
        own, theirs = (tokens_of(self.model, site, text) for text in run[:2])
        where = where.expand(-1, len(sources), -1)[:, own] & (sources[own, None] >= 0).to(where)
        if patches.baseline is None:
            donor = at_tokens(site.kind, donor, (sources[own] - theirs.start).clamp(min=0))
        projection = patches.projections.get(site)
        return overwrite(site.kind, donor.to(where.device), where, projection)


def tokens_of(model: LanguageModel, site: Site, text: Text) -> slice:
    """The tokens that pass through a site: all, or those of an encoder or of its decoder."""
    if not (depth := encoder_depth(model.network)):
        return slice(0, len(text.ids))
    start = decoder_start(model, text.ids)
    return slice(0, start) if site.block(model) < depth else slice(start, len(text.ids))
