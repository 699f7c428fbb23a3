"""What the model was given, and whether it does the task at all."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mutatis.analyses.means import quoted
from mutatis.mediation.tasks.examples import WORD_END, Example, Own, Prediction, Text
from mutatis.models.loading import LanguageModel
from mutatis.models.words import readable_tokens
from mutatis.results.record import Result

_KEYS = {"all/accuracy": "prompts", "all/counterfactual_accuracy": "counterfactuals"}
_ORDINALS = ("first", "second")


def add_accuracy(
    result: Result, totals: np.ndarray, groups: np.ndarray, answers: Sequence[int | None]
) -> None:
    """Lead the finding with the share of right answers. A tie is wrong.

    `totals` is [example, 2], and `answers` says which candidate is right after each text.
    """
    clauses = []
    for (key, texts), outcomes, answer in zip(_KEYS.items(), totals.T, answers, strict=True):
        if answer is not None:
            is_right = outcomes > 0 if answer else outcomes < 0
            result.add_means({key: is_right}, groups)
            share = quoted(result.metrics, key)
            clauses.append(f"{share} on the {texts} (the {_ORDINALS[answer]} candidate is right)")
    if clauses:
        result.finding = f"The model's accuracy is {', and '.join(clauses)}. {result.finding}"


def inputs_table(model: LanguageModel, examples: Sequence[Example]) -> pd.DataFrame:
    """A row for each input that the model read: its tokens, and those that were scored."""
    rows = []
    for number, example in enumerate(examples):
        for run in example.passes:
            for side, text in zip(("prompt", "counterfactual"), run.texts, strict=True):
                lists = readable_tokens(model.tokenizer, text.ids), _scored(model, text), text.ids
                rows.append((number, side, *(json.dumps(x, ensure_ascii=False) for x in lists)))
    return pd.DataFrame(rows, columns=["example", "text", "tokens", "scored", "ids"])


def _scored(model: LanguageModel, text: Text) -> list[str]:
    """Each term's token, after + if it counts for the second candidate and - for the first."""
    targets = [term.token for term in text.readings]
    if any(isinstance(target, Own | Prediction) for target in targets):
        return ["(all logits)"]
    single = [target for target in targets if isinstance(target, int) and target != WORD_END]
    names: dict[Any, str] = {WORD_END: "(end of word)"}
    if text.is_classified:
        names |= model.network.config.id2label
    else:
        names |= zip(single, readable_tokens(model.tokenizer, single), strict=True)
    return [
        ("+" if term.weight > 0 else "-") + names.get(term.token, "(a set)")
        for term in text.readings
    ]
