"""From a prompt, its counterfactual and two candidates to an `Example`."""

from collections.abc import Iterator, Sequence
from typing import Any

from mutatis.errors import MutatisError
from mutatis.mediation.tasks.alignment import align
from mutatis.mediation.tasks.candidates import Candidate, Ending, with_candidates
from mutatis.mediation.tasks.examples import (
    Example,
    InputPair,
    Prediction,
    Term,
    Text,
    UnusablePrompt,
    too_long,
)
from mutatis.mediation.tasks.protocols import PLAIN, Conventions
from mutatis.mediation.tasks.writing import PromptForm, Written, write
from mutatis.models.alignment import Frame, Ids, Tokens
from mutatis.models.families import family_of
from mutatis.models.loading import LanguageModel

Readings = dict[Ids, list[Term]]
"""For each run of tokens that follows the prompt, the terms that are read, counted from there."""


def encode(
    model: LanguageModel,
    prompt: PromptForm,
    counterfactual: PromptForm,
    candidates: Sequence[Candidate] | None,
    conventions: Conventions = PLAIN,
) -> Example:
    """The example whose outcome is log p(second candidate) - log p(first).

    With no candidates, the outcome is the cross-entropy from the prediction on the prompt, whose
    every change is a KL divergence.
    """
    if candidates is not None and (isinstance(candidates, str) or len(candidates) != 2):
        raise MutatisError(f"give two candidates, not {candidates!r}")
    objective = family_of(model.network).objective
    sides = [write(model, each, conventions) for each in (prompt, counterfactual)]
    if objective == "masked":
        _require_room_for_a_mask(model, sides)
    if candidates is None:
        stems = [side.tokens for side in sides]
        readings = _next_token(model, sides, conventions)
    else:
        stems, readings = _two_candidates(model, sides, candidates, conventions)

    paired, changed = align([side.text for side in sides], stems)
    passes = []
    for fillings, terms in readings.items():
        original, edited = map(_text, stems, fillings, terms)
        if max(len(original.ids), len(edited.ids)) > model.max_tokens:
            raise too_long(model)
        # A masked model has its whole input patched, a decoder only its prompt.
        rest = min(map(len, fillings)) if objective in ("masked", "seq2seq") else 0
        later = tuple((len(stems[0]) + k, len(stems[1]) + k) for k in range(rest))
        passes.append(InputPair(original, edited, paired + later, changed))
    return Example(tuple(passes))


_Both = dict[tuple[Ids, Ids], tuple[list[Term], list[Term]]]
"""`Readings` for the prompt and the counterfactual side by side, since they may tokenise apart."""


def _two_candidates(
    model: LanguageModel,
    sides: Sequence[Written],
    candidates: Sequence[Candidate],
    conventions: Conventions,
) -> tuple[list[Tokens], _Both]:
    split = [with_candidates(model, side, candidates, conventions) for side in sides]
    both: _Both = {}
    for number, sign in enumerate((-1.0, 1.0)):
        here, there = (
            _readings(model, side.frame, endings[number], sign, conventions)
            for side, (_, endings) in zip(sides, split, strict=True)
        )
        if len(here) != len(there):
            raise UnusablePrompt("a candidate has more tokens after one text than after the other")
        for fillings in zip(here, there, strict=True):
            terms = both.setdefault(fillings, ([], []))
            terms[0].extend(here[fillings[0]])
            terms[1].extend(there[fillings[1]])
    return [stem for stem, _ in split], both


def _next_token(model: LanguageModel, sides: Sequence[Written], conventions: Conventions) -> _Both:
    ((filling, (term,)),) = _readings(model, sides[0].frame, (0,), -1.0, conventions).items()
    term = term._replace(token=Prediction((*sides[0].tokens.ids, *filling)))
    return {(filling, filling): ([term], [term])}


def _readings(
    model: LanguageModel, frame: Frame, ending: Ending, sign: float, conventions: Conventions
) -> Readings:
    weight = sign / len(ending) if conventions.mean else sign
    readings: Readings = {}
    for filling, position, token in _steps(model, frame, ending, conventions.scheme):
        readings.setdefault(filling, []).append(Term(position, token, weight))
    return readings


def _steps(
    model: LanguageModel, frame: Frame, ending: Ending, scheme: str
) -> Iterator[tuple[Ids, int, Any]]:
    """For each token: what follows the prompt, and where in that the token is predicted."""
    objective, mask = family_of(model.network).objective, model.tokenizer.mask_token_id
    for place, token in enumerate(ending):
        if objective == "causal":
            yield ending[:-1], place - 1, token
        elif objective == "seq2seq":
            bridge = frame.after + _answer_opening(model)
            yield bridge + ending[:-1], len(bridge) + place - 1, token
        elif objective == "permutation":
            yield (*ending[:-1], 0), place, token  # the last token holds a place, and is never seen
        else:
            rest = ending[place + 1 :]
            later = {"prefix": (), "filled": rest, "masked": (mask,) * len(rest)}
            filling = (*ending[:place], mask, *later[scheme.removesuffix("_special")])
            yield filling + frame.after, place, token


def _answer_opening(model: LanguageModel) -> Ids:
    """What an encoder-decoder's decoder reads before an answer's first word: BART has two."""
    start = model.network.config.decoder_start_token_id
    before = Frame.of(model.tokenizer).before
    return before if before[:1] == (start,) else (start, *before)


def _text(stem: Tokens, filling: Ids, terms: Sequence[Term]) -> Text:
    placed = (term._replace(position=len(stem) + term.position) for term in terms)
    return Text((*stem.ids, *filling), tuple(placed))


def _require_room_for_a_mask(model: LanguageModel, sides: Sequence[Written]) -> None:
    if (mask := model.tokenizer.mask_token_id) is None:
        raise MutatisError("a masked model needs a tokenizer with a mask token")
    if any(mask in side.tokens.ids for side in sides):
        raise UnusablePrompt("the prompt has a mask token; end it where the candidates begin")
