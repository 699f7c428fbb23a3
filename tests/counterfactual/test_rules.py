"""Each rule decides its own example, and the kinds of fault that once gave a wrong pair."""

from collections import Counter

import pytest

from mutatis.cli.main import main
from mutatis.counterfactual import Reason, Rejection, augment, intervene
from mutatis.counterfactual.languages import available_languages, load_language
from mutatis.counterfactual.rewriter import rewrite
from mutatis.counterfactual.stream import Rewriter
from mutatis.counterfactual.tables import index_paradigms
from mutatis.counterfactual.whole import rewrite_people
from mutatis.errors import MutatisError
from tests.counterfactual.trees import conllu, flip, parse, read

_LOADED = (load_language(code).rules.by_name.values() for code in available_languages())
_DISTINCT = {repr(rule): rule for rules in _LOADED for rule in rules}.values()
RULES = {rule.name: rule for rule in _DISTINCT}
DECIDING = [rule for rule in _DISTINCT if not rule.only_leads]
LEADING = [rule for rule in _DISTINCT if rule.only_leads]

_CHOICES = {
    "same_pair": {},
    "judged_unlikely": {"judge": lambda _: False},
    "other_direction": {"to": "Fem"},
    "no_one_changes": {"scope": "sentence"},
}


def outcome(rule, language):
    heading, tree = rule.example.split(": ", 1)
    _, feature, *scope = heading.split()
    sentence, focus = parse(tree.replace("…/PUNCT/3/punct", "./PUNCT/3/punct " * 300))
    result = rewrite(sentence, focus, feature, language)
    if scope == ["twice"]:
        result = rewrite(result.sentence(), focus, feature, language)
    if scope == ["sentence"]:
        result = rewrite_people(sentence, language.feature(feature), language)
    if rule.name in _CHOICES:
        *_, result = Rewriter(feature, **_CHOICES[rule.name]).results(sentence)
    if isinstance(result, Rejection):
        return result.rule
    return result.pair.counterfactual, [word.misc for word in result.sentence().words]


def language_of(rule):
    language = load_language(rule.example.split()[0], strict=rule.stage == "strict")
    assert language.rules.by_name[rule.name] == rule
    return language


@pytest.mark.parametrize("rule", DECIDING, ids=[rule.name for rule in DECIDING])
def test_a_rule_decides_its_example(rule, monkeypatch):
    language = language_of(rule)
    found = outcome(rule, language)
    if rule.decline:
        assert found == rule.name
    else:
        monkeypatch.setattr(language, "rules", language.rules.without(rule.name))
        assert outcome(rule, language) != found


@pytest.mark.parametrize("rule", LEADING, ids=[rule.name for rule in LEADING])
def test_a_step_of_the_walk_fires_on_its_example(rule, monkeypatch):
    language, fired = language_of(rule), set()
    matches = language.rules.matches

    def recorded(*arguments):
        for match in matches(*arguments):
            fired.add(match[0].name)
            yield match

    monkeypatch.setattr(language.rules, "matches", recorded)
    outcome(rule, language)
    assert rule.name in fired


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


RULE = '[focus.a]\nsays = "A."\n'
SETTINGS = GALICIAN["language.toml"] + "\n"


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
        ("mine.toml", RULE + 'when = "NOUN and"', "mine.toml, .focus.a.: invalid syntax"),
        ("mine.toml", RULE + 'when = "print(1, 2)"', "not part of the notation"),
        ("mine.toml", RULE + "when = \"like(form, '[')\"", "no regular expression"),
        ("mine.toml", RULE + "when = \"form == 'Rey'\"", "lower case"),
        ("mine.toml", RULE + 'stop = "yes"', "stop must be a bool"),
        ("mine.toml", '[focus.a]\nwhen = "NOUN"', "add says"),
        ("mine.toml", '[focus.determiners]\nsays = ""', "taken by a rule of the stage nominal"),
        ("language.toml", 'extends = "spanish"', "extends must be one of"),
        ("mine.toml", "[focus.a", "mine.toml: "),
        ("paradigms.txt", "o a os as", "line 1: a .section. must come first"),
        ("paradigms.txt", "[determiners]\no a os", "two forms or four"),
    ],
)
def test_a_bad_table_names_its_fault(tmp_path, name, content, message):
    with pytest.raises(MutatisError, match=message):
        load_language(write(tmp_path, GALICIAN | {name: content}))


@pytest.mark.parametrize(
    ("name", "content", "place", "nearest"),
    [
        ("mine.toml", RULE + 'when = "child(nsubjj)"', "focus.a", "nsubj"),
        ("mine.toml", RULE + 'when = "NUON"', "focus.a", "NOUN"),
        ("mine.toml", RULE + "when = \"Persn == '1'\"", "focus.a", "Person"),
        ("mine.toml", RULE + "when = \"number == 'Plural'\"", "focus.a", "Plur"),
        ("mine.toml", RULE + "when = \"head.upos in ('VREB',)\"", "focus.a", "VERB"),
        ("mine.toml", RULE + "when = \"deprel == 'axu:pass'\"", "focus.a", "aux"),
        ("mine.toml", RULE + 'when = "False and form in artciles"', "focus.a", "articles"),
        ("mine.toml", RULE + 'whn = "NOUN"', "focus.a", "when"),
        ("mine.toml", RULE + 'decline = "NAMES"', "focus.a", "NAME"),
        ("mine.toml", RULE + 'flip = "Number"', "focus.a", "number"),
        ("mine.toml", RULE + 'to = "nominl"', "focus.a", "nominal"),
        ("mine.toml", RULE + 'over = "amdo"', "focus.a", "amod"),
        ("mine.toml", RULE + 'values = "Sng"', "focus.a", "Sing"),
        ("mine.toml", RULE + 'attach = "nmdo"', "focus.a", "nmod"),
        ("mine.toml", RULE + 'action = "raise_prt"', "focus.a", "raise_part"),
        ("mine.toml", RULE + 'set = { upos = "ADJJ" }', "focus.a", "ADJ"),
        ("mine.toml", RULE + 'insert = { Femm = "a" }', "focus.a", "Fem"),
        ("mine.toml", '[focuss.a]\nsays = ""', "focuss.a", "focus"),
        ("mine.toml", '[tests]\nunused = "coordinatd"', "tests. unused", "coordinated"),
        ("language.toml", SETTINGS + "elide = false", "", "elides"),
        ("language.toml", SETTINGS + 'without = ["bare_nun"]', "without", "bare_noun"),
        ("language.toml", SETTINGS + '[agreement]\namod = ["numbr"]', "agreement", "number"),
        ("language.toml", SETTINGS + '[agreement]\nnsbuj = ["number"]', "agreement", "nsubj"),
        ("paradigms.txt", "[determiners]\n= Sing Plru\no os", "determiners", "Plur"),
        ("inflection.txt", "[plural]\no:os", "", "plurals"),
        ("grammar.txt", "[artcles]\no", "", "articles"),
    ],
)
def test_a_misspelt_name_gives_its_place_and_the_nearest(tmp_path, name, content, place, nearest):
    with pytest.raises(MutatisError, match=f"{name}.*{place}.*the nearest is '{nearest}'"):
        load_language(write(tmp_path, GALICIAN | {name: content}))


# Slovene's dual, and Swedish's definiteness, which no code of the package knows.
DUAL = {
    "language.toml": """code = "sl"
name = "Slovene"
columns = ["Sing+Nom", "Dual+Nom", "Plur+Nom", "Sing+Acc", "Dual+Acc", "Plur+Acc"]
without = ["bare_noun"]
[features.number]
values = ["Sing", "Dual", "Plur"]
flips = { Sing = "Dual", Dual = "Plur", Plur = "Sing" }
[agreement]
amod = ["number", "case"]""",
    "paradigms.txt": "[nouns]\nmiza mizi mize mizo mizi mize\n"
    "[adjectives]\nnova novi nove novo novi nove",
}
DEFINITE = {
    "language.toml": """code = "sv"
name = "Swedish"
columns = ["Ind", "Def"]
without = ["word_left_behind"]
[features.definite]
values = ["Ind", "Def"]
flips = { Ind = "Def", Def = "Ind" }
[agreement]
amod = ["definite"]""",
    "paradigms.txt": "[nouns]\nbil bilen\n[adjectives]\nny nya",
}


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        ("nova/ADJ/2/amod *miza/NOUN/0/root", "novi mizi"),
        ("novi/ADJ/2/amod *mizi/NOUN/0/root/Case=Acc", "nove mize"),
        ("nove/ADJ/2/amod *mize/NOUN/0/root/Case=Acc", "novo mizo"),
        ("nove/ADJ/2/amod *mize/NOUN/0/root/Case=Nom", "nova miza"),
        ("nove/ADJ/2/amod *mize/NOUN/0/root", Reason.UNCLEAR),
    ],
)
def test_a_feature_may_have_three_values_and_case_rides_along(tmp_path, tree, expected):
    assert flip(tree, "number", write(tmp_path, DUAL)) == expected


def test_a_language_can_declare_a_feature_and_what_agrees_in_it(tmp_path):
    tree = "ny/ADJ/2/amod *bil/NOUN/0/root"
    assert flip(tree, "definite", write(tmp_path, DEFINITE)) == "nya bilen"
    settings = DEFINITE["language.toml"].replace('amod = ["definite"]', "amod = []")
    assert flip(tree, "definite", write(tmp_path, {"language.toml": settings})) == "ny bilen"


def test_a_heading_can_give_one_cell_to_several_columns():
    rows = ["= Masc+Nom Masc+Acc Fem+Nom/Acc", "der den die"]
    paradigm, features = index_paradigms(rows)["den"], load_language("de").features
    assert paradigm.spellings(frozenset({"Fem", "Acc"})) == ("die",)
    assert paradigm.shows("die", features["gender"]) == "Fem"
    assert paradigm.shows("die", features["case"]) is None
    with pytest.raises(LookupError, match=r"no Dat\+Masc"):
        paradigm.spellings(frozenset({"Masc", "Dat"}))
