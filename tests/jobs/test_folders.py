"""A run replaces only an earlier run, whole, and its status is true however it ends."""

import json
import os
import shlex
import signal

import pytest

import mutatis
from mutatis.analyses.treatment.geometry import Geometry
from mutatis.cli.main import main
from mutatis.data.corpora import SAMPLE
from mutatis.results import ownership


@pytest.fixture
def small(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return ["corpus=sample", f"model.name={tiny_bert}", "max_pairs=30", "wandb.mode=disabled"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def status(folder):
    return json.loads((folder / "status.json").read_text())


def stops_with(code, *line):
    with pytest.raises(SystemExit) as stop:
        main(line)
    assert stop.value.code == code


@pytest.mark.parametrize("name", ["pairs.jsonl", "config.yaml", "status.json", "metrics.json"])
def test_a_users_file_is_never_replaced(small, tmp_path, name, capsys):
    mutatis.write_pairs(name, mutatis.augment(SAMPLE, "gender"))
    before = contents(tmp_path)
    stops_with(
        1, "train", *small, *[f"corpus.path={name}"] * (name == "pairs.jsonl"), "output_dir=."
    )
    assert name in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_a_clash_found_at_the_end_loses_neither_side(small, tmp_path):
    (tmp_path / "examples.jsonl").write_text("mine")
    stops_with(1, "train", *small, "output_dir=.")
    assert (tmp_path / "examples.jsonl").read_text() == "mine"
    assert mutatis.load_result(next(tmp_path.glob("run-*"))).metrics["pairs/train"] == 30


def test_a_run_does_not_consume_its_own_folder(small, tmp_path):
    main(["train", *small, "output_dir=run"])
    before = contents(tmp_path)
    stops_with(1, "evaluate", "analysis=probe", "checkpoint=run", *small, "output_dir=run")
    stops_with(1, "train", *small, "corpus.path=run/pairs.jsonl", "output_dir=run")
    stops_with(1, "rerun", "run", "--out", "run")
    stops_with(1, "train", *small, "output_dir=")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("moves", [0, 2, 7])
def test_a_save_that_is_cut_short_leaves_one_whole_run(tmp_path, monkeypatch, moves):
    def result(number):
        return mutatis.Result({"n": number}, examples=[{"n": number}], labels={"job": "made"})

    result(1).save(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(ownership, "settle", lambda folder: None)  # killed once it is staged
        result(2).save(tmp_path)
    replace, left = os.replace, iter(range(moves))
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", lambda *paths: (next(left), replace(*paths)))
        try:
            ownership.settle(tmp_path)
        except StopIteration:
            assert not (tmp_path / "run.json").exists()
    loaded = mutatis.load_result(tmp_path)
    assert (loaded.metrics["n"], loaded.examples) == (2, [{"n": 2}])


def test_a_full_disk_leaves_the_earlier_run(tmp_path, monkeypatch):
    mutatis.Result({"n": 1}).save(tmp_path)
    before = contents(tmp_path)

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("mutatis.results.writing.write_jsonl", full)
    with pytest.raises(mutatis.MutatisError, match="No space left"):
        mutatis.Result({"n": 2}, examples=[{}]).save(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("number", "code", "word"),
    [(signal.SIGINT, 130, "interrupted"), (signal.SIGTERM, 143, "terminated")],
)
def test_a_signal_in_a_step_leaves_a_true_status(
    small, tmp_path, monkeypatch, capsys, number, code, word
):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    monkeypatch.setattr(Geometry, "measure", lambda *_: signal.raise_signal(number))
    stops_with(code, "evaluate", "analysis=geometry", *small, "output_dir=run")
    assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler
    assert capsys.readouterr().err.splitlines()[-1] == word
    assert (status(tmp_path / "run")["state"], status(tmp_path / "run")["error"]) == (
        "failed",
        word,
    )
    assert not list(tmp_path.rglob("*.part"))


def test_a_grid_lists_every_error_and_each_command_names_its_own_folder(small, tmp_path, capsys):
    stops_with(1, "train", "-m", *small, "layer=last,1,99", "output_dir=grid")
    summary = capsys.readouterr().err.partition("error: ")[2]
    assert "Job 0 failed: layer=last" in summary
    assert "Job 2 failed: layer=99" in summary
    jobs = [tmp_path / "grid" / str(number) for number in range(3)]
    assert [status(job)["state"] for job in jobs] == ["failed", "finished", "failed"]
    assert f"output_dir={jobs[1]}" in shlex.split(status(jobs[1])["command"])


def test_slurms_tasks_do_not_trouble_a_job_on_one_device(small, monkeypatch, tmp_path):
    monkeypatch.setenv("SLURM_NTASKS", "4")
    monkeypatch.setenv("SLURM_JOB_NAME", "job")
    main(["train", *small, "output_dir=run"])
    assert status(tmp_path / "run")["state"] == "finished"
