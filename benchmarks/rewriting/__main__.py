"""Measure the rewriter on GATE and on treebanks."""

import argparse
import random
import sys
from pathlib import Path

from benchmarks.rewriting import apertium, quality, snapshot, speed
from benchmarks.rewriting.audit import marked
from benchmarks.rewriting.treebanks import TREEBANKS
from mutatis.corpus.pairs import VALUES
from mutatis.corpus.sources import fetch
from mutatis.corpus.treebank import read_treebank
from mutatis.counterfactual import augment
from mutatis.errors import MutatisError

GATE = Path(__file__).resolve().parents[3] / "shared" / "reference" / "gate"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rewriting", description=__doc__)
    parser.add_argument("--language", default="es", choices=TREEBANKS)
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--gate", type=Path, help="CoNLL-U with '# focus' and '# counterfactual'")
    parser.add_argument("--lefff", type=Path, help="a .mlex file, in place of Apertium")
    parser.add_argument("--errors", action="store_true", help="list every miss")
    parser.add_argument("--no-speed", action="store_true", help="skip speed and memory")
    parser.add_argument("--baseline", type=Path, help="the src folder of a version to time too")
    parser.add_argument("--show", choices=VALUES, help="only print random pairs, changes marked")
    parser.add_argument("--save", type=Path, help="only save every result, and count the rules")
    parser.add_argument("--size", type=int, default=200, help="pairs to show")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    paths = {
        repository: fetch(repository, f"{stem}-ud-{args.split}.conllu")
        for repository, stem in TREEBANKS[args.language].items()
    }
    if args.save:
        snapshot.save(paths.values(), args.language, args.save)
        return

    if args.show:
        pairs = [
            p for path in paths.values() for p in augment(path, args.show, language=args.language)
        ]
        for pair in random.Random(args.seed).sample(pairs, min(args.size, len(pairs))):
            print(pair.sent_id, marked(pair))
        return

    def show(name, score):
        print(f"{name:<68}{score.share:6.3f}  ({score.hits:,} of {score.total:,})", flush=True)
        for miss in score.misses if args.errors else ():
            print("    ", miss)

    gate = args.gate or GATE / f"{args.language}-dev.conllu"
    if args.gate or gate.exists():
        for name, score in quality.against_gold(read_treebank(gate), args.language).items():
            show(f"GATE {name}", score)
    else:
        print(f"GATE skipped: there is no {gate}")
    analyser = args.lefff or apertium.find_analyser(args.language)
    if not analyser:
        print("Apertium skipped: install Debian's lttoolbox and the language's apertium pair")
    for repository, path in paths.items():
        sentences = list(read_treebank(path))
        for feature in VALUES:
            for name, score in quality.on_treebank(sentences, feature, args.language, analyser):
                show(f"{repository} {feature}: {name}", score)
    if not args.no_speed:
        speed.report(next(iter(paths.values())), args.language, args.baseline)


if __name__ == "__main__":
    try:
        main()
    except MutatisError as error:
        sys.exit(f"error: {error}")
