"""What earlier releases stored still opens, and can be run again."""

import json
import re

import numpy as np
import pytest

import mutatis
from mutatis.cli.main import main


@pytest.fixture(scope="module")
def released(shared):
    return sorted(path.parent for path in (shared / "released").glob("*/*/run.json"))


def test_everything_opens_whole(released, shared, tmp_path, capsys):
    from mutatis.corpus.prompts_files import read_prompts

    assert released
    for number, folder in enumerate(released):
        result = mutatis.load_result(folder)
        stored = json.loads((folder / "metrics.json").read_text())
        assert len(result.metrics) == len(stored)
        for key, value in stored.items():
            own = (
                f"{key}_sample" if f"{key}_corrected" in stored else key.removesuffix("_corrected")
            )
            assert result.metrics[own] == value
        copy = result.save(tmp_path / str(number))
        assert mutatis.load_result(copy).metrics == result.metrics
        listed = (json.loads((each / "run.json").read_text())["files"] for each in (folder, copy))
        assert set(next(listed)) <= set(next(listed))
    for path in (shared / "released").rglob("pairs.jsonl"):
        lines = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        assert [pair.to_dict() for pair in mutatis.read_pairs(path)] == lines
    for path in (shared / "released").rglob("prompts.jsonl"):
        assert read_prompts(path).prompts
    main(["report", str(shared / "released"), "--out", str(tmp_path / "report.html")])
    assert f"runs: {len(released)}; unfinished or damaged: 0" in capsys.readouterr().out


def test_a_stored_probe_repeats_its_predictions(released):
    folders = [each for each in released if (each / "probe.safetensors").exists()]
    assert folders
    for folder in folders:
        probe, result = mutatis.load_probe(folder), mutatis.load_result(folder)
        for number, row in enumerate(result.examples[:5]):
            word = row["text"], tuple(row["spans"]["focus"][0])
            assert probe.predict(*word) == row["predicted"]
            if "scores" in result.arrays:
                score = result.arrays["scores"][number, -1, 0]
                assert probe(*word) == pytest.approx(score, abs=1e-3)


def test_a_rerun_gives_the_same_estimates(released, tmp_path, monkeypatch):
    """The intervals have since been corrected, and another processor rounds differently.

    Float32 moves all of pythia-70m's heads alike, by up to 5e-4 from float64, so a figure that adds
    up all heads is checked head by head.
    """
    monkeypatch.chdir(tmp_path)
    for folder in released:
        main(["rerun", str(folder), "--out", folder.name])
        old, new = (mutatis.load_result(each) for each in (folder, folder.name))
        changes = mutatis.compare(old, new)
        assert changes["paired"].all()
        assert changes["difference"].abs().max() < 0.05
        kept = {k: v for k, v in old.metrics.items() if not k.endswith(("_low", "_high"))}
        kept = {key: value for key, value in kept.items() if isinstance(value, int | float)}
        if old.labels["job"] == "heads":
            shifts = (
                x.arrays["log_odds_indirect"] - x.arrays["log_odds"][:, :1] for x in (old, new)
            )
            np.testing.assert_allclose(*shifts, atol=1e-3)
        if old.labels["model"] == "pythia-70m":
            kept = {k: v for k, v in kept.items() if not re.search("nie_sum|no_interaction", k)}
        assert {key: new.metrics[key] for key in kept} == pytest.approx(kept, rel=2e-3, abs=1e-3)
