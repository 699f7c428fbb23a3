"""Settling a test by a word's labels changes no answer."""

from itertools import islice

import pytest

from mutatis.corpus.treebank import read_treebank
from mutatis.counterfactual.context import Context
from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.languages import load_language
from mutatis.counterfactual.rewriter import read_tree
from mutatis.counterfactual.rules.conditions import CHILDREN
from mutatis.counterfactual.tree import RELATION_BITS
from mutatis.data.corpora import SAMPLE


@pytest.mark.parametrize("stage", ["tags", "phrases", "focus", "countable", "antecedent"])
def test_a_settled_test_answers_as_the_whole_one(stage):
    language, matches, settled = load_language("es"), 0, 0
    rules = [each for each in language.rules._compiled.values() if each.rule.stage == stage]
    for sentence in islice(read_treebank(SAMPLE), 40):
        tree = read_tree(sentence, language)
        for word in tree.nodes:
            relations = {child.relation for child in word.children}
            assert word.child_relations == sum(RELATION_BITS[each] for each in relations)
            context = Context(language, Draft(tree, word, language.inflection, "Sing"))
            labels = {name: getattr(word, name) for name in ("upos", "relation", "form", "lemma")}
            labels |= {CHILDREN: relations, "head.upos": word.head and word.head.upos}
            given = word, word, context
            for _, when, find in rules:
                left = when.given(labels)
                expected = list((when.function(*given) and find(*given)) or ())
                assert list((left.function(*given) and find(*given)) or ()) == expected
                matches += bool(expected)
                settled += left is not when
    assert settled > matches > 0
