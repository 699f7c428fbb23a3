"""Rows of text with their labels, streamed from and to tables."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from mutatis.corpus.jsonl import read_jsonl, write_jsonl
from mutatis.errors import MutatisError
from mutatis.files import FORMULA_START, atomic_path, read_lines

Row = dict[str, Any]

_BATCH_ROWS = 4096
_DIALECTS = {".csv": "excel", ".tsv": "excel-tab"}
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)" + FORMULA_START)  # a label such as -1 is safe


def read_rows(path: Path, column: str | None) -> tuple[str, Iterator[Row]]:
    """The text column's name as the file has it, and the rows. With no column, a row is a line."""
    from mutatis.corpus.pair_records import column_named  # both are slow to import
    from mutatis.corpus.tables import read_table

    if column is None:
        return "text", ({"text": line} for _, line in read_lines(path) if line.strip())
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".parquet":
        rows = _read_parquet(path)
    elif suffix in (".jsonl", ".json", ".ndjson"):
        rows = (row for _, row in read_jsonl(path))
    else:
        rows = (row for _, row in read_table(path, [column], verbatim=True))
    if not (first := list(islice(rows, 100))):
        raise MutatisError(f"{path} has no rows")
    names = dict.fromkeys(name for row in first for name in row)
    return column_named(column, names, "--text-column"), (x for xs in (first, rows) for x in xs)


def write_rows(path: Path, rows: Iterable[Row], column: str, source: Path | None = None) -> None:
    """Parquet columns keep the types that they have in a Parquet `source`."""
    if path.suffix.lower() == ".jsonl":
        write_jsonl(path, rows)
    elif path.suffix.lower() == ".parquet":
        _write_parquet(path, iter(rows), source)
    elif path.suffix.lower() in _DIALECTS:
        _write_csv(path, rows)
    else:
        with atomic_path(path) as scratch, open(scratch, "w", encoding="utf-8") as out:
            out.writelines(" ".join(str(row.get(column) or "").splitlines()) + "\n" for row in rows)


def _write_csv(path: Path, rows: Iterable[Row]) -> None:
    """Rows wait on disk until the header is known: a late row may bring a new column."""
    with (
        atomic_path(path) as scratch,
        TemporaryFile("w+", encoding="utf-8", dir=path.parent) as waiting,
        open(scratch, "w", encoding="utf-8", newline="") as out,
    ):
        header: dict[str, str] = {}
        for row in rows:
            header |= {name: _cell(name) for name in row if name not in header}
            print(json.dumps({name: _cell(value) for name, value in row.items()}), file=waiting)
        waiting.seek(0)
        writer = csv.DictWriter(out, header, dialect=_DIALECTS[path.suffix.lower()])
        writer.writerow(header)
        writer.writerows(map(json.loads, waiting))


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def _read_parquet(path: Path) -> Iterator[Row]:
    import pyarrow.parquet  # slow to import

    try:
        for batch in pyarrow.parquet.ParquetFile(path).iter_batches(_BATCH_ROWS):
            yield from batch.to_pylist()
    except (OSError, pyarrow.ArrowException) as error:
        raise MutatisError(f"cannot read {path} as Parquet: {error}") from error


def _write_parquet(path: Path, rows: Iterator[Row], source: Path | None) -> None:
    """Batches wait on disk until every column's type is known: a late row may be its first."""
    import pyarrow.parquet

    with atomic_path(path) as scratch, TemporaryDirectory(dir=path.parent) as folder:
        parts, schemas = list[Path](), []
        try:
            while batch := list(islice(rows, _BATCH_ROWS)):
                table = _table(batch, source)
                parts.append(Path(folder, str(len(parts))))
                schemas.append(table.schema)
                pyarrow.parquet.write_table(table, parts[-1])
            schema = pyarrow.unify_schemas(schemas, promote_options="permissive")
            with pyarrow.parquet.ParquetWriter(scratch, schema) as writer:
                for part in parts:
                    writer.write_table(pyarrow.parquet.read_table(part, schema=schema))
        except (pyarrow.ArrowException, OverflowError) as error:
            raise MutatisError(
                f"cannot write {path}, since a column must have one type ({error}); use .jsonl"
            ) from error


def _table(rows: list[Row], source: Path | None) -> Any:
    import pyarrow.parquet

    is_typed = source and source.suffix.lower() == ".parquet"
    given = pyarrow.parquet.read_schema(source) if is_typed else pyarrow.schema([])
    types = dict(zip(given.names, given.types, strict=True))
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {k: pyarrow.array([row.get(k) for row in rows], types.get(k)) for k in names}
    return pyarrow.table(columns, metadata=given.metadata)
