import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from mutatis.cli.main import main
from mutatis.report import analyses, probes
from mutatis.results.folder import read_csv, write_status
from tests.report.synthetic import example, heads_run, probe_run


def build(tmp_path, *arguments):
    out = tmp_path / "report.html"
    main(["report", *map(str, arguments or [tmp_path]), "--out", str(out)])
    page = out.read_text(encoding="utf-8")
    return page, json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def problems(page):
    return page[page.index('<section id="problems"') : page.index("</main>")]


def test_real_runs_reach_the_page_and_the_paper_figure(tmp_path, run, tiny_bert):
    settings = "corpus=sample", f"model.name={tiny_bert}", "max_pairs=40", "layer=all"
    folders = [run("train", *settings, f"data={data}") for data in ("original", "augmented")]
    page, data = build(tmp_path, tmp_path, "--figures", tmp_path / "paper")
    table = read_csv(tmp_path / "paper" / "figure8.csv").set_index(["kind", "test_set"])
    (row,) = data["comparisons"]
    for kind, folder in zip(("correlational", "causal"), folders, strict=True):
        metrics = json.loads((folder / "metrics.json").read_text())
        for name in ("original", "augmented"):
            accuracy = metrics[f"test/{name}/accuracy"]
            assert row["scores"][kind][name]["value"] == accuracy
            assert table.loc[(kind, name), "value"] == pytest.approx(accuracy)
            assert f'{kind}-{name}">{accuracy:.3f}<' in page
    verdicts = [right for _, _, causal in data["pairs"]["views"][0]["rows"] for right in causal]
    assert sum(verdicts) / len(verdicts) == pytest.approx(metrics["test/augmented/accuracy"])
    assert [point["layer"] for point in data["curves"][0]["points"]] == [0, 1, 2]
    assert "model-written" in page
    assert (tmp_path / "paper" / "figure8.png").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in (tmp_path / "paper" / "figure8.svg").read_text()


@pytest.mark.parametrize("content", [None, b"", b"\xff\x00{", b"[1]", b'{"version": 9}', b"{}"])
@pytest.mark.parametrize(
    "file", ["run.json", "metrics.json", "tables/layers.csv", "figures/accuracy.png"]
)
def test_a_damaged_run_is_listed_and_the_rest_are_shown(tmp_path, monkeypatch, file, content):
    monkeypatch.setattr("mutatis.report.page.get_plotlyjs", str)
    probe_run(tmp_path / "sound", original=0.912)
    path = probe_run(tmp_path / "broken", model="beta", layer="all") / file
    path.unlink() if content is None else path.write_bytes(content)
    page, data = build(tmp_path)
    assert "broken" in problems(page)
    assert "sound" not in problems(page)
    assert data["comparisons"][0]["scores"]["causal"]["original"]["value"] == 0.912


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


def test_a_curve_that_was_cut_short_does_not_move_the_last_layer(tmp_path):
    path = probe_run(tmp_path / "cut", layer="all") / "tables" / "layers.csv"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-3]))
    page, data = build(tmp_path)
    assert data["comparisons"] == data["curves"] == []
    assert "layers.csv does not end" in problems(page)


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
    assert len(data["comparisons"]) == 1
    assert "earlier run" in problems(page)
    later = (folder / "run.json").stat().st_mtime + 5
    os.utime(folder / "metrics.json", (later, later))
    assert build(tmp_path)[1]["comparisons"] == []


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
    monkeypatch.setattr(analyses, "MOST_FIGURE_BYTES", 1)
    monkeypatch.setattr(probes, "MOST_PAIR_VIEWS", 1)
    monkeypatch.setattr(probes, "MOST_PAIRS", 2)
    for model in ("alpha", "beta"):
        probe_run(tmp_path / model, model=model, examples=[example(f"{n} ") for n in range(3)])
    heads_run(tmp_path / "z")
    _, data = build(tmp_path)
    embedded = {run["name"]: bool(run["figures"][0]["image"]) for run in data["runs"]}
    assert embedded == {"z": True, "alpha": False, "beta": False}
    (view,) = data["pairs"]["views"]
    assert (len(view["rows"]), view["total"], data["pairs"]["left_out"]) == (2, 3, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "absent is not a folder"),
        (["empty"], "no run under empty"),
        (["heads", "--out", "heads/metrics.json"], "should end in .html"),
        (["heads", "--figures", "paper"], "needs probe runs"),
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
    code = "import sys, mutatis.cli.report; print({'torch', 'wandb'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
