"""Tables as users save them: each gives its rows whole, or an error that names the line."""

import csv
import datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mutatis.corpus.pair_files import read_pairs
from mutatis.corpus.row_files import read_rows
from mutatis.corpus.tables import read_table
from mutatis.errors import MutatisError
from mutatis.results.tables import read_csv, write_csv

STOPPED = [("She sings.", "She sang."), ("Yes, we run.", "Yes, we ran."), ("I go.", "I went.")]
UNSTOPPED = [(a.rstrip("."), b.rstrip(".")) for a, b in STOPPED]
MIXED = [UNSTOPPED[0], STOPPED[1], UNSTOPPED[2], ("It is.", "It was.")]
CHINESE = [("他在走", "他走了"), ("她在唱", "她唱了")]


def saved(path, rows):
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.create_sheet("notes").append(["text", "counterfactual"])
        workbook.save(path)
    else:
        separator = {"comma.csv": ",", "semicolon.csv": ";", "tab.tsv": "\t"}[path.name]
        with open(path, "w", encoding="utf-8", newline="") as stream:
            csv.writer(stream, delimiter=separator).writerows(rows)
    return path


@pytest.fixture(params=["comma.csv", "semicolon.csv", "tab.tsv", "book.xlsx"])
def path(request, tmp_path):
    return tmp_path / request.param


def test_titles_and_an_index_change_no_pair(path):
    titles = [[], [["Tense pairs", "May 2024"]], [["Study", "v2"], []], [["Made by us.", "Draft"]]]
    for title in titles:
        for texts in (STOPPED, UNSTOPPED, MIXED):
            plain = [("present", "past"), *texts]
            indexed = [(k - 1 if k else "", *row) for k, row in enumerate(plain)]
            saved_again = [(k - 1 if k else "Unnamed: 0", *row) for k, row in enumerate(plain)]
            for rows in (plain, indexed, saved_again):
                pairs = read_pairs(saved(path, [*title, *rows]))
                assert [pair.texts for pair in pairs] == texts
                assert {(pair.values, len(pair.extra)) for pair in pairs} == {(plain[0], 0)}


@pytest.mark.parametrize(
    "rows",
    [STOPPED, UNSTOPPED, MIXED, [("cat", "cats"), ("dog", "dogs")], CHINESE],
)
def test_a_first_pair_never_names_the_values(path, rows):
    with pytest.raises(MutatisError, match="no header"):
        read_pairs(saved(path, rows))


def test_a_header_of_phrases_is_taken_where_it_stands_out_or_is_named(path):
    header = ("present tense", "past tense")
    assert read_pairs(saved(path, [("Study", "v2"), header, *STOPPED]))[0].values == header
    with pytest.raises(MutatisError, match=r"corpus.columns=\['present tense','past tense'\]"):
        read_pairs(saved(path, [header, *UNSTOPPED]))
    assert [pair.texts for pair in read_pairs(path, columns=header)] == UNSTOPPED


def test_a_sheet_reads_as_its_csv_would(tmp_path):
    rows = [[], ["text", "n", "share", "day"], ["a\nb,c", 3, 0.5, datetime.date(2024, 5, 1)], ["d"]]
    assert list(read_table(saved(tmp_path / "book.xlsx", rows), ["text"])) == [
        (3, {"text": "a\nb,c", "n": "3", "share": "0.5", "day": "2024-05-01"}),
        (4, {"text": "d", "n": "", "share": "", "day": ""}),
    ]
    (tmp_path / "book.xlsx").write_bytes(b"PK\x03\x04\xff")
    with pytest.raises(MutatisError, match="as a workbook"):
        read_pairs(tmp_path / "book.xlsx")


@pytest.mark.parametrize("separator", [",", ";", "\t", ", "])
@pytest.mark.parametrize("labels", [("0", "1", "0"), ("I go", "I ran", "I sat")])
@pytest.mark.parametrize("is_text_first", [True, False])
def test_an_unclosed_quote_loses_no_row(tmp_path, separator, labels, is_text_first):
    for later in ("He sat", 'He is 6 feet 2"', '"He sat', '"He sat"', 'He said "no" twice'):
        rows = [("text", "label"), *zip(('"He is', "She is", later), labels, strict=True)]
        lines = [separator.join(row if is_text_first else row[::-1]) for row in rows]
        (path := tmp_path / "own.csv").write_text("\n".join(lines) + "\n")
        with pytest.raises(MutatisError, match=r"line 2: .*quote"):
            list(read_rows(path, "text")[1])
        with pytest.raises(MutatisError, match=r"line 2: .*quote"):
            read_pairs(path)


def test_prose_of_several_lines_is_one_cell(path):
    texts = ["Well, yes.\nThen, no.", "It cost 1,000\nor 2,000", 'He said "no" , \n\nand left, sad']
    for rows in (
        [("id", "text"), *enumerate(texts)],
        [("text", "label"), *((text, "pos") for text in texts)],
    ):
        assert [row["text"] for row in read_rows(saved(path, rows), "text")[1]] == texts


def test_a_lone_column_keeps_its_commas(tmp_path):
    (path := tmp_path / "own.csv").write_text('text\nYes, he is.\n"No, she is."\n')
    assert [row["text"] for row in read_rows(path, "text")[1]] == ["Yes, he is.", "No, she is."]


def test_named_columns_keep_their_spaces(path):
    prompts = ["Who?\n", " to 17", 'He said "no" ', " \n, so"]
    rows = [("note", "The_Prompt"), *((" x ", prompt) for prompt in prompts)]
    found = read_table(saved(path, rows), ["the prompt"], keep_spaces=["the prompt"])
    expected = [{"note": "x", "The_Prompt": prompt} for prompt in prompts]
    assert [row for _, row in found] == expected


def test_a_space_after_every_separator_is_no_part_of_a_cell(tmp_path):
    (path := tmp_path / "own.csv").write_text('a, b\nx, y\nx , " y, z" \n')
    rows = [row for _, row in read_table(path, ["a"], keep_spaces=["a", "b"])]
    assert rows == [{"a": "x", "b": "y"}, {"a": "x ", "b": " y, z"}]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("a1 ,\"'=\r\n\t\u2028", min_size=1), min_size=1, max_size=4))
def test_a_saved_table_reads_back_whole(tmp_path_factory, texts):
    table = pd.DataFrame({"text": texts, "n": 1, "share": float("nan"), "right": True})
    write_csv(path := tmp_path_factory.getbasetemp() / "saved.csv", table)
    pd.testing.assert_frame_equal(read_csv(path, ["text"]), table)
    with open(path, encoding="utf-8", newline="") as stream:
        assert len(list(csv.reader(stream))) == len(texts) + 1
