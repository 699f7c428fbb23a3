"""One record of a file as a pair: stored whole, or as two texts among other columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic import BaseModel, Field, StrictStr, ValidationError, model_validator

from mutatis.corpus.alignment import NoPairError
from mutatis.corpus.pairs import FORMAT_VERSION, Change, Feature, Pair, Span
from mutatis.corpus.table_headers import column_key, stands_out
from mutatis.errors import MutatisError
from mutatis.files import is_undecodable

USUAL = (("text", "counterfactual"), ("sentence good", "sentence bad"), ("good", "bad"))
_FIELDS = ("sent id", "lemma", "language", "feature", "from", "to")
_NO_TEXTS = (*_FIELDS, "id", "group", "split", "index level 0")


class _Stored(BaseModel, extra="allow", coerce_numbers_to_str=True):
    version: Any = FORMAT_VERSION
    sent_id: str | None = ""
    focus: int = 0
    feature: str
    source: str = Field(alias="from")
    target: str = Field(alias="to")
    text: StrictStr
    counterfactual: StrictStr
    spans: dict[str, tuple[Span, Span] | None]
    changes: tuple[Change, ...] = ()
    lemma: str | None = ""
    language: str | None = "es"
    values: Any = None
    group_id: str | None = ""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        """A text that was edited by hand would leave the spans on other words, silently."""
        if self.source == self.target:
            raise ValueError(f"from and to must differ, and both are {self.source}")
        if not self.spans.get("focus"):
            raise ValueError("it has no spans.focus")
        changes = [("", (each.before, each.after)) for each in self.changes]
        for name, spans in (*self.spans.items(), *changes):
            for text, (start, end) in zip(
                (self.text, self.counterfactual), spans or (), strict=False
            ):
                if not 0 <= start <= end <= len(text):
                    raise ValueError(f"the span {[start, end]} lies outside its text")
                # An elided article (l') touches the next word, as all words do in Chinese.
                word, around = text[start:end], text[start - 1 : start] + text[end : end + 1]
                is_cut = (
                    name == "focus" and around.lower() != around.upper() and word[-1:] not in "'’"
                )
                if name and (
                    not word or word != word.strip() or (is_cut and not self._is_joined())
                ):
                    raise ValueError(f"the {name} span holds {word!r}, which is not a whole word")
        return self

    def _is_joined(self) -> bool:
        """Whether a focus inside a word is the treebank's own, as in "cocker|spaniel".

        After an edit, the texts would differ outside the changes, or the span hold a word's edge.
        """
        both = zip((self.text, self.counterfactual), self.spans["focus"] or (), strict=True)
        is_word = all(re.fullmatch(r"\w+(-\w+)*", text[slice(*span)]) for text, span in both)
        rests = []
        for text, side in ((self.text, "before"), (self.counterfactual, "after")):
            ends = [0, *sorted(end for x in self.changes for end in getattr(x, side)), len(text)]
            rests.append([text[a:b] for a, b in zip(ends[::2], ends[1::2], strict=True)])
        return is_word and rests[0] == rests[1]


def stored_pair(record: Mapping[str, Any]) -> Pair:
    if (version := record.get("version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise MutatisError(f"format version {version!r} needs a newer mutatis")
    try:
        found = _Stored.model_validate(record)
    except ValidationError as failure:
        error = failure.errors()[0]
        cause = f"{'.'.join(map(str, error['loc']))} {error['msg'].removeprefix('Value error, ')}"
        raise MutatisError(f"not a valid pair ({cause.strip()})") from None
    return Pair(
        **{k: getattr(found, k) for k in ("focus", "feature", "source", "target", "changes")},
        sent_id=found.sent_id or "",
        text=found.text,
        counterfactual=found.counterfactual,
        spans={name: spans for name, spans in found.spans.items() if spans},
        lemma=found.lemma or "",
        language=found.language or "es",
        values=tuple(map(str, found.values)) if isinstance(found.values, list) else (),
        extra=found.model_extra or {},
        group=found.group_id or "",
    )


def _is_missing(cell: Any) -> bool:
    return cell is None or cell != cell  # NaN


def column_named(name: str, columns: Iterable[str], setting: str) -> str:
    """Whatever its capitals, and with spaces for underscores."""
    columns = list(columns)
    for column in columns:
        if column_key(column) == column_key(name):
            return column
    raise MutatisError(f"{setting}: there is no column {name!r}; there are {', '.join(columns)}")


@dataclass(frozen=True)
class Layout:
    """Where a file's records hold their two texts and their focus."""

    columns: tuple[str, str]
    values: tuple[str, str]
    feature: Feature
    focus: int | str | None  # an index, or a column

    @classmethod
    def of(
        cls,
        record: Mapping[str, Any],
        feature: Feature | None,
        columns: Sequence[str] | None,
        focus: int | str | None,
        other_columns: Iterable[str],
    ) -> "Layout":
        keys = {column_key(name): name for name in record}
        if focus in ("first", "last") and focus not in keys:
            focus = -(focus == "last")
        elif isinstance(focus, str):
            focus = column_named(focus, record, "corpus.focus")
        taken = {*_NO_TEXTS, *(column_key(str(name)) for name in (focus, *other_columns))}
        if ("from" in keys) != ("to" in keys):
            raise MutatisError("give both of the columns from and to, or neither")
        usual = next((two for two in USUAL if set(two) <= keys.keys()), None)
        free = [key for key in keys if key not in taken and not key.startswith("unnamed: ")]
        names = columns or usual or free
        if len(set(names)) != 2:
            raise MutatisError(
                "cannot tell which two columns hold the texts; name them, as in"
                f" corpus.columns=[A,B]. The columns are {', '.join(record)}"
            )
        a, b = (column_named(name, record, "corpus.columns") for name in names)
        is_text = all(" " in name and name[-1] in ".!?" for name in (a, b))
        if not columns and (is_text or {a.title(), b.title()} & {"True", "False"}):
            raise MutatisError("the table has no header; add a first row that names its columns")
        if (column_key(a), column_key(b)) in USUAL[1:]:
            return cls((a, b), ("good", "bad"), feature or "acceptability", focus)
        unnamed = "contrast" if usual or "from" in keys else f"{a}-{b}"
        return cls((a, b), (a, b), feature or unnamed, focus)

    def require_header(self, records: Iterable[Mapping[str, Any]]) -> None:
        """Refuse a table whose first pair would otherwise name the two values."""
        a, b = self.columns
        rows = ((record[a], record[b]) for record in records)
        if (column_key(a), column_key(b)) not in USUAL and not stands_out(self.columns, rows):
            raise MutatisError(
                f"the table seems to have no header, since {a!r} and {b!r} look like its other"
                " rows. Add a first row that names the columns text and counterfactual;"
                f" or, if these are their names, set corpus.columns=[{a!r},{b!r}]"
            )

    def pair(self, record: Mapping[str, Any], place: str) -> Pair:
        if lacking := [name for name in self.columns if name not in record]:
            raise MutatisError(f"the pair has no {lacking[0]!r}")
        a, b = ("" if _is_missing(record[name]) else record[name] for name in self.columns)
        if is_undecodable(f"{a}{b}"):
            raise MutatisError("a text holds half of a surrogate pair")
        rest = {name: cell for name, cell in record.items() if name not in self.columns}
        own = {
            column_key(name): str(cell).strip()
            for name, cell in rest.items()
            if column_key(name) in _FIELDS and not _is_missing(cell)
        }
        values = self.values
        if {"from", "to"} <= set(map(column_key, rest)):
            values = own.get("from", ""), own.get("to", "")
            if not all(values):
                raise NoPairError("an empty from or to")
        focus = self.focus
        if isinstance(focus, str):  # an empty cell leaves the default
            focus = str(rest.get(focus) or "") or None
        pair = Pair.from_texts(a, b, own.get("feature") or self.feature, values, focus)
        return replace(
            pair,
            sent_id=own.get("sent id") or place,
            lemma=own.get("lemma", ""),
            language=own.get("language") or pair.language,
            values=tuple(rest["values"]) if isinstance(rest.get("values"), list) else (),
            extra={name: cell for name, cell in rest.items() if column_key(name) not in _FIELDS},
        )
