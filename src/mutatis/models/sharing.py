"""The one rule for when texts may share a pass, in a tree or beside padding.

That is exact if tokens meet only in attention, which obeys the mask that it is given, and if a
token's position is the one that it is given. The rule reads the model, and never the texts.
"""

from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from mutatis.models.architectures import text_config
from mutatis.models.inspection import attention_modules
from mutatis.models.loading import LanguageModel
from mutatis.models.trees import Tree, padded_arguments, tree_arguments
from mutatis.models.verdicts import failure_of

# A tree's mask replaces the model's own, which would hide the tokens further away than these.
_WINDOWS = ("sliding_window", "window_size", "attention_window_size", "attention_chunk_size")
# From these lengths on, attention keeps only some keys, or is scaled by a token's place in the row.
_THRESHOLDS = ("keep_window_size", "index_topk", "floor_scale")
_ATTENTION_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}
_TRIAL_TOKENS = 48

_verdicts: WeakKeyDictionary[nn.Module, bool] = WeakKeyDictionary()


def longest_shared(model: LanguageModel, keeps_windows: bool = False) -> int:
    """The most tokens that a text may have and still share a pass; 0 if none may.

    Others run alone, or beside texts of just their length. `keeps_windows` is for a caller that
    applies the model's own masks within a tree.
    """
    if model.has_hooks:  # which expect whole texts, in order
        return 0
    config, body = model.config, model.network.base_model
    longest = min(model.max_tokens, *_settings(config, _THRESHOLDS), _steady_positions(config))
    window = min([longest, *_settings(config, _WINDOWS)])
    if body not in _verdicts:
        length = min(window, model.max_tokens // 2, _TRIAL_TOKENS)
        trial = partial(_failure_on_a_trial, model, length)
        is_plain = _mixes_only_by_attention(body)
        _verdicts[body] = is_plain and not failure_of(model.body, "sharing", trial)
    if not _verdicts[body]:
        return 0
    return longest if keeps_windows else window


def _settings(config: Any, names: tuple[str, ...]) -> list[int]:
    values = (getattr(config, name, None) for name in names)
    return [value for value in values if isinstance(value, int) and value > 0]


def _steady_positions(config: Any) -> int:
    """LongRoPE turns every token otherwise once any text of the batch is longer than this."""
    rope = getattr(config, "rope_parameters", None) or {}
    for each in (rope, *rope.values()):  # they may be given by type of layer
        if isinstance(each, dict) and each.get("rope_type") == "longrope":
            return each["original_max_position_embeddings"]
    return 2**31


def _mixes_only_by_attention(body: Any) -> bool:
    """Models outside transformers' attention interface make their own masks, or ALiBi."""
    config = text_config(body)
    if config.is_encoder_decoder or not body._can_set_attn_implementation():
        return False
    if getattr(config, "alibi", False) or not attention_modules(body):
        return False
    if not _ATTENTION_LAYERS.issuperset(getattr(config, "layer_types", None) or ()):
        return False
    if getattr(config, "expert_capacity", None):  # tokens then compete for an expert
        return False
    return not any(isinstance(each, nn.Conv1d | nn.RNNBase) for each in body.modules())


@torch.no_grad()
def _failure_on_a_trial(model: LanguageModel, length: int) -> str:
    """For what the architecture does not declare: a second text, far along a row, and padding."""
    body = model.network.base_model
    ordinary = len(body.get_input_embeddings().weight) - 5
    first = [5 + place % ordinary for place in range(length)]
    second = (first[:1] + first[:0:-1])[: max(2, length - 5)]
    tree = Tree(model.is_decoder)
    _, path = tree.add(first), tree.add(second)

    def states(arguments: dict[str, Any]) -> Tensor:
        return body(**arguments, **model.no_cache)[0][-1].float()

    with model.running():
        alone = states(padded_arguments(model, [second]))
        try:
            in_tree = states(tree_arguments(model, [tree]))[path]
            padded = states(padded_arguments(model, [first, second]))[: len(second)]
        except Exception as error:  # each refuses a tree's mask in its own way
            return repr(error)
    errors = (torch.stack([in_tree, padded]) - alone).norm(dim=-1)
    return "other vectors" if (errors > model.rounding * alone.norm(dim=-1)).any() else ""
