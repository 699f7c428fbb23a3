"""Kinds of sentence that easily give an ungrammatical or an odd pair."""

import pytest

from mutatis.counterfactual import Reason, Rejection, intervene
from mutatis.counterfactual.rewriter import rewrite
from mutatis.counterfactual.stream import Rewriter
from tests.counterfactual.trees import flip, parse, read_cases

CASES = read_cases("fault_cases.txt")


def whole(tree, language):
    (result,) = Rewriter("gender", language, scope="sentence").results(parse(tree)[0])
    return result.reason if isinstance(result, Rejection) else result.pair.counterfactual


@pytest.mark.parametrize(("title", "mode", "tree", "expected"), CASES, ids=[x[0] for x in CASES])
def test_case(title, mode, tree, expected):
    language = title.partition(":")[0]
    found = whole(tree, language) if mode == "sentence" else flip(tree, mode, language)
    assert found == Reason.__members__.get(expected, expected)


def test_a_rare_plural_flips_back_because_someone_wrote_it():
    tree = "Habló/VERB/0/root de/ADP/4/case {}/DET/4/det *{}/NOUN/1/obl"
    assert flip(tree.format("la", "liberación"), "number") == Reason.UNNATURAL
    flipped = rewrite(*parse(tree.format("las", "liberaciones")), "number").sentence()
    assert intervene(flipped, 4, "number").counterfactual == "Habló de las liberaciones"
