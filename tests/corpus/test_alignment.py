import json
from collections import Counter

import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from mutatis import MutatisError, Pair, read_pairs, write_pairs
from mutatis.corpus.alignment import NoPairError
from mutatis.corpus.pair_records import stored_pair


@pytest.mark.parametrize(
    ("text", "counterfactual", "focus"),
    [
        ("The key is here.", "The keys are here.", ("key", "keys")),
        ("This key is here.", "These keys are here.", ("key", "keys")),
        ("A mouse runs.", "Mice run.", ("mouse", "Mice")),
        ("A dog barks.", "Dogs bark.", ("dog", "Dogs")),
        ("She will walk home.", "She walked home.", ("walk", "walked")),
        ("He is going home.", "He went home.", ("is going", "went")),
        ("He is happy.", "He is not happy.", ("happy", "happy")),
        ("They die young.", "They died young.", ("die", "died")),
        ("Ann lost her key.", "Ann lost his key.", ("her", "his")),
        ("It hasn't hurt.", "It haven't hurt.", ("hasn't", "haven't")),
        ("L'acteur rit.", "Les acteurs rient.", ("acteur", "acteurs")),
        ("Habló del camión.", "Habló de los camiones.", ("camión", "camiones")),
        ("il parle et parle", "il parle et parlent", ("parle", "parlent")),
        ("他喜欢猫。", "她喜欢猫。", ("他", "她")),
        ("लड़का आता है।", "लड़की आती है।", ("लड़का", "लड़की")),
    ],
)
def test_the_focus_is_the_first_changed_word_that_is_no_determiner(text, counterfactual, focus):
    pair = Pair.from_texts(text, counterfactual)
    assert pair.words("focus") == focus
    assert stored_pair(pair.to_dict()) == pair


@pytest.mark.parametrize(
    ("focus", "word"), [(0, "This"), (-1, "is"), ("are", "is"), ("here", "here")]
)
def test_the_focus_can_be_chosen(focus, word):
    pair = Pair.from_texts("This key is here.", "These keys are here.", focus=focus)
    assert pair.words("focus")[0] == word


WORDS = st.sampled_from(
    ["a", "the", "dog", "dogs", "l'", "été", "is", ",", ".", " ", "猫", "walked"]
)
TEXTS = st.lists(WORDS, min_size=1, max_size=8).map(" ".join)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(TEXTS, TEXTS, TEXTS)
def test_the_changes_turn_one_text_into_the_other(shared, first, second):
    try:
        pair = Pair.from_texts(f"{first} {shared}", f"{second} {shared}")
    except NoPairError:
        assume(False)
    text = pair.text
    for change in reversed(pair.changes):
        new = pair.counterfactual[slice(*change.after)]
        text = text[: change.before[0]] + new + text[change.before[1] :]
    assert text == pair.counterfactual
    assert stored_pair(pair.to_dict()) == pair


ROWS = [("Yes, she walks.", "Yes, she walked.", "a"), ('He says "no".', 'He said "no".', "b")]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt", "a.jsonl", "a.parquet", "titled.csv"])
def test_every_format_gives_the_same_pairs(tmp_path, name):
    table, path = pd.DataFrame(ROWS, columns=["Present", "Past", "group"]), tmp_path / name
    if name == "a.parquet":
        table.to_parquet(path)
    elif name == "a.jsonl":
        table.to_json(path, orient="records", lines=True)
    elif name == "titled.csv":
        path.write_text("Tense, by hand\n\n" + table.to_csv(sep=";", index=False))
    else:
        table.to_csv(path, sep="," if name == "a.csv" else "\t")
    pairs = read_pairs(path, feature="tense")
    assert [(*pair.texts, pair.extra["group"]) for pair in pairs] == ROWS
    assert {pair.contrast for pair in pairs} == {("tense", "Present", "Past")}
    write_pairs(tmp_path / "copy.jsonl", pairs)
    assert read_pairs(tmp_path / "copy.jsonl") == pairs


def test_rows_that_are_no_pair_are_counted(tmp_path):
    rows = ["now;then", "I go.;I went.", "I go.;I  go.", "I go.;", "I go.", "Cats purr.;Ein Zug!"]
    (path := tmp_path / "own.csv").write_text("\n".join(rows))
    assert len(read_pairs(path, skipped := Counter())) == 1
    assert skipped == {
        "identical sides": 1,
        "an empty side": 2,
        "the sides have nothing in common": 1,
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("now,then,note\nI go.,I went.,x", "The columns are now, then, note"),
        ("I go.,I went.\nI run.,I ran.", "no header"),
        ('now,then\nI go.,"I went.\nI run.,I ran.', "quote"),
        ("True\tI go\nTrue\tI run\nFalse\tI runs", "line 2: expected False"),
        ("Just one sentence.\nAnd another.", "not a table"),
    ],
)
def test_a_bad_table_names_its_fault(tmp_path, content, message):
    (path := tmp_path / "own.csv").write_text(content)
    with pytest.raises(MutatisError, match=message):
        read_pairs(path)


def test_blimp_and_clams_are_read_as_published(shared):
    for path in (shared / "data/blimp/data").glob("*.jsonl"):
        rows = [json.loads(line) for line in path.read_text().splitlines()]
        for pair, row in zip(read_pairs(path), rows, strict=True):
            assert pair.texts == (row["sentence_good"], row["sentence_bad"])
            assert pair.words("focus")[0] in row["one_prefix_word_good"]
            assert (pair.source, pair.extra["UID"]) == ("good", row["UID"])
    path = shared / "data/clams/fr_evalset/vp_coord.txt"
    lines = [line.split("\t")[1] for line in path.read_text(encoding="utf-8").splitlines()]
    assert [text for pair in read_pairs(path) for text in pair.texts] == lines


@pytest.mark.parametrize("title", ["Tense pairs, version 2", "author,Ana\ndate,2024", "Texts,,"])
def test_titles_are_not_taken_for_the_header(tmp_path, title):
    (path := tmp_path / "own.csv").write_text(f"{title}\npresent,past\nI go.,I went.\n")
    assert [pair.values for pair in read_pairs(path)] == [("present", "past")]


def test_quotes_of_speech_and_commas_in_a_name_are_kept(tmp_path):
    texts = ('"Stop," she says.', '"Stop," she said.')
    (path := tmp_path / "own.tsv").write_text("now\tthen\n" + "\t".join(texts))
    assert read_pairs(path)[0].texts == texts
    path.write_text("text;counterfactual;notes (a, b, c, d)\nI go.;I went.;x\n")
    assert read_pairs(path)[0].extra == {"notes (a, b, c, d)": "x"}
    path.write_text("text;counterfactual;from\nI go.;I went.;present\n")
    with pytest.raises(MutatisError, match="both of the columns from and to"):
        read_pairs(path)


def test_a_group_survives_a_file(tmp_path):
    write_pairs(tmp_path / "a.jsonl", [Pair.from_texts("I go.", "I went.", group="go")])
    assert read_pairs(tmp_path / "a.jsonl")[0].group == "go"
