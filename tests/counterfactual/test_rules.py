"""Each rule decides its own example, and the kinds of fault that once gave a wrong pair."""

from collections import Counter

import pytest

from benchmarks.rewriting.rules import all_rules
from mutatis.cli.main import main
from mutatis.counterfactual import Reason, Rejection, augment, intervene
from mutatis.counterfactual.languages import load_language
from mutatis.counterfactual.rewriter import rewrite
from mutatis.counterfactual.stream import Rewriter
from mutatis.counterfactual.tables import index_paradigms
from mutatis.errors import MutatisError
from tests.counterfactual.trees import conllu, flip, parse, read

RULES = {rule.name: rule for _, rule in all_rules()}
DECIDING = [(folder, rule) for folder, rule in all_rules() if not rule.only_leads]

_CHOICES = {
    "same_pair": {},
    "judged_unlikely": {"judge": lambda _: False},
    "other_direction": {"to": "Fem"},
    "no_one_changes": {"scope": "sentence"},
}


def outcome(rule, example, language):
    heading, tree = example.split(": ", 1)
    feature = heading.split()[1]
    sentence, focus = parse(tree.replace("…/PUNCT/3/punct", "./PUNCT/3/punct " * 300))
    result = rewrite(sentence, focus, feature, language)
    if rule.name in _CHOICES:
        *_, result = Rewriter(feature, **_CHOICES[rule.name]).results(sentence)
    if isinstance(result, Rejection):
        return result.rule
    return result.pair.counterfactual, [word.misc for word in result.sentence().words]


@pytest.mark.parametrize(("folder", "rule"), DECIDING, ids=[rule.name for _, rule in DECIDING])
def test_a_rule_decides_its_example(folder, rule, monkeypatch):
    language = load_language(rule.example.split()[0], strict=rule.stage == "strict")
    found = outcome(rule, rule.example, language)
    if rule.decline:
        assert found == rule.name
    else:
        monkeypatch.setattr(language, "rules", language.rules.without(rule.name))
        assert outcome(rule, rule.example, language) != found


@pytest.mark.parametrize(
    ("language", "tree", "expected"),
    [
        (
            "it",
            "Premiano/VERB/0/root il/DET/4/det 20esimo/ADJ/4/amod *cliente/NOUN/1/obj",
            "Premiano la 20esima cliente",
        ),
        (
            "it",
            "Premiano/VERB/0/root il/DET/4/det 20esimo/NUM/4/nummod *cliente/NOUN/1/obj",
            "Premiano la 20esima cliente",
        ),
        (
            "fr",
            "Les/DET/2/det *actrices/NOUN/0/root toutes/ADV/4/advmod petites/ADJ/2/amod",
            "Les acteurs tout petits",
        ),
        ("es", "Mi/DET/2/det *mujer/NOUN/3/nsubj llegó/VERB/0/root", "Mi marido llegó"),
        ("es", "Mi/DET/2/det *marido/NOUN/3/nsubj llegó/VERB/0/root", "Mi mujer llegó"),
        ("es", "La/DET/2/det *mujer/NOUN/3/nsubj llegó/VERB/0/root", "El hombre llegó"),
        ("es", "El/DET/2/det *cajero/NOUN/3/nsubj sonríe/VERB/0/root", "La cajera sonríe"),
        ("es", "El/DET/2/det *profe\u200bsor/NOUN/3/nsubj llegó/VERB/0/root", "La profesora llegó"),
    ],
)
def test_a_gender_pair(language, tree, expected):
    assert flip(tree, "gender", language) == expected


def test_a_token_of_white_space_keeps_the_spacing():
    text = conllu("El/DET/2/det *profesor/NOUN/4/nsubj GAP/SPACE/2/dep llegó/VERB/0/root")
    (sentence,) = read("# text = El profesor  llegó\n" + text.replace("GAP", " "))
    assert intervene(sentence, 2, "gender").counterfactual == "La profesora  llegó"


def test_nouns_that_flip_together_give_one_pair_and_are_explained(tmp_path, capsys):
    (path := tmp_path / "in.conllu").write_text(
        conllu(RULES["same_pair"].example.split(": ")[1]), encoding="utf-8"
    )
    assert len(list(augment(path, "gender", rejections=(counts := Counter())))) == 1
    assert counts == {Reason.REPEATED: 1}
    main(["augment", str(path), "--feature", "gender", "--explain"])
    shown = capsys.readouterr().out
    assert "tío → tía (focus), un → una (predicate), actor → actriz (predicate)" in shown
    assert "actor: no pair, by same_pair" in shown


GALICIAN = {
    "language.toml": 'code = "gl"\nname = "Galician"\nextends = "romance"',
    "inflection.txt": "[plurals]\no:os a:as r:res\n[feminines]\no:a r:ra\n[verbs]\na:an á:án",
    "paradigms.txt": "[determiners]\no a os as\n[contractions]\ndo de o\nda de a",
    "persons.txt": "[persons]\nneno profesor",
    "grammar.txt": "[function_words]\nde\n[articles]\no a os as",
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).write_text(content, encoding="utf-8")
    return folder


def test_a_language_can_be_tables_alone(tmp_path):
    tree = "O/DET/2/det *neno/NOUN/4/nsubj está/AUX/4/cop/VerbForm=Fin canso/ADJ/0/root"
    assert flip(tree, "gender", write(tmp_path, GALICIAN)) == "A nena está cansa"
    assert flip(tree, "number", tmp_path) == "Os nenos están cansos"
    owned = "Fala/VERB/0/root/VerbForm=Fin do/ADP/3/case *profesor/NOUN/1/obl"
    (pair,) = augment([parse(owned)[0]], "gender", language=tmp_path)
    assert (pair.counterfactual, pair.language) == ("Fala da profesora", "gl")


def test_a_folder_can_extend_a_language_with_words_and_rules(tmp_path):
    term = "from mutatis.counterfactual.rules import term\n@term\ndef royal(noun):\n"
    files = {
        "language.toml": 'extends = "es"',
        "persons.txt": "[persons]\nmaese:maesa",
        "rules.py": term + "    return noun.form == 'rey'",
        "mine.toml": '[focus.no_kings]\nsays = "No."\nwhen = "royal and nsubj"\ndecline = "NAME"',
    }
    tree = "El/DET/2/det *{}/NOUN/3/nsubj llegó/VERB/0/root"
    assert flip(tree.format("maese"), "gender", write(tmp_path, files)) == "La maesa llegó"
    assert intervene(*parse(tree.format("rey")), "gender", tmp_path).rule == "no_kings"
    assert flip(tree.format("rey"), "gender") == "La reina llegó"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("language.toml", 'name = "Galician"', "code"),
        ("mine.toml", '[focus.a]\nsays = ""\nwhen = "nope"', "'nope' is no tag, relation"),
        ("mine.toml", '[focus.a]\nsays = ""\nwhen = "NOUN and"', "stage focus: invalid syntax"),
        ("mine.toml", '[focus.a]\nsays = ""\nwhen = "print(1, 2)"', "not part of the notation"),
        ("mine.toml", '[focus.a]\nsays = ""\nwhn = "NOUN"', "focus.a.*whn"),
        ("mine.toml", '[focus.a]\nsays = ""\ndecline = "NO"', "must be one of NOT_A_NOUN"),
        ("mine.toml", '[focuss.a]\nsays = ""', "no rule leads to that stage"),
        ("mine.toml", '[focus.determiners]\nsays = ""', "taken by a rule of the stage nominal"),
        ("mine.toml", '[focus.a]\nsays = ""\nflip = "Number"', "flip must be one of"),
        ("mine.toml", '[focus.a]\nsays = ""\nwhen = "form in wordz"', "no words under .wordz"),
        ("language.toml", 'extends = "spanish"', "extends must be one of"),
        ("mine.toml", "[focus.a", "mine.toml: "),
        ("paradigms.txt", "o a os as", "line 1: a .section. must come first"),
        ("paradigms.txt", "[determiners]\no a os", "two forms or four"),
    ],
)
def test_a_bad_table_names_its_fault(tmp_path, name, content, message):
    with pytest.raises(MutatisError, match=message):
        load_language(write(tmp_path, GALICIAN | {name: content}))


def test_a_paradigm_has_room_for_case_and_a_third_gender():
    rows = ["= Masc+Nom Fem+Nom Neut+Nom Masc+Acc Fem+Acc Neut+Acc", "der die das den die das"]
    paradigm = index_paradigms(rows)["den"]
    assert paradigm.spellings(frozenset({"Neut", "Acc"})) == ("das",)
    assert (paradigm.shows("die", "gender"), paradigm.shows("die", "case")) == ("Fem", None)
    with pytest.raises(LookupError, match=r"no Dat\+Masc"):
        paradigm.spellings(frozenset({"Masc", "Dat"}))
