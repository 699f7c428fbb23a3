"""`mutatis explain`."""

import re

import pytest

from mutatis.cli.main import main
from tests.counterfactual.trees import conllu

TREE = (
    "Ein/DET/3/det kluger/ADJ/3/amod Hund/NOUN/4/nsubj "
    "holt/VERB/0/root seinen/DET/6/det Ball/NOUN/4/obj"
)


@pytest.fixture
def path(tmp_path):
    text = conllu(TREE, "first") + conllu("Es/PRON/2/expl regnet/VERB/0/root", "second")
    (tmp_path / "in.conllu").write_text(text, encoding="utf-8")
    return str(tmp_path / "in.conllu")


def test_each_change_has_its_rule(path, capsys):
    main(["explain", path, "--language", "de", "--sentence", "first", "--noun", "hund"])
    shown = capsys.readouterr().out
    assert "number Sing → Plur: Kluge Hunde holen ihren Ball" in shown
    assert re.findall(r"(\S+ → \S+) +by (\S+)", shown) == [
        ("Ein → ∅", "edits.article_goes"),
        ("kluger → kluge", "nominal.modifiers"),
        ("holt → holen", "clause.verb"),
        ("seinen → ihren", "draft.possessive_follows"),
    ]
    assert "gender: no pair (not a person noun)\n  at 'hund', by noun.not_a_person" in shown


def test_every_noun_is_explained_by_default(path, capsys):
    main(["explain", path, "--language", "de", "--sentence", "1", "--feature", "number"])
    assert re.findall(r"(\w+) \(word", capsys.readouterr().out) == ["Hund", "Ball"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "has 2 sentences; choose one with --sentence"),
        (["--sentence", "frist"], "the nearest is 'first'"),
        (["--sentence", "1", "--noun", "Hnud"], "the nearest is 'Hund'"),
        (["--sentence", "1", "--feature", "case"], "choose from gender, number"),
        (["--sentence", "second"], "no word of the sentence is tagged as a noun"),
    ],
)
def test_bad_input_is_named(path, capsys, options, message):
    with pytest.raises(SystemExit):
        main(["explain", path, "--language", "de", *options])
    assert message in capsys.readouterr().err
