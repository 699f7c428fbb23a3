import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from mutatis.cli.launch import CONFIGS
from mutatis.cli.main import main
from mutatis.jobs.job import build_job
from mutatis.jobs.settings import Settings, validated
from tests.tracking.forks import RECORDER, replay_together
from tests.tracking.offline import read_run
from tests.tracking.standin import grid

ROOT = Path(__file__).parents[2]
SWEEPS = {path.stem: yaml.safe_load(path.read_text()) for path in sorted(ROOT.glob("sweeps/*"))}


def read_json(path):
    return json.loads(path.read_text())


def composed(command, overrides, **options):
    with initialize_config_dir(str(CONFIGS), version_base="1.3"):
        return compose(command, overrides, **options)


@pytest.mark.parametrize("name", SWEEPS)
def test_every_value_of_a_sweep_gives_a_valid_job_of_its_own(name):
    sweep = SWEEPS[name]
    assert (ROOT / sweep["program"]).is_file()
    assert sweep["command"][-1] == "${args_no_hyphens}"
    assert sweep["method"] == "grid" or sweep["metric"]["name"].startswith("val/")
    first, jobs = grid(sweep)[0], set()
    varied = [each for each in grid(sweep) if len(each.items() - first.items()) <= 1]
    for settings in varied:
        config = composed(Path(sweep["program"]).stem, [f"{k}={v}" for k, v in settings.items()])
        config.output_dir = "unused"
        plain = OmegaConf.to_container(config, resolve=True)
        build_job(name, validated(Settings, plain))
        jobs.add(repr(plain))
    assert len(jobs) == len(varied) > 1


def test_the_search_optimises_a_metric_that_runs_log(run, small):
    sweep = SWEEPS["regularisation"]
    settings = [f"{k}={v}" for k, v in grid(sweep)[0].items() if k != "corpus"]
    assert read_json(run("train", *small, *settings) / "metrics.json")[sweep["metric"]["name"]] > 0


def test_two_real_agents_share_a_sweep_and_a_cache(tmp_path, server, tiny_bert, run, small):
    (tmp_path / "record.py").write_text(RECORDER)
    sweep = SWEEPS["probes"] | {"program": "record.py"}
    sweep["parameters"] = {
        "corpus": {"value": "sample"},
        "model.name": {"value": str(tiny_bert)},
        "max_pairs": {"value": 30},
        "max_examples": {"value": None},
        "probe": {"value": "svm"},
        "data": sweep["parameters"]["data"],
    }
    (tmp_path / "sweep.yaml").write_text(yaml.safe_dump(sweep))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    changes = {"PATH": path, "WANDB_MODE": "offline", "MUTATIS_CACHE": str(tmp_path / "cache")}
    options = {"cwd": tmp_path, "env": os.environ | changes}
    wandb = [sys.executable, "-m", "wandb"]
    subprocess.run(
        [*wandb, "sweep", "-e", "ent", "-p", "proj", "sweep.yaml"], check=True, **options
    )
    agents = [subprocess.Popen([*wandb, "agent", "ent/proj/sw1"], **options) for _ in range(2)]
    try:
        assert [agent.wait(timeout=300) for agent in agents] == [0, 0]
    finally:
        for agent in agents:
            agent.kill()
    assert replay_together(ROOT / SWEEPS["probes"]["program"], tmp_path) == [0, 0]

    folders = {read_run(f).info.run_id: f for f in tmp_path.glob("outputs/*/*")}
    assert sorted(folders) == ["run0", "run1"]
    for number, (data, kind) in enumerate([("original", "correlational"), ("augmented", "causal")]):
        folder = folders[f"run{number}"]
        alone = run("train", *small, "probe=svm", f"data={data}")
        assert read_json(folder / "metrics.json") == read_json(alone / "metrics.json")
        logged = read_run(folder)
        assert (logged.info.sweep_id, logged.info.project, logged.exit_code) == ("sw1", "proj", 0)
        assert (logged.config["probe"], logged.config["cfg"]["probe"]["C"]) == ("svm", 1.0)
        assert (logged.config["by_probe"], logged.config["by_kind"]) == ("svm", kind)
    pairs = map(json.loads, (folder / "pairs.jsonl").read_text().splitlines())
    texts = {pair[side] for pair in pairs for side in ("text", "counterfactual")}
    encoded = sum(read_json(f / "provenance.json")["sentences_encoded"] for f in folders.values())
    assert len(texts) <= encoded <= len(texts) + 2  # each run also encodes its probe's witness


@pytest.mark.parametrize(
    ("plugin", "launcher", "choices"),
    [
        ("joblib", "parallel", ["original", "augmented"]),
        # Each job there is a process of its own.
        pytest.param("submitit", "submitit_local", ["original"], marks=pytest.mark.slow),
    ],
)
def test_a_launcher_gives_the_same_results(tmp_path, run, small, plugin, launcher, choices):
    pytest.importorskip(f"hydra_plugins.hydra_{plugin}_launcher")
    grid_folder = tmp_path / "grid"
    settings = [f"hydra/launcher={launcher}", f"data={','.join(choices)}"]
    main(["train", "-m", *small, *settings, f"output_dir={grid_folder}"])
    for job, data in enumerate(choices):
        alone = read_json(run("train", *small, f"data={data}") / "metrics.json")
        assert read_json(grid_folder / str(job) / "metrics.json") == pytest.approx(alone)
        assert read_run(grid_folder / str(job)).config["by_data"] == data


def test_the_slurm_launcher_composes():
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    settings = ["hydra/launcher=slurm", "hydra.launcher.partition=gpu"]
    launcher = composed("train", settings, return_hydra_config=True).hydra.launcher
    assert launcher._target_.endswith("SlurmLauncher")
    assert (launcher.partition, launcher.name) == ("gpu", "mutatis")


@pytest.mark.parametrize(("name", "count"), [("amini_figure8", 4), ("demo", 2)])
def test_a_grid_experiment_runs_and_an_axis_can_be_fixed(tmp_path, small, name, count):
    fixed = ["model=mbert", "feature=number", "position=cls", "wandb.mode=disabled"]
    main(["train", f"experiment={name}", *fixed, *small, f"output_dir={tmp_path}"])
    labels = [read_json(path)["labels"] for path in tmp_path.glob("*/run.json")]
    assert len(labels) == len({(each["probe"], each["kind"]) for each in labels}) == count
    assert {each["feature"] for each in labels} == {"number"}
