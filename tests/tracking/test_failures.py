"""Whatever W&B does, the job finishes and its folder is whole."""

import json
import socket
import subprocess
import sys

import pytest
import wandb

from mutatis.tracking import runs
from tests.tracking.offline import read_run


def is_whole(folder):
    is_finished = json.loads((folder / "status.json").read_text())["state"] == "finished"
    return is_finished and "test/augmented/accuracy" in (folder / "metrics.json").read_text()


def has_lineage(server):
    """The server was sent a probe, and told that the run used its pairs."""
    made, used = ({name.split("-")[0] for name in each} for each in (server.artifacts, server.used))
    return {"pairs", "probe"} <= made and used == {"pairs"}


def is_offline(folder):
    return bool(list(folder.glob("wandb/offline-run-*/*.wandb")))


@pytest.mark.parametrize(
    ("mode", "key", "notice"),
    [("auto", None, ""), ("online", None, "no credentials"), ("auto", "short", "could not go")],
)
def test_with_no_usable_key_the_run_is_offline(run, small, monkeypatch, capsys, mode, key, notice):
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setattr("builtins.input", lambda *_: pytest.fail("W&B prompted"))
    if key:
        monkeypatch.setenv("WANDB_API_KEY", key)
    folder = run("train", *small, wandb=mode)
    assert is_whole(folder)
    assert read_run(folder).exit_code == 0
    printed = capsys.readouterr()
    assert notice in printed.err
    assert f"wandb sync {read_run(folder).folder}" in printed.out


def test_a_dead_server_is_waited_for_once(run, small, monkeypatch, capsys):
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setenv("WANDB_API_KEY", "k" * 40)
    monkeypatch.setattr(runs, "INIT_SECONDS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        folders = [run("train", *small, wandb="auto") for _ in range(2)]
    assert all(is_whole(folder) and is_offline(folder) for folder in folders)
    assert capsys.readouterr().err.count("could not go online") == 1


def test_with_a_key_the_run_is_online_with_its_artifacts(run, small, server, capsys):
    folder = run("train", *small, wandb="auto")
    assert "W&B could not" not in capsys.readouterr().err
    assert is_whole(folder)
    assert not is_offline(folder)
    names = {each.get("displayName") for each in server.runs}
    assert "causal-logreg-tiny-bert-gender-focus-layer2-sample" in names
    assert has_lineage(server)


def test_an_offline_run_is_uploaded_later_by_wandb_sync(run, small, server):
    logged = read_run(run("train", *small, wandb="offline"))
    assert server.runs == []
    command = [sys.executable, "-m", "wandb", "sync", logged.folder]
    subprocess.run(command, check=True, timeout=300, cwd=logged.folder)
    assert logged.info.display_name in {each.get("displayName") for each in server.runs}
    assert has_lineage(server)


@pytest.mark.parametrize("part", ["init", "Run.log", "Table", "Artifact.add_file", "Run.finish"])
def test_a_client_that_breaks_loses_no_result(run, small, monkeypatch, capsys, part):
    def broken(*args, **kwargs):
        raise RuntimeError("it\nbroke")

    with monkeypatch.context() as patch:
        patch.setattr(f"wandb.{part}", broken)
        assert is_whole(run("train", *small, wandb="offline"))
    printed = capsys.readouterr()
    assert ": it broke" in printed.err
    assert "accuracy" in printed.out


def test_disabled_leaves_no_trace(run, small, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    monkeypatch.setattr(wandb, "init", lambda **_: pytest.fail("W&B was started"))
    assert not (run("train", *small, wandb="auto") / "wandb").exists()
