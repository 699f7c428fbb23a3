"""The prompt record, and users' files of prompts."""

import ast
import json
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mutatis.corpus.jsonl import read_jsonl
from mutatis.corpus.tables import read_table
from mutatis.errors import MutatisError
from mutatis.files import is_undecodable, read_lines

_TEXTS = ("prompt", "counterfactual")
_CANDIDATE_COLUMNS = (
    ("candidate 1", "candidate 2"),
    ("candidate1", "candidate2"),
    ("first", "second"),
)


@dataclass(frozen=True)
class Prompt:
    """The outcome is the probability of the second candidate over that of the first."""

    prompt: str
    counterfactual: str
    candidates: tuple[str, str]
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Carried along. Prompts of one `group` are resampled together, and total effects are
    correlated with `statistic`."""

    def to_json(self) -> dict[str, Any]:
        texts = {"prompt": self.prompt, "counterfactual": self.counterfactual}
        return {**texts, "candidates": list(self.candidates), **self.extra}


@dataclass(frozen=True)
class Prompts:
    prompts: list[Prompt]
    files: tuple[Path, ...]
    skipped: dict[str, int] = field(default_factory=dict)


def read_prompts(path: Path) -> Prompts:
    """JSON Lines, or a table with two candidate columns. The content tells which."""
    opening = next((line.strip() for _, line in read_lines(path) if line.strip()), "")
    if opening.startswith("["):
        raise MutatisError(f"{path} is a JSON list; write one object on each line")
    is_json = opening.startswith("{") or path.suffix.lower() == ".jsonl"
    records = read_jsonl(path) if is_json else _table_records(path)
    prompts = [_prompt(record, f"{path}, line {number}") for number, record in records]
    if not prompts:
        raise MutatisError(f"{path} holds no prompts")
    return Prompts(prompts, (path,))


def _table_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, row in read_table(path, _TEXTS):
        record: dict[str, Any] = dict(row)
        if names := next((two for two in _CANDIDATE_COLUMNS if set(two) <= row.keys()), None):
            record["candidates"] = [record.pop(name) for name in names]
        elif "candidates" not in row:
            raise MutatisError(f"{path}: no header names the columns candidate_1, candidate_2")
        else:
            record["candidates"] = _cell_list(row["candidates"])
        yield number, record


def _cell_list(cell: str) -> Any:
    """A list as JSON or pandas writes one, or texts with | between them."""
    for parse in (json.loads, ast.literal_eval) if cell.startswith("[") else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(cell)
    return cell.split("|")


def _prompt(record: dict[str, Any], place: str) -> Prompt:
    prompt, counterfactual = (_text(record.pop(key, None), key, place) for key in _TEXTS)
    candidates = record.pop("candidates", None)
    if not isinstance(candidates, list) or len(candidates) != 2:
        raise MutatisError(f'{place}: candidates must be a list of two texts, as ["she", "he"]')
    first, second = (_text(each, "each candidate", place) for each in candidates)
    if first == second:
        raise MutatisError(f"{place}: the two candidates are the same")
    if record.get("statistic") not in (None, ""):
        record["statistic"] = _number(record["statistic"], place)
    return Prompt(prompt, counterfactual, (first, second), record)


def _text(value: Any, name: str, place: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise MutatisError(f"{place}: {name} must be a text that is not empty")
    if is_undecodable(value):
        raise MutatisError(f"{place}: {name} holds half of a surrogate pair")
    return unicodedata.normalize("NFC", value.strip())  # JSON escapes pass the reader's own NFC


def _number(value: Any, place: str) -> float:
    text = unicodedata.normalize("NFKC", str(value)).replace("−", "-")
    if not re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):  # 1,234 could be either
        text = text.replace(",", ".")
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise MutatisError(f"{place}: statistic must be a number such as 0.5, not {value!r}")
