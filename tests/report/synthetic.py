"""Run folders with chosen numbers, written by the product's own writer."""

from functools import cache

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mutatis.corpus.pairs import Change, Pair
from mutatis.effects.samples import Sample
from mutatis.figures.agreement import residual_traces
from mutatis.figures.circuit import circuit_graph
from mutatis.figures.effects import cosine_matrix
from mutatis.figures.heads import head_maps
from mutatis.figures.plot import Plot, images
from mutatis.figures.screen import screen
from mutatis.figures.steering import directions
from mutatis.figures.tokens import token_effects
from mutatis.figures.totals import totals_bars
from mutatis.results.record import Artifact, Result
from mutatis.results.status import write_status
from mutatis.results.writing import write_result


@cache
def picture():
    drawn = images(Figure(figsize=(1, 1)))
    return Plot.from_images(drawn["png"], drawn["svg"], pd.DataFrame({"x": [1]}))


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
    options |= {"match_size": False, "validation": None, "examples": [example()], "depth": 12}
    options["approximate"] = False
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
            "approximate_kernel": options["approximate"],
        },
    )
    if result.examples:
        columns = ["text", "counterfactual", "from", "to", "predicted", "predicted_counterfactual"]
        result.tables["predictions"] = pd.DataFrame(result.examples, columns=columns)
        rows = result.tables["predictions"]
        right = rows[columns[2:4]].to_numpy() == rows[columns[4:]].to_numpy()
        sample = Sample(right.mean(1), pd.factorize(rows["text"])[0], "rate")
        result.keep_items({"test/augmented/accuracy": sample})
    if result.labels["layer"] == "all":
        falls = {n: 0.01 * (options["depth"] - n) for n in range(options["depth"] + 1)}
        result.tables["layers"] = pd.DataFrame(
            {"layer": layer} | accuracies(original - fall, augmented - fall)
            for layer, fall in falls.items()
        )
    config = {"max_pairs": options["max_pairs"], "probe": {"C": options["C"]}}
    return write_run(folder, result, config | {"data": {"match_size": options["match_size"]}})


def heads_run(folder, effect=0.1234, config=None, shape=(3, 4), **changes):
    """Head 1.2 adds the most and head 0.3 takes away, but the strongest layer is the last."""
    layer, head = np.indices(shape).reshape(2, -1)
    places = [(layer == 1) & (head == 2), (layer == 0) & (head == 3), layer == shape[0] - 1]
    nie = np.select(places, [effect, -0.8 * effect, effect / 2], 0.001)
    heads = pd.DataFrame({"subset": "all", "layer": layer, "head": head, "nie": nie})
    layers = heads.groupby(["subset", "layer"], as_index=False)["nie"].sum()
    for table in (heads, layers):
        table["nie_low"], table["nie_high"] = table["nie"] - 0.01, table["nie"] + 0.01
    result = Result(
        metrics={"all/n": 20, "all/te": 2 * effect, "all/undefined": float("nan")},
        labels={"job": "heads", "model": "gamma", "prompts": "winobias"} | changes,
        tables={"heads": heads, "layers": layers},
        figures={"indirect_effects": head_maps(heads, layers)},
    )
    return write_run(folder, result, config)


def agreement_run(folder):
    rows = pd.DataFrame(
        {"subset": subset, "n": 9, "position": position, "layer": layer, "value": value + layer}
        for subset, position, value in (("all", "noun", 1), ("all", "target", 2), ("x", "noun", 7))
        for layer in range(3)
    )
    labels = {"job": "agreement", "model": "alpha", "feature": "gender", "metric": "log_odds"}
    total = pd.DataFrame({"subset": ["all"], "quantity": "te", "value": 4.5})
    figures = {"residual": residual_traces(rows[rows["subset"] == "all"], total, "log_odds")}
    return write_run(folder, Result(labels=labels, tables={"residual": rows}, figures=figures))


def steering_run(folder, **changes):
    """DAS steers best, and every rate is small."""
    rates = {"paired": 0.05, "naive": 0.02, "correlational": 0.03, "causal": 0.04, "pc1": 0.045}
    rates |= {"das": 0.09, "random": 0.0, "leace": 0.2, "full": 0.9} | changes
    cells = [(edit, "flip_rate", rate) for edit, rate in rates.items()]
    cells += [(edit, "shift", 10 * rate) for edit, rate in rates.items()]
    cells += [("causal", "probe_accuracy", 0.9)]
    means = pd.DataFrame(cells, columns=["edit", "quantity", "value"])
    means = means.assign(low=means["value"] * 0.8, high=means["value"] * 1.2)
    layers = pd.concat(means.assign(layer=layer) for layer in range(3))
    labels = {"job": "steering", "model": "alpha", "feature": "gender", "corpus": "ancora"}
    tables = {"means": means, "layers": layers, "reading_and_use": layers}
    result = Result({"all/n": 20, "all/n_right": 14}, labels=labels, tables=tables)
    hits = {f"{edit}/flip_rate": np.arange(200) < round(200 * rate) for edit, rate in rates.items()}
    result.keep_items({key: Sample(each, np.arange(200), "rate") for key, each in hits.items()})
    result.figures["directions"] = directions(means, "")
    return write_run(folder, result)


def tokens_run(folder, tokens=("007", "=x", "nan")):
    rows = pd.DataFrame(
        {"layer": layer, "position": position, "token": token, "value": layer - 2.0 * position}
        for layer in range(2)
        for position, token in enumerate(tokens)
    )
    labels = {"job": "tokens", "model": "gamma", "prompts": "ioi"}
    result = Result({"all/n": 5}, labels=labels, tables={"tokens": rows})
    result.figures["tokens"] = token_effects(rows, "residual", "Token")
    return write_run(folder, result)


def every_kind_of_chart():
    """With labels, logarithmic axes, and rows of their own colours."""
    edges = {"sender": ["embedding", "head:0.1"], "receiver": ["key:0.1", "logits"]}
    estimate = pd.DataFrame({"value": [0.9], "low": 0.8, "high": 1.0})
    audited = {"exact": [-2, 0.01, 3], "estimated": [-1, 0.02, 2], "top": True, "audit": False}
    return {
        "circuit": circuit_graph(pd.DataFrame(edges | {"score": [2.0, -1.0], "connected": True})),
        "cosines": cosine_matrix(estimate.assign(first="a", second="b"), ""),
        "screen": screen(pd.DataFrame(audited), "edges"),
        "totals": totals_bars(estimate.assign(subset="all", quantity="te", n=9)),
    }


def cut_last_lines(path, count=1):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-count]))
