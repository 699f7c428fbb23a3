"""Each rule decides its own example, and the kinds of fault that once gave a wrong pair."""

import re
from collections import Counter
from pathlib import Path

import pytest

from mutatis import counterfactual
from mutatis.cli.main import main
from mutatis.counterfactual import Reason, Rejection, augment, intervene
from mutatis.counterfactual.languages import available_languages, load_language
from mutatis.counterfactual.rules import FUNCTIONS, RULES
from mutatis.counterfactual.stream import rewrite_treebank
from mutatis.errors import MutatisError
from tests.counterfactual.trees import conllu, flip, parse, read


def outcome(rule):
    example = rule.example.replace("…/PUNCT/3/punct", "./PUNCT/3/punct " * 300)
    sentence, focus = parse(example)
    language = load_language(rule.language, strict=rule.sentence.startswith("With strict"))
    result = intervene(sentence, focus, rule.feature, language)
    if rule.name == "same_pair":
        ((_, (*_, result)),) = rewrite_treebank([sentence], rule.feature)
    return result.rule if isinstance(result, Rejection) else result.counterfactual


@pytest.mark.parametrize("rule", RULES.values(), ids=list(RULES))
def test_a_rule_decides_its_example(rule, monkeypatch):
    found = outcome(rule)
    if rule.reason:
        assert found == rule.name
    else:
        monkeypatch.setitem(FUNCTIONS, rule.name, lambda *_: None)
        assert outcome(rule) != found


def test_every_rule_in_the_source_is_listed():
    languages = [load_language(code) for code in available_languages()]
    source = "".join(
        p.read_text(encoding="utf-8") for p in Path(counterfactual.__file__).parent.rglob("*.py")
    )
    listed = {
        name
        for x in languages
        for lists in x.rules.values()
        for each in lists.values()
        for name in each
    }
    assert listed | set(re.findall(r'Declined\(\s*"(\w+)"', source)) <= RULES.keys()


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
        conllu(RULES["same_pair"].example), encoding="utf-8"
    )
    assert len(list(augment(path, "gender", rejections=(counts := Counter())))) == 1
    assert counts == {Reason.REPEATED: 1}
    main(["augment", str(path), "--feature", "gender", "--explain"])
    shown = capsys.readouterr().out
    assert "tío → tía (focus), un → una (predicate), actor → actriz (predicate)" in shown
    assert "actor: no pair, by same_pair" in shown


GALICIAN = {
    "language.toml": 'code = "gl"\nname = "Galician"\n',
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
    rules = "from mutatis.counterfactual.rules import rule\n@rule\ndef no_kings(noun, language):\n"
    files = {
        "language.toml": 'extends = "es"\n[gender]\nfocus = ["no_kings"]',
        "persons.txt": "[persons]\nmaese:maesa",
        "rules.py": rules + "    return noun if noun.form == 'rey' else None",
    }
    tree = "El/DET/2/det *{}/NOUN/3/nsubj llegó/VERB/0/root"
    assert flip(tree.format("maese"), "gender", write(tmp_path, files)) == "La maesa llegó"
    assert intervene(*parse(tree.format("rey")), "gender", tmp_path).rule == "no_kings"
    assert flip(tree.format("rey"), "gender") == "La reina llegó"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("language.toml", 'name = "Galician"', "code"),
        (
            "language.toml",
            'code = "gl"\nname = "G"\n[number]\nfocus = ["nope"]',
            "no known rule: nope",
        ),
        ("paradigms.txt", "o a os as", "line 1: a .section. must come first"),
        ("paradigms.txt", "[determiners]\no a os", "two forms or four"),
    ],
)
def test_a_bad_table_names_its_fault(tmp_path, name, content, message):
    with pytest.raises(MutatisError, match=message):
        load_language(write(tmp_path, GALICIAN | {name: content}))
