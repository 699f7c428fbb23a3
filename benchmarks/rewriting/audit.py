"""Draw a blind sample of pairs from the held-out sentences, or score its labels: see audit.md."""

import argparse
import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean

from benchmarks.rewriting import speed
from benchmarks.rewriting.treebanks import TREEBANKS, half
from mutatis.corpus.pair_files import read_pairs
from mutatis.corpus.pairs import VALUES
from mutatis.corpus.treebank import format_sentence
from mutatis.counterfactual import augment
from mutatis.errors import MutatisError
from mutatis.files import read_lines, write_text

LABELS = ("N", "O", "U")
DROPPED_PER_PAIR = 0.2  # rows of pairs that only the baseline makes, for each row of ours


def marked(pair):
    text = pair.counterfactual
    for change in reversed(pair.changes):
        start, end = change.after
        text = f"{text[:start]}[{pair.text[slice(*change.before)]}→{text[start:end]}]{text[end:]}"
    return text


def baseline_pairs(sentences, feature, language, version):
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "in.conllu"), Path(folder, "out.jsonl")
        write_text(source, "".join(map(format_sentence, sentences)))
        speed.measure((source, "--feature", feature, "--language", language, "--out", out), version)
        return read_pairs(out)


def sample(sentences, feature, language, args, generator):
    """Rows for the sheet, and the sizes of the sets that they are drawn from."""
    made = {pair.texts: pair for pair in augment(sentences, feature, language=language)}
    strict = {pair.texts for pair in augment(sentences, feature, language=language, strict=True)}
    earlier = baseline_pairs(sentences, feature, language, args.baseline) if args.baseline else []
    earlier = {pair.texts: pair for pair in earlier}
    dropped = [pair for texts, pair in earlier.items() if texts not in made]
    chosen = generator.sample(list(made.values()), min(args.size, len(made)))
    chosen += generator.sample(dropped, min(round(args.size * DROPPED_PER_PAIR), len(dropped)))
    rows = [
        {
            "text": marked(pair),
            "feature": feature,
            "sent_id": pair.sent_id,
            "default": pair.texts in made,
            "strict": pair.texts in strict,
        }
        for pair in chosen
    ]
    kept = len(earlier) - len(dropped)
    return rows, {"made": len(made), "strict": len(strict), "kept": kept, "dropped": len(dropped)}


def draw(args):
    generator, key = random.Random(args.seed), {}
    for language in args.language or TREEBANKS:
        sentences, rows, sizes = half(language, "held-out"), [], {}
        for feature in VALUES:
            more, sizes[feature] = sample(sentences, feature, language, args, generator)
            rows += more
        generator.shuffle(rows)
        sheet = "".join(f"{number}\t{row.pop('text')}\n" for number, row in enumerate(rows, 1))
        write_text(args.folder / f"{language}.tsv", sheet)
        key[language] = {"sizes": sizes, "rows": rows}
        print(language, len(rows), "rows, from", sizes)
    write_text(args.folder / "key.json", json.dumps(key))


def read_labels(path, count):
    labels = dict(line.split()[:2] for _, line in read_lines(path) if len(line.split()) > 1)
    for number in range(1, count + 1):
        if labels.get(str(number)) not in LABELS:
            raise MutatisError(f"{path}: row {number} needs one of {', '.join(LABELS)}")
    return [labels[str(number)] for number in range(1, count + 1)]


def shares(rows):
    counts = Counter(row["label"] for row in rows)
    return [counts[label] / max(len(rows), 1) for label in LABELS]


def summary(rows):
    return " / ".join(f"{100 * share:.1f}" for share in shares(rows)) + f" of {len(rows)}"


def naturals(rows, sizes):
    """Estimates of how many of the baseline's natural pairs are still made, and how many not."""
    kept, dropped = ([row for row in rows if row["default"] is side] for side in (True, False))
    return sizes["kept"] * shares(kept)[0], sizes["dropped"] * shares(dropped)[0]


def score(args):
    key, everything, kept, lost = json.loads((args.folder / "key.json").read_text()), [], 0, 0
    print("natural / odd / ungrammatical, in %")
    for language, part in key.items():
        labels = read_labels(args.folder / f"{language}.labels.tsv", len(part["rows"]))
        rows = [row | {"label": label} for row, label in zip(part["rows"], labels, strict=True)]
        for feature, sizes in part["sizes"].items():
            still, gone = naturals([row for row in rows if row["feature"] == feature], sizes)
            kept, lost = kept + still, lost + gone
        report(language, rows)
        everything += rows
    report("all", everything)
    if kept:
        print(f"the baseline's natural pairs that are still made: {kept / (kept + lost):.3f}")


def report(name, rows):
    for mode in ("default", "strict"):
        made = [row for row in rows if row[mode]]
        parts = {x: [row for row in made if row["feature"] == x] for x in VALUES}
        each = "; ".join(f"{feature} {summary(part)}" for feature, part in parts.items())
        balanced = mean(shares(part)[0] for part in parts.values())
        print(f"{name} {mode}: {summary(made)} ({each}; natural, features alike {balanced:.1%})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["draw", "score"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--language", action="append", choices=TREEBANKS, help="by default, all")
    parser.add_argument("--size", type=int, default=100, help="for each language and feature")
    parser.add_argument("--baseline", type=Path, help="the src folder of an earlier version")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    (draw if args.action == "draw" else score)(args)


if __name__ == "__main__":
    try:
        main()
    except MutatisError as error:
        sys.exit(f"error: {error}")
