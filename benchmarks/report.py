"""How long `mutatis report` takes on 1,000 runs.

python -m benchmarks.report
"""

import itertools
import json
import os
import shutil
import tempfile
import time
from pathlib import Path

from mutatis.cli.main import main
from mutatis.files import write_text
from mutatis.report.comparisons import KINDS
from tests.report.synthetic import example, heads_run, probe_run

TEST_PAIRS = 800  # the default cap
_WORDS = "Ayer por la tarde, cuando ya nadie esperaba que pasara nada nuevo en el barrio, "


def write_runs(root: Path) -> None:
    """900 probes, each at 13 layers, and 100 sweeps over 144 heads."""
    said = itertools.cycle([("Masc", "Fem")] * 3 + [("Masc", "Masc")] * 2)  # an accuracy of 0.8
    examples = [example(f"{n}. {_WORDS * 2}", predicted=next(said)) for n in range(TEST_PAIRS)]
    pairs = _WORDS * 12 * TEST_PAIRS  # about the size of a real pairs.jsonl
    probe = probe_run(root / "probe", layer="all", examples=examples, pairs=pairs)
    heads = heads_run(root / "heads", shape=(12, 12))
    models = [f"model{n}" for n in range(100)]
    grid = itertools.product(models[:75], ("gender", "number"), ("focus", "cls", "det"), KINDS)
    for index, labels in enumerate(grid):
        names = ("model", "feature", "position", "kind")
        _relabel(probe, root / "runs" / str(index), dict(zip(names, labels, strict=True)))
    for model in models:
        _relabel(heads, root / "runs" / model, {"model": model})


def _relabel(run: Path, copy: Path, labels: dict[str, str]) -> None:
    shutil.copytree(run, copy, copy_function=os.link)
    manifest = json.loads((run / "run.json").read_bytes())
    manifest["labels"] |= labels
    write_text(copy / "run.json", json.dumps(manifest))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_runs(Path(folder))
        page = Path(folder) / "report.html"
        start = time.process_time()
        main(["report", f"{folder}/runs", "--out", str(page)])
        print(f"{time.process_time() - start:.1f} CPU seconds, {page.stat().st_size / 1e6:.1f} MB")
