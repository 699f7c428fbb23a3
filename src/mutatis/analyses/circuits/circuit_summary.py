"""The tables and intervals of a circuit."""

import math
from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
import pandas as pd

from mutatis.analyses.means import interval_columns
from mutatis.effects.intervals import Resamples
from mutatis.effects.ranks import ranks
from mutatis.effects.samples import Sample
from mutatis.effects.simultaneous import simultaneous_in_parts
from mutatis.mediation.circuits.graph import Graph, ranked

ENOUGH = 0.85
_LOTS, _RESAMPLES, _EDGES_AT_ONCE = 100, 200, 1024


class EdgeTally:
    """Sums of edge scores over random lots of whole groups, which are then resampled as groups."""

    def __init__(self, groups: np.ndarray, edges: int, seed: int) -> None:
        names, numbers = np.unique(groups, return_inverse=True)
        self.lots = (np.random.default_rng(seed).permutation(len(names)) % _LOTS)[numbers]
        self.sums, self.seed = np.zeros((self.lots.max() + 1, edges)), seed

    def add(self, start: int, scores: np.ndarray) -> None:
        for lot, row in zip(self.lots[start:], scores, strict=False):
            self.sums[lot] += row

    @property
    def mean(self) -> np.ndarray:
        return self.sums.sum(0) / len(self.lots)

    def intervals(self, kept: np.ndarray) -> dict[str, np.ndarray]:
        """They hold for all the model's edges at once, since the kept ones are the largest."""
        parts = np.array_split(self.sums, math.ceil(self.sums.shape[1] / _EDGES_AT_ONCE), axis=1)
        by_example = ((part / np.bincount(self.lots)[:, None])[self.lots] for part in parts)
        found = simultaneous_in_parts(Resamples(self.lots, self.seed, 2 * _RESAMPLES), by_example)
        return interval_columns(found[:, kept], "score")

    def stability(self, kept: np.ndarray) -> np.ndarray:
        """For each kept edge, the share of resamples in which it would be kept."""
        times = np.zeros(self.sums.shape[1])
        for draw in Resamples(self.lots, self.seed, _RESAMPLES).draws[1:]:
            times[np.argpartition(-np.abs(draw @ self.sums), len(kept) - 1)[: len(kept)]] += 1
        return times[kept] / (_RESAMPLES if len(self.sums) > 1 else np.nan)


def edge_names(graph: Graph, edges: np.ndarray) -> pd.DataFrame:
    receiver, sender = np.argwhere(graph.edges)[edges].T
    senders, receivers = np.array(graph.senders), np.array(graph.receivers)
    return pd.DataFrame({"sender": senders[sender], "receiver": receivers[receiver]})


def edge_table(graph: Graph, scores: np.ndarray, count: int) -> pd.DataFrame:
    """The strongest edges, in order. Those not `connected` lie on no path from input to logits."""
    kept = ranked(scores)[:count]
    connected = graph.circuit(kept)[graph.edges][kept]
    columns = {"rank": ranks(np.abs(scores[kept])), "connected": connected, "score": scores[kept]}
    return edge_names(graph, kept).assign(**columns)


def faithfulness(outcomes: Mapping[str, np.ndarray], groups: np.ndarray) -> Sample:
    kept, whole = (outcomes[name] - outcomes["empty"] for name in ("circuit", "full"))
    return Sample(kept, groups, "ratio", whole)


def samples(
    outcomes: Mapping[str, np.ndarray], groups: np.ndarray, subsets: Mapping[str, np.ndarray]
) -> dict[str, Sample]:
    own = {name: Sample(outcomes[name], groups) for name in ("full", "circuit", "empty")}
    own["faithfulness"] = faithfulness(outcomes, groups)
    return {
        f"{subset}/{name}": sample.where(where)
        for subset, where in subsets.items()
        for name, sample in own.items()
    }


def curve(
    circuits: Mapping[tuple[int, str, int], np.ndarray], found: np.ndarray, groups: np.ndarray
) -> pd.DataFrame:
    """Circuits are by (size, kind, draw), and `found` is [example, full and empty and each]."""
    table = pd.DataFrame(list(circuits), columns=["size", "kind", "draw"])
    table["edges"], rows = [each.sum() for each in circuits.values()], []
    for (size, kind), draws in table.groupby(["size", "kind"], sort=False):
        outcomes = {"full": found[:, 0], "empty": found[:, 1]}
        outcomes["circuit"] = found[:, 2 + draws.index].mean(1)
        row = {"size": size, "kind": kind, "edges": draws["edges"].mean(), "n": len(found)}
        rows.append(row | asdict(faithfulness(outcomes, groups).interval()))
    return pd.DataFrame(rows)


def reach(curve: pd.DataFrame) -> dict[str, float]:
    """The least size tried whose circuit recovers 85% of the effect."""
    enough = curve[(curve["kind"] == "strongest") & (curve["value"] >= ENOUGH)]
    return {"size_for_85": enough["size"].min(), "edges_for_85": enough["edges"].min()}
