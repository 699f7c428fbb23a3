"""The tokens of a prompt's candidates, and what stands between the prompt and each."""

from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import regex

from mutatis.corpus.alignment import UNSPACED
from mutatis.errors import MutatisError
from mutatis.mediation.tasks.examples import UnusablePrompt, too_long
from mutatis.mediation.tasks.protocols import Conventions
from mutatis.mediation.tasks.writing import Written, known_ids, trimmed
from mutatis.models.alignment import Frame, Ids, Tokens, tokenize
from mutatis.models.families import family_of
from mutatis.models.loading import LanguageModel

Candidate = str | Collection[str] | Mapping[str, Sequence[int]]
"""A text, a set of words, or {"ids": [...]}."""

Ending = tuple[Any, ...]
"""A candidate's tokens. For a set of words, the last item holds each word's last token."""

# With the punctuation of those scripts, which is full-width.
_NO_SPACES = rf"[{UNSPACED}\u3000-\u303f\u30fb\u30fc\uff00-\uffef]"
_ENDS_OPEN = regex.compile(rf"(?:\s|{_NO_SPACES}\p{{M}}*)\Z")
_STARTS_ATTACHED = regex.compile(
    rf"\s|{_NO_SPACES}|[\p{{Pe}}\p{{Pf}}\p{{Terminal_Punctuation}}…%]|'(?:s|t|d|m|ll|re|ve)?(?!\w)"
)


class _Joined(NamedTuple):
    own: Tokens
    """The tokens that lie wholly in the prompt."""
    ids: Ids
    """Those, and then the candidate's."""


def gap(tokenizer: Any, prompt: str, candidate: str) -> str:
    """The joining rule: one space, unless a writer would put none."""
    specials = (each.content for each in tokenizer.added_tokens_decoder.values() if each.special)
    if _ENDS_OPEN.search(prompt) or prompt.endswith(tuple(specials)):
        return ""
    closes_a_quote = candidate.startswith('"') and prompt.count('"') % 2
    if _STARTS_ATTACHED.match(candidate) or closes_a_quote:
        return ""
    return "" if prompt[-1:].isdecimal() and candidate[:1].isdecimal() else " "


def with_candidates(
    model: LanguageModel, prompt: Written, candidates: Sequence[Candidate], conventions: Conventions
) -> tuple[Tokens, list[Ending]]:
    """The prompt's tokens that every candidate follows, and each candidate's from there on."""
    sets = [[_joined(model, prompt, word, conventions) for word in _words(x)] for x in candidates]
    first, *others = (each.own for words in sets for each in words)
    stem = first[: _shared([first.ids, *(each.ids for each in others)])]
    if not stem.ids:
        raise UnusablePrompt("the whole prompt and a candidate make one token")
    endings = [_ending(model, {each.ids[len(stem) :] for each in words}) for words in sets]
    if conventions.first:
        endings = [ending[:1] for ending in endings]
    if endings[0] == endings[1]:
        raise UnusablePrompt("the two candidates are the same tokens")
    return stem, endings


def _words(candidate: Any) -> list[Any]:
    if isinstance(candidate, Mapping):
        ids = candidate.get("ids")
        if isinstance(ids, list | tuple) and all(isinstance(token, int) for token in ids):
            return [tuple(ids)]
    elif isinstance(candidate, str):
        return [candidate]
    elif isinstance(candidate, Collection) and all(isinstance(word, str) for word in candidate):
        return list(candidate) or [""]
    raise MutatisError(
        f'a candidate is a text, a list of words or {{"ids": [...]}}, not {candidate!r:.60}'
    )


def _joined(
    model: LanguageModel, prompt: Written, word: str | Ids, conventions: Conventions
) -> _Joined:
    word = trimmed(word) if conventions.trims and isinstance(word, str) else word
    if not word:
        raise UnusablePrompt("a candidate is empty")
    if not isinstance(word, str):
        return _Joined(prompt.tokens, (*prompt.tokens.ids, *known_ids(model, word)))
    if len(word) > model.max_characters:
        raise too_long(model)
    tokenizer = model.tokenizer
    between = gap(tokenizer, prompt.text, word) if conventions.join is None else conventions.join
    whole, alone = tokenize(tokenizer, [prompt.text + between + word, between + word])
    whole = Frame(prompt.frame.before).around(whole)

    is_answer = family_of(model.network).objective == "seq2seq"  # which another stack reads
    if is_answer or conventions.apart or prompt.is_fixed:
        # In context where it can be, since some tokenizers put a space before a text's first word.
        is_intact = whole.ids[: len(prompt.tokens)] == prompt.tokens.ids and not is_answer
        ids = whole.ids if is_intact else [*prompt.tokens.ids, *alone.ids]
        found = _Joined(prompt.tokens, tuple(ids))
    else:
        within = takewhile(lambda span: span[1] <= len(prompt.text), whole.offsets)
        found = _Joined(whole[: len(list(within))], tuple(whole.ids))

    added = found.ids[len(found.own) :]
    if not added:
        raise UnusablePrompt("a candidate is empty")
    if tokenizer.unk_token_id in added and tokenizer.unk_token not in word:
        raise UnusablePrompt("a candidate is outside the model's vocabulary")
    return found


def _shared(texts: Sequence[Sequence[int]]) -> int:
    """How many tokens they all start with."""
    columns = zip(*texts, strict=False)
    return len(list(takewhile(lambda column: len(set(column)) == 1, columns)))


def _ending(model: LanguageModel, words: set[Ids]) -> Ending:
    """A set's words may share an opening, such as the space that some put before a digit."""
    if len(words) == 1:
        return next(iter(words))
    opening, *others = {word[:-1] for word in words}
    if others or (opening and family_of(model.network).objective == "masked"):
        raise UnusablePrompt("in a set of candidates, each word must be one token")
    return (*opening, tuple(sorted(word[-1] for word in words)))
