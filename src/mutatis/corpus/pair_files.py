"""Pairs on disk: JSON Lines, a table, Parquet, or the files of BLiMP, CLAMS and Amini et al."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mutatis.console import warn
from mutatis.corpus.alignment import NoPairError
from mutatis.corpus.jsonl import read_jsonl, write_jsonl
from mutatis.corpus.pair_records import USUAL, Layout, stored_pair
from mutatis.corpus.pairs import Feature, Pair
from mutatis.corpus.released import COLUMNS, read_released
from mutatis.corpus.tables import Records, column_key, read_table
from mutatis.errors import MutatisError
from mutatis.files import is_workbook, read_lines

_TABLES = (".csv", ".tsv", ".txt")


def is_pairs_file(path: Path) -> bool:
    if _suffix(path) == ".txt" and path.is_file():  # unless it is CoNLL-U under another name
        return not (line := _first_line(path)).startswith("#") and line.count("\t") != 9
    return _is_table(path) or _suffix(path) in (".jsonl", ".json", ".ndjson", ".parquet")


def is_clams(path: Path) -> bool:
    return _suffix(path) in _TABLES and _first_line(path).title().startswith("True\t")


def write_pairs(path: str | Path, pairs: Iterable[Pair]) -> None:
    write_jsonl(Path(path), (pair.to_dict() for pair in pairs))


def read_pairs(
    path: str | Path,
    skipped: Counter[str] | None = None,
    *,
    feature: Feature | None = None,
    columns: Sequence[str] | None = None,
    focus: int | str | None = None,
    other_columns: Iterable[str] = (),
) -> list[Pair]:
    """Every pair in a file. Rows that are no pair are counted in `skipped`, or else warned of.

    `feature` names the contrast if the file does not. `columns` and `focus` are as in `corpus.*`,
    and `other_columns` are known to hold no text of a pair.
    """
    path, counts = Path(path).expanduser(), Counter[str]() if skipped is None else skipped
    records, pairs = _records(path, columns), list[Pair]()
    if records and not columns and "focus id" in map(column_key, records[0][1]):
        pairs, records = list(read_released(path, records, counts)), []
    layout = None
    for number, record in records:
        try:
            if isinstance(record.get("spans"), dict) and not columns and focus is None:
                pairs.append(stored_pair(record))
                continue
            if layout is None:
                layout = Layout.of(record, feature, columns, focus, other_columns)
                if _is_table(path) and not columns:
                    layout.require_header(each for _, each in records)
            pairs.append(layout.pair(record, f"{path.name.partition('.')[0]}:{number}"))
        except NoPairError as reason:
            counts[str(reason)] += 1
        except MutatisError as error:
            raise MutatisError(f"{path}, line {number}: {error}") from error
    if skipped is None and counts:
        warn(f"rows of {path.name} were left out: {dict(counts)}")
    return pairs


def pair_records(rows: Iterable[Any], columns: Sequence[str] | None) -> Iterator[Mapping[str, Any]]:
    """What a file would hold for pairs, dicts or tuples in memory."""
    for row in rows:
        if isinstance(row, Pair):
            yield row.to_dict()
        elif isinstance(row, Mapping) or hasattr(row, "_asdict"):
            yield row if isinstance(row, Mapping) else row._asdict()
        elif isinstance(row, tuple | list) and len(row) == 2:
            yield dict(zip(columns or ("text", "counterfactual"), row, strict=False))
        else:
            raise MutatisError(
                f"corpus takes pairs, dicts or tuples of two texts, not {repr(row)[:60]};"
                " mutatis.augment makes pairs from sentences"
            )


def _records(path: Path, columns: Sequence[str] | None) -> Records:
    if _suffix(path) == ".parquet":
        import pyarrow.parquet  # slow to import

        try:
            rows = pyarrow.parquet.read_table(path).to_pylist()
        except (OSError, pyarrow.ArrowException) as error:
            raise MutatisError(f"cannot read {path} as Parquet: {error}") from error
        return list(enumerate(rows, start=1))
    if not _is_table(path):
        return list(read_jsonl(path))
    if is_clams(path):
        return list(_clams(path))
    return list(read_table(path, columns or (), known=(COLUMNS, *USUAL)))


def _clams(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """A line marked False makes a pair with the last line marked True."""
    good, is_paired = "", True
    for number, line in read_lines(path):
        mark, text, *_ = *line.strip().split("\t"), ""
        if (mark := mark.title()) == "False":
            yield number, {"good": good, "bad": text}
        elif mark and (mark != "True" or not is_paired):
            raise MutatisError(f"{path}, line {number}: expected False and a tab, as in CLAMS")
        good, is_paired = (text, False) if mark == "True" else (good, is_paired or bool(mark))
    if not is_paired:
        raise MutatisError(f"{path}: the last line marked True has no line marked False")


def _is_table(path: Path) -> bool:
    return _suffix(path) in _TABLES or is_workbook(path)


def _first_line(path: Path) -> str:
    return next((line.strip() for _, line in read_lines(path, strict=False) if line.strip()), "")


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix
