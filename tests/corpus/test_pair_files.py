import gzip
import json
import unicodedata
from collections import Counter

import pytest

import mutatis
from mutatis.corpus.pair_files import read_pairs, write_pairs
from mutatis.errors import MutatisError
from tests.pairs import gender_pair, many_pairs

ROWS = [
    ["ID", "focus ID", "focus ID after", "adj idx", "det idx", "before", "after"],
    ["0", "3", "2", "4", "2", "Ayer compró un sofá cómodo .", "Ayer compró sofás cómodos ."],
    ["1", "2", "3", "-1", "1", "Habló del camión .", "Habló de los camiones ."],
    ["2", "1", "1", "-1", "0", "La canción sonó .", "Las canciones sonaron ."],
]
ROWS = [
    [*row, *values]
    for row, values in zip(
        ROWS, [("before number", "after number")] + [("Sing", "Plur")] * 3, strict=True
    )
]
SAVED_AS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "blank lines": lambda text: text.replace("\n", "\n\n").encode(),
    "NFD": lambda text: unicodedata.normalize("NFD", text).encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def table(rows=ROWS, delimiter=","):
    return "".join(delimiter.join(row) + "\n" for row in rows)


def read(tmp_path, content, name="pairs.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_pairs(tmp_path / name)


def test_released_words_are_followed_across_the_edit(tmp_path):
    dropped_article, contraction, plain = read(tmp_path, table())
    assert dropped_article.words("focus") == ("sofá", "sofás")
    assert dropped_article.words("adj") == ("cómodo", "cómodos")
    assert "det" not in dropped_article.spans
    assert "det" not in contraction.spans
    assert plain.words("det") == ("La", "Las")


@pytest.mark.parametrize("how", SAVED_AS)
def test_any_usual_encoding_gives_the_same_pairs(tmp_path, how):
    assert read(tmp_path, SAVED_AS[how](table())) == read(tmp_path, table())
    write_pairs(tmp_path / "clean.jsonl", pairs := many_pairs(3))
    text = (tmp_path / "clean.jsonl").read_text(encoding="utf-8")
    assert read(tmp_path, SAVED_AS[how](text), "pairs.jsonl") == pairs


@pytest.mark.parametrize("delimiter", ";\t")
def test_a_spreadsheets_table_gives_the_same_pairs(tmp_path, delimiter):
    rows = [["My pairs"], [name.upper() for name in ROWS[0]], [""] * 9, *ROWS[1:], [""] * 9]
    assert read(tmp_path, table(rows, delimiter)) == read(tmp_path, table())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (table().encode("latin-1"), "line 2: not UTF-8"),
        (table().replace("focus ID after", "other"), "focus id after"),
        (table().replace("2,1,1,-1", "2,9,1,-1"), "line 4: focus id is '9'"),
        (table().replace("sonó .", "sonó , sí ."), "line 4: 10 cells"),
    ],
    ids=["empty", "Latin-1", "column", "index", "stray comma"],
)
def test_a_bad_table_names_its_fault(tmp_path, content, message):
    with pytest.raises(MutatisError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "newer mutatis"),
        ({"to": "Masc"}, "from and to"),
        ({"text": "Ayer el vecino llegó."}, "not a whole word"),
        ({"spans": {}}, "spans.focus"),
    ],
)
def test_a_bad_pair_names_its_fault(tmp_path, change, message):
    with pytest.raises(MutatisError, match=f"line 1: .*{message}"):
        read(tmp_path, json.dumps(gender_pair().to_dict() | change), "pairs.jsonl")


def test_the_released_files_survive_our_format(shared, tmp_path):
    for path in (shared / "data/naturalistic-causal-probing").rglob("*.csv"):
        if path.stat().st_size < 1_500_000:
            pairs = read_pairs(path, skipped := Counter())
            rows = len(path.read_text(encoding="utf-8").splitlines()) - 1
            assert len(pairs) + skipped.total() == rows
            write_pairs(tmp_path / "copy.jsonl", pairs)
            assert read_pairs(tmp_path / "copy.jsonl") == pairs


def test_a_noun_that_a_treebank_joins_to_another_word_is_read_back(tmp_path):
    (tmp_path / "joined.conllu").write_text(
        "# text = The sheepdog barks\n"
        "1\tThe\tthe\tDET\t_\tDefinite=Def|PronType=Art\t3\tdet\t_\t_\n"
        "2\tsheep\tsheep\tNOUN\t_\tNumber=Sing\t3\tcompound\t_\tSpaceAfter=No\n"
        "3\tdog\tdog\tNOUN\t_\tNumber=Sing\t4\tnsubj\t_\t_\n"
        "4\tbarks\tbark\tVERB\t_\tMood=Ind|Number=Sing|Person=3|Tense=Pres|VerbForm=Fin"
        "\t0\troot\t_\t_\n\n"
    )
    (pair,) = mutatis.augment(tmp_path / "joined.conllu", "number", language="en")
    assert pair.counterfactual == "The sheepdogs bark"
    assert read(tmp_path, json.dumps(pair.to_dict()), "pairs.jsonl") == [pair]

    shifted = pair.to_dict() | {
        "text": f"A {pair.text}",
        "counterfactual": f"A {pair.counterfactual}",
    }
    with pytest.raises(MutatisError, match="not a whole word"):
        read(tmp_path, json.dumps(shifted), "shifted.jsonl")
