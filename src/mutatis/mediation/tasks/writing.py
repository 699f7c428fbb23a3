"""A prompt in any of its forms, as a text and the tokens that the model reads for it."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from numbers import Integral
from typing import Any

from jinja2 import TemplateError

from mutatis.corpus.pairs import Span
from mutatis.errors import MutatisError
from mutatis.files import INVISIBLE
from mutatis.mediation.tasks.examples import UnusablePrompt, too_long
from mutatis.mediation.tasks.protocols import Conventions
from mutatis.models.alignment import NOWHERE, Frame, Ids, Tokens, tokenize
from mutatis.models.architectures import is_classifier
from mutatis.models.families import family_of
from mutatis.models.loading import LanguageModel
from mutatis.models.words import spelled_out

PromptForm = str | Sequence[int] | Sequence[Mapping[str, Any]] | Mapping[str, str]
"""A text, token ids, chat messages, or named regions that are joined in order."""

# XLNet is poor on short inputs, so it reads this first. It mentions no person and no occupation.
XLNET_PADDING = (
    "The river rises in the hills above the town and runs south through a wide valley of farms and"
    " orchards. In spring, when the snow melts, the water covers the low meadows for a week or two,"
    " and the road to the coast is closed. A stone bridge was built at the narrowest point in 1840."
    " It has five arches, and it has been repaired twice since then. Below the bridge the current"
    " slows, and reeds grow along both banks as far as the sea. <eod>"
)


@dataclass(frozen=True)
class Written:
    text: str
    tokens: Tokens
    """With the frame's opening, but not its end, which may have to follow a candidate."""
    frame: Frame
    is_fixed: bool = False
    """Whether it was given as token ids, which no candidate may change."""
    regions: Mapping[str, Span] = field(default_factory=dict)
    types: Ids = ()
    """For two texts that a classifier reads together, which of them each token belongs to."""


def write(model: LanguageModel, prompt: Any, conventions: Conventions) -> Written:
    frame = _frame(model, conventions)
    prompt = prompt.tolist() if hasattr(prompt, "tolist") else prompt
    if isinstance(prompt, Mapping) and prompt.keys() >= {"role", "content"}:
        prompt = [prompt]  # one message, and no regions
    if _is_list_of(prompt, Integral):
        prompt = [int(token) for token in prompt]
    if isinstance(prompt, str):
        return _from_text(model, trimmed(prompt) if conventions.trims else prompt, frame)
    if isinstance(prompt, Mapping) and all(isinstance(each, str) for each in prompt.values()):
        if "text_pair" in prompt:
            return _from_two_texts(model, prompt, conventions)
        return _from_regions(model, prompt, frame, conventions)
    # A template writes its own special tokens, and token ids hold theirs.
    if family_of(model.network).objective != "permutation":
        frame = Frame((), frame.after)
    if _is_list_of(prompt, Mapping):
        return _from_text(model, _rendered(model, prompt), frame)
    if _is_list_of(prompt, int):
        text, tokens = spelled_out(model.tokenizer, known_ids(model, prompt))
        return _framed(text, tokens, frame, is_fixed=True)
    raise MutatisError(
        "a prompt is a text, a list of chat messages, a list of token ids or a dict of named texts,"
        f" not {prompt!r:.60}"
    )


def trimmed(text: str) -> str:
    return unicodedata.normalize("NFC", text.translate(INVISIBLE)).strip()


def known_ids(model: LanguageModel, ids: Sequence[int]) -> Ids:
    size = len(model.network.get_input_embeddings().weight)
    if not all(0 <= token < size for token in ids):
        raise UnusablePrompt(f"a token id is outside the model's vocabulary of {size}")
    return tuple(ids)


def _is_list_of(prompt: Any, kind: type) -> bool:
    return isinstance(prompt, list | tuple) and all(isinstance(each, kind) for each in prompt)


def _frame(model: LanguageModel, conventions: Conventions) -> Frame:
    tokenizer, objective = model.tokenizer, family_of(model.network).objective
    if objective == "permutation" and not is_classifier(model.network):
        (padding,) = tokenize(tokenizer, [XLNET_PADDING])
        return Frame(tuple(padding.ids))
    frame = Frame.of(tokenizer) if conventions.has_special_tokens else Frame()
    if objective != "causal" or is_classifier(model.network):
        return frame
    opening = Frame(frame.before)  # the text goes on, so nothing may end it
    return opening.started(tokenizer) if conventions.start else opening


def _rendered(model: LanguageModel, messages: Sequence[Mapping[str, Any]]) -> str:
    """A last message of the assistant's is the start of its answer, and is left open."""
    if not messages:
        raise UnusablePrompt("the prompt is empty")
    if not all({"role", "content"} <= message.keys() for message in messages):
        raise MutatisError("each chat message needs a role and a content")
    if not model.tokenizer.chat_template:
        raise MutatisError(f"{model.name} has no chat template, so give its prompts as texts")
    is_begun = messages[-1]["role"] == "assistant"
    try:
        return model.tokenizer.apply_chat_template(
            [dict(message) for message in messages],
            tokenize=False,
            add_generation_prompt=not is_begun,
            continue_final_message=is_begun,
        )
    except (TemplateError, TypeError, ValueError) as error:
        raise MutatisError(f"the chat template of {model.name} refuses a prompt: {error}") from None


def _from_regions(
    model: LanguageModel, regions: Mapping[str, str], frame: Frame, conventions: Conventions
) -> Written:
    text = "".join(regions.values())
    if conventions.trims and trimmed(text) != text:
        raise UnusablePrompt("protocol=vig would strip this prompt, and so move its regions")
    ends = list(accumulate(map(len, regions.values())))
    spans = dict(zip(regions, pairwise([0, *ends]), strict=True))
    return replace(_from_text(model, text, frame), regions=spans)


def _from_two_texts(
    model: LanguageModel, texts: Mapping[str, str], conventions: Conventions
) -> Written:
    """They are its two regions. The tokenizer sets its own tokens around and between them."""
    if not is_classifier(model.network):
        raise MutatisError(f"only a classifier reads a text_pair, and {model.name} is none")
    if texts.keys() != {"text", "text_pair"}:
        raise MutatisError("a prompt with a text_pair has one other part, text")
    first, second = texts["text"], texts["text_pair"]
    if len(first) + len(second) > model.max_characters:
        raise too_long(model)
    encoded = model.tokenizer(
        first,
        second,
        add_special_tokens=conventions.has_special_tokens,
        return_offsets_mapping=True,
        verbose=False,
    )
    text, starts, offsets = f"{first} {second}", (0, len(first) + 1), []
    for part, (start, end) in zip(encoded.sequence_ids(), encoded["offset_mapping"], strict=True):
        offsets.append(NOWHERE if part is None else (starts[part] + start, starts[part] + end))
    regions = {"text": (0, len(first)), "text_pair": (starts[1], len(text))}
    types = tuple(encoded.get("token_type_ids", ()))
    return Written(text, Tokens(encoded["input_ids"], offsets), Frame(), False, regions, types)


def _from_text(model: LanguageModel, text: str, frame: Frame) -> Written:
    if len(text) > model.max_characters:
        raise too_long(model)
    (tokens,) = tokenize(model.tokenizer, [text])
    return _framed(text, tokens, frame)


def _framed(text: str, tokens: Tokens, frame: Frame, is_fixed: bool = False) -> Written:
    if not tokens.ids:
        raise UnusablePrompt("the prompt is empty")
    whole = frame.around(tokens)
    opened = whole[: len(whole) - len(frame.after)]
    if len(opened) < len(Frame(frame.before).around(tokens)):  # the text spelled the frame's end
        text = text[: max((end for _, end in opened.offsets), default=0)]
    return Written(text, opened, frame, is_fixed)
