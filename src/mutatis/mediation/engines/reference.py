"""The reference engine: one whole forward pass a patch. It is the fast engine's oracle."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

import torch
from torch import Tensor

from mutatis.mediation.engines.checks import require_sound
from mutatis.mediation.engines.layout import open_pairs
from mutatis.mediation.hooks import intervene, record
from mutatis.mediation.intervention import (
    Patch,
    Places,
    edits_of,
    require_valid,
    sites_of,
    sources_of,
    takes_gradients,
)
from mutatis.mediation.outcomes.passes import (
    batches,
    evaluating,
    outcomes,
    predictions,
    run_plainly,
    tokens_of,
)
from mutatis.mediation.sites import Site, kind_of
from mutatis.mediation.tasks.examples import Example, InputPair, Own, Text
from mutatis.models.architectures import is_classifier
from mutatis.models.loading import LanguageModel
from mutatis.models.memory import Budget
from mutatis.models.transfers import picked


def tokens_in(examples: Sequence[Example]) -> int:
    """Of their originals."""
    return sum(len(run.original.ids) for example in examples for run in example.passes)


@dataclass(frozen=True)
class ReferenceEngine:
    """Measures outcomes in float64. `memory_mb` bounds a batch. Other engines are subclasses."""

    model: LanguageModel
    memory_mb: float | None = None
    obstacle: str = ""
    """Why a quicker engine does not run in its place, if one was wanted."""
    name: ClassVar[str] = "reference"

    @cached_property
    def budget(self) -> Budget:
        return Budget.of(self.model, self.memory_mb)

    @property
    def shares_examples(self) -> bool:
        """Whether examples that start alike are quicker to sweep together."""
        return False

    def computing(self) -> AbstractContextManager[None]:
        """The block within which this engine runs the model."""
        return evaluating(self.model)

    @torch.no_grad()
    def totals(self, examples: Sequence[Example]) -> Tensor:
        """[example, 2]: the outcome on the original and on the counterfactual."""
        return self.budget.fitting(partial(self._totals, examples))

    def _totals(self, examples: Sequence[Example]) -> Tensor:
        texts = [text for example in examples for run in example.passes for text in run.texts]
        found: dict[Text, float] = {}
        with evaluating(self.model):  # in every engine, so that they round as transformers does
            for batch in batches(self.model, texts, partial(self._rows, texts)):
                values = outcomes(self.model, batch, predictions(self.model, batch))
                found.update(zip(batch, values.tolist(), strict=True))
        sums = [
            [sum(found[run.texts[side]] for run in example.passes) for side in (0, 1)]
            for example in examples
        ]
        return torch.tensor(sums, dtype=torch.float64).reshape(-1, 2)

    def sweep(self, examples: Sequence[Example], patches: Sequence[Patch]) -> Tensor:
        """[example, patch]: how far each patch moves the original's outcome.

        For direct effects, give `example.reversed()`. Gradients reach any basis or source that
        asks for them.
        """
        if not (sites := sites_of(patches)):
            return torch.zeros(len(examples), len(patches), dtype=torch.float64)
        require_valid(self.model, patches)
        require_sound(self.model, {site.kind for site in sites})
        with torch.set_grad_enabled(takes_gradients(patches)), self.computing():
            return self.budget.fitting(partial(self._sweep, examples, patches))

    def cost(self, patches: Sequence[Patch]) -> Callable[[Sequence[Example]], float]:
        """For some examples, about how many tokens `sweep` takes through the whole model."""
        return lambda examples: (2 + len(patches)) * tokens_in(examples)

    def batch_size(self, tokens: int, context: int | None = None, more: int = 0) -> int:
        return self.budget.rows(self.model, tokens, context, more)

    def _rows(self, texts: Sequence[Text], length: int) -> int:
        """With room for every logit, where they may all be computed."""
        network = self.model.network
        places = int(any(isinstance(x.token, Own) for text in texts for x in text.readings))
        if getattr(self.model.config, "final_logit_softcapping", None):
            places = length
        logits = 0 if is_classifier(network) else places * self.model.config.vocab_size
        return self.batch_size(length, more=3 * logits)

    def _sweep(self, examples: Sequence[Example], patches: Sequence[Patch]) -> Tensor:
        shifts = torch.zeros(len(examples), len(patches), dtype=torch.float64)
        for row, example in enumerate(examples):
            for run in example.passes:
                shifts[row] += self._sweep_pass(run, patches)
        return shifts

    def _sweep_pass(self, run: InputPair, patches: Sequence[Patch]) -> Tensor:
        model, text = self.model, run.original
        donors: dict[Site, Tensor] = {}
        with torch.no_grad():
            expected = predictions(model, [text])
            before = outcomes(model, [text], expected)
            if any(source.reads_counterfactual for source in sources_of(patches)):
                with record(model, sites_of(patches)) as donors:
                    run_plainly(model, [run.counterfactual])

        pairs = open_pairs(model, run, patches)
        live = [
            number
            for number, patch in enumerate(patches)
            if any(
                x.positions is None or pairs[x.site.kind].keys() & set(x.positions) for x in patch
            )
        ]
        shifts, size = (
            torch.zeros(len(patches), dtype=torch.float64),
            self._rows([text], len(text.ids)),
        )
        for start in range(0, len(live), size):
            chunk = live[start : start + size]
            edits = edits_of(
                [patches[number] for number in chunk], partial(self._places, run, donors)
            )
            with intervene(model, edits):
                shifts[chunk] = outcomes(model, [text] * len(chunk), expected) - before
        return shifts

    def _places(self, run: InputPair, donors: dict[Site, Tensor], site: Site) -> Places:
        own, theirs = (tokens_of(self.model, site, text) for text in run.texts)
        partners = dict(run.pairs(site.kind))
        positions = range(own.start, own.stop)
        is_open = torch.tensor([position in partners for position in positions])
        if site not in donors:
            return Places(torch.tensor(positions), is_open, None)
        sources = [partners.get(position, theirs.start) - theirs.start for position in positions]
        counterfactual = picked(donors[site], kind_of(site.kind).token_axis, torch.tensor(sources))
        return Places(torch.tensor(positions), is_open, counterfactual)
