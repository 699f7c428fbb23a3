"""Run folders with chosen numbers, written by the product's own writer."""

import io
from functools import cache

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mutatis.corpus.pairs import Change, Pair
from mutatis.results.folder import write_result, write_status
from mutatis.results.plot import Plot
from mutatis.results.record import Artifact, Result


@cache
def picture():
    png = io.BytesIO()
    Figure(figsize=(1, 1)).savefig(png, format="png")
    return Plot.from_images(png.getvalue(), b"<svg/>", pd.DataFrame({"x": [1]}))


def accuracies(original, augmented, validation=None):
    metrics = {}
    values = {"original": original, "counterfactual": 0.4, "augmented": augmented}
    for name, value in values.items():
        row = {"accuracy": value, "accuracy_low": value - 0.02, "accuracy_high": value + 0.01}
        row |= {"balanced_accuracy": value - 0.1, "majority": 0.5 if name == "augmented" else 0.84}
        metrics |= {f"test/{name}/{key}": each for key, each in row.items()}
        if validation is not None:
            metrics[f"val/{name}/accuracy"] = validation
    return metrics


def example(before="", noun="niñ", predicted=("Masc", "Fem")):
    """The pair "El niño ríe." and "La niña ríe.", after some other text."""
    article, focus = (len(before), len(before) + 2), (len(before) + 3, len(before) + len(noun) + 4)
    texts = f"{before}El {noun}o ríe.", f"{before}La {noun}a ríe."
    changes = Change(1, article, article), Change(2, focus, focus)
    pair = Pair("s1", 2, "gender", "Masc", "Fem", *texts, {"focus": (focus, focus)}, changes)
    return pair.to_dict() | {"predicted": predicted[0], "predicted_counterfactual": predicted[1]}


def write_run(folder, result, config=None):
    command = f"mutatis {result.labels['job']} output_dir={folder.name}"
    write_result(folder, result, config or {}, command)
    write_status(folder, "finished", command)
    return folder


def probe_run(folder, kind="causal", original=0.9, augmented=0.8, **changes):
    """`changes` are to the labels, or to one of the options here."""
    options = {"checksum": "aa", "weights": "w", "pairs": "p", "max_pairs": 800, "C": 1.0}
    options |= {"match_size": False, "validation": None, "examples": [example()]}
    options = {key: changes.pop(key, value) for key, value in options.items()}
    labels = {"job": "train", "corpus": "ancora", "feature": "gender", "model": "alpha"}
    labels |= {"probe": "logreg", "kind": kind, "position": "focus", "layer": 12, "seed": 0}
    result = Result(
        metrics=accuracies(original, augmented, options["validation"]) | {"pairs/test": 100},
        labels=labels | changes,
        figures={"accuracy": picture()},
        examples=options["examples"],
        artifacts={"pairs.jsonl": Artifact("pairs", lambda p: p.write_text(options["pairs"]))},
        provenance={
            "data": {str(folder): options["checksum"]},
            "model": {"fingerprint": options["weights"], "dtype": "float32"},
        },
    )
    if result.labels["layer"] == "all":
        falls = {layer: 0.01 * (12 - layer) for layer in range(13)}
        result.tables["layers"] = pd.DataFrame(
            {"layer": layer} | accuracies(original - fall, augmented - fall)
            for layer, fall in falls.items()
        )
    config = {"max_pairs": options["max_pairs"], "probe": {"C": options["C"]}}
    return write_run(folder, result, config | {"data": {"match_size": options["match_size"]}})


def heads_run(folder, effect=0.1234, config=None, shape=(3, 4), **changes):
    """Layers of heads, where only head 2 of layer 1 has much effect."""
    layer, head = np.indices(shape).reshape(2, -1)
    nie = np.where((layer == 1) & (head == 2), effect, 0.001)
    heads = pd.DataFrame({"subset": "all", "layer": layer, "head": head, "nie": nie})
    heads = heads.assign(nie_low=nie - 0.01, nie_high=nie + 0.01)
    result = Result(
        metrics={"all/n": 20, "all/te": 2 * effect, "all/undefined": float("nan")},
        labels={"job": "heads", "model": "gamma", "prompts": "winobias"} | changes,
        tables={"heads": heads, "layers": heads[head == 2].drop(columns="head")},
        figures={"indirect_effects": picture()},
    )
    return write_run(folder, result, config)


def agreement_run(folder):
    rows = pd.DataFrame(
        {"subset": subset, "n": 9, "position": position, "layer": layer, "value": value + layer}
        for subset, position, value in (("all", "noun", 1), ("all", "target", 2), ("x", "noun", 7))
        for layer in range(3)
    )
    labels = {"job": "agreement", "model": "alpha", "feature": "gender", "metric": "log_odds"}
    return write_run(
        folder, Result({"traced/all/te": 4.5}, labels=labels, tables={"residual": rows})
    )


def steering_run(folder):
    curves = (("reads", "causal probe", 0.9), ("uses", "causal probe", 0.3), ("uses", "random", 0))
    rows = pd.DataFrame(
        {"layer": layer, "role": role, "series": name, "value": v, "low": v, "high": np.nan}
        for role, name, v in curves
        for layer in range(3)
    )
    labels = {"job": "steering", "model": "alpha", "feature": "gender", "corpus": "ancora"}
    return write_run(folder, Result(labels=labels, tables={"reading_and_use": rows}))
