"""From a last-layer vector to the model's prediction, through its own head."""

from typing import Any

import torch
from torch import Tensor

from mutatis.errors import MutatisError
from mutatis.models.loading import LanguageModel


def log_probabilities(model: LanguageModel, vectors: Tensor) -> Tensor:
    """[..., vocabulary] in float32, from vectors [..., width].

    Every family names its head differently. So the model runs on one dummy token, with the
    body's output replaced.
    """
    network = model.network
    states = vectors.to(model.device, model.dtype).reshape(1, -1, vectors.shape[-1])

    def replace_output(module: Any, inputs: Any, output: Any) -> Any:
        output.last_hidden_state = states
        return output

    dummy = torch.zeros(1, 1, dtype=torch.long, device=model.device)
    with model.running(), network.base_model.register_forward_hook(replace_output):
        logits = network(dummy, attention_mask=torch.ones_like(dummy)).logits
    if not logits.isfinite().all():
        raise MutatisError("the model gave NaN or infinite logits; try trainer.precision=32")
    return logits.float().log_softmax(dim=-1).reshape(*vectors.shape[:-1], -1)
