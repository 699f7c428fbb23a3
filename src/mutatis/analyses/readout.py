"""What the analyses of masked predictions share."""

from collections.abc import Iterable

import torch
from torch import Tensor

from mutatis.analyses.base import Analysis, Inputs, Layer
from mutatis.console import progress
from mutatis.encoding.encoder import FrozenEncoder
from mutatis.errors import MutatisError
from mutatis.models.readout import log_probabilities


class MaskedAnalysis(Analysis):
    """Cached vectors go through the model's head a batch at a time, and are reduced at once."""

    ignored = (*Analysis.ignored, "position")

    def __init__(self, layer: Layer = -1) -> None:
        super().__init__()
        if layer != -1:
            raise MutatisError(f"layer={layer}: a model predicts only from its last layer, -1")

    def load_encoder(self, inputs: Inputs) -> FrozenEncoder:
        model = inputs.load_masked_model()
        self.network = model.network
        return FrozenEncoder(model, inputs.trainer)

    def reduce(self, log_probabilities: Tensor) -> Tensor:
        """What to keep of one batch's predictions."""
        raise NotImplementedError

    def read_out(self, inputs: Inputs, batches: Iterable[Tensor], total: int) -> Tensor:
        self._kept: list[Tensor] = []
        with progress(description="Predicting", total=total, unit=" pairs") as self._bar:
            inputs.trainer.predict(self, iter(batches), return_predictions=False)
        return torch.cat(self._kept)

    def predict_step(self, batch: Tensor, batch_idx: int = 0) -> int:
        self._kept.append(self.reduce(log_probabilities(self.network, batch)).cpu())
        self._bar.update(len(batch))
        return len(batch)
