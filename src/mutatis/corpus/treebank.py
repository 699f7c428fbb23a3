"""Reading and writing CoNLL-U.

The conllu package parses each row. It validates nothing and knows no line numbers, so our checks
follow.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from types import MappingProxyType
from typing import Any

from conllu.exceptions import ParseException
from conllu.parser import (
    DEFAULT_FIELDS,
    parse_dict_value,
    parse_id_value,
    parse_int_value,
    parse_line,
)

from mutatis.corpus.sentence import Sentence, Token, Word, find_comment, lay_out
from mutatis.errors import MutatisError
from mutatis.files import INVISIBLE, is_undecodable, read_lines

_ZERO_WIDTH = {code: new for code, new in INVISIBLE.items() if not new}
_HAS_ZERO_WIDTH = re.compile(f"[{''.join(map(chr, _ZERO_WIDTH))}]").search
_COLUMNS = len(DEFAULT_FIELDS)
# Few ids and heads occur, so each is parsed once. Other columns stay text, to be written back.
_parse_id, _parse_head = lru_cache(4096)(parse_id_value), lru_cache(4096)(parse_int_value)
_PARSERS = {"id": lambda row, k: _parse_id(row[k]), "head": lambda row, k: _parse_head(row[k])}

_Lines = list[tuple[int, str]]


class _Malformed(Exception):
    def __init__(self, line: int, cause: str, detail: str) -> None:
        self.line, self.cause, self.detail = line, cause, detail


def read_treebank(path: Path, *, skipped: Counter[str] | None = None) -> Iterator[Sentence]:
    """Stream a CoNLL-U file's sentences.

    A malformed sentence is an error. Given `skipped`, it is counted there by cause instead.
    """
    for position, lines in enumerate(_blocks(Path(path)), start=1):
        try:
            yield _parse(lines, position)
        except _Malformed as fault:
            if skipped is None:
                raise MutatisError(
                    f"{path}, line {fault.line}: {fault.cause} ({fault.detail})"
                ) from None
            skipped[f"malformed sentence: {fault.cause}"] += 1


def format_sentence(sentence: Sentence) -> str:
    """The sentence as CoNLL-U, with the blank line that ends it."""
    comments = [*sentence.comments, f"sent_id = {sentence.sent_id}", f"text = {sentence.text}"]
    empty_after = defaultdict(list)
    for columns in sentence.empty_nodes:
        empty_after[int(columns[0].partition(".")[0])].append("\t".join(columns))
    rows = [f"# {comment}" for comment in comments] + empty_after[0]
    for token in sentence.tokens:
        if token.last > token.first:
            span = f"{token.first}-{token.last}"
            rows.append("\t".join([span, token.form, *"_" * (_COLUMNS - 3), token.misc]))
        for word in sentence.words[token.first - 1 : token.last]:
            rows.append(
                "\t".join(
                    map(
                        str,
                        (
                            word.id,
                            word.form or " ",
                            *word[2:5],
                            _format_feats(word.feats),
                            *word[6:],
                        ),
                    )
                )
            )
            rows += empty_after.get(word.id, ())
    return "\n".join(rows) + "\n\n"


def default_sent_id(position: int, text: str) -> str:
    """The checksum keeps apart the unnamed sentences of different files."""
    return f"{position}-{zlib.crc32(text.encode()):08x}"


@lru_cache(maxsize=4096)
def parse_feats(column: str) -> Mapping[str, str]:
    feats = parse_dict_value(column) or {}
    return MappingProxyType({name: value for name, value in feats.items() if value})


def _format_feats(feats: Mapping[str, str]) -> str:
    return "|".join(f"{name}={feats[name]}" for name in sorted(feats, key=str.lower)) or "_"


def _blocks(path: Path) -> Iterator[_Lines]:
    """Each sentence's lines. Comments that stand alone go with the next sentence."""
    lines: _Lines = []
    has_rows = False
    for number, raw in read_lines(path, strict=False):
        if line := (raw if raw.isascii() else _visible(raw)).strip():
            lines.append((number, line))
            has_rows = has_rows or not line.startswith("#")
        elif has_rows:
            yield lines
            lines, has_rows = [], False
    if has_rows:
        yield lines


def _visible(line: str) -> str:
    return line.translate(_ZERO_WIDTH) if _HAS_ZERO_WIDTH(line) else line


def _parse(lines: _Lines, position: int) -> Sentence:
    comments: list[str] = []
    words: list[Word] = []
    tokens: list[Token] = []
    empty_nodes: list[tuple[str, ...]] = []
    word_lines: list[int] = []
    token_line = 0
    for number, line in lines:
        if not line.isascii() and is_undecodable(line):
            raise _Malformed(number, "not UTF-8", "Latin-1? Save the file as UTF-8")
        if line[0] == "#":
            comments.append(line[1:].strip())
            continue
        row = _row(number, line)
        place, expected = row["id"], len(words) + 1
        covered = bool(tokens) and tokens[-1].last >= expected
        if place == expected:
            words.append(_word(number, row))
            word_lines.append(number)
            if not covered:
                tokens.append(Token(expected, expected, row["form"], row["misc"]))
        elif not isinstance(place, tuple):
            hint = "; is a blank line missing?" if place == 1 else ""
            raise _Malformed(number, "bad word id", f"{place or '_'} for {expected}{hint}")
        elif place[1] == ".":
            empty_nodes.append(tuple(column.strip() or "_" for column in line.split("\t")))
        elif covered or not expected == place[0] < place[2]:
            detail = f"{place[0]}-{place[2]} should cover two or more words from {expected} on"
            raise _Malformed(number, "bad range", detail)
        else:
            tokens.append(Token(expected, place[2], row["form"], row["misc"]))
            token_line = number
    if not words:
        raise _Malformed(lines[-1][0], "no words", "a sentence needs a row with id 1")
    if tokens[-1].last > len(words):
        raise _Malformed(token_line, "bad range", f"the sentence ends at word {len(words)}")
    _check_tree(words, word_lines)

    text, starts = lay_out(tokens, find_comment(reversed(comments), "text"))
    sent_id = find_comment(reversed(comments), "sent_id") or default_sent_id(position, text)
    others = (c for c in comments if c.partition("=")[0].strip() not in ("sent_id", "text"))
    return Sentence(
        sent_id, text, tuple(words), tuple(tokens), starts, tuple(others), tuple(empty_nodes)
    )


def _row(number: int, line: str) -> dict[str, Any]:
    columns = 1 + line.count("\t")
    if columns < _COLUMNS <= len(line.split()) and line[0].isdigit():
        raise _Malformed(number, "spaces for tabs", "CoNLL-U separates its columns with tabs")
    if columns != _COLUMNS:
        cause = "short row" if columns < _COLUMNS else "long row"
        raise _Malformed(number, cause, f"CoNLL-U has {_COLUMNS} columns, this has {columns}")
    if " " in line or "\t\t" in line:
        # spaCy writes a second space as a token. It keeps its number, and has no text.
        cells = enumerate(line.split("\t"))
        line = "\t".join(cell.strip() or ("" if place == 1 else "_") for place, cell in cells)
    try:
        return parse_line(line, DEFAULT_FIELDS, _PARSERS)
    except (ParseException, ValueError) as error:
        is_range = "-" in line.partition("\t")[0]
        cause = "bad head" if "'head'" in str(error) else "bad range" if is_range else "bad word id"
        raise _Malformed(number, cause, str(error)[:80]) from None


def _word(number: int, row: dict[str, Any]) -> Word:
    if row["head"] is None or row["head"] < 0:
        raise _Malformed(number, "bad head", "it is no word id; is the text parsed?")
    row["feats"] = parse_feats(row["feats"])
    return Word(*row.values())


def _check_tree(words: list[Word], lines: list[int]) -> None:
    for word, line in zip(words, lines, strict=True):
        if word.head > len(words):
            raise _Malformed(line, "head out of range", f"{word.head} of {len(words)} words")
    reached_from = [-1] + [0] * len(words)
    for word in words:
        current = word.id
        while not reached_from[current]:
            reached_from[current] = word.id
            current = words[current - 1].head
        if reached_from[current] == word.id:
            raise _Malformed(lines[current - 1], "cycle", f"word {current} is its own ancestor")
