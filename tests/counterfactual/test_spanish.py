"""One tree for each kind of agreement, and of reason to decline."""

import re
from pathlib import Path

import pytest

from mutatis import counterfactual
from mutatis.counterfactual import Reason, intervene
from mutatis.counterfactual.languages import available_languages, load_language
from mutatis.counterfactual.rewriter import rewrite
from tests.counterfactual.trees import flip, parse, read_cases

CASES = [pytest.param(*case, id=title) for title, *case in read_cases("spanish_cases.txt")]


@pytest.mark.parametrize(("feature", "tree", "expected"), CASES)
def test_case(feature, tree, expected):
    assert flip(tree, feature) == Reason.__members__.get(expected, expected)


@pytest.mark.parametrize(
    ("feature", "tree", "expected"), [c for c in CASES if c.values[2] not in Reason.__members__]
)
def test_flipping_twice_restores_the_text(feature, tree, expected):
    sentence, focus = parse(tree)
    flipped = rewrite(sentence, focus, feature).sentence()
    back = intervene(flipped, int(flipped.comment("focus")), feature)
    assert back.texts == (expected, sentence.text)
    assert back.lemma == intervene(sentence, focus, feature).lemma


def test_every_word_class_that_the_rules_name_exists():
    """A mistyped section name would read as an empty list."""
    paths = Path(counterfactual.__file__).parent.rglob("*.toml")
    lines = [line for path in paths for line in path.read_text(encoding="utf-8").splitlines()]
    patterns = " ".join(line for line in lines if not line.startswith(("#", "says", "example")))
    named = set(re.findall(r"(?: in|ends\(\w+,)\s+(\w+)", patterns))
    assert len(named) > 30
    languages = [load_language(code) for code in available_languages()]
    assert {name for name in named if not any(x.words[name] for x in languages)} == set()
