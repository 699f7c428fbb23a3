"""Lightning's Trainer, set up for frozen models."""

import logging
import warnings
from typing import Any

from lightning import Trainer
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


def make_trainer(**options: Any) -> Trainer:
    """A quiet Trainer on one device, unless `options` say otherwise."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    for message in _HARMLESS:
        warnings.filterwarnings("ignore", message)
    try:
        return Trainer(**_DEFAULTS | options)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise MutatisError(f"trainer: {' '.join(str(error).split())}") from error
