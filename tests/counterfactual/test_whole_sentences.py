"""Every person of a sentence at once, and a corpus for training."""

import json
from collections import Counter

import pandas as pd
import pytest

from benchmarks.rewriting.quality import apply_changes
from mutatis.cli.main import main
from mutatis.corpus.markup import strip_markup
from mutatis.corpus.row_files import read_rows
from mutatis.corpus.treebank import format_sentence
from mutatis.counterfactual import Reason, augment
from mutatis.counterfactual.stream import Rewriter
from mutatis.errors import MutatisError
from tests.counterfactual.trees import conllu, parse, read

KING = (
    "The/DET/2/det *king/NOUN/3/nsubj told/VERB/0/root his/PRON/5/nmod:poss sister/NOUN/3/obj"
    " that/SCONJ/8/mark she/PRON/8/nsubj knew/VERB/3/ccomp Mr./PROPN/10/compound Prince/PROPN/8/obj"
)
CASES = [
    ("en", KING, {}, "The queen told her brother that he knew Ms. Prince"),
    ("en", KING, {"to": "Fem"}, "The queen told her sister that she knew Ms. Prince"),
    ("en", KING, {"to": "Masc"}, "The king told his brother that he knew Mr. Prince"),
    (
        "es",
        "Fue:ser/AUX/2/aux *nombrado/VERB/0/root por/ADP/5/case el/DET/5/det rey/NOUN/2/obl"
        " Felipe/PROPN/5/appos y/CCONJ/9/cc lo/PRON/9/obj premiaron/VERB/2/conj",
        {},
        "Fue nombrada por la reina Felipe y la premiaron",
    ),
    (
        "es",
        "*Él/PRON/2/nsubj ayuda/VERB/0/root a/ADP/5/case los/DET/5/det alumnos/NOUN/2/obj",
        {"keep_plurals": True},
        "Ella ayuda a los alumnos",
    ),
    (
        "fr",
        "*Il/PRON/2/nsubj dit/VERB/0/root qu'/SCONJ/5/mark il/PRON/5/nsubj"
        " faut:falloir/VERB/2/ccomp lui/PRON/7/iobj parler/VERB/5/xcomp",
        {},
        "Elle dit qu'il faut lui parler",
    ),
    (
        "it",
        "*Gli/PRON/2/iobj dissero/VERB/0/root che/SCONJ/5/mark era:essere/AUX/5/cop"
        " stanco/ADJ/2/ccomp",
        {"to": "Fem"},
        "Le dissero che era stanca",
    ),
    (
        "pt",
        "*Ele/PRON/2/nsubj gosta/VERB/0/root do/ADP/4/case carro/NOUN/2/obl do/ADP/6/case"
        " irmão/NOUN/4/nmod",
        {},
        "Ela gosta do carro da irmã",
    ),
]


@pytest.mark.parametrize(("language", "tree", "choices", "expected"), CASES)
def test_every_person_changes(language, tree, choices, expected):
    rewriter = Rewriter("gender", language, scope="sentence", **choices)
    (result,) = rewriter.results(parse(tree)[0])
    pair = result.pair
    assert pair.counterfactual == apply_changes(pair) == expected
    assert len(set(pair.words("focus"))) == 2
    assert pair.target == choices.get("to", "Fem")
    assert read(format_sentence(result.sentence()))[0].text == expected


def test_a_sentence_with_no_one_to_change_is_counted():
    sentence = parse("*She/PRON/2/nsubj left/VERB/0/root")[0]
    choices = {"language": "en", "scope": "sentence", "to": "Fem"}
    assert not list(augment([sentence], "gender", rejections=(counts := Counter()), **choices))
    assert counts == {Reason.NO_CHANGE: 1}


@pytest.mark.parametrize(
    ("feature", "choices", "message"),
    [
        ("number", {"scope": "sentence"}, "is for gender"),
        ("gender", {"to": "Plur"}, "Masc or Fem"),
        ("gender", {"scope": "word"}, "unknown scope"),
        ("gender", {"judge": bool}, "judge is for number"),
    ],
)
def test_a_bad_choice_is_named(feature, choices, message):
    with pytest.raises(MutatisError, match=message):
        augment([], feature, **choices)


def test_a_treebank_becomes_a_corpus(tmp_path):
    (path := tmp_path / "in.conllu").write_text(conllu(KING) + conllu("*Run/VERB/0/root", "s2"))
    options = ["--feature", "gender", "--language", "en", "--scope", "sentence", "--out"]
    main(["augment", str(path), *options, str(tmp_path / "out.parquet")])
    frame = pd.read_parquet(tmp_path / "out.parquet")
    assert frame.is_counterfactual.tolist() == [False, True, False]
    assert frame.source_row.tolist() == [0, 0, 1]
    assert frame.text[1] == CASES[0][3]


@pytest.fixture
def parser(monkeypatch):
    """Stands in for spaCy: it knows two sentences, wherever they lie in a text."""
    trees = [
        parse(x)[0]
        for x in ("*He/PRON/2/nsubj left/VERB/0/root", "*It/PRON/2/nsubj rained/VERB/0/root")
    ]
    known = {tree.text: tree for tree in trees}

    class Document:
        def __init__(self, text):
            words = strip_markup(text)[0].split()
            self.sents = [known[" ".join(words[k : k + 2])] for k in range(0, len(words), 2)]

    monkeypatch.setattr("mutatis.counterfactual.rows.as_sentence", lambda tree, _: tree)
    monkeypatch.setattr("mutatis.corpus.plain_text.Parser.documents", lambda _, x: map(Document, x))


ROWS = [
    {"Review": "He  left\nIt rained He left", "label": 1},
    {"Review": "It rained", "label": 0},
    {"Review": None, "label": 2},
]


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet", ".csv"])
@pytest.mark.parametrize("processes", ["1", "2"])
def test_rows_keep_their_labels_and_spacing(parser, tmp_path, capsys, suffix, processes):
    path, out, frame = tmp_path / f"in{suffix}", tmp_path / "out.jsonl", pd.DataFrame(ROWS * 100)
    if suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, f"to_{suffix[1:]}")(path, index=False)
    options = "--feature gender --language en --scope sentence --text-column review --corpus"
    main(["augment", str(path), *options.split(), "--processes", processes, "--out", str(out)])
    rows = [json.loads(line) for line in out.read_text().splitlines()]
    assert [row["Review"] for row in rows[:2]] == [
        ROWS[0]["Review"],
        "She  left\nIt rained She left",
    ]
    assert [int(row["label"]) for row in rows] == [1, 1, 0, 2] * 100
    assert [row["source_row"] for row in rows[-4:]] == [297, 297, 298, 299]
    assert "200 rows have no counterfactual" in capsys.readouterr().err


def test_a_row_keeps_its_markup_and_zero_width_characters(parser, tmp_path):
    text = "<b>He</b>\u200b\u00a0le\u00adft[1]<br/>It rained"
    pd.DataFrame({"text": [text]}).to_csv(path := tmp_path / "in.csv")
    options = ["--feature", "gender", "--language", "en", "--text-column", "text", "--out"]
    main(["augment", str(path), *options, str(out := tmp_path / "out.csv")])
    assert pd.read_csv(out).text.tolist() == [text, text.replace("He", "She")]


def test_pairs_from_rows_carry_the_other_columns(parser, tmp_path):
    pd.DataFrame(ROWS).to_parquet(path := tmp_path / "in.parquet")
    options = ["--feature", "gender", "--language", "en", "--text-column", "Review", "--out"]
    main(["augment", str(path), *options, str(out := tmp_path / "out.jsonl")])
    pairs = [json.loads(line) for line in out.read_text().splitlines()]
    assert [(x["sent_id"], x["counterfactual"], x["label"]) for x in pairs] == [
        ("1.1", "She left", 1),
        ("1.3", "She left", 1),
    ]


def test_a_column_that_gets_its_type_late_is_written(tmp_path, monkeypatch):
    from mutatis.corpus import row_files

    monkeypatch.setattr(row_files, "_BATCH_ROWS", 1)
    rows = [{"text": "a", "n": None}, {"text": "b", "n": 2, "more": "x"}]
    row_files.write_rows(path := tmp_path / "out.parquet", rows, "text")
    assert pd.read_parquet(path).iloc[1].to_dict() == rows[1]
    with pytest.raises(MutatisError, match="one type"):
        row_files.write_rows(path, [*rows, {"text": 3}], "text")
    assert len(pd.read_parquet(path)) == 2


def test_a_table_passes_through_as_it_is(tmp_path):
    (path := tmp_path / "in.csv").write_text(',text\n0,"He came.\nThen, he left. "\n1,text\n')
    assert list(read_rows(path, "text")[1]) == [
        {"column_0": "0", "text": "He came.\nThen, he left. "},
        {"column_0": "1", "text": "text"},
    ]
    (path := tmp_path / "in.tsv").write_text('text\tlabel\n"He is\t1\nShe is\t0\n6 feet 2"\t1\n')
    with pytest.raises(MutatisError, match="unclosed quote"):
        read_rows(path, "text")


def test_parquet_keeps_its_types(parser, tmp_path):
    frame = pd.DataFrame(ROWS).astype({"label": "int8"})
    frame.to_parquet(path := tmp_path / "in.parquet")
    options = ["--feature", "gender", "--language", "en", "--text-column", "Review", "--out"]
    main(["augment", str(path), *options, str(out := tmp_path / "out.parquet")])
    assert pd.read_parquet(out).label.dtype == "int8"
