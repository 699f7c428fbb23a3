"""Lightning's Trainer, set up for frozen models."""

import logging
import signal
import threading
import warnings
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException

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
    "use_distributed_sampler": False,  # it repeats examples to even out the shares
}
_HARMLESS = (
    ".*does not have many workers",
    ".*available but not used",
    ".*configure_optimizers` returned `None`",
    ".*isinstance.treespec, LeafSpec",
    ".*The `srun` command is available",
)


class _Stoppable(Callback):
    """Lightning notes a SIGTERM for its training loop, so a long prediction would ignore it."""

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self._handler = signal.getsignal(signal.SIGTERM)

    def on_predict_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self._handler)


def make_trainer(**options: Any) -> Trainer:
    """A quiet Trainer on one device, unless `options` say otherwise."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    for message in _HARMLESS:
        warnings.filterwarnings("ignore", message)
    options.setdefault("callbacks", [_Stoppable()])
    try:
        return Trainer(**_DEFAULTS | options)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise MutatisError(f"trainer: {' '.join(str(error).split())}") from error
