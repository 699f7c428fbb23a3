"""The pair tables of Amini et al., whose sentences are words separated by spaces."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from mutatis.corpus.alignment import counterparts
from mutatis.corpus.pairs import VALUES, Change, Pair, Span
from mutatis.corpus.tables import Records, column_key
from mutatis.errors import MutatisError

COLUMNS = ("before", "after", "focus id", "focus id after")
_CONTRACTIONS = {"al", "del"}


def read_released(path: Path, records: Records, skipped: Counter[str]) -> Iterator[Pair]:
    rows = [
        (number, {column_key(k): "" if v is None else str(v) for k, v in record.items()})
        for number, record in records
    ]
    if lacking := set(COLUMNS) - rows[0][1].keys():
        raise MutatisError(f"{path}: no header names the columns {', '.join(sorted(lacking))}")
    if sum(_focus_evidence(row, -1) - _focus_evidence(row, 0) for _, row in rows) > 0:
        raise MutatisError(
            f"{path}: the focus indices seem to count from 1; they must count from 0"
        )
    for number, row in rows:
        try:
            pair = _parse(row, f"{path.name.partition('.')[0]}:{row.get('id') or number}")
        except ValueError as error:
            raise MutatisError(f"{path}, line {number}: {error}") from error
        if pair.source == pair.target:
            skipped[f"same {pair.feature} on both sides"] += 1
        else:
            yield pair


def _parse(row: dict[str, str], sent_id: str) -> Pair:
    feature = next((f for f in VALUES if {f"before {f}", f"after {f}"} <= row.keys()), None)
    if feature is None:
        raise ValueError("needs the columns 'before gender' and 'after gender', or those of number")
    source, target = (row[f"{side} {feature}"].capitalize() for side in ("before", "after"))
    if not {source, target} <= set(VALUES[feature]):
        raise ValueError(f"{feature} must be {' or '.join(VALUES[feature])}: {source}, {target}")
    before, after = row["before"].split(), row["after"].split()
    focus, focus_after = _index(row, "focus id", before), _index(row, "focus id after", after)
    if focus is None or focus_after is None:
        raise ValueError("the focus word has no index")
    counterpart = counterparts(before, after)
    places = {"focus": (focus, focus_after)}
    for position in ("det", "adj"):
        index = _index(row, f"{position} idx", before)
        if index is not None and index in counterpart:
            words = {before[index].lower(), after[counterpart[index]].lower()}
            if not words & _CONTRACTIONS:
                places[position] = (index, counterpart[index])
    return Pair(
        sent_id=sent_id,
        focus=focus + 1,
        feature=feature,
        source=source,
        target=target,
        text=" ".join(before),
        counterfactual=" ".join(after),
        spans={name: (_word(before, i), _word(after, j)) for name, (i, j) in places.items()},
        changes=tuple(
            Change(0, _stretch(before, i, i_end), _stretch(after, j, j_end))
            for tag, i, i_end, j, j_end in SequenceMatcher(None, before, after, False).get_opcodes()
            if tag != "equal"
        ),
        lemma=row.get("focus", ""),
    )


def _focus_evidence(row: dict[str, str], shift: int) -> int:
    """That the word at the shifted index is the focus: `focus` names it, or it changes and is
    longer than an article."""
    words = []
    for text, column in (("before", "focus id"), ("after", "focus id after")):
        index = re.match(r"\d*", row[column])[0]  # type: ignore[index]
        words.append(dict(enumerate(row[text].lower().split())).get(int(index or 0) + shift, ""))
    is_named = bool(row.get("focus")) and words[0].startswith(row["focus"].lower()[:4])
    return 2 * is_named + (words[0] != words[1] and len(words[0]) > 3)


def _index(row: dict[str, str], column: str, words: list[str]) -> int | None:
    cell = row.get(column, "")
    # Spreadsheets turn 3 into 3.0 or 3,00, and -1 into −1.
    match = re.fullmatch(r"([-+]?\d+)(?:[.,]0{1,2})?", cell.replace("−", "-") or "-1")
    if not match or not -1 <= int(match[1]) < len(words):
        raise ValueError(f"{column} is {cell!r}, but the words count from 0 to {len(words) - 1}")
    return None if int(match[1]) == -1 else int(match[1])


def _stretch(words: list[str], first: int, stop: int) -> Span:
    """The span of `words[first:stop]` and the space before it, so that insertions splice in."""
    return len(" ".join(words[:first])), len(" ".join(words[:stop]))


def _word(words: list[str], index: int) -> Span:
    """A word's span without the punctuation that the template file leaves attached."""
    start = sum(len(word) + 1 for word in words[:index])
    core = re.search(r"\w(.*\w)?", words[index])
    first, stop = core.span() if core else (0, len(words[index]))
    return start + first, start + stop
