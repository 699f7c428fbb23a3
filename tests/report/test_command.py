import json
import os
import re
import shlex
import shutil

import grimp
import pytest

from mutatis.cli.main import main
from mutatis.errors import MutatisError
from mutatis.report import pairs
from mutatis.results.comparison import compare
from mutatis.results.folder import load_result
from mutatis.results.status import write_status
from tests.report.synthetic import cut_last_lines, example, heads_run, probe_run


@pytest.fixture(autouse=True)
def _no_plotly(monkeypatch):
    monkeypatch.setattr("mutatis.report.page.get_plotlyjs", str)


def build(tmp_path, *arguments):
    out = tmp_path / "report.html"
    main(["report", *map(str, arguments or [tmp_path]), "--out", str(out)])
    page = out.read_text(encoding="utf-8")
    return page, json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def problems(page):
    return page[page.index('<section id="problems"') : page.index("</main>")]


def test_real_runs_reach_the_page_and_its_command_repeats_one(
    tmp_path, monkeypatch, run, tiny_bert
):
    monkeypatch.chdir(tmp_path)
    settings = "corpus=sample", f"model.name={tiny_bert}", "max_pairs=40", "layer=all"
    folders = [run("train", *settings, f"data={data}") for data in ("original", "augmented")]
    page, data = build(tmp_path)
    (chart,), (curves,) = data["charts"]["probes"], data["charts"]["layers"]
    plotted = {series["name"]: series["points"][0][1] for series in chart["series"]}
    for kind, folder in zip(("correlational", "causal"), folders, strict=True):
        metrics = json.loads((folder / "metrics.json").read_text())
        for name in ("original", "augmented"):
            accuracy = metrics[f"test/{name}/accuracy"]
            assert f'{kind}-{name}">{accuracy:.3f}<' in page
        assert plotted[f"{kind.capitalize()} probe, augmented test set"] == accuracy
    verdicts = [right for _, _, causal in data["pairs"]["views"][0]["rows"] for right in causal]
    assert sum(verdicts) / len(verdicts) == pytest.approx(metrics["test/augmented/accuracy"])
    assert [point[0] for point in curves["series"][0]["points"]] == [0, 1, 2]
    assert "model-written" in page
    (row,) = compare(*folders, metrics="test/augmented/accuracy").itertuples()
    (differences,) = data["charts"]["differences"]
    assert differences["series"][0]["points"] == [
        pytest.approx([0, row.difference, row.low, row.high])
    ]

    files = {path: path.stat().st_mtime_ns for each in folders for path in each.rglob("*")}
    (command,) = (shlex.split(r["repeat"]) for r in data["runs"] if "causal" in r["title"])
    main(command[1:])
    assert load_result(command[-1]).metrics == pytest.approx(metrics)
    assert {path: path.stat().st_mtime_ns for path in files} == files
    targets = [shlex.split(each["repeat"])[-1] for each in build(tmp_path)[1]["runs"]]
    assert not any(map(os.path.exists, targets))  # not even the repeat is written over


@pytest.mark.parametrize("content", [None, b"", b"\xff\x00{", b"[1]", b'{"version": 9}', b"{}"])
@pytest.mark.parametrize(
    "file", ["run.json", "metrics.json", "tables/layers.csv", "figures/accuracy.png"]
)
def test_a_damaged_run_is_listed_and_the_rest_are_shown(tmp_path, file, content):
    probe_run(tmp_path / "sound", augmented=0.812)
    path = probe_run(tmp_path / "broken", model="beta", layer="all") / file
    path.unlink() if content is None else path.write_bytes(content)
    page, data = build(tmp_path)
    assert "broken" in problems(page)
    assert "sound" not in problems(page)
    assert data["charts"]["probes"][0]["series"][0]["points"][0][1] == 0.812


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("config.yaml", "a: ["),
        ("config.yaml", "max_pairs: [1]"),
        ("provenance.json", '{"model": 3}'),
        ("status.json", "{"),
        ("examples.jsonl", '{"text": "cut sho'),
    ],
)
def test_damage_to_any_other_file_is_listed(tmp_path, file, content):
    (probe_run(tmp_path / "broken") / file).write_text(content)
    assert "damaged" in problems(build(tmp_path)[0])


@pytest.mark.parametrize("has_lengths", [True, False], ids=["new", "released"])
@pytest.mark.parametrize(
    ("file", "lines"),
    [
        ("probe/tables/layers.csv", 3),
        ("heads/tables/heads.csv", 1),
        ("heads/tables/heads.csv", 4),
        ("heads/tables/layers.csv", 1),
    ],
)
def test_a_table_that_was_cut_short_is_not_drawn(tmp_path, file, lines, has_lengths):
    name = file.split("/")[0]
    folder = (
        heads_run(tmp_path / name) if name == "heads" else probe_run(tmp_path / name, layer="all")
    )
    if not has_lengths:
        manifest = json.loads((folder / "run.json").read_text())
        del manifest["lines"]
        manifest["version"] = 1
        manifest["files"] = [each for each in manifest["files"] if "effects.json" not in each]
        (folder / "run.json").write_text(json.dumps(manifest))
    cut_last_lines(tmp_path / file, lines)
    page, data = build(tmp_path)
    assert "damaged" in problems(page)
    assert data["charts"]["probes"] == data["charts"]["layers"] == []
    (run,) = data["runs"]
    whole = ["Strongest head" if "layers" in file else "Strongest layer"] * (name == "heads")
    assert [ranking["title"] for ranking in run["rankings"]] == whole * has_lengths
    if has_lengths:
        with pytest.raises(MutatisError, match="was cut short"):
            load_result(folder)


@pytest.mark.parametrize("file", ["heads-run/tables/heads.csv", "probe-run/tables/predictions.csv"])
def test_a_released_run_shows_a_cut_by_its_other_files(tmp_path, shared, file):
    shutil.copytree(
        shared / "released" / "857151b", tmp_path / "runs", copy_function=shutil.copyfile
    )
    cut_last_lines(tmp_path / "runs" / file, 12)
    assert f"{file.partition('/')[2]} was cut short" in problems(build(tmp_path)[0])


def test_predictions_that_belie_a_run_s_accuracy_give_no_difference(tmp_path):
    examples = [example(predicted=("Masc", "Masc")), example(noun="médic")]
    probe_run(tmp_path / "a", "correlational", augmented=0.6, examples=examples)
    probe_run(tmp_path / "b", "causal", augmented=0.75, examples=examples)
    page, data = build(tmp_path)
    assert "is 0.6, but its items give 0.75" in problems(page)
    assert data["charts"]["differences"] == []


def test_unfinished_and_failed_runs_are_listed(tmp_path, capsys):
    write_status(tmp_path / "killed", "running", "mutatis train")
    write_status(tmp_path / "bad", "failed", "mutatis train x=1", "no <b>usable</b> noun")
    listing = problems(build(tmp_path)[0])
    assert "<td>killed</td><td>unfinished</td>" in listing
    assert "no &lt;b&gt;usable&lt;/b&gt; noun" in listing
    assert "unfinished or damaged: 2" in capsys.readouterr().out


def test_a_failed_rerun_keeps_the_earlier_results_only_if_it_left_them_alone(tmp_path):
    folder = probe_run(tmp_path / "a")
    write_status(folder, "failed", "mutatis train", "out of memory")
    page, data = build(tmp_path)
    assert len(data["headlines"]) == 1
    assert "earlier run" in problems(page)
    later = (folder / "run.json").stat().st_mtime + 5
    os.utime(folder / "metrics.json", (later, later))
    assert build(tmp_path)[1]["headlines"] == []


def test_a_run_is_read_once_however_it_is_reached(tmp_path):
    folder = probe_run(tmp_path / "runs" / "a")
    (tmp_path / "runs" / "loop").symlink_to(tmp_path / "runs")
    shutil.copytree(heads_run(tmp_path / "runs" / "b"), folder / "wandb" / "copy")
    _, data = build(tmp_path, tmp_path / "runs", folder, tmp_path)
    assert sorted(run["name"] for run in data["runs"]) == ["a", "b"]


def test_runs_of_an_analysis_state_every_setting_in_which_they_differ(tmp_path):
    heads_run(tmp_path / "a", metric="ratio", config={"analysis": {"memory_mb": 1}})
    heads_run(tmp_path / "b", metric="ratio")
    heads_run(tmp_path / "c", metric="log_odds", model="delta", config={"max_examples": 8})
    assert [run["title"] for run in build(tmp_path)[1]["runs"]] == [
        "gamma · winobias · max_examples=null, metric=ratio · folder=a",
        "gamma · winobias · max_examples=null, metric=ratio · folder=b",
        "delta · winobias · max_examples=8, metric=log_odds",
    ]


def test_what_the_limits_cut_is_counted(tmp_path, monkeypatch):
    monkeypatch.setattr("mutatis.report.page.MOST_FIGURE_BYTES", 1)
    monkeypatch.setattr(pairs, "MOST_PAIR_VIEWS", 1)
    monkeypatch.setattr(pairs, "MOST_PAIRS", 2)
    for model in ("alpha", "beta"):
        probe_run(tmp_path / model, model=model, examples=[example(f"{n} ") for n in range(3)])
    heads_run(tmp_path / "z")
    _, data = build(tmp_path)
    embedded = {run["name"]: bool(run["figures"] + run["charts"]) for run in data["runs"]}
    assert embedded == {"z": True, "alpha": False, "beta": False}
    assert [run["left_out"] for run in data["runs"]] == [1, 1, 1]
    (view,) = data["pairs"]["views"]
    assert (len(view["rows"]), view["total"], data["pairs"]["left_out"]) == (2, 3, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "absent is not a folder"),
        (["empty"], "no run under empty"),
        (["heads", "--out", "heads/metrics.json"], "should end in .html"),
        (["heads", "--figures", "heads/metrics.json"], "cannot write heads/metrics.json"),
    ],
)
def test_bad_arguments_get_one_line(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    heads_run(tmp_path / "heads")
    with pytest.raises(SystemExit):
        main(["report", *arguments])
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_the_report_imports_neither_torch_nor_wandb():
    graph = grimp.build_graph("mutatis", include_external_packages=True, cache_dir=None)
    needed = graph.find_upstream_modules("mutatis.cli.report")
    assert needed & {"torch", "wandb", "plotly"} == {"plotly"}
