"""German on real data: forms against the treebank's own, yields, and plain text."""

import re

import pytest

from benchmarks.rewriting.german import news, restored
from mutatis.corpus.treebank import read_treebank
from mutatis.counterfactual import augment, intervene
from mutatis.counterfactual.languages import load_language
from mutatis.counterfactual.languages.german.nouns import analyses
from mutatis.counterfactual.stream import Rewriter
from tests.counterfactual.trees import parse

TEST_FILE = "data/UD_German-GSD/de_gsd-ud-test.conllu"


@pytest.fixture(scope="module")
def words(shared):
    return [word for sentence in read_treebank(shared / TEST_FILE) for word in sentence.words]


def test_a_verb_shows_the_number_that_the_treebank_gives_it(words):
    german = load_language("de")
    verbs = [x for x in words if x.xpos.endswith("FIN") and x.feats.get("Person") == "3"]
    paradigms = [(x, german.verb_paradigm(x.form.lower(), x.lemma.lower())) for x in verbs]
    shown = [
        (x, each.shows(x.form.lower(), german.features["number"])) for x, each in paradigms if each
    ]
    assert len(shown) > 0.95 * len(verbs) > 500
    assert sum(word.feats["Number"] == number for word, number in shown) > 0.97 * len(shown)


def test_a_noun_is_found_under_the_lemma_that_the_treebank_gives_it(words):
    nouns = [(x.lemma.lower(), analyses(x.form.lower())) for x in words if x.upos == "NOUN"]
    found = [lemma in [entry.lemma for entry in entries] for lemma, entries in nouns if entries]
    assert len(found) > 0.9 * len(nouns) > 2000
    assert sum(found) > 0.9 * len(found)


@pytest.mark.parametrize(
    ("lemma", "singular", "plural"),
    [
        ("arbeiten", "arbeitet", "arbeiten"),
        ("arbeiten", "arbeitete", "arbeiteten"),
        ("rechnen", "rechnet", "rechnen"),
        ("handeln", "handelt", "handeln"),
        ("teilnehmen", "teilnimmt", "teilnehmen"),
        ("enthalten", "enthielt", "enthielten"),
        ("treten", "trat", "traten"),
        ("beantragen", "beantragt", "beantragen"),
        ("vermissen", "vermisst", "vermissen"),
        ("sein", "sei", "seien"),
        ("können", "könnte", "könnten"),
    ],
)
def test_verbs(lemma, singular, plural):
    for form in (singular, plural):
        cells = load_language("de").verb_paradigm(form, lemma).cells
        assert (cells[0][0], cells[2][0]) == (singular, plural)


@pytest.mark.parametrize(
    ("feature", "per_thousand"),
    [("gender", 150), pytest.param("number", 1000, marks=pytest.mark.slow)],
)
def test_news_gives_enough_pairs_and_they_flip_back(shared, monkeypatch, feature, per_thousand):
    monkeypatch.setenv("MUTATIS_DATA", str(shared / "data"))
    sentences = news()
    back = restored(sentences, feature)
    assert 1000 * len(back) / len(sentences) >= per_thousand
    assert sum(back) >= 0.97 * len(back)


def test_a_possessive_can_show_two_people_at_once():
    sentence, _ = parse("*Er/PRON/2/nsubj half/VERB/0/root seinem/DET/4/det Bruder/NOUN/2/obl:arg")
    (result,) = Rewriter("gender", "de", scope="sentence").results(sentence)
    assert result.pair.counterfactual == "Sie half ihrer Schwester"


def test_a_lexicon_adds_and_removes_people(tmp_path):
    (path := tmp_path / "people.txt").write_text("Gast Gästin\nLehrer -\n", encoding="utf-8")
    german = load_language("de", path)
    tree = "mit/ADP/3/case dem/DET/3/det *{}/NOUN/0/root"
    assert (
        intervene(*parse(tree.format("Gast")), "gender", german).counterfactual == "mit der Gästin"
    )
    assert intervene(*parse(tree.format("Lehrer")), "gender", german).rule == "fixed_gender"


def test_the_table_of_cases_from_plain_text(shared):
    pytest.importorskip("de_core_news_md")
    page = (shared / "cases.md").read_text("utf-8")
    table = re.search(r"^German, .*?\n\n(.*?)\n\n", page, re.DOTALL | re.MULTILINE)[1]
    rows = [[cell.strip() for cell in row.split("|")[2:5]] for row in table.splitlines()[2:]]
    assert len(rows) > 10
    for feature, originals, answers in rows:
        texts = originals.replace("**", "").split(" / ")
        expected = [answers] * len(texts) if answers == "no pair" else answers.split(" / ")
        for text, answer in zip(texts, expected, strict=True):
            made = [pair.counterfactual for pair in augment([text], feature, language="de")]
            assert not made if answer == "no pair" else answer.lstrip("…") in made[0]
