"""`mutatis augment`: write the counterfactuals of a treebank or of plain text."""

import argparse
import gc
import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from mutatis.console import notify, progress
from mutatis.corpus.pairs import VALUES
from mutatis.corpus.sentence import Sentence
from mutatis.corpus.treebank import format_sentence
from mutatis.counterfactual.rejection import Rejection
from mutatis.counterfactual.rewriter import Rewrite
from mutatis.counterfactual.stream import rewrite_treebank
from mutatis.errors import MutatisError
from mutatis.files import atomic_path

_FORMATS = (".jsonl", ".conllu")
# At Python's default of 700, the collector goes through each tree several times while it is in use.
_ALLOCATIONS_PER_COLLECTION = 10_000
_to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a CoNLL-U file, or plain text (.txt; needs spaCy)")
    parser.add_argument("--feature", required=True, choices=list(VALUES), help="what to flip")
    parser.add_argument("--language", default="es", help="es (default), fr, it, or a folder")
    parser.add_argument("--strict", action="store_true", help="only pairs likely to be natural")
    parser.add_argument("--judge", metavar="MODEL", help="a masked model, to sift number pairs")
    parser.add_argument("--explain", action="store_true", help="print what decided each noun")
    parser.add_argument("--out", type=Path, help="a .jsonl or .conllu file")
    parser.add_argument("--lexicon", type=Path, help="more person nouns: 'masculine feminine' rows")
    parser.add_argument(
        "--skip-malformed", action="store_true", help="count malformed sentences instead of failing"
    )
    parser.add_argument(
        "--no-originals", action="store_true", help="write only the counterfactuals to .conllu"
    )
    parser.add_argument(
        "--spacy-model", help="read the file as plain text, with this spaCy pipeline or folder"
    )


def run(args: argparse.Namespace) -> None:
    if args.out is None and not args.explain:
        raise MutatisError("give --out, a .jsonl or .conllu file, or --explain")
    suffix = args.out.suffix.lower() if args.out else ""
    if args.out and suffix not in _FORMATS:
        raise MutatisError(f"--out must end in {' or '.join(_FORMATS)}, but is {args.out}")
    if args.out and args.out.resolve() in (p.resolve() for p in (args.file, args.lexicon) if p):
        raise MutatisError(f"--out would overwrite the input, {args.out}")
    judge = None
    if args.judge:
        from mutatis.models.judge import Judge  # the only use of torch here

        judge = Judge.named(args.judge)
    rejections: Counter[str] = Counter()
    results = rewrite_treebank(
        args.file,
        args.feature,
        language=args.language,
        lexicon=args.lexicon,
        skip_malformed=args.skip_malformed,
        rejections=rejections,
        spacy_model=args.spacy_model,
        strict=args.strict,
        judge=judge,
    )
    sentences = pairs = 0
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    with (
        atomic_path(args.out) if args.out else nullcontext(os.devnull) as scratch,
        open(scratch, "w", encoding="utf-8", newline="\n") as out,
    ):
        for sentence, found in progress(results, description="Rewriting", unit=" sentences"):
            rewrites = [each for each in found if isinstance(each, Rewrite)]
            if args.explain:
                print(f"# {sentence.sent_id}: {sentence.text}", *map(_explained, found), sep="\n")
            sentences, pairs = sentences + 1, pairs + len(rewrites)
            if suffix == ".jsonl":
                out.writelines(_json_lines(rewrites))
            elif suffix:
                out.writelines(_conllu(sentence, rewrites, args.no_originals))
        if not pairs and args.out:
            reasons = ", ".join(f"{reason}: {count}" for reason, count in rejections.most_common())
            raise MutatisError(
                f"{args.file} has no noun whose {args.feature} can change ({reasons or 'no nouns'})"
            )
    made = f"{pairs:,} {args.feature} pairs from {sentences:,} sentences"
    notify(f"Wrote {made} to {args.out}" if args.out else f"Found {made}")
    if rejections:
        notify("Left out:")
        for reason, count in rejections.most_common():
            notify(f"{count:>9,}  {reason}")


def _explained(result: Rewrite | Rejection) -> str:
    if isinstance(result, Rewrite):
        words = (f"{old or '∅'} → {new or '∅'} ({role})" for old, new, role in result.agreement())
        pair = result.pair
        return f"  {pair.words('focus')[0]}: {pair.counterfactual}\n    {', '.join(words)}"
    where = f"by {result.rule} at {result.word!r} ({result.reason})"
    return f"  {result.noun}: no pair, {where}. {result.why}"


def _json_lines(rewrites: list[Rewrite]) -> Iterator[str]:
    for rewrite in rewrites:
        yield _to_json(rewrite.pair.to_dict()) + "\n"


def _conllu(original: Sentence, rewrites: list[Rewrite], no_originals: bool) -> Iterator[str]:
    if no_originals:  # these declare something for the rest of the file
        yield from (f"# {line}\n" for line in original.comments if line.startswith("global."))
    else:
        yield format_sentence(original)
    for rewrite in rewrites:
        yield format_sentence(rewrite.sentence())
