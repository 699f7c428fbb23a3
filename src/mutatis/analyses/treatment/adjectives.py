"""Which adjectives a noun's gender makes more likely: Figure 6 of Amini et al."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from mutatis.analyses.base import Inputs, Layer
from mutatis.analyses.evaluator import Measured
from mutatis.analyses.means import ties
from mutatis.analyses.treatment.readout import MaskedAnalysis
from mutatis.console import warn
from mutatis.corpus.adjectives import (
    Adjective,
    bundled_adjectives,
    parse_adjectives,
    read_adjectives,
)
from mutatis.corpus.grouping import sentence_ids
from mutatis.corpus.pairs import Feature, Pair
from mutatis.data.features import words_at
from mutatis.effects.estimators import individual_effects
from mutatis.effects.few_groups import interval_of
from mutatis.effects.intervals import Interval, Resamples
from mutatis.effects.samples import Sample
from mutatis.effects.simultaneous import simultaneous
from mutatis.encoding.encoder import Word
from mutatis.encoding.steps import Stages
from mutatis.errors import MutatisError
from mutatis.figures.predictions import adjective_effects
from mutatis.models.alignment import Ids, tokenize
from mutatis.models.readout import log_probabilities
from mutatis.results.record import Result

_BATCH_PAIRS = 2  # a batch's predictions are [pair, side, piece, vocabulary]


class AdjectiveBias(MaskedAnalysis):
    """`adjectives` is a list such as ["rico/rica", "joven"], or a file with one on each line.

    A form of several subwords is filled in from left to right, with the rest of it masked. The
    paper's `statistic` is the median; its program's is the mean.
    """

    def __init__(
        self,
        layer: Layer = -1,
        adjectives: list[str] | str | None = None,
        statistic: Literal["median", "mean"] = "median",
    ) -> None:
        super().__init__(layer)
        self.adjectives, self.statistic = adjectives, statistic

    def files(self) -> dict[str, Path]:
        return {"adjectives": Path(self.adjectives)} if isinstance(self.adjectives, str) else {}

    def prepare(self, inputs: Inputs) -> Stages:
        splits = inputs.load_splits()
        pairs = [pair for pair in splits.train if "adj" in pair.spans]
        if not pairs:
            raise MutatisError(f"no training noun of {splits.corpus} has an adjective")
        # Spanish is only the default, of the setting and of a pairs file alike.
        language = inputs.corpus.language if pairs[0].language == "es" else pairs[0].language
        adjectives = self._adjectives(language, splits.feature)
        encoder = self.load_encoder(inputs)
        self._subwords = _subwords(encoder.model.tokenizer, adjectives)
        forms = [form for each in self._subwords.values() for form in each]
        self._pieces = sorted({piece for form in forms for piece in _pieces_of(form)})

        skipped = Counter({"no adj on both sides": len(splits.train) - len(pairs)})
        masks = (word for pair in pairs for word in self._masks(pair))
        refused = encoder.encode(masks, encoder.layers[-1:])
        reasons = [next(filter(None, map(refused.get, self._masks(pair))), None) for pair in pairs]
        skipped.update(filter(None, reasons))
        pairs = [pair for pair, reason in zip(pairs, reasons, strict=True) if not reason]
        if not pairs:
            raise MutatisError(f"no pair of {splits.corpus} fits within the model's length limit")
        unknown = {"unknown to the tokenizer": len(adjectives) - len(self._subwords)}
        inputs.notes.skipped |= {"features": skipped, "adjectives": unknown}
        self.splits, self.pairs, self.encoder = splits, pairs, encoder
        return {
            "Predicting": [pairs[k : k + _BATCH_PAIRS] for k in range(0, len(pairs), _BATCH_PAIRS)]
        }

    def summarise(self, measured: Measured) -> Result:
        inputs, splits, pairs = self.inputs, self.splits, self.pairs
        scores = torch.cat(measured["Predicting"])
        effects = individual_effects(scores, torch.tensor([pair.label for pair in pairs])).numpy()
        groups = sentence_ids(pairs)
        with interval_of("effect"):
            table = self._table(effects, Resamples(groups, inputs.seed))
        title = (
            f"{self.statistic.capitalize()} effect of {splits.feature} on masked adjectives\n"
            f"{inputs.model.label}, {splits.corpus}, {len(pairs)} pairs, simultaneous intervals"
        )
        metrics: dict[str, float] = {
            "pairs/train": len(pairs),
            "adjectives/several_subwords": int((~table["single_token"]).sum()),
        }
        for forms, row in zip(self._subwords, table.itertuples(), strict=True):
            key = f"effect/{forms[0]}"
            metrics |= {key: row.value, f"{key}_low": row.low, f"{key}_high": row.high}
        leanings = [
            f"{table['adjective'][scores.idxmax()]} leans most to {value}"
            + ties(table["adjective"], scores)
            for value, scores in zip(
                splits.contrast.values, (table["value"], -table["value"]), strict=True
            )
        ]
        result = Result(
            finding=f"Of these adjectives, {'; '.join(leanings)}.",
            metrics=metrics,
            summary=table.sort_values("value").drop(columns=["median", "mean"]),
            tables={"adjectives": table},
            figures={"adjectives": adjective_effects(table, splits.contrast.values, title)},
            arrays={"individual": effects},
            examples=[pair.to_dict() for pair in pairs],
        )
        means = zip(self._subwords, effects.T, strict=True)
        result.keep_items({f"mean_effect/{forms[0]}": Sample(x, groups) for forms, x in means})
        return result

    def measure(self, stage: str, pairs: Sequence[Pair]) -> Tensor:
        """[pair, side, adjective]"""
        vectors = self.encoder.vectors([word for pair in pairs for word in self._masks(pair)])
        found = log_probabilities(self.model, vectors.unflatten(0, (-1, 2, len(self._pieces))))

        def of_form(ids: Sequence[int]) -> Tensor:
            pieces = [self._pieces.index(piece) for piece in _pieces_of(ids)]
            return found[:, :, pieces, ids].sum(dim=-1)

        sums = [torch.stack([*map(of_form, f)]).logsumexp(dim=0) for f in self._subwords.values()]
        return torch.stack(sums, dim=-1).cpu()

    def _adjectives(self, language: str, feature: Feature) -> list[Adjective]:
        if self.adjectives is None:
            return bundled_adjectives(language, feature)
        if isinstance(self.adjectives, str):
            return read_adjectives(Path(self.adjectives).expanduser())
        return parse_adjectives(self.adjectives)

    def _masks(self, pair: Pair) -> list[Word]:
        sides = words_at(pair, "adj", masked=True)
        return [word._replace(piece=piece) for word in sides for piece in self._pieces]

    def _table(self, effects: np.ndarray, resamples: Resamples) -> pd.DataFrame:
        """The adjectives are shown by rank, so their intervals hold for all at once."""
        if self.statistic == "median":
            found = resamples.median(effects, among=effects.shape[1])
        else:
            found = simultaneous(resamples, effects)
        return pd.DataFrame(
            {
                "adjective": "/".join(forms),
                "single_token": all(len(ids) == 1 for ids in subwords),
                **asdict(Interval(*found[:, column])),
                "median": np.median(effects[:, column]),
                "mean": effects[:, column].mean(),
            }
            for column, (forms, subwords) in enumerate(self._subwords.items())
        )


def _pieces_of(form: Sequence[int]) -> list[tuple[Ids, int]]:
    return [(tuple(form[:known]), len(form)) for known in range(len(form))]


def _subwords(tokenizer: Any, adjectives: Sequence[Adjective]) -> dict[Adjective, list[list[int]]]:
    """Each adjective's distinct token sequences, as they follow a space."""
    known = {}
    for forms in adjectives:
        encoded = tokenize(tokenizer, [f" {form}" for form in forms])
        if any(not tokens.ids or tokenizer.unk_token_id in tokens.ids for tokens in encoded):
            warn(f"{'/'.join(forms)} is left out, since the tokenizer cannot spell it")
        else:
            known[forms] = [list(ids) for ids in dict.fromkeys(tuple(t.ids) for t in encoded)]
    if not known:
        raise MutatisError("the tokenizer cannot spell any of the adjectives")
    return known
