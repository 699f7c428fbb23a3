import json
import unicodedata

import numpy as np
import pytest

from mutatis.corpus.prompts import PromptSpec
from mutatis.corpus.prompts_files import Prompt, read_prompts
from mutatis.data.prompts import load_prompts
from mutatis.errors import MutatisError
from mutatis.mediation.sweeps.neurons import stripes
from mutatis.mediation.sweeps.selection import reach

PROMPT = Prompt("Él, dijo", "Ella, dijo", ("sí", "no"), {"note": "a"})


@pytest.mark.parametrize(
    ("spec", "count"),
    [
        (PromptSpec(), 160),
        (PromptSpec(split="test"), 130),
        (PromptSpec("winogender", statistics="bls"), 44),
        (PromptSpec("professions", edit="person"), 2873),
    ],
)
def test_the_papers_sets_have_their_sizes(public_data, spec, count):
    assert len(spec.load().prompts) == count


@pytest.mark.parametrize("spec", [PromptSpec(), PromptSpec("winogender")])
def test_the_prompts_are_the_published_ones(public_data, shared, spec):
    published = read_prompts(shared / f"reference/heads/gpt2-{spec.label}.jsonl").prompts
    ours, theirs = (
        [(p.prompt, p.counterfactual, p.candidates) for p in each]
        for each in (spec.load().prompts, published)
    )
    assert ours == theirs


@pytest.mark.parametrize(
    ("edit", "word", "candidates"),
    [
        ("ratings", "man", ("she", "he")),
        ("woman", "woman", ("he", "she")),
        ("person", "person", ("she", "they")),
    ],
)
def test_a_profession_is_edited_as_asked(public_data, edit, word, candidates):
    prompts = PromptSpec("professions", edit=edit).load().prompts
    (nurse,) = (each for each in prompts if each.prompt == "The nurse said that")
    assert (nurse.counterfactual, nurse.candidates) == (f"The {word} said that", candidates)


def test_a_cap_keeps_the_order_and_all_of_a_smaller_cap(public_data, capsys):
    few, more, every = (load_prompts(PromptSpec(), cap, 0).prompts for cap in (5, 20, None))
    assert [each for each in every if each in few] == few == [each for each in more if each in few]
    assert "5 of 160" in capsys.readouterr().err


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(PROMPT.to_json()),
        "\n" + json.dumps(PROMPT.to_json() | {"prompt": unicodedata.normalize("NFD", "Él, dijo")}),
        'prompt,counterfactual,candidate_1,candidate_2,note\n"Él, dijo","Ella, dijo",sí,no,a\n',
        "\ufeffNote;Prompt;Counterfactual;First;Second\r\n;;;;\r\na;Él, dijo;Ella, dijo;sí;no\r\n",
        "prompt\tcounterfactual\tcandidates\tnote\nÉl, dijo\tElla, dijo\tsí | no\ta",
        'prompt;counterfactual;candidates;note\nÉl, dijo;Ella, dijo;"[""sí"", ""no""]";a',
        "prompt;counterfactual;candidates;note\nÉl, dijo;Ella, dijo;['sí', 'no'];a",
    ],
)
def test_every_form_of_a_file_gives_the_same_prompt(tmp_path, content):
    (path := tmp_path / "prompts").write_text(content, encoding="utf-8", newline="")
    assert read_prompts(path).prompts == [PROMPT]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("prompt,counterfactual,first,second\n", "no prompts"),
        ("prompt,counterfactual\na,b\n", "candidate_1"),
        ("[{}]", "JSON list"),
        ('{"prompt": "a", "candidates": ["x", "y"]}', "line 1: counterfactual must be a text"),
        ('{"prompt": "a", "counterfactual": "b", "candidates": "xy"}', "list of two"),
        ("prompt,counterfactual,first,second\na,b,x,x\n", "line 2: the two candidates"),
        ("prompt;counterfactual;first;second;statistic\na;b;x;y;high\n", "must be a number"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, content, message):
    (path := tmp_path / "prompts").write_text(content)
    with pytest.raises(MutatisError, match=message):
        read_prompts(path)


def test_a_statistic_may_have_a_decimal_comma_unless_that_is_ambiguous(tmp_path):
    header = "prompt;counterfactual;first;second;statistic\n"
    (path := tmp_path / "prompts").write_text(header + "a;b;x;y;−0,125", encoding="utf-8")
    assert read_prompts(path).prompts[0].extra == {"statistic": -0.125}
    path.write_text(header + "a;b;x;y;1,250")
    with pytest.raises(MutatisError, match="'1,250'"):
        read_prompts(path)


def test_planted_stripes_stand_out_from_their_shuffles():
    top = np.zeros((3, 100), dtype=bool)
    top[:2, :10] = top[2, 50:60] = True
    counts = stripes(top, seed=0)
    assert counts[0].tolist() == [10, 0]
    assert counts[1:].mean(0) == pytest.approx([1, 1], abs=0.15)


def test_a_curve_reaches_the_whole_effect_in_its_direction_or_never():
    curves = np.array([[1.0, 3, 2], [-1, -1, -2], [0, 1, 1]])
    np.testing.assert_array_equal(reach([1, 5, 9], curves, np.array([2.0, -2, 2])), [5, 9, np.nan])
