"""What a command adds to a job: a folder, a W&B run and a summary in the terminal."""

import os
from collections.abc import Callable, Collection
from copy import deepcopy
from pathlib import Path

from mutatis.console import notify
from mutatis.errors import MutatisError
from mutatis.jobs.job import build_job
from mutatis.jobs.settings import Settings
from mutatis.results.ownership import ALWAYS_WRITTEN, require_free
from mutatis.results.status import write_status
from mutatis.results.writing import write_result
from mutatis.tracking.artifacts import find_checkpoint
from mutatis.tracking.client import Destination
from mutatis.tracking.runs import Tracker


def run_job(
    name: str,
    settings: Settings,
    command: str,
    given: Collection[str] = (),
    is_grid: bool = False,
    check: Callable[..., None] | None = None,
    stored_pairs: Path | None = None,
) -> None:
    """`given` names the settings that were typed. `check` may refuse what the job loads."""
    folder = Path(settings.output_dir)
    destination = Destination(**settings.wandb.model_dump()).with_environment()
    if settings.analysis and (named := settings.analysis.get("checkpoint")):
        located = find_checkpoint(str(named), destination.entity, destination.project)
        settings.analysis["checkpoint"] = located
    job = build_job(name, settings, command, given=given)
    notes, job.inputs.check = job.inputs.notes, check
    job.inputs.stored_pairs = stored_pairs
    if check:
        check(notes)
    if job.inputs.trainer.world_size > 1 and is_grid:
        raise MutatisError("a grid (-m) gives each job one device; set trainer.devices=1")
    if job.inputs.trainer.world_size > 1 and not _is_first_process():
        job.run()  # its share of the work reaches the first process
        return

    written = [*ALWAYS_WRITTEN, *["pairs.jsonl"] * (job.inputs.prompts is None)]
    require_free(folder, written, notes.provenance["inputs"])
    if idle := job.idle(given):
        notify(f"Note: {idle}.")
    write_status(folder, "running", command)
    config = deepcopy(notes.config)
    with Tracker(destination, folder, config, job.expected_labels(), is_grid) as tracker:
        result = job.run()
        if check:
            check(result, is_complete=True)
        write_result(folder, result)
        tracker.log(result, job.analysis.files().get("checkpoint"))
        tracked = f"\nW&B:   {tracker.whereabouts}" if tracker.whereabouts else ""
        print(f"\n{result}\n\nFiles: {folder}{tracked}", flush=True)


def _is_first_process() -> bool:
    """Known from the environment, since the Trainer learns its rank only once it has work."""
    names = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
    return all(os.environ.get(name, "0") == "0" for name in names)
