"""The Python API and the `mutatis augment` command."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import conllu as oracle
import pytest

from mutatis.cli.main import main
from mutatis.corpus.treebank import format_sentence
from mutatis.counterfactual import Reason, augment, intervene
from mutatis.counterfactual.rewriter import MAX_WORDS, rewrite
from mutatis.errors import MutatisError
from tests.counterfactual.trees import conllu, flip, parse, read

TEACHER = (
    "El:el/DET/3/det/Gender=Masc viejo/ADJ/3/amod *profesor:profesor/NOUN/4/nsubj/Gender=Masc"
    " salió/VERB/0/root contento/ADJ/4/xcomp del/ADP/7/case despacho/NOUN/4/obl ./PUNCT/4/punct"
)
MOTHER = "Hablé/VERB/0/root de/ADP/4/case la/DET/4/det *madre:madre/NOUN/1/obl ./PUNCT/1/punct"


@pytest.fixture
def treebank(tmp_path):
    path = tmp_path / "in.conllu"
    path.write_text(conllu(TEACHER, "a") + conllu(MOTHER, "b"), encoding="utf-8")
    return path


def command(source, out, *options, feature="gender"):
    main(["augment", str(source), "--feature", feature, "--out", str(out), *map(str, options)])
    return out.read_text(encoding="utf-8")


def test_a_sentence_s_labels_pass_to_its_counterfactuals(tmp_path):
    comments = "# newdoc id = d\n# label = pos\n# text_en = I spoke of the mother.\n"
    (source := tmp_path / "in.conllu").write_text(comments + conllu(MOTHER, "b"), encoding="utf-8")
    _, flipped = oracle.parse(command(source, tmp_path / "out.conllu"))
    assert flipped.metadata["label"] == "pos"
    assert flipped.metadata.keys().isdisjoint({"newdoc id", "text_en"})
    rows = command(source, tmp_path / "out.jsonl", "--corpus").splitlines()
    assert [json.loads(row)["label"] for row in rows] == ["pos", "pos"]


def test_a_pair_locates_its_words_and_changes():
    pair = intervene(*parse(TEACHER), "gender")
    assert (pair.source, pair.target, pair.focus, pair.lemma) == ("Masc", "Fem", 3, "profesor")
    assert {position: pair.words(position) for position in pair.spans} == {
        "focus": ("profesor", "profesora"),
        "det": ("El", "La"),
        "adj": ("viejo", "vieja"),
    }
    assert [(c.word, c.relation, pair.counterfactual[slice(*c.after)]) for c in pair.changes] == [
        (1, "determiner", "La"),
        (2, "modifier", "vieja"),
        (3, "focus", "profesora"),
        (5, "predicate", "contenta"),
    ]


def test_a_contracted_article_has_no_span_but_an_unchanged_word_has():
    assert list(intervene(*parse(MOTHER), "gender").spans) == ["focus"]
    pair = intervene(*parse("su/DET/2/det *tío/NOUN/0/root feliz/ADJ/2/amod"), "gender")
    assert (pair.words("det"), pair.words("adj")) == (("su", "su"), ("feliz", "feliz"))


def test_every_noun_is_a_pair_or_is_counted(treebank):
    rejections = Counter()
    pairs = list(augment(treebank, "gender", rejections=rejections))
    assert [pair.counterfactual for pair in pairs] == [
        "La vieja profesora salió contenta del despacho.",
        "Hablé del padre.",
    ]
    assert rejections == {"not a person noun": 1}


def test_json_lines_and_the_counts_by_reason(treebank, tmp_path, capsys):
    lines = command(treebank, tmp_path / "out.jsonl").splitlines()
    assert list(map(json.loads, lines)) == [p.to_dict() for p in augment(treebank, "gender")]
    assert "1  not a person noun" in capsys.readouterr().err


def test_conllu_output_has_new_features_and_multiword_tokens(treebank, tmp_path):
    _, teacher, _, father = oracle.parse(command(treebank, tmp_path / "out.conllu"))
    assert [token["feats"] for token in teacher][:3] == [{"Gender": "Fem"}] * 3
    assert father.metadata["counterfactual_of"] == "b"
    assert [(t["id"], t["form"], t["head"]) for t in father][1:5] == [
        ((2, "-", 3), "del", None),
        (2, "de", 4),
        (3, "el", 4),
        (4, "padre", 1),
    ]
    assert father[4]["lemma"] == "padre"


def test_a_new_word_renumbers_heads_and_empty_nodes():
    text = conllu(TEACHER).replace("obl\t_", "obl\t7.1:obl")
    text = text.replace("\n8\t", "\n7.1\tsalió\t_\tVERB\t_\t_\t_\t_\t4:conj\t_\n8\t")
    flipped = rewrite(read(text)[0], 7, "number").sentence()
    rows = [row.split("\t") for row in format_sentence(flipped).split("\n") if row[:1].isdigit()]
    assert [(row[0], row[1], row[6], row[8]) for row in rows[5:]] == [
        ("6", "de", "8", "_"),
        ("7", "los", "8", "_"),
        ("8", "despachos", "4", "8.1:obl"),
        ("8.1", "salió", "_", "4:conj"),
        ("9", ".", "4", "_"),
    ]


def test_a_word_with_a_space_stays_whole():
    tree = "Los/DET/3/det X/NUM/3/nummod *niños/NOUN/4/nsubj cantan/VERB/0/root"
    [sentence] = read(conllu(tree).replace("X", "10 000"))
    assert intervene(sentence, 3, "gender").counterfactual == "Las 10 000 niñas cantan"


@pytest.mark.parametrize("feature", ["gender", "number"])
def test_its_own_conllu_gives_the_same_pairs_once(treebank, tmp_path, feature):
    command(treebank, tmp_path / "out.conllu")
    assert list(augment(tmp_path / "out.conllu", feature)) == list(augment(treebank, feature))


def test_counterfactuals_alone_lead_back_to_their_originals(treebank, tmp_path):
    command(treebank, tmp_path / "out.conllu", "--no-originals", feature="number")
    back = [(p.sent_id, *p.texts) for p in augment(tmp_path / "out.conllu", "number")]
    assert back == [(p.sent_id, p.counterfactual, p.text) for p in augment(treebank, "number")]


def test_a_lexicon_adds_and_blocks_nouns(tmp_path):
    lexicon = tmp_path / "nouns.csv"
    lexicon.write_text("Masculine;Feminine\r\nmaese;maesa\r\n\r\nprofesor;-\r\n", "utf-8-sig")
    sentences = read(conllu("las/DET/2/det maesas/NOUN/0/root") + conllu(TEACHER))
    pairs = augment(sentences, "gender", lexicon=lexicon)
    assert [pair.counterfactual for pair in pairs] == ["los maeses"]
    assert [pair.lemma for pair in augment(sentences, "gender")] == ["profesor"]
    lexicon.write_text("Profesor list\nfeminine,masculine\nmaesa,maese\n")
    flipped = [pair.words("focus")[1] for pair in augment(sentences, "gender", lexicon=lexicon)]
    assert flipped == ["maeses", "profesora"]
    lexicon.write_text("maese maesa\nsolo\n")
    with pytest.raises(MutatisError, match=r"nouns\.csv, line 2: expected a masculine"):
        list(augment(sentences, "gender", lexicon=lexicon))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", [], "it is empty"),
        ("no es una tabla\n", [], "line 1: short row"),
        ("no es una tabla\n", ["--skip-malformed"], "only malformed sentences"),
        (conllu("el/DET/2/det puerto/NOUN/0/root"), [], "no noun whose gender can change"),
        (conllu("in/ADP/3/case the/DET/3/det actor/NOUN/0/root"), [], "is not in Spanish"),
        (conllu(MOTHER), ["--language", "xx"], "unknown language 'xx'"),
    ],
)
def test_bad_input_is_one_line_and_keeps_the_old_output(
    tmp_path, capsys, content, options, message
):
    source, out = tmp_path / "in.conllu", tmp_path / "out.jsonl"
    source.write_text(content, encoding="utf-8")
    out.write_text("earlier work")
    with pytest.raises(SystemExit):
        command(source, out, *options)
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert out.read_text() == "earlier work"


def test_a_long_sentence_is_refused_and_a_deep_tree_is_not():
    def chain(words):
        rest = (f"corre/VERB/{head}/conj" for head in range(3, words))
        return " ".join(["El/DET/2/det *perro/NOUN/3/nsubj corre/VERB/0/root", *rest])

    assert flip(chain(MAX_WORDS), "number") == "Los perros" + " corren" * (MAX_WORDS - 2)
    assert flip(chain(20_000), "number") == Reason.TOO_LONG


def test_the_command_does_not_import_torch(treebank, tmp_path):
    program = (
        "import sys, mutatis.cli.main as m; m.main(sys.argv[1:]); print('torch' in sys.modules)"
    )
    arguments = ["augment", treebank, "--feature", "number", "--out", tmp_path / "out.jsonl"]
    run = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True)
    assert run.stdout.strip() == b"False"


def test_plain_text_without_spacy_says_what_to_install(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    (tmp_path / "in.txt").write_text("El actor llegó.", encoding="utf-8")
    with pytest.raises(SystemExit):
        command(tmp_path / "in.txt", tmp_path / "out.jsonl")
    assert "[spacy] extra" in capsys.readouterr().err


def test_plain_text_with_spacy(tmp_path):
    pytest.importorskip("es_core_news_md", reason="needs spaCy and its es_core_news_md")
    text = "El actor está cansado.  Hablé con la abuela.\n\nLlueve.\n"
    (tmp_path / "in.txt").write_text(text, encoding="utf-8")
    lines = command(tmp_path / "in.txt", tmp_path / "out.jsonl").splitlines()
    assert [json.loads(line)["counterfactual"] for line in lines] == [
        "La actriz está cansada.",
        "Hablé con el abuelo.",
    ]


@pytest.mark.parametrize("source", [3, [3], {"text": "El actor llegó."}])
def test_a_wrong_type_says_what_would_do(source):
    with pytest.raises(MutatisError, match="a text, or a list of texts"):
        list(augment(source, "gender"))


def test_python_takes_texts_files_and_docs(tmp_path):
    pipeline = pytest.importorskip("es_core_news_md", reason="needs spaCy's es_core_news_md").load()
    (path := tmp_path / "in.txt").write_text(text := "El profesor llegó.", encoding="utf-8")
    for source in (text, [text], path, str(path), pipeline(text), pipeline.pipe([text])):
        assert [pair.counterfactual for pair in augment(source, "gender")] == [
            "La profesora llegó."
        ]


@pytest.mark.parametrize(
    ("treebank", "language", "wanted"),
    [
        ("UD_Italian-ISDT/it_isdt-ud-test.conllu", "it", "\tdet:poss\t"),  # gains an article
        ("UD_Spanish-AnCora/es_ancora-ud-test.conllu", "es", "\tdel\t"),
    ],
)
def test_written_conllu_passes_uds_validator(shared, tmp_path, treebank, language, wanted):
    blocks = (shared / "data" / treebank).read_text(encoding="utf-8").split("\n\n")
    chosen = ["# global.Entity = eid\n" + blocks[0], *[b for b in blocks[1:] if wanted in b][:120]]
    (tmp_path / "in.conllu").write_text("\n\n".join(chosen) + "\n\n", encoding="utf-8")
    out, options = tmp_path / "out.conllu", ["--language", language, "--no-originals"]
    main(
        ["augment", str(tmp_path / "in.conllu"), "--feature", "number", "--out", str(out), *options]
    )
    validator = Path(sys.executable).with_name("udvalidate")
    found = subprocess.run(
        [validator, "--lang", language, "--level", "2", out], capture_output=True
    )
    assert found.returncode == 0, found.stderr
    assert out.read_text(encoding="utf-8").count("# global.Entity") == 1
