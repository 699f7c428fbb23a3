"""The bundled sample is well-formed UD, agrees as Spanish does, and is varied enough to probe."""

from collections import Counter
from importlib.resources import files

import conllu
import pytest

NOMINALS = {"NOUN", "PROPN", "PRON", "NUM"}
PREDICATES = {"VERB", "ADJ", "NOUN", "PRON", "ADV"}
TAGS_BY_RELATION = {
    "acl": PREDICATES,
    "acl:relcl": PREDICATES,
    "advcl": PREDICATES,
    "advmod": {"ADV"},
    "amod": {"ADJ"},
    "appos": NOMINALS,
    "aux": {"AUX"},
    "aux:pass": {"AUX"},
    "case": {"ADP", "ADV"},
    "cc": {"CCONJ", "ADV"},
    "ccomp": PREDICATES,
    "compound": {"NOUN"},
    "conj": PREDICATES,
    "cop": {"AUX"},
    "csubj": PREDICATES,
    "det": {"DET"},
    "discourse": {"INTJ"},
    "expl": {"PRON"},
    "expl:impers": {"PRON"},
    "expl:pass": {"PRON"},
    "expl:pv": {"PRON"},
    "fixed": {"ADP", "ADV", "NOUN", "PRON", "SCONJ"},
    "mark": {"ADP", "SCONJ"},
    "nmod": NOMINALS | {"ADV"},
    "nsubj": NOMINALS,
    "nsubj:pass": NOMINALS,
    "nummod": {"NUM"},
    "obj": NOMINALS,
    "obl": NOMINALS | {"ADJ", "ADV"},
    "obl:agent": NOMINALS,
    "obl:arg": NOMINALS,
    "punct": {"PUNCT"},
    "root": PREDICATES,
    "xcomp": PREDICATES,
}
AUXILIARIES = ("aux", "aux:pass", "cop")
SUBJECTS = ("nsubj", "nsubj:pass")


@pytest.fixture(scope="module")
def sentences():
    sample = files("mutatis.corpus") / "sample" / "es_sample.conllu"
    return conllu.parse(sample.read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def words(sentences):
    """Every syntactic word, linked to its `parent` and `children`, and named by `place`."""
    linked = []
    for sentence in sentences:
        by_id = {token["id"]: dict(token) for token in sentence if isinstance(token["id"], int)}
        for word in by_id.values():
            word["feats"] = word["feats"] or {}
            word["parent"] = by_id.get(word["head"])
            word["children"] = [other for other in by_id.values() if other["head"] == word["id"]]
            word["place"] = f"{sentence.metadata['sent_id']}: {word['form']}"
        linked += by_id.values()
    return linked


def dependents(word, *relations):
    return [child for child in word["children"] if child["deprel"] in relations]


def subtree_ids(word):
    return [word["id"], *(i for child in word["children"] for i in subtree_ids(child))]


def agree(one, other):
    return all(
        one["feats"][name] == other["feats"][name]
        for name in ("Gender", "Number")
        if name in one["feats"] and name in other["feats"]
    )


def surface_text(sentence):
    text, covered = "", 0
    for token in sentence:
        if isinstance(token["id"], tuple):
            covered = token["id"][-1]
        elif token["id"] <= covered:
            continue
        text += token["form"] + ("" if (token["misc"] or {}).get("SpaceAfter") == "No" else " ")
    return text.rstrip()


def test_sample_says_that_it_is_model_written(sentences):
    assert "model-written" in sentences[0].metadata["origin"]


def test_sentences_are_many_distinct_and_numbered(sentences):
    assert len({sentence.metadata["text"] for sentence in sentences}) == len(sentences) >= 320
    for number, sentence in enumerate(sentences, 1):
        assert sentence.metadata["sent_id"] == f"sample-{number:03}"


def test_tokens_spell_the_text(sentences):
    for sentence in sentences:
        assert surface_text(sentence) == sentence.metadata["text"]


def test_contractions_are_split(words):
    assert [word["place"] for word in words if word["form"].lower() in ("al", "del")] == []


def test_each_sentence_is_one_tree(sentences, words):
    roots = [word for word in words if word["head"] == 0]
    assert all((word["head"] == 0) == (word["deprel"] == "root") for word in words)
    for sentence, root in zip(sentences, roots, strict=True):
        ids = [token["id"] for token in sentence if isinstance(token["id"], int)]
        assert sorted(subtree_ids(root)) == ids == list(range(1, len(ids) + 1)), root["place"]


def test_trees_are_projective(words):
    for word in words:
        ids = subtree_ids(word)
        assert max(ids) - min(ids) + 1 == len(ids), word["place"]


def test_relations_fit_their_tags(words):
    assert [w["place"] for w in words if w["upos"] not in TAGS_BY_RELATION[w["deprel"]]] == []


def test_function_words_head_no_phrase(words):
    for word in words:
        if word["deprel"] in (*AUXILIARIES, "case", "cc", "det", "fixed", "mark", "punct"):
            assert {c["deprel"] for c in word["children"]} <= {"fixed", "advmod"}, word["place"]


def test_no_predicate_has_two_subjects_or_two_objects(words):
    for word in words:
        assert len(dependents(word, *SUBJECTS, "csubj")) <= 1, word["place"]
        assert len(dependents(word, "obj")) <= 1, word["place"]


def test_inflected_words_carry_their_features(words):
    for word in words:
        needed = {"NOUN": {"Gender", "Number"}, "ADJ": {"Number"}}.get(word["upos"], set())
        if word["upos"] in ("DET", "PRON"):
            needed = {"PronType"}
        if word["upos"] in ("VERB", "AUX"):
            assert word["lemma"].endswith(("ar", "er", "ir", "ír")), word["place"]
            needed = {"Fin": {"Mood", "Number", "Person"}, "Part": {"Gender", "Number"}}.get(
                word["feats"].get("VerbForm"), {"VerbForm"}
            )
        assert needed <= word["feats"].keys(), word["place"]


def test_modifiers_agree_with_their_nouns(words):
    for word in words:
        # Feminine nouns that begin with a stressed a take "el".
        if word["deprel"] in ("det", "amod") and word["parent"]["lemma"] != "agua":
            assert agree(word, word["parent"]), word["place"]


def test_predicates_agree_with_their_subjects(words):
    for subject in words:
        if subject["deprel"] not in SUBJECTS or dependents(subject, "conj"):
            continue
        predicate = subject["parent"]
        if subject["lemma"] == "que" and predicate["deprel"] == "acl:relcl":
            subject = predicate["parent"]
        verbs = [predicate, *dependents(predicate, *AUXILIARIES)]
        agreeing = [verb for verb in verbs if verb["feats"].get("VerbForm") == "Fin"]
        assert len(agreeing) == 1, predicate["place"]
        if predicate["upos"] == "ADJ" or dependents(predicate, "aux:pass"):
            agreeing.append(predicate)
        assert all(agree(subject, word) for word in agreeing), subject["place"]


def test_nouns_vary_in_lemma_gender_number_and_role(words):
    nouns = [word for word in words if word["upos"] == "NOUN" and dependents(word, "det", "amod")]
    assert len({noun["lemma"] for noun in nouns}) >= 500
    cells = Counter((n["feats"]["Gender"], n["feats"]["Number"], n["deprel"]) for n in nouns)
    for gender in ("Masc", "Fem"):
        for number in ("Sing", "Plur"):
            for role in ("nsubj", "obj", "obl"):
                assert cells[gender, number, role] >= 10, (gender, number, role)
