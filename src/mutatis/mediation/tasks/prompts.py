"""From a prompt, its counterfactual and two candidates to an `Example`."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from mutatis.errors import MutatisError
from mutatis.mediation.tasks.alignment import align
from mutatis.mediation.tasks.candidates import Candidate, Ending, with_candidates
from mutatis.mediation.tasks.examples import (
    Example,
    InputPair,
    Own,
    Prediction,
    Region,
    Target,
    Term,
    Text,
    UnusablePrompt,
    from_the_end,
    too_long,
)
from mutatis.mediation.tasks.labels import classified, label_odds
from mutatis.mediation.tasks.protocols import PLAIN, Conventions
from mutatis.mediation.tasks.writing import PromptForm, Written, write
from mutatis.models.alignment import NOWHERE, Frame, Ids, Tokens
from mutatis.models.architectures import is_classifier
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
    whole: Own | Literal["kl"] | None = None,
) -> Example:
    """The example whose outcome is log p(second candidate) - log p(first).

    With `whole`, it is a function of all logits after the prompt: the user's own, or for "kl" the
    cross-entropy from the prediction on the prompt, whose every change is a KL divergence.
    """
    if candidates is not None:
        candidates = candidates.tolist() if hasattr(candidates, "tolist") else candidates
        if not isinstance(candidates, list | tuple) or len(candidates) != 2:
            raise MutatisError(f"give two candidates in a list, not {candidates!r}")
    sides = [write(model, each, conventions) for each in (prompt, counterfactual)]
    if list(sides[0].regions) != list(sides[1].regions):
        raise MutatisError("a prompt and its counterfactual must have the same regions, in order")
    if is_classifier(model.network):
        stems, inputs = _for_a_classifier(model, sides, None if whole else candidates, bool(whole))
    else:
        stems, inputs = _for_a_language_model(
            model, sides, None if whole else candidates, conventions
        )
    if whole:
        ((original, edited),) = inputs
        target = Prediction(original) if whole == "kl" else whole
        weight = -1.0 if whole == "kl" else 1.0
        inputs = [(_reading(original, target, weight), _reading(edited, target, weight))]

    paired, changed = align([side.text for side in sides], stems)
    regions = _regions(sides, stems)
    # A masked model has its whole input patched, a decoder only its prompt.
    patches_all = family_of(model.network).objective in ("masked", "seq2seq")
    passes = []
    for original, edited in inputs:
        if max(len(original.ids), len(edited.ids)) > model.max_tokens:
            raise too_long(model)
        later = from_the_end(
            range(len(stems[0]), len(original.ids)), range(len(stems[1]), len(edited.ids))
        )
        heads_at = paired + later if patches_all else paired
        passes.append(InputPair(original, edited, heads_at, changed, paired + later, regions))
    return Example(tuple(passes))


_Inputs = tuple[list[Tokens], list[tuple[Text, Text]]]
"""Each side's prompt as tokens, and each input in both versions."""


def _for_a_classifier(
    model: LanguageModel, sides: Sequence[Written], candidates: Sequence[Any] | None, is_whole: bool
) -> _Inputs:
    terms: Any = [(0, 1.0)] if is_whole else label_odds(model, candidates)
    stems = [Frame((), side.frame.after).around(side.tokens) for side in sides]
    original, edited = (
        classified(model, tuple(stem.ids), terms, side.types)
        for stem, side in zip(stems, sides, strict=True)
    )
    return stems, [(original, edited)]


def _for_a_language_model(
    model: LanguageModel,
    sides: Sequence[Written],
    candidates: Sequence[Candidate] | None,
    conventions: Conventions,
) -> _Inputs:
    """With no candidates, one term marks the place where the next token is predicted."""
    if family_of(model.network).objective == "masked":
        _require_room_for_a_mask(model, sides)
    if candidates is None:
        stems = [side.tokens for side in sides]
        ((filling, terms),) = _readings(model, sides[0].frame, (0,), 1.0, conventions).items()
        both: _Both = {(filling, filling): (terms, terms)}
    else:
        stems, both = _two_candidates(model, sides, candidates, conventions)
    inputs = [tuple(map(_text, stems, fillings, terms)) for fillings, terms in both.items()]
    return stems, [(original, edited) for original, edited in inputs]


def _reading(text: Text, target: Target, weight: float) -> Text:
    return text._replace(readings=(Term(text.first_read, target, weight),))


def _regions(sides: Sequence[Written], stems: Sequence[Tokens]) -> tuple[Region, ...]:
    """A token belongs to the region of its last character."""

    def within(side: Written, stem: Tokens, name: str) -> tuple[int, ...]:
        start, end = side.regions[name]
        lasts = [-1 if span == NOWHERE else max(span[0], span[1] - 1) for span in stem.offsets]
        return tuple(place for place, last in enumerate(lasts) if start <= last < end)

    return tuple(
        Region(name, within(sides[0], stems[0], name), within(sides[1], stems[1], name))
        for name in sides[0].regions
    )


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
