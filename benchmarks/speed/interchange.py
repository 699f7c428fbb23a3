"""Distributed alignment search on every cell of one task, beside pyvene, which trains one."""

from functools import partial

import torch

from benchmarks.yardstick import clock
from mutatis.corpus.prompts import PromptSpec
from mutatis.directions.search import alignment_search
from mutatis.mediation.engines import choose_engine
from mutatis.mediation.sweeps.interchange import Cell, cross_entropies, ends_of
from mutatis.mediation.sweeps.patches import all_sites
from mutatis.mediation.tasks.protocols import conventions_of
from mutatis.mediation.tasks.task import Task
from mutatis.models.loading import ModelSpec
from mutatis.models.trees import padded_arguments

BATCH, RATE = 4, 5e-3


def das(steps=2):
    """pythia-70m on npi_any_subj-relc: some steps of 4 examples, at every layer and region."""
    model = ModelSpec("EleutherAI/pythia-70m").load_sealed(head=True)
    spec = PromptSpec("causalgym", task="npi_any_subj-relc")
    task = Task(conventions_of("plain", **spec.spelling))
    examples = [task.example(model, each) for each in spec.load().prompts[: BATCH * steps]]
    batches = [examples[start : start + BATCH] for start in range(0, len(examples), BATCH)]
    sites = all_sites(model, "resid_post")
    cells = [Cell(site, region) for site in sites for region in examples[0].region_names]

    engine, width = choose_engine(model), model.network.config.hidden_size
    starts = {cell: torch.randn(1, width) for cell in cells}
    search = partial(alignment_search, starts, losses=partial(cross_entropies, engine), rate=RATE)
    with engine.computing():
        search(batches[:1], is_quiet=True)
        start = clock()
        search(batches, is_quiet=True)
        ours = (clock() - start) / steps
    print(f"  mutatis: {ours:.2f} s a step for {len(cells)} cells")

    model.network.float()
    _with_pyvene(model, cells[0], batches[:1])
    theirs = sum(_with_pyvene(model, cell, batches) for cell in cells) / steps
    print(f"  pyvene: {theirs:.2f} s, which is {theirs / ours:.1f} times as long")


@torch.enable_grad()
def _with_pyvene(model, cell, batches):
    """The seconds that its steps take."""
    import pyvene

    width = model.network.config.hidden_size
    rotation = pyvene.LowRankRotatedSpaceIntervention(embed_dim=width, low_rank_dimension=1)
    place = {"layer": cell.site.layer, "component": "block_output", "intervention": rotation}
    wrapped = pyvene.IntervenableModel(place, model=model.network)
    optimizer = torch.optim.Adam(rotation.parameters(), lr=RATE)
    start = clock()
    for batch in batches:
        runs = [example.passes[0] for example in batch]
        base, source = (padded_arguments(model, [x.texts[k].ids for x in runs]) for k in (0, 1))
        here, there = ([[ends_of(run)[cell.region][k]] for run in runs] for k in (0, 1))
        _, output = wrapped(base, [source], {"sources->base": ([there], [here])})
        answers = [run.original.readings[-1] for run in runs]
        logits = output.logits[range(len(runs)), [each.position for each in answers]]
        labels = torch.tensor([each.token for each in answers])
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, labels).backward()
        optimizer.step()
    return clock() - start
