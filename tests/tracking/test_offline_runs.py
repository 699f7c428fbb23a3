import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mutatis
from mutatis.cli.main import main
from mutatis.corpus.pair_files import write_pairs
from mutatis.results.folder import read_csv
from tests.pairs import gender_pair
from tests.tracking.offline import read_run


def metrics_of(folder):
    return json.loads((folder / "metrics.json").read_text())


def scores_of(folder):
    return {key: value for key, value in metrics_of(folder).items() if key.startswith("test/")}


def test_a_run_holds_the_config_metrics_media_and_layers(run, small):
    folder = run("train", *small, "layer=all", "data=original", "wandb.tags=[a]", wandb="offline")
    logged = read_run(folder)
    assert (
        logged.info.display_name == "correlational-logreg-tiny-bert-gender-focus-all-layers-sample"
    )
    assert (logged.info.run_group, logged.info.job_type) == ("tiny-bert-gender-sample", "train")
    assert (list(logged.info.tags), logged.exit_code) == (["a"], 0)
    assert logged.config["cfg"]["probe"] == {"name": "logreg", "C": 1.0}
    assert (logged.config["by_kind"], logged.config["by_corpus"]) == ("correlational", "sample")

    # W&B's own reader, which works out the summary as the server would.
    command = [sys.executable, "-m", "wandb", "leet", "summary", logged.folder, "--keys", "*"]
    summary = json.loads(subprocess.check_output(command))["summary"]
    own = {k: v for k, v in summary.items() if not k.startswith(("_", "tables/", "figures/"))}
    assert own == pytest.approx({k: v for k, v in metrics_of(folder).items() if v is not None})

    curve = [row["layers/test/augmented/accuracy"] for row in logged.history if "layer" in row]
    layers = read_csv(folder / "tables" / "layers.csv")
    assert curve == pytest.approx(list(layers["test/augmented/accuracy"]))
    (table,) = logged.folder.glob("files/media/table/tables/predictions*")
    assert len(json.loads(table.read_text())["data"]) == metrics_of(folder)["pairs/test"]
    assert len(list(logged.folder.glob("files/media/images/figures/*.png"))) == 2
    staged = [e.local_path for each in logged.artifacts.values() for e in each.manifest.contents]
    assert all(Path(path).is_file() and Path(path).is_relative_to(folder) for path in staged)


def test_markup_in_a_sentence_is_logged_as_text(run, tiny_bert, tmp_path):
    pairs = [gender_pair(f"vio <script>{i}</script>", masculine=i % 2) for i in range(20)]
    write_pairs(path := tmp_path / "own.jsonl", pairs)
    folder = run("train", f"corpus.path={path}", f"model.name={tiny_bert}", wandb="offline")
    media = read_run(folder).folder / "files/media"
    (table,) = media.glob("table/tables/predictions*")
    logged = json.loads(table.read_text())
    texts = {row[logged["columns"].index("text")] for row in logged["data"]}
    assert texts == {each["text"] for each in mutatis.load_result(folder).examples}
    assert not list(media.rglob("*.html"))


def test_lineage_runs_from_pairs_to_probe_to_evaluation(run, small, capsys):
    training = run("train", *small, wandb="offline")
    trained = read_run(training).artifacts
    assert trained["pairs"].use_after_commit
    assert not trained["probe"].use_after_commit
    name = f"{trained['probe'].name}:latest"
    assert name in capsys.readouterr().out

    for checkpoint in (training, name):
        settings = "analysis=probe", f"checkpoint={checkpoint}", "corpus=sample", "max_pairs=30"
        folder = run("evaluate", *settings, wandb="offline")
        assert scores_of(folder) == scores_of(training)
        for kind in ("pairs", "probe"):
            used = read_run(folder).artifacts[kind]
            assert used.use_after_commit
            assert (used.name, used.digest) == (trained[kind].name, trained[kind].digest)

    shutil.copy(run("train", *small, "probe.C=5") / "probe.safetensors", training)
    with pytest.raises(SystemExit):
        run("evaluate", *settings)
    assert "is not on this machine, and cannot be fetched" in capsys.readouterr().err


def test_another_machines_probe_is_downloaded_by_name(run, small, server, monkeypatch):
    training, asked = run("train", *small), []

    class Api:
        def __init__(self, defaults, timeout):
            asked.append(defaults)

        def artifact(self, name, type):
            asked.append((name, type))
            return self

        def download(self, root):
            return Path(shutil.copy(training / "probe.safetensors", root)).parent

    monkeypatch.setattr("wandb.Api", Api)
    settings = "analysis=probe", "checkpoint=team/proj/best:v3", "corpus=sample", "max_pairs=30"
    assert scores_of(run("evaluate", *settings)) == scores_of(training)
    assert asked == [{"project": "mutatis"}, ("team/proj/best:v3", "probe")]


def test_each_job_of_a_grid_is_a_run_and_a_failed_one_says_so(tmp_path, small, monkeypatch):
    monkeypatch.setenv("MUTATIS_CACHE", str(tmp_path / "cache"))  # with no earlier run's twin
    monkeypatch.setenv("WANDB_RUN_ID", "shared")
    monkeypatch.setenv("WANDB_PROJECT", "mine")
    with pytest.raises(SystemExit):
        main(
            [
                "train",
                "-m",
                *small,
                "layer=99,1,2",
                "data=original,augmented",
                f"output_dir={tmp_path}",
            ]
        )
    runs = [read_run(tmp_path / str(job)) for job in range(6)]
    assert len({each.info.run_id for each in runs}) == 6
    assert len({each.info.display_name for each in runs}) == 6
    assert {each.info.project for each in runs} == {"mine"}
    assert [each.exit_code for each in runs] == [1, 1, 0, 0, 0, 0]
    assert runs[0].config["by_kind"] == "correlational"
    assert "99" in runs[0].summary["error"]
    setups = [each.config["by_setup"] for each in runs[2:]]
    assert setups[0] == setups[1] != setups[2] == setups[3]

    # The later of two twins logs their difference, and no run takes another layer's for its twin.
    key = "layers/causal_minus_correlational/test/augmented/accuracy"
    steps = [[row for row in each.history if key in row] for each in runs]
    assert [len(each) for each in steps] == [0, 0, 0, 1, 0, 1]
    for job, layer in ((3, 1), (5, 2)):
        twins = tmp_path / str(job - 1), tmp_path / str(job)
        (row,) = mutatis.compare(*twins, metrics="test/augmented/accuracy").itertuples()
        logged = [steps[job][0][name] for name in ("layer", key, f"{key}_low", f"{key}_high")]
        assert logged == pytest.approx([layer, row.difference, row.low, row.high])
        assert list(runs[job].folder.glob("files/media/table/tables/causal_minus_correlational*"))


def test_a_chosen_name_and_group_are_kept(run, small):
    logged = read_run(run("train", *small, "wandb.name=mine", "wandb.group=g", wandb="offline"))
    assert (logged.info.display_name, logged.info.run_group) == ("mine", "g")
