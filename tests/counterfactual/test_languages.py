"""The other languages: one tree for each kind of agreement, and the figures on real data."""

import re

import pytest

from benchmarks.rewriting.quality import against_gold, on_treebank
from mutatis.corpus.treebank import read_treebank
from mutatis.counterfactual import Reason, augment, intervene
from mutatis.counterfactual.languages import load_language
from mutatis.counterfactual.rewriter import rewrite
from mutatis.errors import MutatisError
from tests.counterfactual.trees import flip, parse, read_cases

TREEBANKS = {
    "fr": "data/UD_French-GSD/fr_gsd-ud-test.conllu",
    "it": "data/UD_Italian-ISDT/it_isdt-ud-test.conllu",
    "en": "data/UD_English-EWT/en_ewt-ud-test.conllu",
    "de": "data/UD_German-GSD/de_gsd-ud-test.conllu",
    "pt": "data/UD_Portuguese-Bosque/pt_bosque-ud-test.conllu",
}
NAMES = {"fr": "french", "it": "italian", "en": "english", "pt": "portuguese", "de": "german"}
CASES = [
    pytest.param(code, *case, id=f"{code}: {title}")
    for code, name in NAMES.items()
    for title, *case in read_cases(f"{name}_cases.txt")
]
PAIRS = [case for case in CASES if case.values[3] not in Reason.__members__]
FIELDS = ("language", "feature", "tree", "expected")
SPLIT_CONTRACTION = re.compile(r"(\S+)=2 \S+?(/ADP/\S+) \S+/DET/\S+")


@pytest.mark.parametrize(FIELDS, CASES)
def test_case(language, feature, tree, expected):
    assert flip(tree, feature, language) == Reason.__members__.get(expected, expected)


@pytest.mark.parametrize(FIELDS, PAIRS)
def test_flipping_twice_restores_the_text(language, feature, tree, expected):
    sentence, focus = parse(tree)
    flipped = rewrite(sentence, focus, feature, language).sentence()
    back = intervene(flipped, int(flipped.comment("focus")), feature, language)
    restored = back.counterfactual
    if "’" not in expected:  # a text with no apostrophe cannot tell which kind to restore
        restored = restored.replace("'", "’") if "’" in sentence.text else restored
    assert (back.text, restored) == (expected, sentence.text)


@pytest.mark.parametrize(FIELDS, [case for case in PAIRS if "'" in case.values[2]])
def test_curly_apostrophes_stay_curly(language, feature, tree, expected):
    assert flip(tree.replace("'", "’"), feature, language) == expected.replace("'", "’")


@pytest.mark.parametrize(FIELDS, [c for c in PAIRS if SPLIT_CONTRACTION.search(c.values[2])])
def test_whole_contractions_give_the_same_pair(language, feature, tree, expected):
    assert flip(_unsplit(tree), feature, language) == expected


def _unsplit(tree):
    """The tree as spaCy writes it, with each preposition and its article as one word."""
    while found := SPLIT_CONTRACTION.search(tree):
        article = sum("/" in item for item in tree[: found.start()].split()) + 2
        tree = re.sub(
            r"(?<=/)\d+(?=/)",
            lambda head, article=article: str(int(head[0]) - (int(head[0]) > article)),
            SPLIT_CONTRACTION.sub(r"\1\2", tree, count=1),
        )
    return tree


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("fr", "concepteur conceptrice concepteurs conceptrices"),
        ("fr", "traiteur traiteuse traiteurs traiteuses"),
        ("fr", "rival rivale rivaux rivales"),
        ("fr", "jumeau jumelle jumeaux jumelles"),
        ("fr", "veuf veuve veufs veuves"),
        ("fr", "grand-père grand-mère grands-pères grands-mères"),
        ("fr", "vice-président vice-présidente vice-présidents vice-présidentes"),
        ("fr", "ornithologue ornithologue ornithologues ornithologues"),
        ("it", "amico amica amici amiche"),
        ("it", "cuoco cuoca cuochi cuoche"),
        ("it", "ubriaco ubriaca ubriachi ubriache"),
        ("it", "austriaco austriaca austriaci austriache"),
        ("it", "collega collega colleghi colleghe"),
        ("it", "zio zia zii zie"),
        ("it", "vulcanologo vulcanologa vulcanologi vulcanologhe"),
    ],
)
def test_person_nouns(language, forms):
    for form in forms.split():
        cells = load_language(language).persons.find(form).paradigm.cells
        assert [cell[0] for cell in cells] == forms.split()


@pytest.mark.parametrize(
    ("language", "lemma", "singular", "plural"),
    [
        ("fr", "manger", "mangea", "mangèrent"),
        ("fr", "admirer", "admire", "admirent"),
        ("fr", "admettre", "admit", "admirent"),
        ("fr", "espérer", "espère", "espèrent"),
        ("fr", "fondre", "fond", "fondent"),
        ("fr", "recevoir", "reçoit", "reçoivent"),
        ("fr", "craindre", "craindrait", "craindraient"),
        ("fr", "choisir", "choisit", "choisissent"),
        ("it", "tenere", "tiene", "tengono"),
        ("it", "scegliere", "scelse", "scelsero"),
        ("it", "finire", "finirà", "finiranno"),
        ("it", "lavorare", "lavorò", "lavorarono"),
        ("it", "avere", "avrebbe", "avrebbero"),
        ("it", "parlare", "parli", "parlino"),
    ],
)
def test_verbs(language, lemma, singular, plural):
    for form in (singular, plural):
        cells = load_language(language).verb_paradigm(form, lemma).cells
        assert (cells[0][0], cells[2][0]) == (singular, plural)


@pytest.mark.parametrize("language", ["fr", "it"])
def test_gate(shared, language):
    scores = against_gold(read_treebank(shared / f"reference/gate/{language}-dev.conllu"), language)
    assert scores["precision"].share >= 0.95
    assert scores["coverage"].share >= 0.80


@pytest.mark.parametrize("language", TREEBANKS)
@pytest.mark.parametrize("feature", ["gender", pytest.param("number", marks=pytest.mark.slow)])
def test_identities_on_a_treebank(shared, language, feature):
    sentences = list(read_treebank(shared / TREEBANKS[language]))
    scores = dict(on_treebank(sentences, feature, language))
    assert scores["flipping twice restores"].share >= 0.98
    assert scores["equal outside the changes"].share == 1


@pytest.mark.parametrize(
    ("language", "other"), [("fr", "it"), ("it", "fr"), ("es", "pt"), ("pt", "en"), ("en", "de")]
)
def test_the_other_language_is_an_error(shared, language, other):
    with pytest.raises(MutatisError, match=f"set the language to {other}"):
        next(augment(shared / TREEBANKS[other], "gender", language=language))
