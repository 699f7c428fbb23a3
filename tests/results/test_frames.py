"""`mutatis.frame` and `mutatis.plot`, and the key that says which runs share a setup."""

import numpy as np
import pandas as pd
import pytest

import mutatis
from mutatis import MutatisError, Result
from mutatis.cli.main import main
from mutatis.results.setups import Setup
from mutatis.results.tables import read_csv

KEY = "test/augmented/accuracy"


def run(value, config=None, tables=None, **labels):
    return Result(
        metrics={KEY: value, f"{KEY}_low": value - 0.1, f"{KEY}_high": value + 0.05},
        labels={"job": "train", "model": "alpha", "layer": 2, "seed": 0} | labels,
        config=config or {},
        tables=tables or {},
    )


def lines(figure):
    (axes,) = figure.axes
    return [line.get_xydata().tolist() for line in axes.lines]


def test_a_frame_has_the_metrics_and_only_the_settings_that_vary(tmp_path):
    run(0.6, {"probe": {"name": "logreg", "C": 0.1}, "max_pairs": 600}).save(tmp_path / "grid/0")
    run(0.7, {"output_dir": "elsewhere"}, seed=1).save(tmp_path / "grid/1")
    table = mutatis.frame([tmp_path / "grid", run(0.8)])
    assert list(table) == ["run", "seed", "probe.C", KEY, f"{KEY}_low", f"{KEY}_high"]
    assert table[["seed", "probe.C", KEY]].values.tolist() == [
        [0, 0.1, 0.6],
        [1, 1, 0.7],
        [0, 1, 0.8],
    ]
    main(["frame", str(tmp_path / "grid"), "--out", str(tmp_path / "runs.csv")])
    pd.testing.assert_frame_equal(read_csv(tmp_path / "runs.csv"), table[:2])


def test_a_setting_at_its_default_is_one_that_is_absent():
    bare = Setup.of(run(0.6))
    assert Setup.of(run(0.6, {"corpus": {"strict": False}, "probe": {"C": 1}})) == bare
    assert Setup.of(run(0.6, {"wandb": {"mode": "online"}, "output_dir": "x"})) == bare
    for config in ({"corpus": {"strict": True}}, {"max_pairs": None}, {"novel": 1}):
        assert Setup.of(run(0.6, config)) != bare


def test_checkpoints_sort_as_numbers_with_their_intervals():
    steps = {"step10000": 0.9, "step0": 0.5, "step2000": 0.8, "step512": 0.6}
    runs = [run(value, {"model": {"revision": step}}) for step, value in steps.items()]
    figure = mutatis.plot(runs, x="model.revision", y=KEY)
    assert lines(figure) == [[[0, 0.5], [512, 0.6], [2000, 0.8], [10000, 0.9]]]
    band = figure.axes[0].collections[0].get_paths()[0].vertices
    assert sorted(set(band[band[:, 0] == 512, 1])) == pytest.approx([0.5, 0.65])
    final = mutatis.plot([run(0.95, {"model": {"revision": "main"}}), *runs], x="revision", y=KEY)
    assert final.data["model.revision"].tolist()[-3:] == ["step2000", "step10000", "main"]


def test_a_run_keeps_the_name_of_its_revision(tiny_bert):
    job = {"corpus": "sample", "model": tiny_bert, "max_pairs": 8}
    with pytest.warns(mutatis.MutatisWarning):
        runs = [mutatis.run("geometry", revision=step, **job) for step in ("step1", "step2")]
    assert mutatis.frame(runs)["model.revision"].tolist() == ["step1", "step2"]


def test_layers_come_from_any_kind_of_table_and_from_single_runs():
    wide = pd.DataFrame({"layer": [0, 1], KEY: [0.5, 0.7], f"{KEY}_low": [0.4, 0.6]})
    runs = [run(0.7, tables={"layers": wide}, layer="all"), run(0.9, model="beta", layer=1)]
    figure = mutatis.plot([*runs, run(0.8, model="beta", layer=0)], y=KEY, by="model")
    assert lines(figure) == [[[0, 0.5], [1, 0.7]], [[0, 0.8], [1, 0.9]]]
    assert figure.data["low"].tolist() == pytest.approx([0.4, 0.7, 0.6, 0.8])
    long = pd.DataFrame({"layer": [0, 1], "edit": "das", "quantity": "shift", "value": [1, 3]})
    figure = mutatis.plot(run(0, tables={"layers": long.assign(high=[2, 5])}), y="das/shift")
    assert figure.data[["value", "high"]].values.tolist() == [[1, 2], [3, 5]]


def test_runs_that_would_share_a_point_are_never_averaged():
    runs = [
        run(0.5 + layer / 10 + seed / 100, layer=layer, seed=seed)
        for layer, seed in np.ndindex(2, 2)
    ]
    figure = mutatis.plot(runs, y=KEY)
    assert set(figure.data["series"]) == {"seed=0", "seed=1"}
    assert np.array(lines(figure))[..., 1] == pytest.approx(np.array([[0.5, 0.6], [0.51, 0.61]]))
    confounded = mutatis.plot([runs[0], runs[3]], y=KEY)
    assert "seed also changing" in " ".join(confounded.get_suptitle().split())


def test_the_command_draws_models_in_the_order_given(tmp_path):
    folders = [run(0.6, model=name).save(tmp_path / name) for name in ("small", "medium", "large")]
    line = ["plot", *map(str, folders), "--x", "model", "--y", KEY, "--out"]
    main([*line, str(tmp_path / "sizes.pdf")])
    assert (tmp_path / "sizes.pdf").read_bytes().startswith(b"%PDF")
    main([*line, str(tmp_path / "sizes.csv")])
    assert read_csv(tmp_path / "sizes.csv")["model"].tolist() == ["small", "medium", "large"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, f"give a metric as y, such as {KEY}"),
        ({"y": "accuracy"}, f"the closest are {KEY}"),
        ({"y": KEY, "x": "sead"}, "they differ in seed"),
    ],
)
def test_a_bad_name_gets_the_right_ones(options, message):
    with pytest.raises(MutatisError, match=message):
        mutatis.plot([run(0.6), run(0.7, seed=1)], **options)


def test_a_run_that_was_cut_short_is_refused_by_name(tmp_path):
    layers = pd.DataFrame({"layer": [0, 1], KEY: [0.5, 0.7]})
    run(0.7, tables={"layers": layers}).save(tmp_path)
    (tmp_path / "tables/layers.csv").write_text(f"layer,{KEY}\n0,0.5\n")
    with pytest.raises(MutatisError, match=r"is damaged: tables/layers\.csv was cut short"):
        mutatis.plot(tmp_path, y=KEY)


def test_a_curve_of_another_scale_gets_a_panel_of_its_own():
    sizes = {"small": 0.5, "alike": 2.0, "huge": 150.0}
    runs = [run(size, model=name, layer=k) for name, size in sizes.items() for k in (0, 1)]
    left, right = mutatis.plot(runs, y=KEY, by="model").axes
    assert left.get_ylim()[1] < 3 < right.get_ylim()[0]


def test_the_scaling_experiment_makes_its_table_and_figure(tiny_gpt2, tmp_path):
    prompts_file = tmp_path / "prompts.csv"
    prompts_file.write_text("prompt,counterfactual,candidate_1,candidate_2\nY el,Y la,un,de\n")
    axes = ["model=distilgpt2,gpt2", f"model.name={tiny_gpt2}", "prompts=winobias"]
    settings = [
        f"prompts.path={prompts_file}",
        f"output_dir={tmp_path}/grid",
        "wandb.mode=disabled",
    ]
    main(["evaluate", "experiment=vig_scaling", *axes, *settings])
    assert len(read_csv(tmp_path / "grid/table.csv")) == 2
    assert "<svg" in (tmp_path / "grid/figure.svg").read_text()
