"""Where an edit's effect lies, by layer and token."""

from collections import Counter
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveFloat

from mutatis.analyses.base import Inputs
from mutatis.analyses.evaluator import Measured
from mutatis.analyses.means import interval_columns, quoted
from mutatis.analyses.mediators.sweeping import PromptAnalysis
from mutatis.effects.intervals import Interval, Resamples
from mutatis.encoding.steps import Stages
from mutatis.errors import MutatisError
from mutatis.figures.tokens import token_effects
from mutatis.mediation.baselines import Baseline, with_baseline
from mutatis.mediation.engines import EngineName
from mutatis.mediation.patches import Patches
from mutatis.mediation.sites import Kind, grid, kind_of
from mutatis.mediation.sweeps.tokens import ROLES, at_role, by_block, token_map
from mutatis.mediation.tasks.metrics import Outcome, effect
from mutatis.mediation.tasks.protocols import Protocol, Scheme
from mutatis.models.words import readable_tokens
from mutatis.results.record import Result


class Tokens(PromptAnalysis):
    """For prompts. If a corpus or a feature is named, for pairs, by the tokens' roles."""

    ignored = ("position", "layer", "val_fraction")
    tokens = "all"

    def __init__(
        self,
        site: Kind = "residual",
        metric: Outcome | Literal["auto"] = "auto",
        baseline: Baseline = "counterfactual",
        scheme: Scheme = "auto",
        context: NonNegativeInt | None = 3,
        engine: EngineName = "auto",
        memory_mb: PositiveFloat = 256,
        resume: bool = True,
        protocol: Protocol | Literal["auto"] = "auto",
    ) -> None:
        super().__init__(site, metric, protocol, scheme, engine, memory_mb, resume)
        self.kind, self.baseline, self.context = by_block(site), baseline, context

    def prepare(self, inputs: Inputs) -> Stages:
        self.by_role = self.takes_pairs(inputs)
        if self.baseline != "counterfactual":
            inputs.notes.labels["baseline"] = self.baseline
        return self._for_pairs(inputs) if self.by_role else self._for_prompts(inputs)

    def _for_prompts(self, inputs: Inputs) -> Stages:
        self.load(inputs)
        model, examples = self.runner.engine.model, self.data.examples
        is_ablation = self.baseline != "counterfactual"
        self.swept = [
            x.against_itself(whole=True).at("all") if is_ablation else x for x in examples
        ]
        patches = Patches.tokens(model, self.kind, max(x.prompt_length for x in examples))
        patches = with_baseline(model, patches, self.baseline, examples)
        plan = self.runner.plan
        return {"Total effects": plan(examples, "totals"), "Tokens": plan(self.swept, patches)}

    def _for_pairs(self, inputs: Inputs) -> Stages:
        if self.metric == "kl" or self.baseline != "counterfactual":
            raise MutatisError("with a corpus, tokens takes neither metric=kl nor another baseline")
        if kind_of(self.kind).needs_equal_lengths:
            raise MutatisError(f"with a corpus, {self.site} cannot be patched: lengths differ")
        tests = self.load_clozes(inputs, self.context)
        model, plan = self.runner.engine.model, self.runner.plan
        stages = {"Total effects": plan([each.example() for each in tests.tests], "totals")}
        self.has_role = {}
        for role in ROLES:
            examples = [at_role(each, role) for each in tests.tests]
            self.has_role[role] = np.array([each is not None for each in examples])
            if found := [each for each in examples if each]:
                stages[role.title()] = plan(found, Patches.layers(model, self.kind))
        return stages

    def summarise(self, measured: Measured) -> Result:
        totals = np.concatenate(measured["Total effects"])
        shifts, labels = self._roles(measured) if self.by_role else self._positions(measured)
        nie = effect(self.metric, totals[:, 0], totals[:, 0, None, None] + shifts)
        te, resamples = effect(self.metric, *totals.T), Resamples(self.groups, self.inputs.seed)
        cells = _cells(nie, labels, resamples)
        top = cells.loc[cells["value"].abs().idxmax()]
        metrics = {"all/n": len(te), **Interval(*resamples.mean(te)).metrics("all/te")}
        metrics |= Interval(top["value"], top["low"], top["high"]).metrics("all/top/nie")
        metrics |= {"all/top/layer": top["layer"], "all/top/position": top["position"]}
        axis = "Role" if self.by_role else "Token, the commonest at its position"
        result = Result(
            finding=(
                f"Of a total effect of {quoted(metrics, 'all/te')}, the most through one place is"
                f" {quoted(metrics, 'all/top/nie')}: {self.site} in layer {top['layer']}, at"
                f" “{top['token']}”."
            ),
            metrics=metrics,
            tables={"tokens": cells},
            figures={"tokens": token_effects(cells, f"{self.site} ({self.metric})", axis)},
            arrays={"te": te, "nie": nie, "log_odds": totals},
        )
        return self.finished(result, totals)

    def _positions(self, measured: Measured) -> tuple[np.ndarray, list[str]]:
        model, shifts = self.runner.engine.model, np.concatenate(measured["Tokens"])
        shifts = shifts.reshape(len(shifts), grid(model, self.kind)[0], -1)
        maps = [token_map(model, x, self.kind, y) for x, y in zip(self.swept, shifts, strict=True)]
        seen = [Counter[str]() for _ in range(shifts.shape[-1])]
        for example, record in zip(self.swept, self.records, strict=True):
            ids = example.passes[0].original.ids[: example.prompt_length]
            record["tokens"] = readable_tokens(model.tokenizer, ids)
            for counts, token in zip(seen, record["tokens"], strict=False):
                counts[token.strip() or repr(token)] += 1
        return np.stack(maps), [x.most_common(1)[0][0] + "…" * (len(x) > 1) for x in seen]

    def _roles(self, measured: Measured) -> tuple[np.ndarray, list[str]]:
        layers = grid(self.runner.engine.model, self.kind)[0]
        shifts = np.full((len(self.records), layers, len(ROLES)), np.nan)
        for place, role in enumerate(ROLES):
            if role.title() in measured:
                shifts[self.has_role[role], :, place] = np.concatenate(measured[role.title()])
        return shifts, list(ROLES)


def _cells(nie: np.ndarray, labels: list[str], resamples: Resamples) -> pd.DataFrame:
    """Each mean is over the examples that have that token."""
    rows = []
    for position, label in enumerate(labels):
        values = nie[:, :, position]
        known = np.isfinite(values)
        means = np.full((3, values.shape[1]), np.nan)
        for where in np.unique(known, axis=1).T:  # one, unless an encoder's layers differ
            layers = (known == where[:, None]).all(0)
            means[:, layers] = resamples.mean(np.nan_to_num(values[:, layers]), where)
        columns = {"layer": range(means.shape[1]), "position": position, "token": label}
        rows.append(pd.DataFrame(columns | {"n": known.sum(0)} | interval_columns(means)))
    return pd.concat(rows, ignore_index=True)
