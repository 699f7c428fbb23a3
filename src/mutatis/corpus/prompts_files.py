"""The prompt record, and users' files of prompts."""

import ast
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    FiniteFloat,
    StrictInt,
    StrictStr,
    StringConstraints,
    ValidationError,
)

from mutatis.corpus.grouping import prompts_key
from mutatis.corpus.jsonl import read_jsonl
from mutatis.corpus.tables import column_key, read_table
from mutatis.errors import MutatisError
from mutatis.files import is_workbook, read_lines

_TEXTS = ("prompt", "counterfactual")
_CANDIDATE_COLUMNS = (
    ("candidate 1", "candidate 2"),
    ("candidate1", "candidate2"),
    ("first", "second"),
)
_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+\b"""
_ARRAY = re.compile(rf"\[\s*(?:{_ITEM})(?:\s+(?:{_ITEM}))+\s*\]")


@dataclass(frozen=True)
class Prompt:
    """The outcome is the probability of the second candidate over that of the first."""

    prompt: Any
    """A text, a list of chat messages, a list of token ids, or a dict of named regions."""
    counterfactual: Any
    candidates: tuple[Any, Any] | None
    """Each is a text, a list of words, or {"ids": [...]}. Or a classifier's label."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Carried along. Prompts of one `group` are resampled together, and total effects are
    correlated with `statistic`."""

    @property
    def key(self) -> str:
        return prompts_key(*self.sides)

    @property
    def sides(self) -> tuple[Any, Any]:
        """The prompt and the counterfactual, each with the `text_pair` that a classifier reads."""
        if (second := self.extra.get("text_pair")) in (None, ""):
            if self.extra.get("counterfactual_pair"):
                raise MutatisError("a prompt with a counterfactual_pair needs a text_pair")
            return self.prompt, self.counterfactual
        edited = self.extra.get("counterfactual_pair") or second
        original = {"text": self.prompt, "text_pair": second}
        return original, {"text": self.counterfactual, "text_pair": edited}

    def to_json(self) -> dict[str, Any]:
        texts = {"prompt": self.prompt, "counterfactual": self.counterfactual}
        return {**texts, "candidates": self.candidates and list(self.candidates), **self.extra}


@dataclass(frozen=True)
class Prompts:
    prompts: list[Prompt]
    files: tuple[Path, ...]
    skipped: dict[str, int] = field(default_factory=dict)


def read_prompts(path: Path, need_candidates: bool = True) -> Prompts:
    """JSON Lines, or a table with two candidate columns. The content tells which."""
    lines = () if is_workbook(path) else read_lines(path)
    opening = next((line.strip() for _, line in lines if line.strip()), "")
    if opening.startswith("["):
        raise MutatisError(f"{path} is a JSON list; write one object on each line")
    is_json = opening.startswith("{") or path.suffix.lower() == ".jsonl"
    records = read_jsonl(path) if is_json else _table_records(path, need_candidates)
    prompts = [_prompt(record, f"{path}, line {k}", need_candidates) for k, record in records]
    if not prompts:
        raise MutatisError(f"{path} holds no prompts")
    return Prompts(prompts, (path,))


def _table_records(path: Path, need_candidates: bool) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, row in read_table(path, _TEXTS, keep_spaces=_TEXTS):
        record: dict[str, Any] = {column_key(name): cell for name, cell in row.items()}
        columns = next((two for two in _CANDIDATE_COLUMNS if set(two) <= record.keys()), ())
        for name in (*_TEXTS, *columns):
            record[name] = _cell(record[name])
        if not columns and "candidates" in record:
            listed = _cell(record["candidates"])
            is_text = isinstance(listed, str)
            record["candidates"] = [x.strip() for x in listed.split("|")] if is_text else listed
        elif not columns and need_candidates:
            raise MutatisError(f"{path}: no header names the columns candidate_1, candidate_2")
        yield number, record


def _cell(cell: str) -> Any:
    """Its text, or the list, set or dict that JSON or pandas wrote there."""
    literal = cell.strip()
    if literal[:1] + literal[-1:] not in ("[]", "{}", "()"):
        return cell
    if _ARRAY.fullmatch(literal):  # as numpy prints one, with no commas
        literal = f"[{','.join(re.findall(_ITEM, literal))}]"
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = parse(literal)
            if isinstance(value, list | tuple | set | dict) and value:
                return sorted(value) if isinstance(value, set) else value
    return cell


def prompt_records(rows: Iterable[Any]) -> Iterator[Mapping[str, Any]]:
    """What a file would hold for prompts, dicts or tuples in memory."""
    for row in rows:
        if isinstance(row, Prompt | Mapping):
            yield row.to_json() if isinstance(row, Prompt) else row
        elif isinstance(row, tuple | list) and len(row) in (2, 3, 4):
            candidates = row[2] if len(row) == 3 else row[2:] or None
            yield {"prompt": row[0], "counterfactual": row[1], "candidates": candidates}
        else:
            raise MutatisError(
                f"prompts takes dicts, or tuples (prompt, counterfactual, candidates), not {row!r}"
            )


def _decimal(value: Any) -> Any:
    text = unicodedata.normalize("NFKC", str(value)).replace("−", "-")
    is_ambiguous = re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text)  # 1,234 could be either
    return None if value in (None, "") else text if is_ambiguous else text.replace(",", ".")


# JSON escapes pass the reader's own NFC.
_Text = Annotated[
    str,
    StringConstraints(strict=True, min_length=1),
    AfterValidator(lambda text: unicodedata.normalize("NFC", text)),
]


_Ids = Annotated[list[StrictInt], Field(min_length=1)]
_Messages = Annotated[list[dict[str, Any]], Field(min_length=1)]
_Form = _Text | _Ids | _Messages | Annotated[dict[str, StrictStr], Field(min_length=1)]
_Candidate = (
    _Text | Annotated[list[_Text], Field(min_length=1)] | dict[Literal["ids"], _Ids] | StrictInt
)
_ANY_FORM = "a text, chat messages, token ids or named regions, and not empty"


class _Row(BaseModel):
    prompt: _Form = Field(description=_ANY_FORM)
    counterfactual: _Form = Field(description=_ANY_FORM)
    candidates: tuple[_Candidate, _Candidate] | None = Field(
        None, description='a list of two texts, as ["she", "he"]'
    )
    statistic: Annotated[FiniteFloat | None, BeforeValidator(_decimal)] = Field(
        None, description="a number such as 0.5"
    )


def _prompt(record: dict[str, Any], place: str, need_candidates: bool) -> Prompt:
    keys = {column_key(name): name for name in record}
    names = next((two for two in _CANDIDATE_COLUMNS if set(two) <= keys.keys()), None)
    if names and not isinstance(record.get("candidates"), list):
        record["candidates"] = [record.pop(keys[name]) for name in names]
    try:
        row = _Row.model_validate(record)
    except ValidationError as failure:
        name = str(failure.errors()[0]["loc"][0])
        wanted = _Row.model_fields[name].description
        raise MutatisError(f"{place}: {name} must be {wanted}, not {record.get(name)!r}") from None
    if need_candidates and not row.candidates:
        raise MutatisError(
            f"{place}: candidates must be {_Row.model_fields['candidates'].description}"
        )
    if row.candidates and row.candidates[0] == row.candidates[1]:
        raise MutatisError(f"{place}: the two candidates are the same")
    extra = {k: v for k, v in record.items() if k not in (*_TEXTS, "candidates")}
    extra |= {} if row.statistic is None else {"statistic": row.statistic}
    return Prompt(row.prompt, row.counterfactual, row.candidates, extra)
