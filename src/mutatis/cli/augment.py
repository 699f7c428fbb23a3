"""`mutatis augment`: write the counterfactuals of a treebank, of plain text or of a table."""

import argparse
import gc
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from mutatis.console import notify, progress
from mutatis.corpus.plain_text import is_text_file
from mutatis.corpus.row_files import Row, read_rows, write_rows
from mutatis.corpus.sentence import Sentence
from mutatis.corpus.treebank import format_sentence
from mutatis.counterfactual.languages import load_language
from mutatis.counterfactual.rejection import Rejection
from mutatis.counterfactual.rewriter import Rewrite
from mutatis.counterfactual.rows import Rewritten, rewrite_rows
from mutatis.counterfactual.stream import Rewriter, rewrite_treebank
from mutatis.errors import MutatisError
from mutatis.files import atomic_path

_CORPUS_FORMATS = (".txt", ".csv", ".tsv", ".parquet")
_FORMATS = (".jsonl", ".conllu", *_CORPUS_FORMATS)
_MARKS = ("is_counterfactual", "source_row")
# At Python's default of 700, the collector goes through each tree several times while it is in use.
_COLLECTOR_THRESHOLDS = (2000, 50, 100)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, flag = parser.add_argument, "store_true"
    add("file", type=Path, help="a CoNLL-U file, or with spaCy plain text (.txt) or a table")
    add("--feature", required=True, help="what to flip: gender or number")
    add("--language", default="es", help="es (default), de, en, fr, it, pt, or a folder")
    add("--out", type=Path, help="pairs: .jsonl, .conllu; a corpus: .txt, .csv, .tsv, .parquet")
    add("--scope", default="noun", choices=["noun", "sentence"], help="one noun, or every person")
    add("--to", type=str.title, help="only change towards this value, such as Fem")
    add("--keep-plurals", action=flag, help="with --scope sentence, leave masculine plurals")
    add("--strict", action=flag, help="only pairs likely to be natural")
    add("--judge", metavar="MODEL", help="a masked model, to sift number pairs")
    add("--explain", action=flag, help="print what decided each noun")
    add("--text-column", metavar="NAME", help="the file is a table, JSON Lines or Parquet")
    add("--corpus", action=flag, help="write every row and its counterfactuals to .jsonl too")
    add("--processes", type=int, default=1, metavar="N", help="to parse a table or corpus in")
    add("--lexicon", type=Path, help="more person nouns: 'masculine feminine' rows")
    add("--skip-malformed", action=flag, help="count malformed sentences instead of failing")
    add("--no-originals", action=flag, help="leave the originals out of .conllu or a corpus")
    add("--spacy-model", help="read the file as plain text, with this spaCy pipeline or folder")


def run(args: argparse.Namespace) -> None:
    suffix = args.out.suffix.lower() if args.out else ""
    args.corpus |= suffix in _CORPUS_FORMATS
    by_row = bool(args.text_column) or (
        args.corpus and (args.spacy_model or is_text_file(args.file))
    )
    _check(args, suffix, by_row)
    judge = None
    if args.judge and not load_language(args.language).feature(args.feature).of_persons:
        from mutatis.models.judge import Judge  # the only use of torch here

        judge = Judge.named(args.judge)
    choices = args.language, args.lexicon, args.strict, judge or args.judge, args.scope, args.to
    job = _Job(args, Rewriter(args.feature, *choices, args.keep_plurals))
    gc.set_threshold(*_COLLECTOR_THRESHOLDS)
    if suffix == ".conllu":
        with (
            atomic_path(args.out) as scratch,
            open(scratch, "w", encoding="utf-8", newline="\n") as out,
        ):
            out.writelines(text for each in job.sentences() for text in _conllu(*each, args))
    elif args.out:
        column, rows = job.rows() if by_row else ("text", job.sentences_as_rows())
        records = _corpus(rows, column, args) if args.corpus else _pairs(rows, column, by_row)
        write_rows(args.out, records, column, args.file)
    else:
        for _ in job.sentences():
            pass
    job.report("rows" if by_row else "sentences")


def _check(args: argparse.Namespace, suffix: str, by_row: bool) -> None:
    if args.out is None and not args.explain:
        raise MutatisError("give --out, a .jsonl or .conllu file, or --explain")
    if args.out and suffix not in _FORMATS:
        raise MutatisError(f"--out must end in {' or '.join(_FORMATS)}, but is {args.out}")
    if args.out and args.out.resolve() in (p.resolve() for p in (args.file, args.lexicon) if p):
        raise MutatisError(f"--out would overwrite the input, {args.out}")
    if (by_row or args.corpus) and (suffix == ".conllu" or args.explain):
        raise MutatisError("a table or a corpus takes neither --explain nor a .conllu --out")
    if args.processes < 1:
        raise MutatisError("--processes must be at least 1")
    if args.processes > 1 and (args.judge or not by_row):
        raise MutatisError("--processes is for --text-column or a corpus of text, with no --judge")
    is_table = args.file.suffix.lower() in (".csv", ".tsv", ".jsonl", ".parquet")
    if is_table and not args.text_column:
        raise MutatisError(f"{args.file} is a table; name its text with --text-column")


class _Job:
    """Streams the input, and counts."""

    def __init__(self, args: argparse.Namespace, rewriter: Rewriter) -> None:
        self.args, self.rewriter = args, rewriter
        self.rejections: Counter[str] = Counter()
        self.read = self.unchanged = self.pairs = 0

    def sentences(self) -> Iterator[tuple[Sentence, list[Rewrite]]]:
        args = self.args
        results = rewrite_treebank(
            args.file, self.rewriter, args.skip_malformed, self.rejections, args.spacy_model
        )
        for sentence, found in progress(results, description="Rewriting", unit=" sentences"):
            if args.explain:
                print(f"# {sentence.sent_id}: {sentence.text}", *map(_explained, found), sep="\n")
            rewrites = [each for each in found if isinstance(each, Rewrite)]
            self._count(len(rewrites))
            yield sentence, rewrites
        self._require_pairs()

    def sentences_as_rows(self) -> Iterator[tuple[Row, Rewritten]]:
        for sentence, rewrites in self.sentences():
            pairs = [each.pair for each in rewrites]
            row = {"sent_id": sentence.sent_id, "text": sentence.text, **sentence.labels}
            yield row, Rewritten(pairs, [pair.counterfactual for pair in pairs], [])

    def rows(self) -> tuple[str, Iterator[tuple[Row, Rewritten]]]:
        args = self.args
        column, rows = read_rows(args.file, args.text_column)
        options = self.rewriter, args.spacy_model, self.rejections, args.processes

        def counted() -> Iterator[tuple[Row, Rewritten]]:
            results = rewrite_rows(rows, column, *options)
            for row, result in progress(results, description="Rewriting", unit=" rows"):
                self._count(len(result.pairs))
                yield row, result
            self._require_pairs()

        return column, counted()

    def report(self, unit: str) -> None:
        made = f"{self.pairs:,} {self.args.feature} pairs from {self.read:,} {unit}"
        notify(f"Wrote {made} to {self.args.out}" if self.args.out else f"Found {made}")
        if self.args.corpus:
            notify(f"{self.unchanged:,} {unit} have no counterfactual.")
        if self.rejections:
            notify("Left out:")
            for reason, count in self.rejections.most_common():
                notify(f"{count:>9,}  {reason}")

    def _count(self, pairs: int) -> None:
        self.read, self.pairs = self.read + 1, self.pairs + pairs
        self.unchanged += not pairs

    def _require_pairs(self) -> None:
        args = self.args
        if not self.read or (
            args.out and not self.pairs and (args.no_originals or not args.corpus)
        ):
            reasons = ", ".join(f"{reason}: {n}" for reason, n in self.rejections.most_common())
            raise MutatisError(
                f"{args.file} has no noun whose {args.feature} can change ({reasons or 'no nouns'})"
            )


def _pairs(rows: Iterable[tuple[Row, Rewritten]], column: str, by_row: bool) -> Iterator[Row]:
    for row, result in rows:
        labels = {name: cell for name, cell in row.items() if by_row and name != column}
        for pair in result.pairs:
            yield (replace(pair, extra=labels) if labels else pair).to_dict()


def _corpus(
    rows: Iterable[tuple[Row, Rewritten]], column: str, args: argparse.Namespace
) -> Iterator[Row]:
    for number, (row, result) in enumerate(rows):
        if taken := [name for name in _MARKS if name in row]:
            raise MutatisError(f"{args.file} already has the column {taken[0]}; rename or drop it")
        if not args.no_originals:
            yield row | dict(zip(_MARKS, (False, number), strict=True))
        for text in result.texts:
            yield row | {column: text} | dict(zip(_MARKS, (True, number), strict=True))


def _explained(result: Rewrite | Rejection) -> str:
    if isinstance(result, Rewrite):
        words = (
            f"{x.old.lower() or '∅'} → {x.new.lower() or '∅'} ({x.role})"
            for x in result.agreement()
        )
        pair = result.pair
        return f"  {pair.words('focus')[0]}: {pair.counterfactual}\n    {', '.join(words)}"
    where = f"by {result.rule} at {result.word!r} ({result.reason})"
    return f"  {result.noun}: no pair, {where}. {result.why}"


def _conllu(original: Sentence, rewrites: list[Rewrite], args: argparse.Namespace) -> Iterator[str]:
    if args.no_originals:  # these declare something for the rest of the file
        yield from (f"# {line}\n" for line in original.comments if line.startswith("global."))
    else:
        yield format_sentence(original)
    for rewrite in rewrites:
        yield format_sentence(rewrite.sentence())
