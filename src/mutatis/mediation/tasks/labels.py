"""What is read from a sequence classifier."""

from collections.abc import Sequence
from typing import Any

from mutatis.errors import MutatisError
from mutatis.mediation.tasks.examples import Target, Term, Text, UnusablePrompt
from mutatis.models.alignment import Ids
from mutatis.models.loading import LanguageModel


def label_odds(
    model: LanguageModel, candidates: Sequence[Any] | None
) -> list[tuple[Target, float]]:
    """The terms of the second label's log-odds over the first. Either may be several labels."""
    names = model.network.config.id2label
    if candidates is None and len(names) != 2:
        raise MutatisError(
            f"{model.name} has {len(names)} labels, so give two as candidates, or an outcome"
        )
    first, second = (0, 1) if candidates is None else (_labels(model, x) for x in candidates)
    if first == second:
        raise UnusablePrompt("the two candidates are the same label")
    return [(first, -1.0), (second, 1.0)]


def classified(
    model: LanguageModel, ids: Ids, terms: Sequence[tuple[Target, float]], types: Ids = ()
) -> Text:
    """An encoder is read at its first token, and a decoder at its last that is no padding."""
    position = 0
    if model.is_decoder:
        padding = model.config.pad_token_id
        position = max((k for k, token in enumerate(ids) if token != padding), default=0)
    readings = tuple(Term(position, target, weight) for target, weight in terms)
    return Text(ids, readings, types, is_classified=True)


def _labels(model: LanguageModel, candidate: Any) -> int | tuple[int, ...]:
    if not isinstance(candidate, list | tuple | set):
        return _label(model, candidate)
    numbers = sorted({_label(model, each) for each in candidate})
    return numbers[0] if len(numbers) == 1 else tuple(numbers)


def _label(model: LanguageModel, given: Any) -> int:
    """By its name, else by its name in any case, else by its number."""
    names, text = model.network.config.id2label, str(given).strip()
    for matches in (
        [number for number, name in names.items() if name == given],
        [number for number, name in names.items() if name.casefold() == text.casefold()],
        [number for number in names if str(number) == text],
    ):
        if len(matches) == 1:
            return matches[0]
    known = ", ".join(list(names.values())[:20])
    raise MutatisError(
        f"{model.name} is a classifier, with no label {given!r}; give two of its labels as"
        f" candidates ({known}), or use a language model to score words"
    )
