"""What a run is called in W&B, and the flat keys that runs are grouped by."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mutatis.files import sha256
from mutatis.report.names import joined, model_name
from mutatis.results.setups import TRAINING_DATA, Run, Setup

Labels = Mapping[str, Any]


def run_name(labels: Labels) -> str:
    """Such as causal-logreg-mBERT-gender-focus-layer12-ancora."""
    job, layer = labels.get("job"), labels.get("layer")
    return _slug(
        None if job == "train" else job,
        *map(labels.get, ("kind", "probe")),
        _model(labels),
        *map(labels.get, ("feature", "position")),
        {None: None, -1: "last-layer", "all": "all-layers"}.get(layer, f"layer{layer}"),
        *map(labels.get, ("corpus", "prompts")),
        f"seed{labels['seed']}" if labels.get("seed") else None,
    )


def group_name(labels: Labels) -> str:
    """Runs of one model on the same data belong together."""
    return _slug(_model(labels), *map(labels.get, ("feature", "corpus", "prompts")))


def flat_keys(labels: Labels) -> dict[str, Any]:
    """Under a prefix that no setting has, since a sweep's parameters lock the keys they name."""
    return {f"by_{key}": value for key, value in labels.items()}


def setup_name(run: Run) -> str:
    """Equal only for runs that differ in nothing but the probe's training data.

    W&B averages the runs of a group, so a digest stands for all that the name leaves out.
    """
    setup = Setup.of(run).without(*TRAINING_DATA)
    shared = {key: value for key, value in run.labels.items() if key not in TRAINING_DATA}
    return joined(run_name(shared), setup.key[:6])


def artifact_name(kind: str, path: Path, labels: Labels) -> str:
    """It ends in the file's digest, so every run that writes or reads this file names it alike."""
    keys = ("kind", "probe", "feature", "position") if kind == "probe" else ("corpus", "feature")
    return f"{_slug(kind, *map(labels.get, keys))[:100]}-{short_digest(path)}"


def short_digest(path: Path) -> str:
    return sha256(path)[:10]


def _model(labels: Labels) -> str | None:
    return model_name(labels["model"]) if labels.get("model") else None


def _slug(*parts: Any) -> str:
    """In the characters, and within the length, that W&B allows in any name."""
    text = "-".join(str(part) for part in parts if part is not None)
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", text)[:128]
