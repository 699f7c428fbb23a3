"""Whole-sentence rewrites against MT-GenEval's (Currey et al.), masculine to feminine."""

import argparse

from mutatis.corpus.markup import placed
from mutatis.corpus.plain_text import Parser, as_sentence
from mutatis.corpus.sources import fetch
from mutatis.counterfactual import Rejection
from mutatis.counterfactual.stream import Rewriter

HALVES = {"work": 0, "report": 1}  # the rules were written on the even lines


def references(language, half):
    """The pairs whose sides differ, and by at most one word in length."""
    suffix = f"en_{language.replace('en', 'es')}.{language}"
    paths = (
        fetch(
            "machine-translation-gender-eval",
            f"data/sentences/dev/geneval-sentences-{side}-dev.{suffix}",
        )
        for side in ("masculine", "feminine")
    )
    sides = ([" ".join(x.split()) for x in p.read_text("utf-8").splitlines()] for p in paths)
    pairs = list(zip(*sides, strict=True))[HALVES[half] :: 2]
    return [(a, b) for a, b in pairs if a != b and abs(len(a.split()) - len(b.split())) <= 1]


def parsed(texts, language):
    parser = Parser(Rewriter("gender", language).rules.spacy_model, entities=True)
    documents = zip(texts, parser.documents(texts), strict=True)
    return [
        [each for each, *_ in placed([as_sentence(span, 0) for span in doc.sents], text)]
        for text, doc in documents
    ]


def rewritten(text, sentences, rewriter):
    for sentence in sentences:
        (result,) = rewriter.results(sentence)
        if not isinstance(result, Rejection):
            text = text.replace(*result.pair.texts, 1)
    return text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--language", default="en")
    parser.add_argument("--half", default="report", choices=HALVES)
    parser.add_argument("--misses", action="store_true", help="print the original, ours and theirs")
    args = parser.parse_args()
    pairs = references(args.language, args.half)
    trees = parsed([text for text, _ in pairs], args.language)
    for keep in (False, True):
        rewriter = Rewriter("gender", args.language, scope="sentence", to="Fem", keep_plurals=keep)
        ours = [
            rewritten(text, each, rewriter) for (text, _), each in zip(pairs, trees, strict=True)
        ]
        misses = [(a, x, b) for (a, b), x in zip(pairs, ours, strict=True) if x != b]
        share = 1 - len(misses) / len(pairs)
        print(f"{args.language}, keep_plurals={keep}: {share:.3f} of {len(pairs)}")
        for miss in misses if args.misses and not keep else ():
            print(*miss, sep="\t")


if __name__ == "__main__":
    main()
