"""Lightning's Trainer, set up for frozen models."""

import logging
import signal
import threading
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.plugins.environments import LightningEnvironment

from mutatis.console import progress
from mutatis.errors import MutatisError

_DEFAULTS: dict[str, Any] = {
    "devices": 1,
    "max_epochs": 1,
    "logger": False,  # `tracking` logs the finished Result
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
    "inference_mode": False,  # some analyses need gradients
}
_HARMLESS = (
    ".*does not have many workers",
    ".*available but not used",
    ".*configure_optimizers` returned `None`",
    ".*isinstance.treespec, LeafSpec",
    ".*Using `DistributedSampler` with the dataloaders",
    ".*Total length of `DataLoader` across ranks is zero",  # a run with no validation split
    ".*The `srun` command is available",
)


class _Stoppable(Callback):
    """Lightning only notes a SIGTERM, for a training loop to save and exit as if all were well."""

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self._handler = signal.getsignal(signal.SIGTERM)

    def on_predict_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self._handler)

    on_test_start = on_train_start = on_predict_start


class _StageProgress(Callback):
    """A bar for each stage of a test. Lightning's own knows no stages, and writes to stdout."""

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        steps = trainer.test_dataloaders.dataset  # type: ignore[union-attr]
        self._left, self._bar = Counter(step.stage for step in steps), None

    def on_test_batch_start(self, trainer: Trainer, module: Any, step: Any, *_: Any) -> None:
        if total := self._left.pop(step.stage, 0):
            is_silent = not trainer.is_global_zero
            self._bar = progress(description=step.stage, total=total, disable=is_silent)

    def on_test_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if self._bar is not None:
            self._bar.update(min(trainer.world_size, self._bar.total - self._bar.n))
            if self._bar.n == self._bar.total:
                self._bar.close()


def make_trainer(**options: Any) -> Trainer:
    """A quiet Trainer on one device, unless `options` say otherwise."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    for message in _HARMLESS:
        warnings.filterwarnings("ignore", message)
    for name in options:
        if name.startswith("limit_") or name in ("fast_dev_run", "overfit_batches"):
            raise MutatisError(f"trainer.{name} would drop data; use max_pairs or max_examples")
    options = _DEFAULTS | {"callbacks": [_Stoppable(), _StageProgress()]} | options
    if options["devices"] == 1 and options.get("num_nodes", 1) == 1:
        options.setdefault("plugins", [LightningEnvironment()])  # whatever Slurm has allotted
    try:
        return Trainer(**options)
    except (MisconfigurationException, TypeError, ValueError, RuntimeError) as error:
        raise MutatisError(f"trainer: {' '.join(str(error).split())}") from error


def is_spawning(trainer: Trainer) -> bool:
    """Whether its processes start within a loop, and not by running the whole command again."""
    return getattr(trainer.strategy, "_start_method", "popen") != "popen"


def drive(loop: Callable[..., Any], module: LightningModule, *data: Any, **options: Any) -> None:
    """Run a Trainer's `fit`, `test` or `predict`, and undo what a library call should not do:
    Lightning turns Ctrl-C into an exit."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        loop(module, *data, **options)
    except SystemExit as stop:
        if not isinstance(stop.__context__, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, handler)
        raise KeyboardInterrupt from None
