"""The reference engine: one whole forward pass a patch. It is the fast engine's oracle."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from mutatis.mediation.examples import Example, Pass, Text
from mutatis.mediation.hooks import Edit, intervene, overwrite, record
from mutatis.mediation.scoring import evaluating, log_odds
from mutatis.mediation.sites import Patches, Site
from mutatis.models.loading import LanguageModel


@dataclass(frozen=True)
class ReferenceEngine:
    """Measures outcomes, all of them log-odds in float64. `memory_mb` bounds a batch."""

    model: LanguageModel
    memory_mb: float = 256
    name: ClassVar[str] = "reference"

    @property
    def shares_examples(self) -> bool:
        """Whether examples that start alike are quicker to sweep together."""
        return False

    @torch.no_grad()
    def totals(self, examples: Sequence[Example]) -> Tensor:
        """[example, 2]: the outcome on the original and on the counterfactual."""
        texts = {text for example in examples for each in example.passes for text in each[:2]}
        queue = sorted(texts, key=lambda text: (len(text.ids), text))
        outcome: dict[Text, float] = {}
        with evaluating(self.model):
            while queue:
                size = self.batch_size(len(queue[-1].ids))
                queue, batch = queue[:-size], queue[-size:]
                outcome.update(zip(batch, log_odds(self.model, batch).tolist(), strict=True))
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
        shifts = torch.zeros(len(examples), len(patches), dtype=torch.float64)
        with evaluating(self.model):
            for row, example in enumerate(examples):
                for each in example.passes:
                    shifts[row] += self._sweep_pass(each, patches)
        return shifts

    def batch_size(self, tokens: int, context: int | None = None) -> int:
        """How many rows of `tokens` tokens, each attending to `context`, fit the budget."""
        config, context = self.model.network.config, context or tokens
        activations = config.hidden_size * (20 * tokens + 4 * context)
        attention = 4 * config.num_attention_heads * tokens * context
        return max(1, int(self.memory_mb * 2**20 / 4 / (activations + attention)))

    def _sweep_pass(self, run: Pass, patches: Patches) -> Tensor:
        with record(self.model, patches.sites) as donors:
            log_odds(self.model, [run.counterfactual])
        shifts = torch.zeros(len(patches), dtype=torch.float64)
        before = log_odds(self.model, [run.original])
        for chunk in torch.arange(len(patches)).split(self.batch_size(len(run.original.ids))):
            edits = {
                site: _patch(run, site, donors[site], units)
                for site, units in patches[chunk].masks(self.model).items()
            }
            with intervene(self.model, edits):
                shifts[chunk] = log_odds(self.model, [run.original] * len(chunk)) - before
        return shifts


def _patch(run: Pass, site: Site, donor: Tensor, units: Tensor) -> Edit:
    here, there = torch.tensor(run.pairs(site.kind)).T
    sources = torch.full((len(run.original.ids),), -1).index_put((here,), there).to(donor.device)
    aligned = donor[:, :, sources] if site.kind == "attention" else donor[:, sources]
    return overwrite(site.kind, aligned, sources >= 0, units)
