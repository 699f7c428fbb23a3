"""Plain text to parsed sentences, with the optional spaCy."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import count, groupby, tee
from pathlib import Path
from typing import Any, NamedTuple

from mutatis.corpus.markup import placed, strip_markup
from mutatis.corpus.sentence import Sentence, Token, Word, lay_out
from mutatis.corpus.treebank import default_sent_id, parse_feats, read_treebank
from mutatis.errors import MutatisError
from mutatis.files import read_lines

MAX_LINE_LENGTH = 20_000
# The pipelines were trained on straight apostrophes, and take a curly one for punctuation.
_STRAIGHT = str.maketrans("‘’ʼ´", "''''")
_AS_WRITTEN = "mutatis.text"
_SOURCES = "give a .conllu or .txt file, a text, or a list of texts or of spaCy Docs"


class Parser(NamedTuple):
    """A spaCy pipeline, by name or folder. With `entities`, it marks the names of people."""

    model: str
    entities: bool = False

    def documents(self, texts: Iterable[str]) -> Iterator[Any]:
        """Parsed without their markup, which `markup.placed` gives back to the sentences."""
        plain = (strip_markup(text)[0].rstrip() for text in texts)
        shown = ((text.translate(_STRAIGHT), text) for text in plain)
        for document, text in _load(*self).pipe(shown, as_tuples=True, batch_size=64):
            document.user_data[_AS_WRITTEN] = text
            yield document


def sentences_of(
    source: Any, parser: Parser, is_plain: bool, skipped: Counter[str], skip_malformed: bool
) -> tuple[str, Iterator[Sentence]]:
    """A name for the source, and its sentences. With `is_plain`, any file is plain text."""
    # A text ends in punctuation or has spaces, and a path in a suffix.
    is_path = isinstance(source, str) and (
        os.path.exists(source) or re.fullmatch(r".*\.(conllu?|txt|gz)|\S*[/.]\w+", source, re.I)
    )
    if is_path or isinstance(source, os.PathLike):
        path = Path(source).expanduser()
        if is_plain or is_text_file(path):
            return str(source), _parsed(_lines(path, skipped), parser)
        return str(source), read_treebank(path, skipped=skipped if skip_malformed else None)
    if isinstance(source, str | Sentence) or hasattr(source, "sents"):
        source = source.splitlines() if isinstance(source, str) else [source]
    if not isinstance(source, Iterable) or hasattr(source, "columns") or isinstance(source, dict):
        raise MutatisError(f"cannot rewrite a {type(source).__name__}; {_SOURCES}")
    return "the input", _parsed(source, parser)


def is_text_file(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(".txt")


def _parsed(items: Iterable[Any], parser: Parser) -> Iterator[Sentence]:
    positions = count(1)
    for kind, run in groupby(items, type):
        if issubclass(kind, Sentence):
            yield from run
        elif issubclass(kind, str):
            texts, to_parse = tee(run)
            for text, document in zip(texts, parser.documents(to_parse), strict=True):
                yield from (each for each, *_ in placed(_sentences(document, positions), text))
        elif hasattr(kind, "sents"):
            for document in run:
                yield from _sentences(document, positions)
        else:
            raise MutatisError(f"cannot rewrite a list of {kind.__name__}; {_SOURCES}")


def _sentences(document: Any, positions: Iterator[int]) -> list[Sentence]:
    if len(document) and not getattr(document, "doc", document).has_annotation("DEP"):
        raise MutatisError("this spaCy Doc has no parse; make it with a full pipeline")
    return [as_sentence(span, next(positions)) for span in document.sents]


def parse_text(texts: str | Iterable[str], model: str = "es_core_news_md") -> Iterator[Sentence]:
    """Split and parse texts with a spaCy pipeline, given by name or folder."""
    return _parsed([texts] if isinstance(texts, str) else texts, Parser(model))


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


@lru_cache(1)
def _load(model: str, entities: bool) -> Any:
    try:
        import spacy
    except ImportError as error:
        raise MutatisError(
            f"plain text needs spaCy ({error}): install mutatis with its [spacy] extra, "
            "or give CoNLL-U"
        ) from None
    try:
        pipeline = spacy.load(model, exclude=[] if entities else ["ner"])
    except OSError:
        raise MutatisError(
            f"spaCy has no pipeline {model!r}; install it with:"
            f" python -m spacy download {shlex.quote(str(model))}"
        ) from None
    if not pipeline.has_pipe("parser"):
        raise MutatisError(f"the spaCy pipeline {model!r} has no dependency parser")
    return pipeline


def as_sentence(span: Any, position: int) -> Sentence:
    written = span.doc.user_data.get(_AS_WRITTEN) or span.doc.text
    words = tuple(
        Word(
            id=token.i - span.start + 1,
            form=written[token.idx : token.idx + len(token)].strip(),
            lemma=token.lemma_ or "_",
            upos=token.pos_ or "X",
            xpos="_",
            feats=parse_feats(str(token.morph)),
            head=0 if token.head == token else token.head.i - span.start + 1,
            deprel="root" if token.head == token else token.dep_,
            misc=_misc(token, span),
        )
        for token in span
    )
    tokens = tuple(Token(word.id, word.id, word.form, word.misc) for word in words)
    text, starts = lay_out(tokens, written[span.start_char : span.end_char].strip())
    return Sentence(default_sent_id(position, text), text, words, tokens, starts)


def _misc(token: Any, span: Any) -> str:
    marks = ["SpaceAfter=No"] * (not token.whitespace_ and token != span[-1])
    if token.ent_type_ and token.pos_ == "PROPN":
        marks.insert(0, "Animacy=Hum" if token.ent_type_.startswith("PER") else "Animacy=Nhum")
    return "|".join(marks) or "_"
