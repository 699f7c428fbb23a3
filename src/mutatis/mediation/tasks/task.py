"""What is asked of a model about each prompt: how it is put, and which number is read."""

from dataclasses import dataclass
from typing import Any

from mutatis.corpus.prompts_files import Prompt
from mutatis.errors import MutatisError
from mutatis.mediation.outcomes.metrics import METRICS, AnyMetric, metric_named
from mutatis.mediation.tasks.examples import (
    Example,
    OutcomeFunction,
    Own,
    Probability,
    Text,
    UnusablePrompt,
)
from mutatis.mediation.tasks.prompts import encode
from mutatis.mediation.tasks.protocols import PLAIN, Conventions
from mutatis.models.architectures import is_classifier
from mutatis.models.loading import LanguageModel


@dataclass(frozen=True)
class Task:
    conventions: Conventions = PLAIN
    metric: AnyMetric = "log_odds"
    outcome: OutcomeFunction | None = None

    @classmethod
    def of(cls, conventions: Conventions, metric: str, outcome: OutcomeFunction | None) -> "Task":
        """The metric "auto" is the change in the user's outcome, or else the protocol's."""
        if metric == "auto":
            metric = conventions.metric if outcome is None else "outcome"
        if outcome is not None and not callable(outcome):
            raise MutatisError(f"outcome takes a function f(logits, row), not {outcome!r:.60}")
        if outcome is not None and metric != "outcome":
            raise MutatisError(f"an effect is the change in your outcome, so leave out {metric=}")
        if outcome is None and metric == "outcome":
            raise MutatisError("metric=outcome needs a function as outcome")
        return cls(conventions, metric_named(metric), outcome)

    @property
    def is_log_odds(self) -> bool:
        """Whether the outcome is a log-odds, from which every metric of the paper follows."""
        return self.metric in METRICS

    @property
    def reads_candidates(self) -> bool:
        return self.metric not in ("kl", "outcome")

    def example(self, model: LanguageModel, row: Prompt) -> Example:
        whole: Any = None
        if self.outcome is not None:
            whole = Own(self.outcome, row.to_json())
        elif self.metric == "kl":
            whole = "kl"
        elif row.candidates is None and not is_classifier(model.network):
            raise MutatisError("give two candidates, an outcome, or metric='kl'")
        example = encode(model, *row.sides, row.candidates, self.conventions, whole)
        return _in_probability(example) if self.metric == "probability_difference" else example


def _in_probability(example: Example) -> Example:
    def weighed(text: Text) -> Text:
        if len(example.passes) > 1 or len(text.readings) > 2:
            raise UnusablePrompt("probability_difference needs candidates of one token")
        terms: list[Any] = []
        for term in text.readings:
            tokens: Any = term.token if isinstance(term.token, tuple) else (term.token,)
            terms.append(term._replace(token=Probability(tokens)))
        return text._replace(readings=tuple(terms))

    run = example.passes[0]
    original, edited = map(weighed, run.texts)
    return Example((run._replace(original=original, counterfactual=edited),))
