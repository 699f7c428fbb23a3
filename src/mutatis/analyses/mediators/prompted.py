"""The way into a sweep from prompts, or from a corpus's tests of agreement."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
import xxhash

from mutatis.analyses.base import Inputs
from mutatis.analyses.mediators.own_outcome import function_named, source_of
from mutatis.analyses.mediators.professions import against_preference
from mutatis.analyses.mediators.sweeping import SweepAnalysis
from mutatis.analyses.mediators.task import add_accuracy, inputs_table
from mutatis.console import notify
from mutatis.corpus.prompts import PromptSpec
from mutatis.corpus.prompts_files import Prompts
from mutatis.data.clozes import Relations, make_clozes, require_targets
from mutatis.data.prompts import Encoded, encode_prompts, load_prompts
from mutatis.errors import MutatisError
from mutatis.files import sha256
from mutatis.mediation.engines import EngineName
from mutatis.mediation.sites import Site, kind_named
from mutatis.mediation.sources import Source, source_named
from mutatis.mediation.tasks.examples import Example, UnusablePrompt
from mutatis.mediation.tasks.protocols import Protocol, Scheme, conventions_of
from mutatis.mediation.tasks.task import Task
from mutatis.results.record import Result

_UNNAMED = ("auto", None, "gender")


class PromptAnalysis(SweepAnalysis):
    """After `load` or `load_clozes` it has `examples`, with their `groups` and `records`, and a
    `task`. No setting is then `auto`."""

    ignored: ClassVar[tuple[str, ...]] = (
        "corpus",
        "feature",
        "position",
        "layer",
        "max_pairs",
        "val_fraction",
    )
    tokens: Literal["all", "edit", "last"] | None = None  # by default, those of the site's kind
    answers: tuple[int | None, int | None]

    def __init__(
        self,
        *,
        site: str,
        metric: Any,
        outcome: Any,
        baseline: str,
        protocol: Protocol | Literal["auto"],
        scheme: Scheme,
        engine: EngineName,
        memory_mb: float | None,
        resume: bool,
    ) -> None:
        # No name for saved results could follow all that a user's code depends on.
        is_ours = outcome is None and source_named(baseline).is_built_in()
        super().__init__(engine, memory_mb, resume and is_ours)
        self.site = site if site == "auto" else kind_named(site)
        self.metric, self.outcome = metric, outcome
        self.baseline, self.source_kind = baseline, source_named(baseline)
        self.protocol, self.scheme = protocol, scheme

    def takes_pairs(self, inputs: Inputs, default: Any = "ioi") -> bool:
        """For an analysis of a `default` set, or of pairs if a corpus or a feature is named."""
        is_named = (inputs.corpus.name, inputs.corpus.path, inputs.feature) != _UNNAMED
        if is_named and inputs.prompts and not inputs.prompts.is_set(default):
            job = inputs.notes.labels.get("job", "this analysis")
            raise MutatisError(f"{job} takes prompts, or a corpus and a feature, but not both")
        inputs.prompts = None if is_named else inputs.prompts or PromptSpec(default)
        return is_named

    def load_clozes(self, inputs: Inputs, context: int | None, relation: Relations = None) -> None:
        self._settle(inputs, None)
        if not self.task.is_log_odds:
            raise MutatisError(f"a corpus's tests give log-odds; {self.metric} is for prompts")
        splits = inputs.load_splits()
        pairs = splits.train + splits.val + splits.test  # no probe is fitted
        require_targets(pairs, splits.corpus, relation)
        model = self.model = self.load_model(inputs)
        tests = make_clozes(model, pairs, context, inputs.seed, site=self.site, relation=relation)
        tests = tests.require("pair").capped(inputs.max_examples, inputs.seed, "examples")
        inputs.notes.skipped[type(self).__name__.lower()] = tests.skipped
        self.examples, self.groups = [each.example() for each in tests.tests], tests.sentences
        self.records = [each.to_dict(model) for each in tests.tests]
        self.start_runner(inputs, model, max(each.length for each in self.examples))

    def load(self, inputs: Inputs) -> None:
        self.take(inputs, self.load_prompts(inputs)[1])

    def load_prompts(self, inputs: Inputs) -> tuple[PromptSpec, Encoded]:
        spec = inputs.prompts or PromptSpec()
        self._settle(inputs, spec)
        prompts = self.read(inputs, spec)
        self.model = self.load_model(inputs, classifier=True)
        return spec, self.encode(inputs, spec, prompts)

    def read(self, inputs: Inputs, spec: PromptSpec, stage: str = "prompts") -> Prompts:
        need_candidates = self.task.reads_candidates and not inputs.model.is_classifier
        prompts = load_prompts(spec, inputs.max_examples, inputs.seed, need_candidates)
        inputs.note_files({path.name: sha256(path) for path in prompts.files})
        inputs.notes.skipped[f"{stage}_source"] = prompts.skipped
        return prompts

    def encode(
        self, inputs: Inputs, spec: PromptSpec, prompts: Prompts, stage: str = "prompts"
    ) -> Encoded:
        rows, conventions = prompts.prompts, self.task.conventions
        if spec.is_professions and spec.edit == "preference":
            rows = self.on_devices(
                inputs, self.model, lambda runner: against_preference(runner, rows, conventions)
            )
        data = encode_prompts(self.model, rows, self.task, self._check)
        inputs.notes.skipped[stage] = data.skipped
        return data

    def take(self, inputs: Inputs, data: Encoded) -> None:
        """Make these the run's examples."""
        self.data, self.examples, self.groups = data, data.examples, data.groups
        self.records = [each.to_json() for each in data.prompts]
        if not all(each.candidates for each in data.prompts):
            self.answers = None, None
        first = inputs_table(self.model, self.examples[:1]).iloc[0]
        notify(f"The model first reads {first['tokens'][-600:]}, and {first['scored']} is scored.")
        self.start_runner(inputs, self.model, max(each.length for each in self.examples))

    def placed(self, example: Example) -> Example:
        """With the tokens at which this run patches it."""
        example = example if self.source_kind.reads_counterfactual else example.alone()
        return example.at(self.tokens) if self.tokens else example

    def source_at(self, inputs: Inputs, sites: Sequence[Site]) -> Source:
        return self.on_devices(
            inputs,
            self.model,
            lambda _: self.source_kind.prepared(self.model, sites, self.examples),
        )

    @property
    def outcome_name(self) -> str:
        """The key of the outcomes [example, 2] among a result's arrays."""
        return "log_odds" if self.task.is_log_odds else self.metric

    def finished(self, result: Result, totals: np.ndarray) -> Result:
        """With what every sweep tells of its examples. `totals` is [example, 2]."""
        result.examples = self.records
        result.tables["inputs"] = inputs_table(self.model, self.examples)
        add_accuracy(result, totals, self.groups, self.answers)
        return result

    def _check(self, example: Example) -> None:
        """Raises UnusablePrompt for one that is to be counted and left out."""
        if not example.is_edited and self.source_kind.reads_counterfactual:
            raise UnusablePrompt("the two texts are identical, or the same tokens")
        for run in self.placed(example).passes:
            run.pairs(self.site)

    def _settle(self, inputs: Inputs, spec: PromptSpec | None) -> None:
        """Give each setting that is `auto` its value, and record those. Pairs have no `spec`."""
        if self.protocol == "auto":
            self.protocol = spec.protocol if spec else "plain"
        conventions = conventions_of(self.protocol, self.scheme, **(spec.spelling if spec else {}))
        if isinstance(self.outcome, str):
            self.outcome = function_named(self.outcome)
        self.task = Task.of(conventions, self.metric, self.outcome)
        self.metric = self.task.metric
        self.site = conventions.site if self.site == "auto" else self.site
        self.answers = spec.answers if spec else (0, 1)
        if not self.task.reads_candidates:
            self.answers = None, None

        notes = inputs.notes
        settled = {"protocol": self.protocol, "site": self.site, "metric": self.metric}
        stored = notes.config.get("analysis", {})
        stored |= {name: value for name, value in settled.items() if name in stored}
        notes.labels |= {"site": self.site, "metric": self.metric}
        if spec:
            notes.labels |= {"prompts": spec.label, "protocol": self.protocol}
        if self.baseline != "counterfactual":
            notes.labels["baseline"] = self.baseline
        if self.outcome is not None:
            notes.labels["outcome"] = getattr(self.outcome, "__name__", "function")
            code = xxhash.xxh3_128_hexdigest(source_of(self.outcome).encode())
            inputs.note_files({"the outcome's code": code})
