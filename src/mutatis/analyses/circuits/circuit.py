"""Finds a circuit from estimates of every edge's effect, and then runs it exactly."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import torch
import xxhash
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from mutatis.analyses.base import Inputs
from mutatis.analyses.circuits import circuit_summary as summary
from mutatis.analyses.circuits.tracing import TracingAnalysis
from mutatis.analyses.evaluator import Measured
from mutatis.analyses.means import quoted
from mutatis.analyses.mediators.screen_audit import estimate_errors
from mutatis.console import notify, warn
from mutatis.corpus.grouping import prompts_key
from mutatis.data.clozes import Relations
from mutatis.data.prompts import sample
from mutatis.effects.few_groups import interval_of
from mutatis.effects.intervals import Resamples
from mutatis.effects.samples import Sample
from mutatis.encoding.steps import Stages, Step
from mutatis.errors import MutatisError
from mutatis.figures import circuit as figures
from mutatis.figures.screen import screen
from mutatis.mediation.circuits.edges import IG_STEPS, circuit_outcome, edge_effects, edge_scores
from mutatis.mediation.circuits.graph import ranked
from mutatis.mediation.circuits.streams import Streams
from mutatis.mediation.sweeps.runner import Work
from mutatis.mediation.tasks.protocols import Protocol, Scheme
from mutatis.results.folder import load_result
from mutatis.results.record import Result

Difference = Literal["auto", "log_odds", "logit_difference", "probability_difference", "outcome"]
_SIZES = [10, 20, 50, 100, 200, 500, 1000, 2000, 5000]
_FOR_GRADIENTS = 11  # vectors a token and sender, which the backward pass keeps


class Circuit(TracingAnalysis):
    def __init__(
        self,
        method: Literal["eap_ig", "eap"] = "eap_ig",
        edges: NonNegativeInt = 200,
        holdout: Annotated[float, Field(ge=0, lt=1)] = 0.5,
        sizes: list[PositiveInt] = _SIZES,
        random_circuits: NonNegativeInt = 2,
        curve_examples: PositiveInt = 200,
        audit_edges: NonNegativeInt = 24,
        audit_examples: PositiveInt = 32,
        edges_from: str | None = None,
        metric: Difference = "auto",
        scheme: Scheme = "auto",
        context: NonNegativeInt | None = 3,
        relation: Relations = None,
        memory_mb: PositiveFloat | None = 1024,
        resume: bool = True,
        protocol: Protocol | Literal["auto"] = "auto",
        outcome: str | None = None,
        baseline: str = "counterfactual",
    ) -> None:
        super().__init__(
            context,
            relation,
            metric=metric,
            outcome=outcome,
            baseline=baseline,
            protocol=protocol,
            scheme=scheme,
            memory_mb=memory_mb,
            resume=resume,
        )
        self.method, self.edges, self.holdout = method, edges, holdout
        self.sizes, self.random_circuits = sizes, random_circuits
        self.curve_examples = curve_examples
        self.audit_edges, self.audit_examples = audit_edges, audit_examples
        self.edges_from = edges_from and Path(edges_from).expanduser()

    def files(self) -> dict[str, Path]:
        return {"edges_from": self.edges_from} if self.edges_from else {}

    def prepare(self, inputs: Inputs) -> Stages:
        earlier = load_result(self.edges_from) if self.edges_from else None
        self.load_examples(inputs, "log_odds")  # in every protocol: faithfulness needs a difference
        count, names = int(self.graph.edges.sum()), np.unique(self.groups)
        if self.edges > count:
            notify(f"The model has only {count:,} edges, so all are kept.")
        self.edges = min(self.edges, count)
        held = min(len(names) - 1, int(np.ceil(self.holdout * len(names))))
        self.is_held_out = np.isin(self.groups, names[sample(len(names), held, inputs.seed)])
        inputs.notes.labels |= {"method": self.method, "edges": self.edges}
        self.given = self._scores_of(earlier, inputs) if earlier else None
        if earlier:
            return {"Total effects": self._outcomes([], range(len(self.examples)))}
        self.choosing = np.flatnonzero(~self.is_held_out)
        self.tally = summary.EdgeTally(self.groups[self.choosing], count, inputs.seed)
        return {"Edge scores": self._scores(self.choosing)}

    def on_test_start(self) -> None:
        super().on_test_start()
        if self.given is None:
            self.tally.sums[:] = 0

    @torch.inference_mode(False)
    def test_step(self, step: Step, batch_idx: int) -> None:
        """Scores are summed as they come, since there may be millions for each example."""
        found = self.measure(step.stage, step.batch)
        is_repeat = step.number % self.trainer.world_size != self.global_rank
        if self.given is None and not is_repeat:
            self.tally.add(step.batch.start, found)
        self.measurements.update(step.number, None)

    def summarise(self, measured: Measured) -> Result:
        if self.given is None:
            self.tally.sums = np.sum(self.from_every_process([self.tally.sums]), axis=(0, 1))
        scores = self.tally.mean if self.given is None else self.given
        order, graph, seed = ranked(scores), self.graph, self.inputs.seed
        circuit = graph.circuit(order[: self.edges])
        found = self.runner.run(self._outcomes([circuit], range(len(self.examples))), "Circuit")
        totals, found = found[:, :2], found[:, [0, 2, 3]]
        outcomes = dict(zip(("full", "empty", "circuit"), found.T, strict=True))
        edges = summary.edge_table(graph, scores, self.edges)
        if self.given is None:
            kept = order[: self.edges]
            with interval_of("tables/edges.csv"):
                edges = edges.assign(
                    **self.tally.intervals(kept), stability=self.tally.stability(kept)
                )

        result = Result(tables={"edges": edges})
        result.arrays = {"te": totals[:, 1] - totals[:, 0], **outcomes, "scores": scores}
        result.arrays["held_out"] = self.is_held_out
        subsets = {"all": np.ones(len(found), dtype=bool), "held_out": self.is_held_out}
        subsets = {name: where for name, where in subsets.items() if where.any()}
        resamples = Resamples(self.groups, seed)
        result.add_means(summary.samples(outcomes, self.groups, subsets), seed=seed)
        result.keep_items({"all/te": Sample(result.arrays["te"], self.groups)})
        result.metrics |= {f"{name}/n": int(where.sum()) for name, where in subsets.items()}
        result.metrics |= {"edges/total": len(scores), "edges/kept": self.edges}
        result.metrics["edges/connected"] = int(circuit.sum())
        result.figures["circuit"] = figures.circuit_graph(edges)
        judged, where = list(subsets.items())[-1]
        with interval_of(f"{judged}/faithfulness"):
            low, high = resamples.mean(outcomes["empty"] - outcomes["full"], where)[1:]
        if low <= 0 <= high:
            warn("the total effect may be 0, so faithfulness, a share of it, says little")
        if self.sizes:
            self._add_curve(result, order, np.flatnonzero(where), judged)
        if self.audit_edges and self.given is None:
            self._add_audit(result, order)
        on = "that chose no edge" if judged == "held_out" else "that also chose the edges"
        result.finding = (
            f"Of the {self.edges:,} strongest edges, {circuit.sum():,} form a circuit. Its"
            f" faithfulness is {quoted(result.metrics, f'{judged}/faithfulness')} on the"
            f" {where.sum():,} examples {on}."
        )
        return self.finished(result, totals)

    def _add_curve(self, result: Result, order: np.ndarray, rows: np.ndarray, judged: str) -> None:
        graph, seed = self.graph, self.inputs.seed
        rows = rows[sample(len(rows), self.curve_examples, seed)]
        sizes = sorted({min(size, len(order)) for size in (*self.sizes, self.edges)} - {0})
        circuits = {}
        for size in sizes:
            circuits[size, "strongest", 0] = strongest = graph.circuit(order[:size])
            random = np.random.default_rng([seed, size])
            for draw in range(self.random_circuits):
                circuits[size, "random", draw] = graph.random_circuit(strongest.sum(), random)
        plan = self._outcomes(list(circuits.values()), rows)
        found = self.runner.run(plan, "Circuits by size")
        with interval_of("tables/faithfulness.csv"):
            curve = summary.curve(circuits, np.delete(found, 1, axis=1), self.groups[rows])
        result.tables["faithfulness"] = curve
        result.figures["faithfulness"] = figures.faithfulness(curve, judged == "held_out")
        result.metrics |= {f"{judged}/{k}": v for k, v in summary.reach(curve).items()}

    def _add_audit(self, result: Result, order: np.ndarray) -> None:
        """Some of the kept edges and some of all, each patched alone."""
        seed, count = self.inputs.seed, self.audit_edges
        rows = self.choosing[sample(len(self.choosing), self.audit_examples, seed)]
        chosen = {"top": order[sample(self.edges, count, seed)]}
        chosen["audit"] = sample(len(order), count, seed)
        edges = np.union1d(*chosen.values())
        what = partial(edge_effects, edges=edges)
        plan = self.plan("edges", what, [edges], rows, passes=len(edges) / 2, held=2)
        exact = self.runner.run(plan, "Exact edges")
        estimated = self.runner.run(self._scores(rows), "Their scores")[:, edges]
        table = summary.edge_names(self.graph, edges)
        for name, members in chosen.items():
            table[name] = where = np.isin(edges, members)
            errors = estimate_errors(estimated[:, where].ravel(), exact[:, where].ravel())
            result.metrics |= {f"screen/{name}/{key}": value for key, value in errors.items()}
        result.tables["screen"] = table.assign(estimated=estimated.mean(0), exact=exact.mean(0))
        result.figures["screen"] = screen(result.tables["screen"], "edges")

    def _scores(self, rows: np.ndarray) -> list[Work]:
        what = partial(edge_scores, integrated=self.method == "eap_ig")
        passes = 2 + 3 * (IG_STEPS if self.method == "eap_ig" else 1)
        return self.plan(self.method, what, (), rows, passes, _FOR_GRADIENTS)

    def _outcomes(
        self, circuits: Sequence[np.ndarray], rows: Sequence[int] | np.ndarray
    ) -> list[Work]:
        """[example]: the outcome on both texts, then with no edge, and then of each circuit."""

        def run(streams: Streams) -> torch.Tensor:
            asked = [self.graph.edges & False, *circuits]
            return torch.stack([*streams.totals(), *(circuit_outcome(streams, x) for x in asked)])

        return self.plan(
            "circuits", run, [*map(np.packbits, circuits)], rows, 2 + len(circuits), held=3
        )

    def _scores_of(self, earlier: Result, inputs: Inputs) -> np.ndarray:
        """Examples that chose that run's edges are not held out here either."""
        scores = earlier.arrays.get("scores")
        if earlier.labels.get("job") != "circuit" or scores is None:
            raise MutatisError(f"analysis.edges_from: {self.edges_from} is no run of circuit")
        if "edges_from" in earlier.labels:  # it does not know which examples chose its edges
            raise MutatisError(
                f"analysis.edges_from: {self.edges_from} took its edges from another run; name that"
            )
        if len(scores) != self.graph.edges.sum():
            raise MutatisError(f"analysis.edges_from: {self.edges_from} is of another architecture")
        if earlier.provenance["model"]["fingerprint"] != inputs.fingerprint():
            warn("the edges were chosen on other weights")
        both = zip(earlier.examples, earlier.arrays["held_out"], strict=True)
        used = {text for record, is_held_out in both if not is_held_out for text in _texts(record)}
        is_used = [not used.isdisjoint(_texts(record)) for record in self.records]
        self.is_held_out = ~np.isin(self.groups, self.groups[is_used])
        source = earlier.labels.get("prompts") or earlier.labels.get("corpus")
        inputs.notes.labels |= {"method": earlier.labels["method"], "edges_from": source}
        inputs.note_files({"edges_from": xxhash.xxh3_128_hexdigest(scores.tobytes())})
        return np.asarray(scores)


def _texts(record: dict) -> set[str]:
    """A sentence is the same whichever noun is flipped, and a prompt is its mirror image."""
    if "prompt" in record:
        return {prompts_key(record["prompt"], record["counterfactual"])}
    return {record["text"], record["counterfactual"]}
