"""Whether the direction of gender at a German noun is the same in all four cases.

    python benchmarks/german_cases.py google-bert/bert-base-multilingual-cased

It takes every gender pair of German GSD whose noun has an annotated case, at the last layer.
"""

import sys
from itertools import combinations

import numpy as np

import mutatis
from mutatis.corpus.grouping import sentence_ids
from mutatis.data.corpora import CorpusSpec
from mutatis.data.features import extract
from mutatis.effects.estimators import class_halves, cosine_interval, estimate

CASES = ("Nom", "Acc", "Dat", "Gen")


def pairs_with_cases() -> tuple[list[mutatis.Pair], np.ndarray]:
    files = CorpusSpec.named("german_gsd").locate("gender")
    pairs, cases = [], []
    for path in (*files.train, *files.test):
        sentences = {each.sent_id: each for each in mutatis.read_treebank(path)}
        for pair in mutatis.augment(path, "gender", language="de"):
            pairs.append(pair)
            cases.append(sentences[pair.sent_id].words[pair.focus - 1].feats.get("Case", ""))
    return pairs, np.array(cases)


def main(name: str) -> None:
    pairs, cases = pairs_with_cases()
    encoder = mutatis.FrozenEncoder(mutatis.ModelSpec(name).load_sealed())
    sentences = sentence_ids(pairs)
    classes = np.unique(cases, return_inverse=True)[1] * 2 + [pair.label for pair in pairs]
    halved = class_halves(classes, sentences, 0)
    estimates = {}
    for case in CASES:
        rows = np.flatnonzero(cases == case)
        (words,) = extract(encoder, [[pairs[row] for row in rows]], "focus")
        groups = sentences[rows[words.rows]]
        estimates[case] = estimate(words.batches(-1), words.labels, groups, halved).paired
        print(f"{case}: {len(groups)} pairs")
    for first, second in combinations(CASES, 2):
        found = cosine_interval(estimates[first], estimates[second])
        print(f"{first} and {second}: {found.value:.2f} [{found.low:.2f}, {found.high:.2f}]")


if __name__ == "__main__":
    main(sys.argv[1])
