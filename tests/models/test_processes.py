"""Several processes on one cache."""

import json
import os
import subprocess
import sys
import time

import pytest
from safetensors import safe_open

from tests.conftest import ROOT

# Stops for good inside its third batch, with that batch's lock held and its shard half written.
STUCK = """
import sys, time, pathlib
from mutatis.cli.main import main
from mutatis.models.cache import FeatureCache
write, calls = FeatureCache.write, []
def stuck(self, keys, vectors):
    if len(calls) == 2:
        (self.folder / ".half.part").write_bytes(b"half")
        time.sleep(600)
    calls.append(write(self, keys, vectors))
FeatureCache.write = stuck
main(["train", *sys.argv[1:]])
"""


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
    victim = start(cache, tmp_path / "victim", "-c", STUCK, *job)
    # The others import at the same time, but leave the victim its three batches.
    late = "import time, pathlib, sys, mutatis.cli.job, mutatis.cli.main\n"
    late += f"while not list(pathlib.Path({str(cache)!r}).rglob('.half.part')): time.sleep(0.1)\n"
    late += "mutatis.cli.main.main(['train', *sys.argv[1:]])"
    others = [start(cache, tmp_path / f"other{i}", "-c", late, *job) for i in range(3)]
    try:
        while not list(cache.rglob(".half.part")):
            assert victim.poll() is None
            time.sleep(0.1)
        time.sleep(2)
        victim.kill()
        assert [process.wait(300) for process in others] == [0, 0, 0]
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
