"""One W&B run for each job. Whatever goes wrong here, the job and its folder are safe."""

import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from mutatis.console import notify
from mutatis.results.frames import layer_metrics
from mutatis.results.record import Result
from mutatis.tracking import naming, twins
from mutatis.tracking.artifacts import remember
from mutatis.tracking.client import Destination, credentialed_client, one_line, surviving

MOST_TABLE_ROWS = 2000
INIT_SECONDS = 20
FINISH_SECONDS = 120

Steps = dict[int, dict[str, float]]  # by layer, then by key


class Tracker:
    """A job's run, open inside a `with` block. Where W&B is off or broken it does nothing.

    `labels` are those known from the settings, so that a run that fails is still easy to find.
    """

    # Once a server has failed, the other jobs of a grid do not wait for it again.
    unreachable: ClassVar[set[str | None]] = set()

    def __init__(
        self,
        destination: Destination,
        folder: Path,
        config: Mapping[str, Any],
        labels: Mapping[str, Any],
        is_grid: bool = False,
    ) -> None:
        self.destination, self.folder, self.config = destination, folder, config
        self.labels, self.is_grid = labels, is_grid
        self.run: Any = None
        self.probe_name: str | None = None

    def __enter__(self) -> "Tracker":
        if self.destination.mode != "disabled":
            with surviving("start"), self._staging():
                self.run = self._start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self.run is None:
            return
        if error is not None:
            with surviving("record the error"):
                self.run.summary["error"] = one_line(error)
        folder = Path(self.run.dir).parent
        with surviving(f"finish, so upload the rest with `wandb sync {folder}`"):
            self.run.finish(exit_code=int(error is not None))

    def log(self, result: Result, checkpoint: Path | None = None) -> None:
        """Log a result that is already in the folder, and the `checkpoint` that it tested."""
        if self.run is None:
            return
        with self._staging():
            with surviving("log the labels"):
                self._log_labels(result)
            with surviving("log the metrics"):
                self.run.log(result.flat_metrics())
            steps: Steps = {}
            with surviving("log causal minus correlational"):
                steps = self._log_twin(result)
            with surviving("log the layers"):
                self._log_layers(result, steps)
            with surviving("log the figures and tables"):
                self._log_media(result)
            with surviving("log the artifacts"):
                self._log_artifacts(result, checkpoint)

    @property
    def whereabouts(self) -> str | None:
        if self.run is None:
            return None
        sync = f"offline; upload it with `wandb sync {Path(self.run.dir).parent}`"
        place = sync if self.run.offline else str(self.run.url)
        return place + (f"\nProbe: {self.probe_name}:latest" if self.probe_name else "")

    def _start(self) -> Any:
        import wandb

        to = self.destination
        options = {
            "project": to.project,
            "entity": to.entity,
            "name": to.name or naming.run_name(self.labels),
            "group": to.group or naming.group_name(self.labels),
            "job_type": self.labels["job"],
            "tags": list(to.tags) or None,
            "dir": self.folder,
            # A sweep's parameters overwrite top-level keys, so the config is also kept whole.
            "config": {**self.config, "cfg": self.config, **naming.flat_keys(self.labels)},
            "reinit": "create_new",
        }
        settings: dict[str, Any] = {
            "silent": True,
            "console": "off",
            "init_timeout": INIT_SECONDS,
            "finish_timeout": FINISH_SECONDS,
            "finish_timeout_raises": True,
        }
        if self.is_grid:  # WANDB_RUN_ID would give all of its jobs one run
            settings["run_id"] = uuid.uuid4().hex[:8]
        server = os.environ.get("WANDB_BASE_URL")
        if to.mode in ("auto", "online") and server not in self.unreachable:
            with surviving("go online, so the run is offline"):
                self.unreachable.add(server)
                client = credentialed_client()
                run = client and wandb.init(mode="online", settings=settings, **options)
                self.unreachable.remove(server)
                if run:
                    return run
                if to.mode == "online":
                    notify("W&B has no credentials, so the run is offline. See `wandb login`.")
        return wandb.init(mode="offline", settings=settings, **options)

    @contextmanager
    def _staging(self) -> Iterator[None]:
        """Tables and artifacts wait in the run's folder, and go when it is deleted."""
        is_unset = "WANDB_DATA_DIR" not in os.environ
        os.environ.setdefault("WANDB_DATA_DIR", str(self.folder.resolve() / "wandb" / "staging"))
        try:
            yield
        finally:
            if is_unset:
                del os.environ["WANDB_DATA_DIR"]

    def _log_labels(self, result: Result) -> None:
        """Now the corpus behind `auto` is known, and the layer behind -1."""
        setup = naming.setup_name(result)
        keys = naming.flat_keys(result.labels | {"setup": setup})
        self.run.config.update(keys, allow_val_change=True)
        self.run.name = self.destination.name or naming.run_name(result.labels)

    def _log_twin(self, result: Result) -> Steps:
        """Log the table of differences, and give their curves."""
        import wandb

        if (table := twins.twin_differences(self.folder, result)) is None:
            return {}
        overall = table[table["layer"].isna()].drop(columns="layer")
        self.run.log({f"tables/{twins.NAME}": wandb.Table(dataframe=_typed(overall))})
        return twins.layer_steps(table)

    def _log_layers(self, result: Result, steps: Steps) -> None:
        """As history against `layer`, which line panels draw. The summary stays metrics.json's."""
        for layer, metrics in layer_metrics(result.table("layers")).items():
            estimates = {k: v for k, v in metrics.items() if not k.endswith(("_low", "_high"))}
            steps.setdefault(layer, {}).update({f"layers/{k}": v for k, v in estimates.items()})
        if not steps:
            return
        self.run.define_metric("layer", summary="none", hidden=True)
        self.run.define_metric("layers/*", step_metric="layer", summary="none")
        for layer, step in sorted(steps.items()):
            self.run.log({"layer": layer, **step})

    def _log_media(self, result: Result) -> None:
        import wandb

        media: dict[str, Any] = {}
        for name, rows in {**result.tables, "skipped": result.frame("skipped")}.items():
            if len(rows) > MOST_TABLE_ROWS:
                notify(f"W&B gets {MOST_TABLE_ROWS:,} of the {len(rows):,} rows of {name}.csv")
            if not rows.empty:
                media[f"tables/{name}"] = wandb.Table(dataframe=_typed(rows[:MOST_TABLE_ROWS]))
        for name in result.figures:
            media[f"figures/{name}"] = wandb.Image(str(self.folder / "figures" / f"{name}.png"))
        self.run.log(media)

    def _log_artifacts(self, result: Result, checkpoint: Path | None) -> None:
        """The pairs and a tested probe are the run's inputs, and a trained probe its output."""
        import wandb

        files = [(each.kind, self.folder / name) for name, each in result.artifacts.items()]
        names: list[str] = []
        for kind, path in files + ([("probe", checkpoint)] if checkpoint else []):
            name = naming.artifact_name(kind, path, result.labels)
            artifact = wandb.Artifact(name, kind)
            artifact.add_file(str(path), "probe.safetensors" if kind == "probe" else None)
            if kind == "pairs" or path == checkpoint:
                _log_input(self.run, artifact)
                names.append(name)
                continue
            artifact.metadata = {**result.labels, "inputs": names}
            self.run.log_artifact(artifact)
            if kind == "probe":
                remember(name, path)
                self.probe_name = name
        self.run.config.update({"input_artifacts": names}, allow_val_change=True)


def _log_input(run: Any, artifact: Any) -> None:
    """What `use_artifact` does, but it refuses to run offline, and online waits with no limit."""
    try:
        run._log_artifact(artifact, is_user_created=True, use_after_commit=True)
    except (AttributeError, TypeError):  # a client without that private call still keeps the file
        run.log_artifact(artifact)


def _typed(rows: pd.DataFrame) -> pd.DataFrame:
    """W&B refuses a column of mixed types."""
    rows = rows.rename(columns=str)
    text_columns = rows.select_dtypes(exclude=["number", "bool"]).columns
    return rows.assign(
        **{name: rows[name].astype(object).fillna("").astype(str) for name in text_columns}
    )
