import json
import re
import subprocess
import sys

import pytest

from mutatis.cli import job
from mutatis.cli.launch import CONFIGS, values_of
from mutatis.cli.main import main
from mutatis.corpus.pair_files import write_pairs
from mutatis.data.corpora import SAMPLE
from mutatis.errors import MutatisError
from mutatis.models.loading import ModelSpec
from tests.pairs import gender_pair


@pytest.fixture
def no_model(monkeypatch):
    monkeypatch.setattr(ModelSpec, "load", lambda *_, **__: pytest.fail("a model was loaded"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train probe=mpl", "probe=mpl: choose one of linear_svm, logreg, svm"),
        ("train model=./mine", "set model.name="),
        ("train corpus=my.conllu", "set corpus.path="),
        ("train prob=svm", "there is no setting prob; did you mean probe?"),
        ("train +layers=3", "there is no setting layers; did you mean layer?"),
        ("train layer=last", "layer=last: should be a valid integer or 'all'"),
        ("train layer=1,2", "add -m"),
        ("train feature=case", "only gender and number can be flipped"),
        ("train layer=true", "layer=true: should be a number"),
        ("train corpus.path=", "corpus.path is empty"),
        ("train +trainer.limit_predict_batches=0", "would drop data"),
        ("evaluate analysis=subsets analysis.holdout=1.5", "less than 1"),
        ("evaluate analysis=ate probe=svm", "probe does not apply"),
        ("train probe.C=0", "probe.C=0: should be greater than 0"),
        ("train val_fraction=1", "val_fraction=1: should be less than 1"),
        ("train max_pairs=0", "max_pairs=0: should be greater than 0"),
        ("train trainer.accelerator=gpus", "gpus"),
        ("train trainer.precision=8", "trainer.precision=8"),
        ("train +trainer.device=2", "device"),
        ("train corpus=gsd", "is not in"),
        ("train corpus=sample corpus.language=fr", "is in es, but corpus.language=fr"),
        ("train corpus.path=año.conllu", "año.conllu does not exist"),
        ("train corpus.path=a=b/año(2).conllu", "a=b/año(2).conllu does not exist"),
        ("evaluate", "set analysis= to one of"),
        ("evaluate analysis=probe", "needs checkpoint="),
        ("evaluate analysis=ate checkpoint=x", "applies only to analysis=probe"),
        ("evaluate analysis=geometry analysis.components=0", "analysis.components=0"),
        ("evaluate analysis=geometry +analysis.component=3", "did you mean analysis.components?"),
        ("evaluate analysis=masked layer=3", "only from its last layer"),
    ],
)
def test_a_mistake_gets_one_line(run, no_model, capsys, line, message):
    with pytest.raises(SystemExit) as stop:
        run(*line.split())
    (error,) = capsys.readouterr().err.splitlines()
    assert stop.value.code == 1
    assert message in error


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("empty", "empty|no sentence"),
        ("no noun", "no usable noun"),
        ("one class", "only one class"),
    ],
)
def test_useless_data_is_refused_before_a_model_loads(
    run, no_model, tmp_path, capsys, fault, message
):
    path = tmp_path / "own.conllu"
    path.write_text("" if fault == "empty" else "1\tLlueve\tllover\tVERB\t_\t_\t0\troot\t_\t_\n")
    if fault == "one class":
        write_pairs(path := tmp_path / "own.jsonl", [gender_pair(f"vio {i}.") for i in range(20)])
    with pytest.raises(SystemExit):
        run("train", f"corpus.path={path}", "data=original")
    error = capsys.readouterr().err.splitlines()[-1]
    assert any(words in error for words in message.split("|"))


def test_a_failed_rerun_loses_no_result(tmp_path, tiny_bert):
    line = ["train", f"corpus.path={SAMPLE}", f"model.name={tiny_bert}", "max_pairs=30"]
    line += [f"output_dir={tmp_path}", "wandb.mode=disabled"]
    main([*line, "layer=all"])
    before = (tmp_path / "metrics.json").read_text()
    with pytest.raises(SystemExit):
        main([*line, "layer=99"])
    assert (tmp_path / "metrics.json").read_text() == before
    assert json.loads((tmp_path / "status.json").read_text())["state"] == "failed"
    main(line)
    assert not (tmp_path / "figures/layers.png").exists()


def config_text(line):
    return (CONFIGS / f"{line.split()[-1].replace('=', '/')}.yaml").read_text()


def choices():
    for path in sorted(CONFIGS.glob("*/*.yaml")):
        group, choice = path.parent.name, f"{path.parent.name}={path.stem}"
        if group in ("corpus", "model", "probe", "data"):
            yield f"train {choice}"
        elif group == "prompts":
            yield f"evaluate analysis=heads {choice}"
        elif group == "analysis" and path.stem != "probe":
            yield f"evaluate {choice}"
        elif group == "experiment":
            yield f"{'evaluate' if 'analysis' in path.read_text() else 'train'} {choice}"


@pytest.mark.parametrize("line", list(choices()))
def test_every_config_builds_its_job(run, monkeypatch, line):
    built = []
    monkeypatch.setattr(
        job, "run_job", lambda _, settings, *a, **k: built.append(job.build_job(_, settings))
    )
    # One point of a grid is enough to show that its settings compose.
    grid = re.findall(r"^ {6}([\w.]+): *([\w.]+),", config_text(line), re.MULTILINE)
    run(*line.split(), *(f"{name}={first}" for name, first in grid))
    assert built


def test_a_grid_of_analyses_takes_the_settings_that_they_share(run, monkeypatch):
    built = []
    monkeypatch.setattr(job, "run_job", lambda _, settings, *a, **k: built.append(settings))
    run("evaluate", "-m", "analysis=heads,subsets", "prompts.path=own.csv", "analysis.scheme=4")
    assert [(s.prompts["path"], s.analysis["scheme"]) for s in built] == [("own.csv", 4)] * 2


def test_importing_the_package_loads_no_framework():
    check = "import sys, mutatis; mutatis.augment; assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_a_rerun_reads_its_changes_as_a_job_does():
    typed = ["model.revision=0123456", "a=no", "b=[x,año]", "c=null", "d=año (2).csv", "e=2"]
    expected = ["0123456", "no", ["x", "año"], None, "año (2).csv", 2]
    assert list(values_of(typed).values()) == expected
    with pytest.raises(MutatisError, match="name=value"):
        values_of(["layer"])
