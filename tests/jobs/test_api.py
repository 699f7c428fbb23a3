"""Python, the commands, a user's Trainer and a rerun all give the same numbers."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from hydra import compose, initialize_config_dir
from lightning import Callback, Trainer
from lightning.pytorch.loggers import CSVLogger
from matplotlib.figure import Figure
from omegaconf import OmegaConf

import mutatis
from mutatis import composition
from mutatis.analyses.base import Analysis
from mutatis.cli.main import main
from mutatis.data.corpora import SAMPLE
from mutatis.locations import CONFIGS
from mutatis.mediation import record
from tests.conftest import ROOT
from tests.jobs import two_processes
from tests.tiny import save_tiny, tiny_model

NATURAL = {"feature": "number", "max_pairs": 30}
# The shared settings of each job, and its own.
JOBS = {
    "train": (NATURAL | {"layer": 1}, {}),
    "ate": (NATURAL | {"layer": "all"}, {}),
    "geometry": (NATURAL, {"components": 3}),
    "masked": (NATURAL, {}),
    "adjectives": (NATURAL, {"statistic": "mean"}),
    "scores": (NATURAL, {"by": "from"}),
    "agreement": (NATURAL | {"max_examples": 3}, {"trace_multiple": 1}),
    "steering": (NATURAL | {"max_examples": 3}, {"das_steps": 1, "selectivity": False}),
    "heads": ({}, {"site": "output", "resume": False}),
    "neurons": ({}, {"method": "screened", "exact_examples": 1, "resume": False}),
    "subsets": ({}, {"greedy": 2, "resume": False}),
}
QUIET = {"enable_progress_bar": False, "enable_checkpointing": False, "enable_model_summary": False}


def metrics_of(folder):
    return json.loads((folder / "metrics.json").read_text())


class Steps(Callback):
    count = 0

    def on_test_batch_end(self, *_):
        self.count += 1


@pytest.mark.parametrize("job", JOBS)
def test_every_way_in_gives_the_same_numbers(
    job, run, tiny_bert, tiny_gpt2, prompts_file, monkeypatch
):
    monkeypatch.chdir(prompts_file.parent)
    # Features that another test encoded were in other batches, and so are rounded otherwise.
    monkeypatch.setenv("MUTATIS_CACHE", os.path.abspath("cache"))
    shutil.copy(SAMPLE, "my.conllu")
    shared, own = JOBS[job]
    model, data = (
        (tiny_bert, {"corpus": "my.conllu"})
        if shared
        else (tiny_gpt2, {"prompts": "prompts.jsonl"})
    )
    line = [f"{k}.path={v}" for k, v in data.items()] + [f"{k}={v}" for k, v in shared.items()]
    line += [f"model.name={model}", *(f"analysis.{k}={v}" for k, v in own.items())]
    folder = run(*(["train"] if job == "train" else ["evaluate", f"analysis={job}"]), *line)
    expected, settings = metrics_of(folder), {"model": model, **data, **shared, **own}

    result = mutatis.run(job, **settings)
    assert result.metrics == expected
    assert result.finding == mutatis.load_result(folder).finding != ""
    assert all(isinstance(figure, Figure) for figure in result.figures.values())

    module, datamodule = mutatis.prepare(job, **settings)
    steps, logger = Steps(), CSVLogger("logs")
    trainer = Trainer(accelerator="cpu", logger=logger, callbacks=[steps], max_epochs=5, **QUIET)
    if job == "train":
        trainer.fit(module, datamodule=datamodule)
    (logged,) = trainer.test(module, datamodule=datamodule, verbose=False)
    known = {key: value for key, value in logged.items() if not np.isnan(value)}
    assert steps.count == len(datamodule.test_dataloader())
    assert len(known) > 5
    assert known == pytest.approx({key: expected[key] for key in known}, rel=1e-5, abs=1e-6)
    assert known.keys() <= set(pd.read_csv(f"{logger.log_dir}/metrics.csv").columns)

    monkeypatch.chdir(tiny_bert)
    main(["rerun", str(folder), "--out", str(again := folder.with_name("again"))])
    assert metrics_of(again) == expected


@pytest.mark.parametrize(
    ("root", "group", "choice"),
    [("train", "corpus", "french_gsd"), ("train", "data", "original")]
    + [("evaluate", "analysis", name) for name in composition.choices_of("analysis")]
    + [("evaluate", "experiment", name) for name in ("vig_neutral", "amini_figure4")],
)
def test_the_defaults_are_those_that_hydra_composes(root, group, choice):
    with initialize_config_dir(str(CONFIGS), version_base="1.3"):
        theirs = OmegaConf.to_object(compose(root, [f"{group}={choice}", "output_dir=."]))
    assert composition.resolve(composition.compose(root, {group: choice}), {}) == theirs


def test_settings_compose_inside_a_hydra_program_and_leave_it_as_it_was(tmp_path):
    (tmp_path / "train.yaml").write_text("theirs: 1")
    with initialize_config_dir(str(tmp_path), job_name="own", version_base="1.2"):
        assert composition.compose("train", {"data": "original"})["data"]["name"] == "original"
        theirs = compose("train", return_hydra_config=True)
        assert (theirs.theirs, theirs.hydra.job.name) == (1, "own")
        assert theirs.hydra.runtime.version_base == "1.2"


def test_objects_in_memory_equal_their_files_and_are_saved_with_the_run(
    tiny_bert, tmp_path, monkeypatch
):
    monkeypatch.setenv("MUTATIS_CACHE", str(tmp_path / "cache"))
    named = mutatis.run("train", corpus=SAMPLE, model=tiny_bert, max_pairs=30)
    model = mutatis.ModelSpec(str(tiny_bert)).load(head=True)
    model = mutatis.LanguageModel(model.network.train(), model.tokenizer)
    pairs = list(mutatis.augment(SAMPLE, "gender"))
    for corpus in (mutatis.read_treebank(SAMPLE), pd.DataFrame(p.to_dict() for p in pairs), pairs):
        held = mutatis.run("train", corpus=corpus, model=model, max_pairs=30)
        pd.testing.assert_frame_equal(held.summary, named.summary)
    assert model.network.training
    stored = mutatis.run("probe", checkpoint=held, corpus=pairs, max_pairs=30)
    pd.testing.assert_frame_equal(stored.summary, named.summary)

    stored.save(tmp_path / "saved")
    shutil.rmtree(tmp_path / "cache")
    main(["rerun", str(tmp_path / "saved"), "--out", str(tmp_path / "again")])
    assert metrics_of(tmp_path / "again") == stored.metrics


def test_a_result_loads_as_it_was_saved(tiny_gpt2, prompt_rows, tmp_path):
    rows = [tuple(row.values()) for row in prompt_rows]
    result = mutatis.run("heads", prompts=rows, model=tiny_gpt2)
    loaded = mutatis.load_result(result.save(tmp_path))
    assert (loaded.metrics, loaded.examples) == (result.metrics, result.examples)
    assert (loaded.config, loaded.figures.keys()) == (result.config, result.figures.keys())
    np.testing.assert_array_equal(loaded.arrays["nie"], result.arrays["nie"])
    pd.testing.assert_frame_equal(loaded.frame("heads"), result.frame("heads"))
    top = result.frame("heads").query("subset == 'all' and rank == 1").iloc[0]
    assert f"is {top['layer']}.{top['head']} " in repr(loaded).splitlines()[0]
    assert "too few to be reliable" in loaded._repr_html_()


def test_a_class_of_ones_own_runs_with_its_settings(tiny_bert):
    class Count(Analysis):
        def __init__(self, times: int = 1, layer: int = -1) -> None:
            super().__init__()
            self.times, self.layer = times, layer

        def evaluate(self, inputs):
            size = len(inputs.load_splits().train)
            return mutatis.Result({"count": self.times * size + self.layer})

    assert (
        mutatis.run(Count, corpus="sample", max_pairs=7, times=10, layer=2).metrics["count"] == 72
    )


@pytest.mark.parametrize(
    ("job", "settings", "message"),
    [
        ("head", {}, "choose one of train, adjectives"),
        ("ate", {"max_pair": 3}, "did you mean max_pairs"),
        ("heads", {"folds": 3}, "folds does not apply to this job; it is a setting of train"),
        ("heads", {"model": {"nme": "x"}}, r"did you mean model\.name"),
        ("heads", {"trainer": {"acelerator": "cpu"}}, r"did you mean trainer\.accelerator"),
        ("heads", {"qqq": 1}, "no setting qqq; docs/reference.md lists them"),
        ("ate", {"corpus": "ancorra"}, "choose one of amini_ancora"),
        ("ate", {"corpus": 3}, "corpus takes a name, a path"),
        ("ate", {"corpus": ["Una frase."]}, "mutatis.augment makes pairs"),
        ("ate", {"corpus": iter([])}, "used up"),
        ("ate", {"model": torch.nn.Linear(1, 1)}, r"LanguageModel\(network, tokenizer\)"),
        ("ate", {"layer": object()}, "layer takes a number"),
        ("ate", {"output_dir": "x"}, "call save"),
        ("ate", {"probe": "svm"}, "does not apply"),
        ("heads", {"prompts": ["a b"]}, "prompts takes dicts"),
        (
            "scores",
            {"corpus": "sample", "model": tiny_model("gpt2").body},
            "no language-model head",
        ),
    ],
)
def test_a_wrong_argument_says_what_would_do(job, settings, message):
    with pytest.raises(mutatis.MutatisError, match=message):
        mutatis.run(job, **settings)


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (lambda x: mutatis.FrozenEncoder(x.network), r"LanguageModel\(network, tokenizer\)"),
        (lambda x: record(x.network, []).__enter__(), r"LanguageModel\(network, tokenizer\)"),
        (lambda x: mutatis.mediate(x, "a", "b", ("c", "d")), "model.network and model.tokenizer"),
        (lambda x: mutatis.mediate(x.network, "a", "b", ("c", "d")), "tokenizer after it"),
        (lambda x: mutatis.LanguageModel(x.tokenizer, x.network), "the tokenizer comes second"),
        (lambda x: mutatis.LanguageModel("gpt2", x.tokenizer), "load one with transformers"),
    ],
)
def test_a_model_in_the_wrong_form_gets_its_remedy(mistake, remedy):
    with pytest.raises(mutatis.MutatisError, match=remedy):
        mistake(tiny_model("gpt2"))


def test_a_run_prints_nothing_unless_asked(tiny_gpt2, prompt_rows, capsys):
    settings = {"prompts": prompt_rows, "model": tiny_gpt2, "max_examples": 2}
    result = mutatis.run("totals", **settings)
    assert capsys.readouterr() == ("", "")
    assert "over max_examples" in str(result)
    mutatis.run("totals", verbose=True, **settings)
    assert "Using 2 of" in capsys.readouterr().err


def test_a_probe_stays_off_a_device_without_float64():
    probe, _ = mutatis.prepare("train", model=tiny_model("bert"), corpus="sample", **NATURAL)
    probe.learn(np.eye(4), [0, 1, 0, 1])
    assert probe.to(torch.device("mps")).weight.is_cpu


def test_a_trainer_that_drops_batches_gives_no_result(tiny_gpt2, prompt_rows):
    module, data = mutatis.prepare("heads", prompts=prompt_rows, model=tiny_gpt2)
    with pytest.raises(mutatis.MutatisError, match="ran 2 of 11 batches"):
        Trainer(limit_test_batches=2, logger=False, **QUIET).test(module, datamodule=data)


def test_a_rerun_refuses_other_data_and_other_weights(run, tmp_path, prompts_file, capsys):
    model = save_tiny("gpt2", tmp_path / "model")
    folder = run(
        "evaluate", "analysis=heads", f"model.name={model}", f"prompts.path={prompts_file}"
    )

    def refusal():
        with pytest.raises(SystemExit):
            main(["rerun", str(folder), "--out", str(tmp_path / "again")])
        return capsys.readouterr().err

    save_tiny("gpt2", model, seed=1)
    assert "does not have the weights of the saved run" in refusal()
    prompts_file.write_text(prompts_file.read_text().replace("Dijo", "Dice"))
    assert f"{prompts_file} has changed" in refusal()


def test_python_needs_no_wandb_and_writes_nothing(tiny_bert, tmp_path):
    program = (
        f"import sys, mutatis; mutatis.run('ate', corpus='sample', model={str(tiny_bert)!r});"
        "assert 'wandb' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())


def test_two_processes_give_what_one_does(tiny_bert, tiny_gpt2, prompts_file, tmp_path):
    """Each side has a cache of its own, and as many threads, on which rounding depends."""
    command = [sys.executable, "-m", two_processes.__name__, tiny_bert, tiny_gpt2, prompts_file]
    own = {
        "MUTATIS_CACHE": str(tmp_path / "cache"),
        "OMP_NUM_THREADS": str(torch.get_num_threads()),
    }
    subprocess.run(
        [*command, tmp_path / "two.json"], cwd=ROOT, env=os.environ | own, check=True, timeout=400
    )
    two = json.loads((tmp_path / "two.json").read_text())
    one, _ = two_processes.numbers(tiny_bert, tiny_gpt2, prompts_file, devices=1)
    assert one.keys() == two.keys()
    known = {key: value for key, value in one.items() if isinstance(value, int | float)}
    assert {key: two[key] for key in known} == pytest.approx(known, abs=1e-4, nan_ok=True)
    heads = {key: value for key, value in known.items() if key.startswith("heads/")}
    assert {key: two[key] for key in heads} == pytest.approx(heads, abs=1e-5, nan_ok=True)


def test_a_rerun_changes_just_what_is_set(tiny_gpt2, tense_rows, tmp_path):
    def repeated(result, *changes):
        main(
            [
                "rerun",
                str(result.save(tmp_path / "run")),
                "--out",
                str(tmp_path / "again"),
                *changes,
            ]
        )
        return metrics_of(tmp_path / "again")

    data = {"corpus": tense_rows, "model": tiny_gpt2}
    scores = mutatis.run("scores", ending=".", **data)
    assert repeated(scores) == scores.metrics
    changed = repeated(mutatis.run("ate", **data), "--set", "layer=1", "--set", "max_pairs=25")
    assert changed == mutatis.run("ate", layer=1, max_pairs=25, **data).metrics


def test_a_models_own_settings_are_kept_or_refused(tiny_gpt2, tense_rows):
    def weights(**settings):
        return mutatis.run("scores", corpus=tense_rows, **settings).provenance["model"]

    spec = mutatis.ModelSpec(str(tiny_gpt2), random=True, seed=2)
    assert weights(model=spec) == weights(model=tiny_gpt2, random=True, seed=2)
    assert weights(precision=64, model=spec)["dtype"] == "float64"
    with pytest.raises(mutatis.MutatisError, match="already loaded"):
        weights(model=tiny_model("gpt2"), random=True)
