"""One W&B run for each job. Whatever goes wrong here, the job and its folder are safe."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import wandb

from mutatis.console import notify
from mutatis.results.folder import flat_metrics, skipped_table
from mutatis.results.record import Result

Mode = Literal["auto", "online", "offline", "disabled"]

_MOST_TABLE_ROWS = 2000
_INIT_SECONDS = 20


@contextmanager
def tracked_run(
    folder: Path, config: Mapping[str, Any], job_type: str, mode: Mode = "auto", **options: Any
) -> Iterator["wandb.Run | None"]:
    """A run that is closed however the block ends, or None if W&B is off or broken."""
    run = None
    with _surviving("start"):
        run = _start(folder, config, mode, job_type=job_type, **options)
    exit_code = 1
    try:
        yield run
        exit_code = 0
    finally:
        if run is not None:
            with _surviving("finish"):
                run.finish(exit_code)


def log_result(run: "wandb.Run", result: Result, folder: Path) -> None:
    """Log a result that has been written to `folder`."""
    with _surviving("log the metrics"):
        run.config.update({f"by_{k}": v for k, v in result.labels.items()}, allow_val_change=True)
        run.log(flat_metrics(result))
    with _surviving("log the figures and tables"):
        tables = {**result.tables, "skipped": skipped_table(result)}
        media: dict[str, Any] = {f"tables/{name}": _table(rows) for name, rows in tables.items()}
        for name in result.figures:
            media[f"figures/{name}"] = wandb.Image(str(folder / "figures" / f"{name}.png"))
        run.log(media)
    with _surviving("log the artifacts"):
        for name, stored in result.artifacts.items():
            artifact = wandb.Artifact(f"{stored.kind}-{run.id}", stored.kind)
            artifact.add_file(str(folder / name))
            run.log_artifact(artifact)


def whereabouts(run: "wandb.Run") -> str:
    if run.offline:
        return f"offline; upload it with `wandb sync {Path(run.dir).parent}`"
    return str(run.url)


def _start(folder: Path, config: Mapping[str, Any], mode: Mode, **options: Any) -> Any:
    if mode == "auto":
        mode = os.environ.get("WANDB_MODE") or "auto"  # type: ignore[assignment]
    if mode == "disabled":
        return None
    # Tables and artifacts are staged here, so that the folder can be synced later.
    os.environ["WANDB_DATA_DIR"] = str(folder.resolve() / "wandb" / "staging")
    settings = wandb.Settings(silent=True, console="off", init_timeout=_INIT_SECONDS)
    # A sweep's parameters overwrite top-level keys, so the whole config is also kept under "cfg".
    options |= {"dir": folder, "config": {**config, "cfg": config}, "settings": settings}
    if mode != "offline":
        with _surviving("go online, so the run is offline"):
            if wandb.login(prompt=False, verify=False):
                return wandb.init(mode="online", **options)
            if mode == "online":
                notify("W&B has no credentials, so the run is offline. See `wandb login`.")
    return wandb.init(mode="offline", **options)


def _table(rows: pd.DataFrame) -> wandb.Table:
    rows = rows.head(_MOST_TABLE_ROWS)
    text_columns = rows.select_dtypes(exclude=["number", "bool"]).columns
    # W&B refuses a column of mixed types.
    rows = rows.assign(**{name: rows[name].fillna("").astype(str) for name in text_columns})
    return wandb.Table(dataframe=rows.rename(columns=str))


@contextmanager
def _surviving(action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        notify(f"W&B could not {action}: {' '.join(str(error).split())[:200]}")
