"""The examples of an interchange: pairs to train on and pairs to test, each with its control."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mutatis.corpus.grouping import text_key
from mutatis.corpus.prompts_files import Prompt
from mutatis.data.clozes import Clozes
from mutatis.data.prompts import Encoded
from mutatis.errors import MutatisError
from mutatis.mediation.tasks.examples import Example, Region, Term, Text
from mutatis.models.loading import LanguageModel

_CONTROL_WORDS = (" dog", " give")
_TEST_FRACTION = 0.2
_SEEN = "a text of it is both trained on and tested"


@dataclass(frozen=True)
class Trial:
    example: Example
    label: int
    """1 if its first text has the feature's first value."""
    group: int
    record: Mapping[str, Any]

    @property
    def keys(self) -> set[str]:
        """Of its two texts as written."""
        sides = (self.record.get("prompt", self.record.get("text")), self.record["counterfactual"])
        return {text_key(_as_text(side)) for side in sides}

    def reversed(self) -> "Trial":
        """From the counterfactual, whose answer is then the first candidate."""
        passes = tuple(run.reversed().negated() for run in self.example.passes)
        return Trial(Example(passes), 1 - self.label, self.group, _turned(self.record))

    def control(self, tokens: tuple[int, int]) -> "Trial":
        """With an arbitrary token as each value's answer."""
        own, other = tokens if self.label else tokens[::-1]

        def relabelled(text: Text) -> Text:
            place = text.first_read
            return text._replace(readings=(Term(place, own, -1.0), Term(place, other, 1.0)))

        run = self.example.passes[0]
        original, edited = map(relabelled, run.texts)
        return replace(
            self, example=Example((run._replace(original=original, counterfactual=edited),))
        )


class Trials(NamedTuple):
    train: list[Trial]
    test: list[Trial]


def both_ways(trials: Sequence[Trial]) -> list[Trial]:
    return [each for trial in trials for each in (trial, trial.reversed())]


def control_tokens(model: LanguageModel) -> tuple[int, int]:
    first, second = (model.tokenizer.encode(x, add_special_tokens=False) for x in _CONTROL_WORDS)
    if first[-1] == second[-1]:
        raise MutatisError(
            f"{model.name} cannot tell the control's words apart; set selectivity=false"
        )
    return first[-1], second[-1]


def of_clozes(model: LanguageModel, clozes: Clozes) -> list[Trial]:
    both = zip(clozes.tests, clozes.sentences, strict=True)
    return [Trial(each.example(), each.label, group, each.to_dict(model)) for each, group in both]


def of_prompts(data: Encoded, seed: int) -> Trials:
    """Divided by the column `split`, or else by drawing a fifth of the groups to test."""
    rows = zip(data.examples, _labels(data.prompts), data.groups, data.prompts, strict=True)
    trials = [Trial(_with_regions(x), label, group, row.to_json()) for x, label, group, row in rows]
    splits = [str(each.extra.get("split") or "").strip().lower() for each in data.prompts]
    if not any(splits):
        groups = np.random.default_rng(seed).permutation(np.unique(data.groups))
        tested = groups[: max(1, round(_TEST_FRACTION * len(groups)))]
        splits = np.where(np.isin(data.groups, tested), "test", "train").tolist()
    if unknown := set(splits) - {"train", "test"}:
        raise MutatisError(f"a prompt's split is train or test, not {unknown.pop()!r}")
    both = list(zip(trials, splits, strict=True))
    return Trials(*([x for x, split in both if split == name] for name in Trials._fields))


def without(trials: Sequence[Trial], keys: set[str]) -> tuple[list[Trial], Counter[str]]:
    """Those that have none of these texts, and a count of the others."""
    kept = [each for each in trials if keys.isdisjoint(each.keys)]
    return kept, Counter({_SEEN: len(trials) - len(kept)})


def _labels(prompts: Sequence[Prompt]) -> list[int]:
    """By the column `type`. With none, all prompts have one value, but for mirror images."""
    types = [str(each.extra.get("type") or "").strip() for each in prompts]
    if any(types):
        if len(names := sorted(set(types))) > 2 or not all(types):
            raise MutatisError(f"every prompt needs one of two types, and these have {names}")
        return [int(each == names[0]) for each in types]
    first_met: dict[frozenset[str], str] = {}
    labels = []
    for each in prompts:
        answers = [repr(answer) for answer in each.candidates or (0, 1)]
        labels.append(int(first_met.setdefault(frozenset(answers), answers[0]) == answers[0]))
    return labels


def _with_regions(example: Example) -> Example:
    """A prompt that names none has two: the edited words, and its last token."""
    if example.region_names:
        return example
    passes = []
    for run in example.passes:
        here, there = zip(*run.vectors_at, strict=True) if run.vectors_at else ((), ())
        last = [(text.first_read,) for text in run.texts]
        regions = Region("edit", here, there), Region("last", last[0], last[1])
        passes.append(run._replace(regions=regions))
    return Example(tuple(passes))


def _as_text(form: Any) -> str:
    return "".join(form.values()) if isinstance(form, Mapping) else str(form)


def _turned(record: Mapping[str, Any]) -> dict[str, Any]:
    if "starts_from" in record:
        return {**record, "starts_from": "counterfactual"}
    sides = {"prompt": record["counterfactual"], "counterfactual": record["prompt"]}
    candidates = record["candidates"] and record["candidates"][::-1]
    return {**record, **sides, "candidates": candidates, "reversed": True}
