"""Puts a sentence's markup back into both texts of a pair."""

from collections.abc import Sequence
from dataclasses import replace

from mutatis.corpus.markup import with_markup
from mutatis.corpus.pairs import Change, Pair, Span
from mutatis.corpus.sentence import Mark


def as_typed(pair: Pair, marks: Sequence[Mark]) -> Pair:
    """The marks are those of `pair.text`. All spans move with them."""
    new_marks = [_carried(mark, pair) for mark in marks]
    changes, shift = [], 0
    for change in pair.changes:
        before = _typed_span(change.before, marks)
        inner = [new for old, new in zip(marks, new_marks, strict=True) if _is_in(old, change)]
        length = change.after[1] - change.after[0] + sum(mark.growth for mark in inner)
        start = before[0] + shift
        changes.append(replace(change, before=before, after=(start, start + length)))
        shift += length - (before[1] - before[0])
    new_marks.sort(key=lambda mark: (mark.start, mark.end))
    return replace(
        pair,
        text=with_markup(pair.text, marks),
        counterfactual=with_markup(pair.counterfactual, new_marks),
        changes=tuple(changes),
        spans={
            position: (_typed_span(before, marks), _typed_span(after, new_marks))
            for position, (before, after) in pair.spans.items()
        },
    )


def _typed_span(span: Span, marks: Sequence[Mark]) -> Span:
    """Without the marks that only touch it."""
    start, end = span
    return (
        start + sum(mark.growth for mark in marks if mark.end <= start),
        end + sum(mark.growth for mark in marks if mark.start < end),
    )


def _is_in(mark: Mark, change: Change) -> bool:
    return mark.start < change.before[1] and mark.end > change.before[0]


def _carried(mark: Mark, pair: Pair) -> Mark:
    """The mark, at its place in the counterfactual."""
    shift = 0
    for change in pair.changes:
        if _is_in(mark, change):
            old, new = pair.text[slice(*change.before)], pair.counterfactual[slice(*change.after)]
            return _within(mark.moved(-change.before[0]), old, new).moved(change.after[0])
        if change.before[1] <= mark.start:
            shift = change.after[1] - change.before[1]
    return mark.moved(shift)


def _within(mark: Mark, old: str, new: str) -> Mark:
    """Words are matched from the last, since it is articles that come and go."""
    if mark.start == mark.end:
        place = _same_place(mark.start, old, new)
        return Mark(place, place, mark.typed)
    character = old[mark.start]  # a space or an entity
    places = [place for place, each in enumerate(new) if each == character]
    rank = old.count(character, mark.start)
    if rank > len(places):
        return Mark(0, 0, mark.typed if mark.typed.startswith("<") else "")
    return Mark(places[-rank], places[-rank] + 1, mark.typed)


def _same_place(place: int, old: str, new: str) -> int:
    words_after = old.count(" ", place)
    if words_after > new.count(" "):
        return 0
    end = len(new.rsplit(" ", words_after)[0])
    if old[place] == " ":
        return end
    letters_before = place - old.rfind(" ", 0, place)
    return min(new.rfind(" ", 0, end) + letters_before, end)
