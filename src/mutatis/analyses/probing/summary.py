"""What training a probe and testing a stored one have in common."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mutatis.analyses.means import named, quoted
from mutatis.corpus.pairs import Pair, Position
from mutatis.data.features import PairFeatures, extract
from mutatis.encoding.encoder import FrozenEncoder
from mutatis.errors import MutatisError
from mutatis.figures.probes import accuracy
from mutatis.probes.checkpoint import Checkpoint
from mutatis.probes.metrics import TEST_SETS, pair_samples
from mutatis.results.record import Result

KINDS = {"original": "correlational", "augmented": "causal", "balanced": "balanced"}


def extract_splits(
    encoder: FrozenEncoder,
    parts: Mapping[str, Sequence[Pair]],
    position: Position,
    layers: Sequence[int],
) -> tuple[dict[str, PairFeatures], Counter[str]]:
    """The features of each split that has any, and why the other pairs have none."""
    found = extract(encoder, list(parts.values()), position, layers=layers)
    extracted = dict(zip(parts, found, strict=True))
    for split, features in extracted.items():
        if split != "val":
            features.require(f"{split} pair")
    skipped = sum((features.skipped for features in extracted.values()), Counter[str]())
    return {split: features for split, features in extracted.items() if features.pairs}, skipped


def accuracy_rows(metrics: Mapping[str, float]) -> pd.DataFrame:
    columns = {"value": "accuracy", "low": "accuracy_low", "high": "accuracy_high"}
    columns |= {"balanced": "balanced_accuracy", "auc": "auc", "majority": "majority"}
    return pd.DataFrame(
        {"test_set": name} | {c: metrics[f"test/{name}/{key}"] for c, key in columns.items()}
        for name in TEST_SETS
    )


def describe(checkpoint: Checkpoint) -> str:
    return (
        f"{KINDS[checkpoint.data].capitalize()} {checkpoint.probe.name} probe of "
        f"{named(checkpoint.contrast, '/')} at {checkpoint.position}\n{checkpoint.model.label}"
    )


def scored_result(
    checkpoint: Checkpoint,
    features: Mapping[str, PairFeatures],
    metrics: Mapping[str, float],
    scores: Mapping[int, np.ndarray],
    inflation: float = 1,
) -> Result:
    """`scores` holds each layer's probe's outputs on the test pairs, as [pair, side]."""
    rows = accuracy_rows(metrics)
    examples = _predictions(checkpoint, features["test"], scores[checkpoint.layer])
    columns = ["sent_id", "lemma", "text", "counterfactual", "from", "to"]
    columns += ["predicted", "predicted_counterfactual"]
    summary = pd.DataFrame(
        {
            "test set": rows["test_set"],
            "accuracy": rows["value"],
            "95% interval": [f"{row.low:.3f} to {row.high:.3f}" for row in rows.itertuples()],
            "balanced": rows["balanced"],
            "AUC": rows["auc"],
            "majority": rows["majority"],
        }
    )
    counts = {
        f"pairs/{split}": len(features[split].pairs) if split in features else 0
        for split in ("train", "val", "test")
    }
    result = Result(
        finding=(
            f"The {KINDS[checkpoint.data]} probe reads {checkpoint.feature} in layer"
            f" {checkpoint.layer} with accuracy {quoted(metrics, 'test/original/accuracy')} on"
            f" original sentences, and {quoted(metrics, 'test/counterfactual/accuracy')} on their"
            " counterfactuals."
        ),
        metrics={**metrics, **counts},
        summary=summary,
        tables={"predictions": pd.DataFrame(examples, columns=columns)},
        figures={"accuracy": accuracy(rows, f"{describe(checkpoint)}, layer {checkpoint.layer}")},
        arrays={"layers": np.array(list(scores)), "scores": np.stack(list(scores.values()), 1)},
        examples=examples,
        labels={
            "probe": checkpoint.probe.name,
            "data": checkpoint.data,
            "kind": KINDS[checkpoint.data],
            "position": checkpoint.position,
            "layer": checkpoint.layer,
        },
    )
    test = features["test"]
    for layer, own in scores.items():
        samples = pair_samples(own, _labels(test), test.sentences, inflation)
        result.keep_items({f"layers/{layer}/test/{k}": v for k, v in samples.items()}, layer=layer)
        if layer == checkpoint.layer:
            result.keep_items({f"test/{key}": sample for key, sample in samples.items()})
    if val := features.get("val"):
        own = checkpoint.probe(val.vectors(checkpoint.layer)).numpy()
        samples = pair_samples(own, _labels(val), val.sentences)
        pairs = [pair.to_dict() for pair in val.pairs]
        result.keep_items({f"val/{key}": sample for key, sample in samples.items()}, pairs)
    return result


def _labels(features: PairFeatures) -> np.ndarray:
    return np.column_stack([features.labels, 1 - features.labels])


def _predictions(
    checkpoint: Checkpoint, features: PairFeatures, scores: np.ndarray
) -> list[dict[str, Any]]:
    if not np.isfinite(scores).all():
        raise MutatisError("the probe's scores are not finite; its checkpoint is damaged")
    first, second = checkpoint.contrast.values
    return [
        pair.to_dict()
        | {
            "predicted": first if original > 0 else second,
            "predicted_counterfactual": first if counterfactual > 0 else second,
        }
        for pair, (original, counterfactual) in zip(features.pairs, scores.tolist(), strict=True)
    ]
