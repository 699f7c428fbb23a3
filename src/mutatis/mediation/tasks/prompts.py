"""From a prompt's text to an `Example`: tokenising, aligning and the scoring schemes."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import chain
from typing import Any, Literal, get_args

from mutatis.console import warn
from mutatis.errors import MutatisError
from mutatis.files import INVISIBLE
from mutatis.mediation.tasks.examples import (
    Example,
    InputPair,
    Pairs,
    Prediction,
    Term,
    Text,
    UnusablePrompt,
)
from mutatis.mediation.tasks.words import Ids
from mutatis.models.families import FAMILIES, family_of
from mutatis.models.loading import LanguageModel

SchemeName = Literal[
    "prefix", "filled", "masked", "prefix_special", "filled_special", "masked_special"
]
Candidate = str | Sequence[str]
Scheme = Literal["auto", 1, 2, 3, 4, 5, 6] | SchemeName
SCHEMES: dict[Any, int] = {
    k: n for n, name in enumerate(get_args(SchemeName), 1) for k in (n, name)
}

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
    candidates: Sequence[Candidate] | None,
    scheme: Scheme = "auto",
    *,
    bos: bool = False,
    attached: bool = False,
) -> Example:
    """The example whose outcome is log p(second candidate) - log p(first), each a mean by token.

    Schemes 1 to 3 are the paper's ways to score a continuation with a masked model, and 4 to 6
    add the special tokens. A decoder has one way, and 4 to 6 give it its tokenizer's BOS.
    A candidate may be a set of words. With no candidates, the outcome is the cross-entropy from
    the prediction on the prompt, whose every change is a KL divergence. With `bos`, a decoder gets
    that token in any scheme. `attached` candidates follow the prompt with no space.
    """
    if scheme == "auto":
        scheme = 1 if model.network.config.model_type in FAMILIES else 4
    if scheme not in SCHEMES:
        names = ", ".join(get_args(SchemeName))
        raise MutatisError(f"scheme must be from 1 to 6, or one of {names}, not {scheme!r}")
    if candidates is not None and (isinstance(candidates, str) or len(candidates) != 2):
        raise MutatisError(f"give two candidates, not {candidates!r}")
    tokenizer, objective = model.tokenizer, family_of(model.network).objective
    texts = [*map(_clean, (prompt, counterfactual))]
    sets = [] if candidates is None else [*map(_words, candidates)]
    too_long = UnusablePrompt(f"the text is past the model's limit of {model.max_tokens} tokens")
    if max(map(len, chain(texts, *sets))) > model.max_characters:
        raise too_long
    (original, words), (edited, edited_words) = (_tokenize(tokenizer, text) for text in texts)
    if not (original and edited):
        raise UnusablePrompt("the prompt is empty")
    if objective == "masked" and tokenizer.mask_token_id in original + edited:
        raise UnusablePrompt("the prompt has a mask token; end it where the candidates begin")
    continuations = [_continuations(tokenizer, texts[0], original, x, attached) for x in sets]
    if sets and continuations[0] == continuations[1]:
        raise UnusablePrompt("the two candidates are the same tokens")

    before, after = _frame(tokenizer, objective, number := SCHEMES[scheme])
    if bos and objective == "causal" and not before:
        starts = tokenizer.bos_token_id, tokenizer.eos_token_id
        before = tuple(token for token in starts if token is not None)[:1]
    original, edited = before + original, before + edited
    # What ends an encoder's input, and then starts its decoder's.
    bridge = (*after, model.network.config.decoder_start_token_id) if objective == "seq2seq" else ()
    after = () if bridge else after
    paired, changed = (_shift(pairs, len(before)) for pairs in _align(words, edited_words))
    paired = tuple((i, i) for i in range(len(before))) + paired

    readings: dict[Ids, list[Term]] = {}
    for sign, continuation in zip((-1, 1), continuations or [(0,)], strict=False):
        for ending, offset, token in _endings(tokenizer, objective, number, continuation):
            ending = bridge + ending + after
            token = token if sets else Prediction(original + ending)
            term = Term(len(bridge) + offset, token, sign / len(continuation))
            readings.setdefault(ending, []).append(term)

    passes = []
    for ending, terms in readings.items():
        if max(len(original), len(edited)) + len(ending) > model.max_tokens:
            raise too_long
        # A masked model has its whole input patched, a decoder only its prompt.
        rest = range(len(ending) if objective in ("masked", "seq2seq") else 0)
        heads_at = paired + tuple((len(original) + k, len(edited) + k) for k in rest)
        first, second = (
            Text(ids + ending, tuple(Term(len(ids) + k, token, w) for k, token, w in terms))
            for ids in (original, edited)
        )
        passes.append(InputPair(first, second, heads_at, changed))
    return Example(tuple(passes))


def _words(candidate: Any) -> list[str]:
    is_set = isinstance(candidate, Collection) and not isinstance(candidate, str)
    return [*map(_clean, candidate if is_set else [candidate])]


def _clean(text: str) -> str:
    """In NFC, as models were trained on it, and without what its writer could not see."""
    if not isinstance(text, str):
        raise MutatisError(f"prompts and candidates must be strings, not {type(text).__name__}")
    if (visible := text.translate(INVISIBLE)) != text:
        warn("no-break spaces in the prompts were read as spaces, and zero-width ones dropped")
    return unicodedata.normalize("NFC", visible).rstrip()


def _endings(
    tokenizer: Any, objective: str, scheme: int, tokens: tuple[Any, ...]
) -> Iterator[tuple[Ids, int, Any]]:
    """For each token: what follows the prompt, and where in that the token is predicted."""
    mask = (tokenizer.mask_token_id,)
    if objective == "masked" and mask == (None,):
        raise MutatisError("a masked model needs a tokenizer with a mask token")
    for k, token in enumerate(tokens):
        if objective in ("causal", "seq2seq"):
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
    encoded = tokenizer("a", return_special_tokens_mask=True)
    ids, special = tuple(encoded["input_ids"]), encoded["special_tokens_mask"]
    after = ids[len(ids) - special[::-1].index(0) :]
    frame = ids[: special.index(0)], after if objective != "causal" else ()
    if scheme <= 3 and any(frame):
        name, tokens = (
            get_args(SchemeName)[scheme - 1],
            tokenizer.convert_ids_to_tokens(sum(frame, ())),
        )
        warn(
            f"the scheme {name} ({scheme}) leaves out the special tokens ({' '.join(tokens)}), as"
            f" Vig et al. did, though the model was trained with them; {name}_special adds them"
        )
    return frame if scheme > 3 else ((), ())


def _ids(tokenizer: Any, text: str) -> Ids:
    return tuple(tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])


def _continuations(
    tokenizer: Any, prompt: str, prompt_ids: Ids, words: list[str], attached: bool
) -> tuple:
    """A word's tokens, or for a set one item that holds all its words' tokens."""
    if attached and all(words):
        found = [*map(tuple, tokenizer(words, add_special_tokens=False)["input_ids"])]
    else:
        found = [_continuation(tokenizer, prompt, prompt_ids, word) for word in words or [""]]
    if len(found) > 1 and any(len(tokens) > 1 for tokens in found):
        raise UnusablePrompt("in a set of candidates, each word must be one token")
    return found[0] if len(found) == 1 else (tuple(sorted({token for (token,) in found})),)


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
