"""Reading text as users save it, and writing files that are never seen half done."""

import hashlib
import io
import os
import unicodedata
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import webencodings
from xopen import xopen

from mutatis.errors import MutatisError

# For `str.translate`. They look like a space, or like nothing, but are rare symbols to a tokenizer.
INVISIBLE = dict.fromkeys(map(ord, "\u00a0\u2007\u2009\u202f"), " ") | dict.fromkeys(
    map(ord, "\u00ad\u200b\u2060\ufeff"), ""
)
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")

FORMULA_START = r"'*[=+\-@\t\r]"
"""A spreadsheet runs a cell that starts so, unless a quote comes first."""


def is_workbook(path: Path) -> bool:
    return Path(path).suffix.lower() in _WORKBOOKS


def read_lines(path: Path, *, strict: bool = True) -> Iterator[tuple[int, str]]:
    """Stream (line number, line) in NFC, whatever the BOM, line ends or compression.

    Bytes that are not UTF-8 are an error. With `strict=False` they arrive as lone surrogates,
    which `is_undecodable` finds, so that a reader can skip that record alone.
    """
    if is_workbook(path):
        raise MutatisError(f"{path} is a workbook, where a text file is needed")
    try:
        with _open_text(path) as stream:
            for number, line in enumerate(stream, start=1):
                if strict and is_undecodable(line):
                    raise MutatisError(
                        f"{path}, line {number}: not UTF-8 (Latin-1?); save the file as UTF-8"
                    )
                # Files joined with `cat` carry a BOM in the middle.
                yield number, unicodedata.normalize("NFC", line.rstrip("\n").lstrip("\ufeff"))
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise MutatisError(f"cannot read {path}: {_cause(error)}") from error


def is_undecodable(line: str) -> bool:
    try:
        line.encode()
    except UnicodeEncodeError:
        return True
    return False


@contextmanager
def _open_text(path: Path) -> Iterator[io.TextIOWrapper]:
    # By descriptor, since xopen would trust a name, and browsers unpack a .gz without renaming it.
    with open(path, "rb") as named, open(named.fileno(), "rb", closefd=False) as raw:
        stream: Any = xopen(raw, "rb", threads=0)
        _, encoding = webencodings.decode(stream.peek(3)[:3], "utf-8")
        yield io.TextIOWrapper(stream, encoding.name, errors="surrogateescape")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block finishes."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        os.replace(scratch, path)
    except OSError as error:
        raise MutatisError(f"cannot write {path}: {_cause(error)}") from error
    finally:
        if scratch.exists():
            scratch.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def sha256(path: Path) -> str:
    try:
        with open(path, "rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise MutatisError(f"cannot read {path}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
