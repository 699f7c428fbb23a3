"""Text as people type it: markup, footnote marks, invisible characters, and tables."""

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.rewriting.quality import apply_changes
from mutatis.cli.main import main
from mutatis.corpus.markup import placed, strip_markup, with_markup
from mutatis.corpus.row_files import write_rows
from mutatis.counterfactual import augment, intervene
from tests.counterfactual.trees import conllu, parse

UNCLE = "He/PRON/2/nsubj met/VERB/0/root his/PRON/4/nmod:poss *uncle/NOUN/2/obj ./PUNCT/2/punct"
DOG = "A/DET/2/det *dog:dog/NOUN/3/nsubj barks:bark/VERB/0/root/VerbForm=Fin"
BOWL = "the/DET/2/det *cat:cat/NOUN/4/nmod:poss 's/PART/2/case bowl/NOUN/0/root"
TEACHER = "Hablé/VERB/0/root de/ADP/4/case la/DET/4/det *profesora/NOUN/1/obl"


def typed(tree, text):
    sentence, focus = parse(tree)
    assert strip_markup(text)[0] == sentence.text
    ((marked, _, _),) = placed([sentence], text)
    return marked, focus


@pytest.mark.parametrize(
    "frame",
    [
        "<i>{}</i> met {} {}.",
        '<br />{} met <a href="/he/his">{} {}</a>.',
        "{} met {} {}[12].",
        "{} met {} {}.[citation needed]",
        "**{}** met _{}_ {}².",
        "{} met [{} {}](kin/uncle.html).",
        "{}&nbsp;met<br>{} {}.",
        "{}\u200b me\u00adt {} \u2060{}\u200d.",
    ],
)
def test_markup_stays_where_it_was(frame):
    text = frame.format("He", "his", "uncle")
    (pair,) = augment([typed(UNCLE, text)[0]], "gender", language="en", scope="sentence")
    assert pair.texts == (text, frame.format("She", "her", "aunt"))
    assert pair.words("focus") == ("He", "She")
    assert apply_changes(pair) == pair.counterfactual


@pytest.mark.parametrize(
    ("tree", "feature", "language", "text", "expected"),
    [
        (DOG, "number", "en", "A <b>dog</b> barks", "<b>Dogs</b> bark"),
        (DOG, "number", "en", "<i>A</i> dog barks", "<i></i>Dogs bark"),
        (BOWL, "number", "en", "the cat&#39;s bowl", "the cats&#39; bowl"),
        (TEACHER, "gender", "es", "Hablé de <b>la profesora</b>", "Hablé <b>del profesor</b>"),
        (TEACHER, "gender", "es", "Hablé de la pro\u00adfesora", "Hablé del pro\u00adfesor"),
    ],
)
def test_markup_inside_a_change(tree, feature, language, text, expected):
    pair = intervene(*typed(tree, text), feature, language)
    assert pair.texts == (text, expected)
    assert apply_changes(pair) == expected


@pytest.mark.parametrize("text", ["if a<b and c>d", "2 * 3 * 4", "snake_case", "AT&T; [sic]"])
def test_what_is_no_markup_is_shown(text):
    assert strip_markup(text) == (text, [])


@given(st.lists(st.sampled_from([*"ab *_<>[]1&;\n\u200b", "<b>", "<br/>", "&amp;", "&nbsp;"])))
def test_the_marks_give_any_text_back(parts):
    assert with_markup(*strip_markup("".join(parts))) == "".join(parts)


def test_each_sentence_of_a_text_gets_its_own_marks():
    sentence = parse(UNCLE)[0]
    text = " <p><b>He</b> met his uncle.[1]\n\n<i>He met  his uncle.</i></p>"
    found = [text[start:end] for _, start, end in placed([sentence, sentence], text)]
    assert found == ["<p><b>He</b> met his uncle.[1]", "<i>He met  his uncle.</i>"]


@pytest.mark.parametrize(("suffix", "delimiter"), [(".csv", ","), (".tsv", "\t")])
def test_a_corpus_is_written_as_a_table(tmp_path, suffix, delimiter):
    source, out = tmp_path / "in.conllu", tmp_path / f"out{suffix}"
    source.write_text("# label = -1\n" + conllu(TEACHER), encoding="utf-8")
    main(["augment", str(source), "--feature", "gender", "--out", str(out)])
    with open(out, encoding="utf-8", newline="") as stream:
        assert list(csv.reader(stream, delimiter=delimiter)) == [
            ["sent_id", "text", "label", "is_counterfactual", "source_row"],
            ["s1", "Hablé de la profesora", "-1", "False", "0"],
            ["s1", "Hablé del profesor", "-1", "True", "0"],
        ]


def test_a_table_s_cells_stay_text(tmp_path):
    rows = [{"text": "=SUM(A1)"}, {"text": 'a "b",\rc\nd', "@late": ["é"]}]
    write_rows(path := tmp_path / "out.csv", rows, "text")
    with open(path, encoding="utf-8", newline="") as stream:
        assert list(csv.reader(stream)) == [
            ["text", "'@late"],
            ["'=SUM(A1)", ""],
            ['a "b",\rc\nd', '["é"]'],
        ]


def test_spacy_is_shown_neither_markup_nor_curly_apostrophes():
    pytest.importorskip("en_core_web_md", reason="needs spaCy and its en_core_web_md")
    pairs = augment("The <b>nurse</b>’s gone.[2]", "number", language="en")
    assert [pair.counterfactual for pair in pairs] == ["The <b>nurses</b> have gone.[2]"]
