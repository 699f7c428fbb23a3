"""Plain text to parsed sentences, with the optional spaCy."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count, groupby
from pathlib import Path
from typing import Any
from unicodedata import normalize

from mutatis.corpus.sentence import Sentence, Token, Word, lay_out
from mutatis.corpus.treebank import default_sent_id, parse_feats, read_treebank
from mutatis.errors import MutatisError
from mutatis.files import INVISIBLE, read_lines

MAX_LINE_LENGTH = 20_000
_SOURCES = "give a .conllu or .txt file, a text, or a list of texts or of spaCy Docs"


def sentences_of(
    source: Any, usual_model: str, model: str | None, skipped: Counter[str], skip_malformed: bool
) -> tuple[str, Iterator[Sentence]]:
    """A name for the source, and its sentences. With `model`, any file is plain text."""
    # A text ends in punctuation or has spaces, and a path in a suffix.
    is_path = isinstance(source, str) and (
        os.path.exists(source) or re.fullmatch(r".*\.(conllu?|txt|gz)|\S*[/.]\w+", source, re.I)
    )
    if is_path or isinstance(source, os.PathLike):
        path = Path(source).expanduser()
        if model or path.name.lower().removesuffix(".gz").endswith(".txt"):
            return str(source), parse_text_file(path, model or usual_model, skipped)
        return str(source), read_treebank(path, skipped=skipped if skip_malformed else None)
    if isinstance(source, str | Sentence) or hasattr(source, "sents"):
        source = source.splitlines() if isinstance(source, str) else [source]
    if not isinstance(source, Iterable) or hasattr(source, "columns") or isinstance(source, dict):
        raise MutatisError(f"cannot rewrite a {type(source).__name__}; {_SOURCES}")
    return "the input", _parsed(source, model or usual_model)


def _parsed(items: Iterable[Any], model: str) -> Iterator[Sentence]:
    positions = count(1)
    for kind, run in groupby(items, type):
        if issubclass(kind, Sentence):
            yield from run
            continue
        if issubclass(kind, str):
            paragraphs = (
                " ".join(normalize("NFC", text.translate(INVISIBLE)).split()) for text in run
            )
            run = _load(model).pipe(filter(None, paragraphs), batch_size=64)
        elif not hasattr(kind, "sents"):
            raise MutatisError(f"cannot rewrite a list of {kind.__name__}; {_SOURCES}")
        for document in run:
            if not getattr(document, "doc", document).has_annotation("DEP"):
                raise MutatisError("this spaCy Doc has no parse; make it with a full pipeline")
            yield from (_sentence(span, next(positions)) for span in document.sents)


def parse_text_file(
    path: Path, model: str, skipped: Counter[str] | None = None
) -> Iterator[Sentence]:
    """Parse a file that has a sentence or a paragraph on each line."""
    return parse_text(_lines(Path(path), skipped), model)


def parse_text(texts: str | Iterable[str], model: str = "es_core_news_md") -> Iterator[Sentence]:
    """Split and parse texts with a spaCy pipeline, given by name or folder."""
    return _parsed([texts] if isinstance(texts, str) else texts, model)


def _lines(path: Path, skipped: Counter[str] | None) -> Iterator[str]:
    for number, line in read_lines(path):
        if line.count("\t") == 9 and line[0].isdigit():
            raise MutatisError(f"{path}, line {number}: this is CoNLL-U; name the file .conllu")
        if len(line) <= MAX_LINE_LENGTH:
            yield line
        elif skipped is None:
            raise MutatisError(f"{path}, line {number}: over {MAX_LINE_LENGTH:,} characters")
        else:
            skipped[f"line of over {MAX_LINE_LENGTH:,} characters"] += 1


def _load(model: str) -> Any:
    try:
        import spacy
    except ImportError as error:
        raise MutatisError(
            f"plain text needs spaCy ({error}): install mutatis with its [spacy] extra, "
            "or give CoNLL-U"
        ) from None
    try:
        pipeline = spacy.load(model, exclude=["ner"])
    except OSError:
        raise MutatisError(
            f"spaCy has no pipeline {model!r}; install it with: python -m spacy download NAME"
        ) from None
    if not pipeline.has_pipe("parser"):
        raise MutatisError(f"the spaCy pipeline {model!r} has no dependency parser")
    return pipeline


def _sentence(span: Any, position: int) -> Sentence:
    words = tuple(
        Word(
            id=token.i - span.start + 1,
            form=token.text.strip(),
            lemma=token.lemma_ or "_",
            upos=token.pos_ or "X",
            xpos="_",
            feats=parse_feats(str(token.morph)),
            head=0 if token.head == token else token.head.i - span.start + 1,
            deprel="root" if token.head == token else token.dep_,
            misc="_" if token.whitespace_ or token == span[-1] else "SpaceAfter=No",
        )
        for token in span
    )
    tokens = tuple(Token(word.id, word.id, word.form, word.misc) for word in words)
    text, starts = lay_out(tokens, span.text.strip())
    return Sentence(default_sent_id(position, text), text, words, tokens, starts)
