"""Plain forward passes over whole texts. Gradients flow through them, and edits apply to them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor

from mutatis.mediation.hooks import open_attention
from mutatis.mediation.outcomes.logits import Logits, logits_of
from mutatis.mediation.outcomes.outcome import Outcome, Reading
from mutatis.mediation.sites import Site
from mutatis.mediation.tasks.examples import Prediction, Text
from mutatis.models.architectures import is_classifier
from mutatis.models.families import encoder_depth, family_of
from mutatis.models.loading import LanguageModel
from mutatis.models.packing import alike
from mutatis.models.sharing import longest_shared
from mutatis.models.trees import padded, padded_arguments

Expected = Mapping[Prediction, Tensor]
_MOST_PADDING = 1.5


@contextmanager
def evaluating(model: LanguageModel) -> Iterator[None]:
    """`model.running()`, with what else a network needs to give one answer, patched or not."""
    config = model.config
    with ExitStack() as stack:
        stack.enter_context(model.running())
        # The fused attention kernels leave out a soft cap.
        is_capped = getattr(config, "attn_logit_softcapping", None)
        if is_capped and config._attn_implementation != "eager":
            stack.enter_context(open_attention(model))
        # A decoder that classifies takes no batch until it knows what padding is. It gets none.
        if is_classifier(model.network) and config.pad_token_id is None:
            config.pad_token_id = -1
            stack.callback(setattr, config, "pad_token_id", None)
        yield


def batches(
    model: LanguageModel, texts: Iterable[Text], size: Callable[[int], int]
) -> list[list[Text]]:
    """The distinct texts, in batches whose padding changes nothing, of `size(length)` at most."""
    queue = sorted(set(texts), key=lambda text: text.ids)
    finds_its_end = model.is_decoder and is_classifier(model.network)  # by the padding's own id
    longest = 0 if finds_its_end else longest_shared(model)
    groups = alike([len(text.ids) for text in queue], longest, size, _MOST_PADDING)
    return [[queue[number] for number in numbers] for numbers in groups]


def outcomes(
    model: LanguageModel, texts: Sequence[Text], expected: Expected | None = None
) -> Tensor:
    """[text], from one batch. `expected` is what `predictions` gave before any edit."""
    logits, origins = run_plainly(model, texts)
    readings = [
        Reading(row, origin + (0 if text.is_classified else term.position), *term[1:])
        for row, (text, origin) in enumerate(zip(texts, origins, strict=True))
        for term in text.readings
    ]
    return Outcome(model, readings, len(texts), expected or {})(logits)


def run_plainly(model: LanguageModel, texts: Sequence[Text]) -> tuple[Logits, list[int]]:
    """The logits of all rows end to end, and where among them each text's position 0 would be."""
    inputs, skipped = _inputs(model, texts)
    logits = logits_of(model, inputs)
    width = logits.features.shape[1]
    origins = [row * width - count for row, count in enumerate(skipped)]
    return Logits(logits.features.flatten(0, 1), logits.unembedding), origins


@torch.no_grad()
def predictions(model: LanguageModel, texts: Iterable[Text]) -> Expected:
    """The probabilities of every token, for each Prediction that the texts name."""
    targets = (term.token for text in texts for term in text.readings)
    found = {}
    for target in {each for each in targets if isinstance(each, Prediction)}:
        logits, (origin,) = run_plainly(model, [target.text])
        place = origin + (0 if target.text.is_classified else target.text.first_read)
        whole = logits.at(torch.tensor([place])).whole()[0]
        # A float32 softmax can miss a sum of 1 by 1e-4, which GPT-2's logits would magnify.
        found[target] = whole.cpu().double().softmax(-1).to(whole)
    return found


def tokens_of(model: LanguageModel, site: Site, text: Text) -> slice:
    """The tokens that pass through a site: all, or those of an encoder or of its decoder."""
    if not (depth := encoder_depth(model.network)):
        return slice(0, len(text.ids))
    start = _decoder_start(model, text.ids)
    return slice(0, start) if site.block(model) < depth else slice(start, len(text.ids))


def _decoder_start(model: LanguageModel, ids: Sequence[int]) -> int:
    """Where the decoder's input begins, in a text that holds an encoder's and then its own."""
    return len(ids) - 1 - ids[::-1].index(model.network.config.decoder_start_token_id)


def _inputs(model: LanguageModel, texts: Sequence[Text]) -> tuple[dict[str, Any], list[int]]:
    """The network's arguments, and how many of each text's first tokens get no logits."""
    objective = family_of(model.network).objective
    if objective == "seq2seq":
        starts = [_decoder_start(model, text.ids) for text in texts]
        both = list(zip(texts, starts, strict=True))
        inputs = padded_arguments(model, [text.ids[:start] for text, start in both])
        inputs["decoder_input_ids"] = padded(model, [text.ids[start:] for text, start in both])
        return inputs | model.no_cache, starts
    inputs = padded_arguments(model, [text.ids for text in texts])
    if objective == "permutation" and not texts[0].is_classified:
        firsts = [text.first_read for text in texts]
        return inputs | _left_to_right(firsts, inputs["attention_mask"], model.dtype), firsts
    if any(text.types for text in texts):
        types = [text.types or (0,) * len(text.ids) for text in texts]
        inputs["token_type_ids"] = padded(model, types)
    return inputs | model.no_cache, [0] * len(texts)


def _left_to_right(starts: list[int], seen: Tensor, dtype: torch.dtype) -> dict[str, Any]:
    """XLNet's inputs for predicting every token from `starts` on, given those before it."""
    firsts = torch.tensor(starts, device=seen.device)
    positions = torch.arange(seen.shape[1], device=seen.device)
    hidden = (positions >= positions[:, None]) & (positions >= firsts[:, None, None])
    targets = firsts[:, None] + positions[: int((seen.sum(1) - firsts).max())]
    return {
        "attention_mask": seen.to(dtype),
        "perm_mask": hidden.to(dtype),
        "target_mapping": (targets[:, :, None] == positions).to(dtype),
        "use_mems": False,
    }
