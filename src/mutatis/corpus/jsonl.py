"""JSON Lines files."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from mutatis.errors import MutatisError
from mutatis.files import atomic_path, is_undecodable, read_lines


def read_jsonl(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Stream (line number, object), passing over blank lines."""
    for number, line in read_lines(path):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise MutatisError(
                f"{path}, line {number}: not one JSON object on a line ({cause})"
            ) from error
        if "\\ud" in line.lower() and is_undecodable(json.dumps(record, ensure_ascii=False)):
            raise MutatisError(f"{path}, line {number}: half of a character (a lone surrogate)")
        if not isinstance(record, dict):
            raise MutatisError(f"{path}, line {number}: expected one JSON object on a line")
        yield number, record


def write_jsonl(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    with atomic_path(path) as scratch, open(scratch, "w", encoding="utf-8", newline="\n") as out:
        for record in records:
            out.write(json.dumps(record, ensure_ascii=False, default=_plain) + "\n")


def _plain(value: Any) -> Any:
    """A DataFrame's cell may be a set, an array, one of numpy's numbers, or a date."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.tolist() if hasattr(value, "tolist") else str(value)
