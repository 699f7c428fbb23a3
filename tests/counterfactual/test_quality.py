"""The rewriter on real data, and on trees that are wrong in every way."""

import random
from dataclasses import replace

import pytest

from benchmarks.rewriting.quality import against_gold, apply_changes, on_treebank
from mutatis.corpus.treebank import format_sentence, read_treebank
from mutatis.counterfactual import augment
from mutatis.counterfactual.languages import load_language
from mutatis.counterfactual.rewriter import Rewrite, rewrite_nouns
from mutatis.errors import MutatisError
from tests.counterfactual.test_spanish import CASES
from tests.counterfactual.trees import parse, read

GSD = "data/UD_Spanish-GSD/es_gsd-ud-dev.conllu"


def test_gate(shared):
    scores = against_gold(read_treebank(shared / "reference/gate/es-dev.conllu"), "es")
    assert scores["precision"].share >= 0.97
    assert scores["coverage"].share >= 0.88


@pytest.mark.parametrize("feature", ["gender", "number"])
def test_identities_on_a_treebank(shared, feature):
    scores = dict(on_treebank(list(read_treebank(shared / GSD)), feature, "es"))
    assert scores["flipping twice restores"].share >= 0.99
    assert scores["equal outside the changes"].share == 1


@pytest.mark.parametrize("path", ["UD_French-GSD/fr_gsd", "UD_Italian-ISDT/it_isdt"])
def test_another_language_is_an_error(shared, path):
    with pytest.raises(MutatisError, match="is not in Spanish"):
        next(augment(shared / f"data/{path}-ud-test.conllu", "gender"))


def test_scrambled_annotation_gives_sound_records_or_rejections():
    generator = random.Random(0)
    sentences = [parse(case.values[1])[0] for case in CASES]
    words = [word for sentence in sentences for word in sentence.words]
    rewrites = []
    for sentence in sentences * 20:
        scrambled = _scramble(sentence, words, generator)
        for feature in ("gender", "number"):
            results = rewrite_nouns(scrambled, feature, load_language("es"))
            rewrites += [result for result in results if isinstance(result, Rewrite)]
    assert len(rewrites) > 500
    assert all(apply_changes(r.pair) == r.pair.counterfactual for r in rewrites)
    written = read("".join(format_sentence(r.sentence()) for r in rewrites))
    assert [sentence.text for sentence in written] == [r.pair.counterfactual for r in rewrites]


def _scramble(sentence, pool, generator):
    """Keep the words, but give them a random tree, and some of them random tags."""
    order = generator.sample(range(1, len(sentence.words) + 1), len(sentence.words))
    heads = {word: generator.choice(order[:place] or [0]) for place, word in enumerate(order)}
    words = []
    for word in sentence.words:
        donor = generator.choice(pool) if generator.random() < 0.3 else word
        words.append(word._replace(head=heads[word.id], upos=donor.upos, deprel=donor.deprel))
    return replace(sentence, words=tuple(words))
