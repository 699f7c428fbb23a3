"""`mutatis compare`, on runs with chosen numbers and on released ones."""

import csv
import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

import mutatis
from mutatis import MutatisError, Result
from mutatis.cli.main import main
from mutatis.probes.metrics import pair_samples
from mutatis.results.tables import read_csv
from tests.pairs import many_pairs

pytestmark = pytest.mark.filterwarnings("ignore::mutatis.errors.MutatisWarning")
PAIRS = many_pairs(90)
ORIGINAL = "test/original/accuracy"


def probe(right, rows=range(60), seed=0, **labels):
    """`right` is [pair] or [pair, layer], for the originals. Every counterfactual is right."""
    right = np.asarray(right, dtype=bool).reshape(len(rows), -1)
    pairs = [PAIRS[row] for row in rows]
    signs = np.array([[1.0 if pair.label else -1.0] for pair in pairs])
    scores = np.stack([np.where(right, signs, -signs), -signs * np.ones_like(right)], axis=-1)
    said = np.where(scores[:, -1] > 0, "Masc", "Fem").tolist()
    result = Result(
        metrics={ORIGINAL: right[:, -1].mean()},
        arrays={"scores": scores, "layers": np.arange(right.shape[1])},
        examples=[
            pair.to_dict() | {"predicted": a, "predicted_counterfactual": b}
            for pair, (a, b) in zip(pairs, said, strict=True)
        ],
        labels={"job": "train", "probe": "logreg", "layer": "all", "seed": seed} | labels,
        config={"seed": seed},
    )
    truth = np.array([[pair.label, 1 - pair.label] for pair in pairs])
    for layer in range(right.shape[1]):
        samples = pair_samples(scores[:, layer], truth, np.arange(len(pairs)))
        result.keep_items({f"layers/{layer}/test/{k}": v for k, v in samples.items()}, layer=layer)
    result.keep_items({f"test/{key}": sample for key, sample in samples.items()})
    return result


def in_format_1(result, folder):
    """Such a folder has no values by item, only the arrays that they were worked out from."""
    manifest = json.loads((result.save(folder) / "run.json").read_text())
    files = [name for name in manifest["files"] if name != "items.npz"]
    (folder / "run.json").write_text(json.dumps(manifest | {"version": 1, "files": files}))
    return folder


def effects(job="paths", metric="log_odds", group=lambda row: row, **arrays):
    examples = [
        {"prompt": f"a{row}", "counterfactual": "b", "candidates": ["x", "y"], "group": group(row)}
        for row in range(len(arrays["te"]))
    ]
    result = Result(arrays=arrays, examples=examples, labels={"job": job, "metric": metric})
    result.add_means({"all/te": arrays["te"]}, [each["group"] for each in examples])
    return result


def hits(share, shape=60, seed=0):
    return np.random.default_rng(seed).random(shape) < share


def row_of(table, metric=ORIGINAL):
    return table.set_index("metric").loc[metric]


def test_probes_are_paired_overall_and_by_layer_whatever_their_order():
    a, b = hits(0.6, (60, 3)), hits(0.8, (60, 3), seed=1)
    table = mutatis.compare(
        probe(a), probe(b[::-1], range(59, -1, -1), data="original"), metrics="*"
    )
    assert table["paired"].all()
    assert set(table["run"]) == {"data=original"}
    for layer, key in [(2, ORIGINAL), *((k, f"layers/{k}/{ORIGINAL}") for k in range(3))]:
        row, x, y = row_of(table, key), a[:, layer], b[:, layer]
        assert [row["first"], row["value"]] == pytest.approx([x.mean(), y.mean()])
        assert row["low"] < row["difference"] == pytest.approx(y.mean() - x.mean())
        mcnemar = stats.binomtest((y & ~x).sum(), (y != x).sum()).pvalue
        assert row["p"] == pytest.approx(mcnemar, abs=0.015)
    truth, said = zip(*((x["from"], x["predicted"]) for x in probe(a).examples), strict=True)
    balanced = row_of(table, "test/original/balanced_accuracy")["first"]
    assert balanced == pytest.approx(balanced_accuracy_score(truth, said))
    tests = len(table) - (table["layer"] == 2).sum()  # the last layer is counted once
    assert table["p_holm"].min() == pytest.approx(table["p"].min() * tests)
    assert row_of(table)["p_holm"] == row_of(table, f"layers/2/{ORIGINAL}")["p_holm"]


def test_the_default_rows_are_the_headline_s_with_readable_names():
    table = mutatis.compare(probe(hits(0.6, (60, 3))), probe(hits(0.8, (60, 3)), data="x"))
    assert (len(table), row_of(table)["name"]) == (4, "Accuracy on originals")


def test_an_analysis_of_one_s_own_gets_intervals_and_differences_from_its_values(tmp_path):
    values = np.random.default_rng(0).normal(size=(2, 40))
    named, unnamed = [], []
    for own in values:
        for results, examples in ((named, [{"word": k} for k in range(40)]), (unnamed, [])):
            results.append(result := Result(examples=examples))
            result.add_means({"gain": own, "wins": own > 0})
    student = stats.ttest_1samp(own, 0).confidence_interval()
    assert [result.metrics["gain_low"], result.metrics["gain_high"]] == pytest.approx(
        student, abs=0.05
    )
    table = mutatis.compare(named[0], named[1].save(tmp_path))
    assert table["paired"].tolist() == [True, True]
    assert row_of(table, "gain")["p"] == pytest.approx(stats.ttest_rel(*values).pvalue, abs=0.02)
    assert not mutatis.compare(*unnamed)["paired"].any()


def test_other_items_are_unpaired_unless_only_the_shared_ones_are_kept(capsys):
    a, b = hits(0.6), hits(0.8, seed=1)
    runs = probe(a), probe(b, range(30, 90))
    row = row_of(mutatis.compare(*runs, metrics=ORIGINAL))
    assert (row["paired"], row["first"], row["value"]) == (False, a.mean(), b.mean())
    assert "unpaired, on 60 and 60 items, 30 of them shared" in capsys.readouterr().err
    row = row_of(mutatis.compare(*runs, metrics=ORIGINAL, shared_items=True))
    assert (row["paired"], row["first"], row["value"]) == (True, a[30:].mean(), b[:30].mean())
    assert "up to 30 items of run 1 and 30 of run 2" in capsys.readouterr().err


def test_the_unit_is_the_group_and_not_the_row():
    changes = np.random.default_rng(0).normal(0.3, size=25)

    def found(copies):
        runs = (
            effects(te=np.repeat(each, copies), group=lambda row: row // copies)
            for each in (0 * changes, changes)
        )
        return mutatis.compare(*runs).iloc[0]

    once, often = found(1), found(8)
    assert often["p"] == pytest.approx(stats.ttest_1samp(changes, 0).pvalue, abs=0.02)
    assert often["high"] - often["low"] == pytest.approx(once["high"] - once["low"], rel=0.1)


def test_seeds_are_pooled_by_item_and_add_no_items():
    a, b, c = (hits(share, seed=seed) for seed, share in enumerate((0.6, 0.8, 0.9)))
    alone = row_of(mutatis.compare(probe(a), probe(b, data="x")))
    copies = [probe(x, seed=k, data=d) for k in range(3) for x, d in ((a, "w"), (b, "x"))]
    table = mutatis.compare(copies, pool_seeds=True)
    numbers = ["first", "value", "low", "high", "p", "n"]
    assert row_of(table)[numbers].tolist() == alone[numbers].tolist()
    assert "seeds 0, 1, 2 pooled" in row_of(table)["run"]

    mixed = probe(a), probe(b, data="x"), probe(c[:30], range(30), seed=1, data="x")
    row = row_of(mutatis.compare(*mixed, pool_seeds=True))
    assert row["value"] == pytest.approx(np.mean([*(1.0 * b[:30] + c[:30]) / 2, *b[30:]]))
    assert row["paired"]
    mixed[2].config["max_pairs"] = 30
    assert mutatis.compare(*mixed, pool_seeds=True)["run"].nunique() == 2


def test_in_format_1_circuits_and_heads_are_read_from_their_arrays(tmp_path):
    random = np.random.default_rng(0)
    full, nie = 3 + random.normal(size=40), random.normal(size=(40, 2, 3))
    shared = {"te": full, "full": full, "empty": -full, "held_out": np.arange(40) < 20}
    a, b = (effects("circuit", circuit=full - lost, nie=nie * lost, **shared) for lost in (1, 2))
    a, b = in_format_1(a, tmp_path / "a"), in_format_1(b, tmp_path / "b")
    table = mutatis.compare(a, b, metrics=["*/faithfulness", "heads/1.2/*"]).set_index("metric")
    assert table["value"].to_dict() == pytest.approx(
        {
            "all/faithfulness": 1 - 1 / full.mean(),
            "held_out/faithfulness": 1 - 1 / full[:20].mean(),
            "heads/1.2/nie": 2 * nie[:, 1, 2].mean(),
        }
    )
    assert table["high"]["all/faithfulness"] < 0


def test_the_command_writes_three_formats_in_which_names_stay_text(tmp_path, capsys):
    for job in (0, 2, 10):
        probe(hits(0.7, seed=job)).save(tmp_path / f"grid/{job}")
    (tmp_path / "grid/3").mkdir()
    (tmp_path / "grid/3/status.json").write_text("{}")
    main(["compare", f"{tmp_path}/grid", "--out", f"{tmp_path}/grid.csv"])
    printed = capsys.readouterr()
    assert "grid/3 is left out" in printed.err
    assert "paired" in printed.out
    table = read_csv(tmp_path / "grid.csv")
    contract = "run metric first value difference low high p p_holm paired"
    assert " ".join(table.columns[:10]) == contract
    assert list(table["run"].unique()) == [f"{tmp_path}/grid/{job}" for job in (2, 10)]
    pd.testing.assert_series_equal(table["p"], mutatis.compare(tmp_path / "grid")["p"])

    name = "=a_b|50% & $x$\n<i>\\input{y}"
    job = ["compare", f"{tmp_path}/grid/0", f"{tmp_path}/grid/2", "--names", "base", name]
    for suffix in ("csv", "md", "tex"):
        main([*job, "--metrics", ORIGINAL, "--out", f"{tmp_path}/t.{suffix}"])
    with open(tmp_path / "t.csv", newline="") as stream:
        assert [row["run"] for row in csv.DictReader(stream)] == [f"'{name}"]
    line = (tmp_path / "t.md").read_text().splitlines()[0]
    assert line.startswith(r"| Metric | base | =a_b\|50% \& \$x\$ \<i\>\\input{y} | Difference")
    latex = [x for x in (tmp_path / "t.tex").read_text().splitlines() if not x.startswith("%")]
    assert latex[:2] == [r"\begin{tabular}{lrrrrrrl}", r"\toprule"]
    assert r"base & =a\_b\textbar{}50\% \& \$x\$ \textless{}i\textgreater{}\textback" in latex[2]
    assert [len(re.findall(r"(?<!\\)&", latex[row])) for row in (2, 4)] == [7, 7]
    assert f"${table['difference'][0]:+.3f}$" in latex[4]

    main(["compare", f"{tmp_path}/grid", "--names", *"abc", "--out", f"{tmp_path}/t.md"])
    lines = (tmp_path / "t.md").read_text().splitlines()
    assert lines[0].startswith("| Run | Metric | a | Value |")
    assert {line[2] for line in lines[2:] if line.startswith("|")} == {"b", "c"}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(tmp_path):
    runs = {"a_b|50% & $x$ \\input{y}": probe(hits(0.6)), "[é] ~#^ <->": probe(hits(0.8), data="x")}
    mutatis.compare(runs | {"*third": probe(hits(0.7), data="y")}, out=tmp_path / "table.tex")
    paper = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    )
    (tmp_path / "paper.tex").write_text(paper)
    subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"],
        cwd=tmp_path,
        check=True,
        stdin=subprocess.DEVNULL,
    )
    assert (tmp_path / "paper.pdf").read_bytes().startswith(b"%PDF")


def test_bad_input_is_refused_by_name(tmp_path):
    a, b, te = probe(hits(0.6)), probe(hits(0.8), seed=1), np.arange(30.0)
    cut, wrong = effects(te=te), probe(hits(0.6))
    del cut.examples[-1]
    cut = in_format_1(cut, tmp_path / "cut")
    wrong.metrics[ORIGINAL] += 0.01
    cases = {
        "two runs or more": ([a], {}),
        "differ only in seed": ([a, b], {"pool_seeds": True}),
        "same settings and seed": ([a, a, b], {"pool_seeds": True}),
        "not a int": ([a, 3], {}),
        "holds no finished run": ([a, tmp_path / "absent"], {}),
        "should end in .csv": ([a, b], {"out": tmp_path / "t.xlsx"}),
        "no such metric in common; they have test/": ([a, b], {"metrics": "acc"}),
        "no metric is 'acc'": ([a, b], {"metrics": [ORIGINAL, "acc"]}),
        "no metric in common": ([a, effects(te=te)], {}),
        "no item in common": ([a, probe(hits(0.5, 30), range(60, 90))], {"shared_items": True}),
        "different scales": ([effects(te=te), effects(metric="ratio", te=te)], {}),
        "masked stores no values by item": ([a, Result(labels={"job": "masked"})], {}),
        "is damaged": ([effects(te=te), cut], {}),
        "but its items give": ([a, wrong], {}),
        "seed must be": ([a, b], {"seed": -1}),
    }
    for message, (runs, options) in cases.items():
        with pytest.raises(MutatisError, match=message):
            mutatis.compare(*runs, **options)


def test_a_run_with_no_scores_by_layer_compares_in_its_last(tmp_path):
    a, b = hits(0.6, (60, 3)), hits(0.8, (60, 3), seed=1)
    old = probe(a)
    old.arrays, old.tables = {}, {"layers": pd.DataFrame({"layer": range(3)})}
    table = mutatis.compare(in_format_1(old, tmp_path), probe(b), metrics="*")
    assert set(table["layer"].dropna()) == {2}
    assert row_of(table, f"layers/2/{ORIGINAL}")["first"] == a[:, 2].mean()
    assert "last layer only" in "".join(table.attrs["notes"])


def test_released_runs_compare(shared, tmp_path):
    for number, path in enumerate(sorted((shared / "released").glob("*/*/run.json"))):
        table = mutatis.compare(path.parent, shutil.copytree(path.parent, tmp_path / str(number)))
        stated = mutatis.load_result(path.parent).metrics
        found = dict(zip(table["metric"], table["first"], strict=True))
        if "individual/norm" in found:  # the mean of a table's column, which no metric states
            norms = mutatis.load_result(path.parent).tables["individual"]["norm"]
            stated = {"individual/norm": norms.mean()} | stated
        if (layers := mutatis.load_result(path.parent).tables.get("layers")) is not None:
            for row in layers.to_dict("records"):
                stated = {f"layers/{row['layer']}/{k}": v for k, v in row.items()} | stated
        assert found
        assert found == pytest.approx({key: stated[key] for key in found}, rel=1e-4)
        assert (table["difference"] == 0).all()
        assert table["paired"].all()
