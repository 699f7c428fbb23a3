"""A language with case, as tables alone. What they lack gives no pair, and never a wrong one."""

import pytest

from mutatis.counterfactual import Rejection, intervene
from mutatis.counterfactual.languages import load_language
from mutatis.errors import MutatisError
from tests.counterfactual.trees import parse

POLISH = {
    "language.toml": """
code = "pl"
name = "Polish"
without = ["bare_noun"]
columns = ["Sing+Nom", "Sing+Gen", "Sing+Acc", "Plur+Nom", "Plur+Gen", "Plur+Acc"]
[agreement]
amod = ["number", "case"]
nsubj = ["gender", "number"]
""",
    "paradigms.txt": """
[nouns]
kobieta kobiety kobietę kobiety kobiet kobiety
torba torby torbę torby toreb torby
[adjectives]
młoda młodej młodą młode młodych młode
[pronouns]
która której którą które których które
[verbs]
= Sing Plur
śpi śpią
= Fem+Sing Fem+Plur Neut+Sing Neut+Plur
spała spały spało spały
była były było były
""",
}
NOUN = "Gender=Fem|Number=Sing|Case="
PAST = "VerbForm=Part|Tense=Past|Gender=Fem|Number=Sing"
SEE, SLEEPS = "Widzę/VERB/0/root/VerbForm=Fin|Person=1", "VerbForm=Fin|Number=Sing"


def written(folder, **more):
    for name, text in (POLISH | more).items():
        (folder / name).write_text(text, encoding="utf-8")
    return load_language(folder)


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (f"{SEE} młodą/ADJ/3/amod *kobietę/NOUN/1/obj/{NOUN}Acc", "Widzę młode kobiety"),
        (f"*Kobieta/NOUN/2/nsubj/{NOUN}Nom spała/VERB/0/root/{PAST}", "Kobiety spały"),
        (
            f"*Kobieta/NOUN/3/nsubj/{NOUN}Nom była/AUX/3/cop/{PAST} młoda/ADJ/0/root/Case=Nom",
            "Kobiety były młode",
        ),
        (
            f"{SEE} *kobietę/NOUN/1/obj/{NOUN}Acc która/PRON/4/nsubj/PronType=Rel|Case=Nom"
            f" śpi/VERB/2/acl:relcl/{SLEEPS}",
            "Widzę kobiety które śpią",
        ),
        (
            f"{SEE} *torbę/NOUN/1/obj/{NOUN}Acc kobiety/NOUN/2/nmod/{NOUN}Gen",
            "Widzę torby kobiety",
        ),
        (f"{SEE} nową/ADJ/3/amod/Number=Sing *torbę/NOUN/1/obj/{NOUN}Acc", "unlisted_word_stays"),
        (f"*Kobieta/NOUN/2/nsubj/{NOUN}Nom jadła/VERB/0/root/{PAST}", "unknown_form"),
        (f"*Kobieta/NOUN/2/nsubj/{NOUN}Nom śpi/VERB/0/root/Number=Sing", "annotated_verb_stays"),
        (f"{SEE} *kobiety/NOUN/1/obj/{NOUN}Dat", "cell_is_missing"),
    ],
)
def test_tables_and_feats_are_enough(tmp_path, tree, expected):
    found = intervene(*parse(tree), "number", written(tmp_path))
    assert (found.rule if isinstance(found, Rejection) else found.counterfactual) == expected


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"own.toml": "[tests]\nis_past = 'Tense == \"Pst\"'"}, "the nearest is 'Past'"),
        ({"own.toml": "[focus.x]\nverb_form = 'Fin'"}, "of says, example, flip"),
        ({"paradigms.txt": "[verbs]\njest są"}, r"\[verbs\]: the row 'jest są' .* `= Sing Plur`"),
    ],
)
def test_a_slip_is_named(tmp_path, files, message):
    with pytest.raises(MutatisError, match=message):
        written(tmp_path, **files)
