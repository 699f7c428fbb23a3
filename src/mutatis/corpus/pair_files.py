"""Pairs on disk: our JSON Lines format, or a table in the format that Amini et al. released."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mutatis.corpus.jsonl import read_jsonl, write_jsonl
from mutatis.corpus.pairs import FORMAT_VERSION, VALUES, Change, Pair, Span
from mutatis.corpus.released import read_released
from mutatis.errors import MutatisError

_JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv")


def is_pairs_file(path: Path) -> bool:
    return _suffix(path) in _JSON_SUFFIXES + _TABLE_SUFFIXES


def write_pairs(path: str | Path, pairs: Iterable[Pair]) -> None:
    write_jsonl(Path(path), (pair.to_dict() for pair in pairs))


def read_pairs(path: str | Path, skipped: Counter[str] | None = None) -> list[Pair]:
    """Every pair in a file. A table's rows that are no pair are counted in `skipped`."""
    path = Path(path)
    if _suffix(path) in _TABLE_SUFFIXES:
        return list(read_released(path, Counter() if skipped is None else skipped))
    pairs = []
    for number, record in read_jsonl(path):
        try:
            pairs.append(_parse(record))
        except KeyError as error:
            raise MutatisError(f"{path}, line {number}: the pair has no {error}") from error
        except (TypeError, ValueError, AttributeError, OverflowError) as error:
            raise MutatisError(f"{path}, line {number}: not a valid pair ({error})") from error
    return pairs


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _parse(record: dict[str, Any]) -> Pair:
    if (version := record.get("version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise ValueError(f"format version {version!r} needs a newer mutatis")
    feature, values = record["feature"], (record["from"], record["to"])
    if feature not in VALUES:
        raise ValueError(f"feature must be gender or number, not {feature!r}")
    if set(values) != set(VALUES[feature]):
        raise ValueError(f"from and to must be {' and '.join(VALUES[feature])}, not {values}")
    text, counterfactual = record["text"], record["counterfactual"]
    if not (isinstance(text, str) and isinstance(counterfactual, str)):
        raise ValueError("text and counterfactual must be strings")
    if "focus" not in record["spans"]:
        raise KeyError("spans.focus")
    pair = Pair(
        sent_id=str(record["sent_id"]),
        focus=int(record["focus"]),
        feature=feature,
        source=values[0],
        target=values[1],
        text=text,
        counterfactual=counterfactual,
        spans={
            name: (_span(before, text), _span(after, counterfactual))
            for name, (before, after) in record["spans"].items()
        },
        changes=tuple(
            Change(
                int(change["word"]),
                _span(change["before"], text),
                _span(change["after"], counterfactual),
                change.get("upos", "_"),
                change.get("relation", "_"),
            )
            for change in record.get("changes", ())
        ),
        lemma=record.get("lemma") or "",
        language=record.get("language") or "es",
    )
    _check_spans_fit(pair)
    return pair


def _span(bounds: list[int], text: str) -> Span:
    start, end = map(int, bounds)
    if not 0 <= start <= end <= len(text):
        raise ValueError(f"the span {bounds} lies outside its text")
    return start, end


def _check_spans_fit(pair: Pair) -> None:
    """A text that was edited by hand would leave the spans on other words, silently."""
    for name, spans in pair.spans.items():
        for text, (start, end) in zip(pair.texts, spans, strict=True):
            word = text[start:end]
            splits_a_word = text[start - 1 : start].isalpha() or text[end : end + 1].isalpha()
            # An elided article (l') touches the next word.
            if not word or word != word.strip() or (splits_a_word and name == "focus"):
                raise ValueError(f"the {name} span holds {word!r}, which is not a whole word")
