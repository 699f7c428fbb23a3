"""Give a region's last token the counterfactual's coordinates along some directions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from mutatis.mediation.engines import ReferenceEngine
from mutatis.mediation.hooks import record
from mutatis.mediation.intervention import Basis, Intervention
from mutatis.mediation.outcomes.passes import batches, run_plainly, tokens_of
from mutatis.mediation.sites import Site
from mutatis.mediation.tasks.examples import Example, InputPair, Text


class Cell(NamedTuple):
    site: Site
    region: str


Exchange = tuple[Cell, Tensor | None]
"""With no directions [rank, width], the whole vector is exchanged."""


def ends_of(run: InputPair) -> dict[str, tuple[int, int]]:
    """Each region's last token in both texts, if it has one in both."""
    return {x.name: (x.here[-1], x.there[-1]) for x in run.regions if x.here and x.there}


def shifts(engine: ReferenceEngine, example: Example, exchanges: Sequence[Exchange]) -> Tensor:
    """[exchange]: how far each moves the outcome, or NaN if the example lacks its region."""
    parts: dict[tuple, list[InputPair]] = {}  # a masked model's passes may differ in their regions
    for run in example.passes:
        ends = ends_of(run)
        parts.setdefault(tuple(ends.items()), []).append(run.at(tuple(ends.values())))
    total = torch.zeros(len(exchanges), dtype=torch.float64)
    for runs in parts.values():
        ends = ends_of(runs[0])
        numbers = [k for k, (cell, _) in enumerate(exchanges) if cell.region in ends]
        patches = [
            [Intervention(cell.site, ends[cell.region][:1], Basis(directions=span))]
            for cell, span in map(exchanges.__getitem__, numbers)
        ]
        found = torch.full_like(total, torch.nan)
        found[numbers] = engine.sweep([Example(tuple(runs))], patches)[0]
        total = total + found
    return total


def cross_entropies(
    engine: ReferenceEngine, examples: Sequence[Example], spans: Mapping[Cell, Tensor]
) -> Iterator[Tensor]:
    """For each example: that of its second candidate after each exchange, but for a constant."""
    for example in examples:
        yield -shifts(engine, _second_alone(example), list(spans.items())).nansum() / len(examples)


@torch.no_grad()
def states(
    engine: ReferenceEngine, examples: Sequence[Example], cells: Sequence[Cell]
) -> dict[Cell, Tensor]:
    """[example, side, width], with NaN where an example lacks the region."""
    model, wanted = engine.model, dict[Text, list[tuple[int, int]]]()
    for row, example in enumerate(examples):
        for side, text in enumerate(example.passes[0].texts):
            wanted.setdefault(text, []).append((row, side))
    found: dict[Cell, Tensor] = {}
    for batch in batches(model, wanted, engine.batch_size):
        with engine.computing(), record(model, {cell.site for cell in cells}) as seen:
            run_plainly(model, batch)
        values = {site: value.float().cpu() for site, value in seen.items()}
        for number, text in enumerate(batch):
            for row, side in wanted[text]:
                ends = ends_of(examples[row].passes[0])
                for cell in cells:
                    value = values[cell.site][number]
                    if cell not in found:
                        found[cell] = torch.full((len(examples), 2, value.shape[-1]), torch.nan)
                    if cell.region in ends:
                        place = ends[cell.region][side] - tokens_of(model, cell.site, text).start
                        found[cell][row, side] = value[place]
    return found


def _second_alone(example: Example) -> Example:
    """The outcome is then the second candidate's log-probability."""
    passes = []
    for run in example.passes:
        original, edited = (
            text._replace(readings=tuple(term for term in text.readings if term.weight > 0))
            for text in run.texts
        )
        if original.readings:
            passes.append(run._replace(original=original, counterfactual=edited))
    return Example(tuple(passes))
