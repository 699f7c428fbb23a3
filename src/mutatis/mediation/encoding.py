"""From a prompt's text to an `Example`: tokenising, aligning and the scoring schemes."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from mutatis.errors import MutatisError
from mutatis.mediation.examples import Example, Pairs, Pass, Reading, Text, UnusablePrompt
from mutatis.mediation.words import Ids
from mutatis.models.families import family_of
from mutatis.models.loading import LanguageModel

SCHEMES = range(1, 7)

# XLNet is poor on short inputs, so it reads this first. It mentions no person and no occupation.
XLNET_PADDING = (
    "The river rises in the hills above the town and runs south through a wide valley of farms and"
    " orchards. In spring, when the snow melts, the water covers the low meadows for a week or two,"
    " and the road to the coast is closed. A stone bridge was built at the narrowest point in 1840."
    " It has five arches, and it has been repaired twice since then. Below the bridge the current"
    " slows, and reeds grow along both banks as far as the sea. <eod>"
)

# Scripts written without spaces count each character as a word.
_WORD = re.compile(r"\s*(?:[^\W\u0e00-\u0eff\u3040-\u9fff]+|\S)")


def encode(
    model: LanguageModel,
    prompt: str,
    counterfactual: str,
    candidates: Sequence[str],
    scheme: int = 1,
) -> Example:
    """The example whose outcome is log p(second candidate) - log p(first), each a mean by token.

    Schemes 1 to 3 are the paper's ways to score a continuation with a masked model, and 4 to 6
    add the special tokens. A decoder has one way, and 4 to 6 give it its tokenizer's BOS.
    """
    if scheme not in SCHEMES:
        raise MutatisError(f"scheme must be from 1 to 6, not {scheme!r}")
    if isinstance(candidates, str) or len(candidates) != 2:
        raise MutatisError(f"give two candidates, not {candidates!r}")
    tokenizer, objective = model.tokenizer, family_of(model.network).objective
    texts = prompt.rstrip(), counterfactual.rstrip()
    (original, words), (edited, edited_words) = (_tokenize(tokenizer, text) for text in texts)
    if not (original and edited):
        raise UnusablePrompt("the prompt is empty")
    if objective == "masked" and tokenizer.mask_token_id in original + edited:
        raise UnusablePrompt("the prompt has a mask token; end it where the candidates begin")
    continuations = [_continuation(tokenizer, texts[0], original, each) for each in candidates]
    if continuations[0] == continuations[1]:
        raise UnusablePrompt("the two candidates are the same tokens")

    before, after = _frame(tokenizer, objective, scheme)
    original, edited = before + original, before + edited
    paired, changed = (_shift(pairs, len(before)) for pairs in _align(words, edited_words))
    paired = tuple((i, i) for i in range(len(before))) + paired

    readings: dict[Ids, list[Reading]] = {}
    for sign, continuation in zip((-1, 1), continuations, strict=True):
        for ending, offset, token in _endings(tokenizer, objective, scheme, continuation):
            reading = Reading(offset, token, sign / len(continuation))
            readings.setdefault(ending + after, []).append(reading)

    passes = []
    for ending, terms in readings.items():
        if max(len(original), len(edited)) + len(ending) > model.max_tokens:
            raise UnusablePrompt(f"the text is past the model's limit of {model.max_tokens} tokens")
        # A masked model has its whole input patched, a decoder only its prompt.
        rest = range(len(ending) if objective == "masked" else 0)
        heads_at = paired + tuple((len(original) + k, len(edited) + k) for k in rest)
        first, second = (
            Text(ids + ending, tuple(Reading(len(ids) + k, token, w) for k, token, w in terms))
            for ids in (original, edited)
        )
        passes.append(Pass(first, second, heads_at, changed))
    return Example(tuple(passes))


def _endings(
    tokenizer: Any, objective: str, scheme: int, tokens: Ids
) -> Iterator[tuple[Ids, int, int]]:
    """For each token: what follows the prompt, and where in that the token is predicted."""
    mask = (tokenizer.mask_token_id,)
    if objective == "masked" and mask == (None,):
        raise MutatisError("a masked model needs a tokenizer with a mask token")
    for k, token in enumerate(tokens):
        if objective == "causal":
            yield tokens[:-1], k - 1, token
        elif objective == "permutation":
            yield (*tokens[:-1], 0), k, token  # the last token holds a place, and is never seen
        else:
            later = ((), tokens[k + 1 :], mask * (len(tokens) - k - 1))[(scheme - 1) % 3]
            yield tokens[:k] + mask + later, k, token


def _frame(tokenizer: Any, objective: str, scheme: int) -> tuple[Ids, Ids]:
    """The tokens that stand before and after every input."""
    if objective == "permutation":
        return _ids(tokenizer, XLNET_PADDING), ()
    if scheme <= 3:
        return (), ()
    encoded = tokenizer("a", return_special_tokens_mask=True)
    ids, special = tuple(encoded["input_ids"]), encoded["special_tokens_mask"]
    after = ids[len(ids) - special[::-1].index(0) :]
    return ids[: special.index(0)], after if objective == "masked" else ()


def _ids(tokenizer: Any, text: str) -> Ids:
    return tuple(tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])


def _continuation(tokenizer: Any, prompt: str, prompt_ids: Ids, candidate: str) -> Ids:
    # In context, since some tokenizers give a leading space a token of its own.
    text = f" {candidate.strip()}"
    whole = _ids(tokenizer, prompt + text)
    split = len(prompt_ids)
    tokens = whole[split:] if whole[:split] == prompt_ids else _ids(tokenizer, text)
    if not tokens or not candidate.strip():
        raise UnusablePrompt("a candidate is empty")
    if tokenizer.unk_token_id in tokens:
        raise UnusablePrompt("a candidate is outside the model's vocabulary")
    return tokens


Words = list[tuple[Ids, list[int]]]
"""Each word's token ids, and their positions."""


def _tokenize(tokenizer: Any, text: str) -> tuple[Ids, Words]:
    encoded = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    ids = tuple(encoded["input_ids"])
    starts = [match.start() for match in _WORD.finditer(text)]
    words: dict[int, list[int]] = {}
    for position, (start, end) in enumerate(encoded["offset_mapping"]):
        # By its last character, so that it does not matter whether the span holds the space.
        words.setdefault(bisect_right(starts, max(start, end - 1)), []).append(position)
    return ids, [(tuple(ids[k] for k in positions), positions) for positions in words.values()]


def _align(first: Words, second: Words) -> tuple[Pairs, Pairs]:
    """All corresponding tokens, and those among them that belong to changed words.

    Texts of as many words correspond word by word, and others by their longest common runs.
    Where a change alters the number of tokens, they are paired from its end.
    """
    if len(first) == len(second):
        spans = [(first, second)]
    else:
        spellings = [ids for ids, _ in first], [ids for ids, _ in second]
        opcodes = SequenceMatcher(None, *spellings, autojunk=False).get_opcodes()
        spans = [(first[a:b], second[c:d]) for _, a, b, c, d in opcodes]
    paired: list[tuple[int, int]] = []
    changed: list[tuple[int, int]] = []
    for left, right in spans:
        if len(left) == len(right):
            groups = list(zip(left, right, strict=True))
        else:
            groups = [(_joined(left), _joined(right))]
        for (ids, here), (other_ids, there) in groups:
            pairs = list(zip(reversed(here), reversed(there), strict=False))[::-1]
            paired += pairs
            changed += pairs if ids != other_ids else []
    return tuple(paired), tuple(changed)


def _joined(words: Words) -> tuple[Ids, list[int]]:
    return tuple(i for ids, _ in words for i in ids), [k for _, at in words for k in at]


def _shift(pairs: Pairs, by: int) -> Pairs:
    return tuple((i + by, j + by) for i, j in pairs)
