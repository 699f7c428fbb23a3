"""Counterfactuals for the rows of a table, each of which may hold several sentences."""

from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple
from unicodedata import normalize

from mutatis.corpus.markup import placed
from mutatis.corpus.pairs import Pair
from mutatis.corpus.plain_text import MAX_LINE_LENGTH, Parser, as_sentence
from mutatis.counterfactual.rejection import Rejection
from mutatis.counterfactual.stream import Rewriter, check_language

_CHUNK_ROWS = 256


class Rewritten(NamedTuple):
    pairs: list[Pair]
    texts: list[str]  # the row's whole text, with each pair, or with the scope sentence all of them
    rejections: list[str]


def rewrite_rows(
    rows: Iterable[dict[str, Any]],
    column: str,
    rewriter: Rewriter,
    spacy_model: str | None,
    counts: Counter[str],
    processes: int = 1,
) -> Iterator[tuple[dict[str, Any], Rewritten]]:
    """Every row, in order. Only a few chunks are in memory at once."""
    parser = Parser(spacy_model or rewriter.rules.spacy_model, rewriter.scope == "sentence")
    work, numbered = partial(_rewrite_chunk, rewriter, parser), enumerate(rows, start=1)
    with ProcessPoolExecutor(processes) if processes > 1 else nullcontext() as pool:
        while batch := list(islice(numbered, _CHUNK_ROWS * processes)):
            cells = [(number, row.get(column)) for number, row in batch]
            chunks = [cells[k : k + _CHUNK_ROWS] for k in range(0, len(cells), _CHUNK_ROWS)]
            results = (
                each for chunk in (pool.map if pool else map)(work, chunks) for each in chunk
            )
            for (_, row), result in zip(batch, results, strict=True):
                counts.update(result.rejections)
                yield row, result


def _rewrite_chunk(
    rewriter: Rewriter, parser: Parser, cells: list[tuple[int, Any]]
) -> list[Rewritten]:
    faults = [_fault(cell) for _, cell in cells]
    texts = ["" if fault else cell for (_, cell), fault in zip(cells, faults, strict=True)]
    parsed = [
        [replace(as_sentence(s, k), sent_id=f"{number}.{k}") for k, s in enumerate(doc.sents, 1)]
        for (number, _), doc in zip(cells, parser.documents(texts), strict=True)
    ]
    if cells[0][0] == 1:
        check_language([each for row in parsed for each in row], rewriter.rules, "the text")
    found = []
    for text, fault, sentences in zip(texts, faults, parsed, strict=True):
        row, edits = Rewritten([], [], [fault] if fault else []), []
        text = normalize("NFC", text)
        for sentence, start, end in placed(sentences, text):
            for result in rewriter.results(sentence):
                if isinstance(result, Rejection):
                    row.rejections.append(result.reason.value)
                else:
                    row.pairs.append(result.pair)
                    edits.append((start, end, result.as_typed()))
        sets = [edits] if rewriter.scope == "sentence" else [[edit] for edit in edits]
        row.texts.extend(_edited(text, each) for each in sets if each)
        found.append(row)
    return found


def _fault(cell: Any) -> str:
    if not isinstance(cell, str) or not cell.strip():
        return "row with no text"
    return f"row of over {MAX_LINE_LENGTH:,} characters" if len(cell) > MAX_LINE_LENGTH else ""


def _edited(text: str, edits: list[tuple[int, int, str]]) -> str:
    for start, end, new in reversed(edits):
        text = text[:start] + new + text[end:]
    return text
