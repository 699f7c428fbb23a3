"""A folder of format 1, in which `KEY` was the sample's own value."""

import json

import numpy as np
import pandas as pd

import mutatis

NAN = float("nan")


def test_the_corrected_estimate_takes_the_plain_key_everywhere(tmp_path):
    rows = pd.DataFrame(
        [
            ("cosine", 0.8, 0.9, 1.0, 0.95),
            ("noise", 0.4, 0.0, 0.3, NAN),
            ("plain", 0.1, 0, 0.2, NAN),
        ],
        columns=["quantity", "value", "low", "high", "corrected"],
    )
    metrics = {"cosine": 0.8, "cosine_corrected": 0.95, "noise": 0.4, "noise_corrected": None}
    command = "mutatis evaluate analysis=ate model.revision=step1000"
    stored = mutatis.Result(metrics | {"plain": 0.1}, rows, {"layers": rows}, command=command)
    manifest = json.loads((stored.save(old := tmp_path / "old") / "run.json").read_text())
    (old / "run.json").write_text(json.dumps(manifest | {"version": 1}))
    before = (old / "metrics.json").read_bytes()

    again = mutatis.load_result(old).save(tmp_path / "new")
    assert json.loads((again / "run.json").read_text())["version"] == 2
    assert (old / "metrics.json").read_bytes() == before
    for result in map(mutatis.load_result, (old, again)):
        expected = {"cosine": 0.95, "cosine_sample": 0.8, "noise": None, "noise_sample": 0.4}
        assert result.metrics == expected | {"plain": 0.1}
        assert result.provenance["revision_name"] == "step1000"
        for table in (result.summary, result.tables["layers"]):
            np.testing.assert_equal(table["value"].tolist(), [0.95, NAN, 0.1])
            np.testing.assert_equal(table["sample"].tolist(), [0.8, 0.4, NAN])


def test_every_released_estimate_lies_in_its_own_interval(shared):
    count = 0
    for path in (shared / "released").glob("*/*/run.json"):
        metrics = mutatis.load_result(path.parent).metrics
        for key, value in metrics.items():
            if f"{key}_sample" in metrics and value is not None:
                assert metrics[f"{key}_low"] <= value <= metrics[f"{key}_high"]
                count += 1
    assert count
