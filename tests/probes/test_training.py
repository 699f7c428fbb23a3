"""The main job and its checkpoint, through the command line."""

import csv
import json

import pytest
from safetensors import safe_open

import mutatis
from mutatis.corpus.jsonl import read_jsonl
from mutatis.corpus.pair_files import read_pairs, write_pairs
from mutatis.errors import MutatisError
from mutatis.results.folder import read_csv
from tests.pairs import gender_pair, many_pairs
from tests.tiny import save_tiny


def read(folder, name="metrics.json"):
    return json.loads((folder / name).read_text())


def test_with_no_data_the_main_job_runs_on_the_sample(run, tiny_bert, capsys):
    folder = run("train", "probe=logreg", "data=augmented", f"model.name={tiny_bert}")
    metrics = read(folder)
    assert metrics["corpus"] == read(folder, "provenance.json")["corpus"] == "sample"
    assert "SAMPLE" in capsys.readouterr().out
    for split in ("val", "test"):
        for name in ("original", "counterfactual", "augmented"):
            key = f"{split}/{name}/accuracy"
            assert metrics[f"{key}_low"] <= metrics[key] <= metrics[f"{key}_high"]
    rows = read_csv(folder / "tables/predictions.csv")
    assert (rows["from"] == rows["predicted"]).mean() == pytest.approx(
        metrics["test/original/accuracy"]
    )
    stored = len(read_pairs(folder / "pairs.jsonl"))
    assert stored == metrics["pairs/train"] + metrics["pairs/val"] + metrics["pairs/test"]
    assert {path.suffix for path in folder.glob("figures/accuracy.*")} == {
        ".png",
        ".svg",
        ".csv",
        ".json",
    }

    other = run(
        "train", "probe=svm", "data=original", "position=det", "layer=1", f"model.name={tiny_bert}"
    )
    assert read(other, "provenance.json")["sentences_encoded"] == 0
    assert read(other)["skipped/features"] > 0


def test_every_layer_of_the_curve_equals_its_own_run(run, tiny_gpt2):
    job = ["train", "corpus=sample", f"model.name={tiny_gpt2}", "controls=true", "max_pairs=80"]
    every = mutatis.load_result(run(*job, "layer=all"))
    curve = every.tables["layers"].set_index("layer")
    single = read(run(*job, "layer=1"))
    assert list(curve.index) == list(every.arrays["layers"]) == [0, 1, 2]
    truth = [[[row[side] == "Masc" for side in ("from", "to")]] for row in every.examples]
    right = (every.arrays["scores"] > 0) == truth
    for side, name in enumerate(("original", "counterfactual")):
        assert right[:, :, side].mean(0) == pytest.approx(curve[f"test/{name}/accuracy"].tolist())
    known = {key: single[key] for key in curve.columns if single[key] is not None}
    assert curve.loc[1].dropna().to_dict() == pytest.approx(known)
    gap = single["test/augmented/accuracy"] - single["test/augmented/control_accuracy"]
    assert single["test/augmented/selectivity"] == pytest.approx(gap)


@pytest.mark.parametrize("probe", ["logreg", "svm", "linear_svm"])
def test_a_stored_probe_repeats_its_scores_and_predicts_from_text(run, tiny_bert, probe):
    trained = run(
        "train",
        "corpus=sample",
        "feature=number",
        "max_pairs=60",
        f"probe={probe}",
        f"model.name={tiny_bert}",
    )
    tested = run(
        "evaluate", "analysis=probe", "corpus=sample", "max_pairs=60", f"checkpoint={trained}"
    )
    scores = {
        key: value for key, value in read(trained).items() if key.startswith(("test/", "val/"))
    }
    assert {key: read(tested)[key] for key in scores} == pytest.approx(scores)
    with safe_open(trained / "probe.safetensors", "pt") as stored:
        assert len(stored.keys()) <= 6

    loaded = mutatis.load_probe(trained)
    for _, row in read_jsonl(trained / "examples.jsonl"):
        assert loaded.predict(row["text"], row["spans"]["focus"][0]) == row["predicted"]
    assert loaded("Vino mi tía", "tía") == loaded("Vino mi ti\u0301a", (8, 12))
    with pytest.raises(MutatisError, match="occurs 2 times"):
        loaded.predict("La tía de mi tía", "tía")


def test_a_probe_is_never_tested_on_its_training_sentences(run, tiny_bert, tmp_path):
    write_pairs(tmp_path / "all.jsonl", many_pairs(60))
    trained = run(
        "train", f"corpus.path={tmp_path}/all.jsonl", f"model.name={tiny_bert}", "val_fraction=0"
    )
    write_pairs(
        tmp_path / "some.jsonl",
        many_pairs(60)[:50] + [gender_pair(f"dijo {i}.") for i in range(90)],
    )
    metrics = read(
        run(
            "evaluate",
            "analysis=probe",
            f"checkpoint={trained}",
            f"corpus.path={tmp_path}/some.jsonl",
        )
    )
    assert metrics["skipped/checkpoint"] > 0
    assert metrics["skipped/checkpoint"] + metrics["pairs/test"] == 140


def test_a_probe_refuses_another_encoder_or_feature(run, tmp_path, capsys):
    folder = save_tiny("bert", tmp_path / "model")
    trained = run("train", "corpus=sample", "max_pairs=30", f"model.name={folder}")
    job = ["evaluate", "analysis=probe", "corpus=sample", f"checkpoint={trained}"]
    with pytest.raises(SystemExit):
        run(*job, "feature=number")
    assert "the probe has feature=gender, not number" in capsys.readouterr().err
    save_tiny("bert", folder, seed=1)
    with pytest.raises(SystemExit):
        run(*job)
    assert "does not have the weights" in capsys.readouterr().err


@pytest.mark.drawn
def test_a_formula_in_a_sentence_stays_text(run, tiny_bert, tmp_path):
    pairs = [
        gender_pair(f"pagó $x^{i}$ <script>", masculine=i % 2, sent_id="=SUM(A1)")
        for i in range(30)
    ]
    write_pairs(tmp_path / "$a_$.jsonl", pairs)
    folder = run("train", f"corpus.path='{tmp_path}/$a_$.jsonl'", f"model.name={tiny_bert}")
    with open(folder / "tables/predictions.csv", encoding="utf-8") as stream:
        assert {row["sent_id"] for row in csv.DictReader(stream)} == {"'=SUM(A1)"}
    assert set(read_csv(folder / "tables/predictions.csv")["sent_id"]) == {"=SUM(A1)"}
    # The corpus's name goes into a title, where "$a_$" would be a syntax error as mathematics.
    folder = run(
        "evaluate",
        "analysis=geometry",
        f"corpus.path='{tmp_path}/$a_$.jsonl'",
        f"model.name={tiny_bert}",
    )
    assert "$a_$" in (folder / "figures/variance.svg").read_text()
