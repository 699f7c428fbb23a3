"""Several processes on one cache."""

import json
import multiprocessing
import os
import subprocess
import sys
import time

import pytest
import torch
from safetensors import safe_open

from mutatis.cli.main import main
from mutatis.models.cache import FeatureCache
from tests.conftest import ROOT


def train(cache, folder, job, gets_stuck=False):
    """In a fork, which need not import torch again."""

    def work():
        torch.set_num_threads(1)  # the parent's pool of threads is not inherited
        os.environ["MUTATIS_CACHE"] = str(cache)
        write, calls = FeatureCache.write, []

        def stuck(self, keys, vectors):
            """Stops in its third batch, with that batch's lock held and its shard half written."""
            if len(calls) == 2:
                (self.folder / ".half.part").write_bytes(b"half")
                time.sleep(600)
            calls.append(write(self, keys, vectors))

        FeatureCache.write = stuck if gets_stuck else write
        main(["train", *job, f"output_dir={folder}", "wandb.mode=disabled"])

    (process := multiprocessing.get_context("fork").Process(target=work)).start()
    return process


def start(cache, folder, *arguments):
    command = [sys.executable, *map(str, arguments), f"output_dir={folder}", "wandb.mode=disabled"]
    environment = os.environ | {"MUTATIS_CACHE": str(cache), "OMP_NUM_THREADS": "1"}
    return subprocess.Popen(command, env=environment, cwd=folder.parent)


def read(folder, name="metrics.json"):
    return json.loads((folder / name).read_text())


def stored_keys(cache):
    keys = []
    for shard in cache.rglob("*.safetensors"):
        with safe_open(shard, "numpy") as stored:
            keys += json.loads(stored.metadata()["keys"])
    return keys


@pytest.fixture
def job(tiny_bert):
    return ["corpus=sample", f"model.name={tiny_bert}"]


def test_four_processes_one_killed_leave_right_results_and_no_repeats(tmp_path, job, run):
    cache = tmp_path / "cache"
    victim, others = train(cache, tmp_path / "victim", job, gets_stuck=True), []
    try:
        while not list(cache.rglob(".half.part")):
            assert victim.is_alive()
            time.sleep(0.1)
        others = [train(cache, tmp_path / f"other{i}", job) for i in range(3)]
        time.sleep(6)  # for them to reach its lock
        victim.kill()
        for process in others:
            process.join(300)
        assert [process.exitcode for process in others] == [0, 0, 0]
    finally:
        for process in [victim, *others]:
            process.kill()
    expected = read(run("train", *job))
    for i in range(3):
        assert read(tmp_path / f"other{i}") == pytest.approx(expected)
    keys = stored_keys(cache)
    assert len(keys) == len(set(keys)) > 1000


def test_two_devices_share_out_the_sentences(tmp_path, job, run, monkeypatch):
    two = ["trainer.accelerator=cpu", "trainer.devices=2"]
    assert start(tmp_path / "cache", tmp_path / "two", ROOT / "train.py", *job, *two).wait(300) == 0
    monkeypatch.setenv("MUTATIS_CACHE", str(tmp_path / "alone"))
    alone = run("train", *job)
    assert read(tmp_path / "two") == pytest.approx(read(alone))
    assert sorted(stored_keys(tmp_path / "cache")) == sorted(stored_keys(tmp_path / "alone"))
    shares = [
        read(folder, "provenance.json")["sentences_encoded"] for folder in (tmp_path / "two", alone)
    ]
    assert 0.3 < shares[0] / shares[1] < 0.7
