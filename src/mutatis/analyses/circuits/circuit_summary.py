"""The tables and intervals of a circuit."""

from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
import pandas as pd

from mutatis.analyses.means import interval_columns
from mutatis.effects.intervals import Interval, Resamples
from mutatis.mediation.circuits.graph import Graph, ranked

ENOUGH = 0.85
_LOTS, _RESAMPLES = 100, 200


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
        means = self.sums[:, kept] / np.bincount(self.lots)[:, None]
        return interval_columns(Resamples(self.lots, self.seed).mean(means[self.lots]), "score")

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
    columns = {"rank": np.arange(len(kept)) + 1, "connected": connected, "score": scores[kept]}
    return edge_names(graph, kept).assign(**columns)


def faithfulness(
    outcomes: Mapping[str, np.ndarray], resamples: Resamples, where: np.ndarray | None = None
) -> Interval:
    gains = [outcomes[name] - outcomes["empty"] for name in ("circuit", "full")]
    return resamples.smooth(np.divide, np.column_stack(gains), where)


def intervals(
    outcomes: Mapping[str, np.ndarray], resamples: Resamples, subsets: Mapping[str, np.ndarray]
) -> dict[str, Interval]:
    found = {}
    for subset, where in subsets.items():
        for name in ("full", "circuit", "empty"):
            found[f"{subset}/{name}"] = Interval(*resamples.mean(outcomes[name], where))
        found[f"{subset}/faithfulness"] = faithfulness(outcomes, resamples, where)
    return found


def curve(
    circuits: Mapping[tuple[int, str, int], np.ndarray], found: np.ndarray, resamples: Resamples
) -> pd.DataFrame:
    """Circuits are by (size, kind, draw), and `found` is [example, full and empty and each]."""
    table = pd.DataFrame(list(circuits), columns=["size", "kind", "draw"])
    table["edges"], rows = [each.sum() for each in circuits.values()], []
    for (size, kind), draws in table.groupby(["size", "kind"], sort=False):
        outcomes = {"full": found[:, 0], "empty": found[:, 1]}
        outcomes["circuit"] = found[:, 2 + draws.index].mean(1)
        row = {"size": size, "kind": kind, "edges": draws["edges"].mean(), "n": len(found)}
        rows.append(row | asdict(faithfulness(outcomes, resamples)))
    return pd.DataFrame(rows)


def reach(curve: pd.DataFrame) -> dict[str, float]:
    """The least size tried whose circuit recovers 85% of the effect."""
    enough = curve[(curve["kind"] == "strongest") & (curve["value"] >= ENOUGH)]
    return {"size_for_85": enough["size"].min(), "edges_for_85": enough["edges"].min()}
