"""The user's own minimal pairs, through every analysis."""

import numpy as np
import pandas as pd
import pytest

import mutatis
from mutatis.cli.main import main
from mutatis.data.corpora import CorpusSpec
from mutatis.data.splits import load_splits
from tests.jobs.conftest import VERBS, WHO


@pytest.fixture
def table(tense_rows):
    return pd.DataFrame(tense_rows, columns=["present", "past"])


def splits_of(table, tmp_path, **settings):
    table.to_csv(path := tmp_path / "own.csv", index=False)
    return load_splits(CorpusSpec(path=str(path), **settings), None, val_fraction=0.2)


def test_a_table_gives_a_probe_an_effect_and_a_report(run, table, tiny_gpt2, tmp_path, capsys):
    table.to_csv(path := tmp_path / "tense.csv", sep=";", index=False)
    line = [f"corpus.path={path}", "feature=tense", f"model.name={tiny_gpt2}"]
    probe, effect = run("train", *line), run("evaluate", "analysis=ate", *line)
    shown = capsys.readouterr().err
    assert "present: The dog [walks] a lot.  →  past: The dog [walked] a lot." in shown
    assert "the naive estimate, which is null, needs natural variation" in shown
    assert mutatis.load_probe(probe).predict("The nurse walked a lot.", "walked") == "past"
    assert mutatis.load_result(effect).metrics["norm/naive"] is None
    main(["report", str(tmp_path), "--out", str(tmp_path / "report.html")])
    assert "unfinished or damaged: 0" in capsys.readouterr().out
    with pytest.raises(SystemExit):
        run("train", *line, "data=original")
    assert "every pair runs from present to past" in capsys.readouterr().err


def test_the_columns_order_sets_the_sign_and_a_stored_probe_keeps_its_own(table, tiny_bert):
    forward, backward = (
        mutatis.run("ate", corpus=table, model=tiny_bert, columns=order, keep_vectors=True)
        for order in (["present", "past"], ["past", "present"])
    )
    effects = [
        dict(
            zip(
                (min(e["text"], e["counterfactual"]) for e in r.examples),
                r.arrays["individual"],
                strict=True,
            )
        )
        for r in (forward, backward)
    ]
    for text in effects[0].keys() & effects[1].keys():
        np.testing.assert_allclose(effects[0][text], -effects[1][text], atol=1e-6)
    assert backward.labels["contrast"] == "past − present"
    assert "(past − present)" in backward.figures["individual"].get_suptitle()

    trained = mutatis.run("train", corpus=table, model=tiny_bert, feature="tense")
    turned = table[["past", "present"]].replace("a lot", "here", regex=True)
    tested = mutatis.run("probe", checkpoint=trained, corpus=turned)
    assert tested.metrics["test/augmented/accuracy"] > 0.8
    with pytest.raises(mutatis.MutatisError, match="here present and past"):
        mutatis.run("probe", checkpoint=trained, corpus=turned.set_axis(["a", "b"], axis=1))


@pytest.mark.parametrize("job", ["geometry", "masked", "agreement", "steering"])
def test_the_other_analyses_take_one_directional_pairs(job, tiny_bert):
    rows = [(f"The {v}er is {w}.", f"The {v}ers are {w}.") for v in VERBS for w in WHO[:3]]
    own = {"agreement": {"max_examples": 3}, "steering": {"max_examples": 3, "das_steps": 1}}
    result = mutatis.run(
        job, corpus=rows, columns=["one", "many"], model=tiny_bert, **own.get(job, {})
    )
    assert (result.labels["feature"], result.labels["contrast"]) == ("one-many", "one − many")
    if job in own:
        assert {frozenset(each["forms"]) for each in result.examples} == {frozenset(("is", "are"))}
    absent = {"masked": "focus/naive/symmetric_kl", "steering": "correlational/shift"}
    if job in absent:
        assert result.metrics[absent[job]] is None


def test_agreement_takes_the_pairs_of_amini_et_al(shared, tiny_gpt2):
    path = shared / "data/naturalistic-causal-probing/data/processed/spa/test-ancora-gender.csv"
    result = mutatis.run("agreement", corpus=path, model=tiny_gpt2, max_examples=4)
    for example in result.examples:
        assert example["forms"][0] in example["text"].split()
        assert example["forms"][1] in example["counterfactual"].split()
    assert len(result.examples) == 4


def test_groups_and_lemmas_stay_in_one_split(table, tmp_path):
    table["who"] = WHO * len(VERBS)
    by_group = splits_of(table, tmp_path, group="who")
    by_lemma = splits_of(table.drop(columns="who"), tmp_path, holdout="lemma")
    for splits, key in (
        (by_group, lambda p: p.extra["who"]),
        (by_lemma, lambda p: p.words("focus")),
    ):
        parts = [set(map(key, pairs)) for pairs in splits.parts.values()]
        assert all(parts[::2])
        assert sum(map(len, parts)) == len(set.union(*parts))
        assert sum(map(len, splits.parts.values())) == len(table)


def test_a_split_column_is_followed_but_no_text_is_in_two_splits(table, tmp_path):
    table["split"] = ["train"] * 40 + ["Dev"] * 8 + ["test"] * 12
    table.loc[0, "past"] = table.loc[59, "past"]
    splits = splits_of(table, tmp_path, split=True)
    assert [len(pairs) for pairs in splits.parts.values()] == [39, 8, 12]
    assert splits.skipped["splits"]["also in the test set"] == 1
    with pytest.raises(mutatis.MutatisError, match="no column 'fold'; there are"):
        splits_of(table, tmp_path, split="fold")


def test_rows_that_run_both_ways_give_one_effect():
    one = mutatis.Pair.from_texts("He walks.", "He walked.", "tense", ("present", "past"))
    other = mutatis.Pair.from_texts("She talked.", "She talks.", "tense", ("past", "present"))
    effect = mutatis.treatment_effect([one, other], len)
    assert (effect.contrast.first, effect.individual.tolist()) == ("present", [-1, -1])
