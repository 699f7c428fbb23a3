"""What kind of model a config or a network is."""

from typing import Any

import torch
import transformers


def is_decoder(config: Any) -> bool:
    """Whether the model predicts continuations, and neither masked words nor an answer."""
    if config.is_encoder_decoder:
        return False
    is_masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    return not is_masked or bool(getattr(config, "is_decoder", False))


def is_classifier(model: Any) -> bool:
    """Whether a network, or the checkpoint of a config, gives a label to a whole text."""
    if isinstance(model, torch.nn.Module):
        names = [kind.__name__ for kind in type(model).__mro__]
    else:
        names = model.architectures or []
    return any(name.endswith("ForSequenceClassification") for name in names)


def is_pooler(name: str) -> bool:
    """Only a classifier uses the pooler, and many checkpoints leave it random."""
    return "pooler" in name.split(".")


def text_config(network: Any) -> Any:
    """The settings of its layers, which a model that also reads images nests in its own."""
    return network.config.get_text_config()


def text_stack(network: Any) -> Any:
    """The network, less any part that reads images or sound."""
    return network if text_config(network) is network.config else network.get_decoder()
