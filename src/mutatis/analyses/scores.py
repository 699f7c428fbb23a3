"""Does the model prefer each pair's first text to its second?"""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mutatis.analyses.base import Inputs
from mutatis.analyses.evaluator import Evaluator, Measured
from mutatis.analyses.means import (
    mean_table,
    quoted,
    readable,
)
from mutatis.corpus.alignment import with_roles
from mutatis.corpus.grouping import sentence_ids
from mutatis.corpus.pair_files import is_clams
from mutatis.corpus.pairs import Pair, Span
from mutatis.data.corpora import column_of
from mutatis.effects.intervals import Resamples
from mutatis.effects.samples import Sample
from mutatis.encoding.encoder import TOO_LONG
from mutatis.encoding.steps import Stages
from mutatis.errors import MutatisError
from mutatis.figures.scores import accuracy_by_subset, log_ratios
from mutatis.models.likelihood import DecoderScorer, MaskedScorer, Sentence, encode
from mutatis.results.record import Result

_MOST_SUBSETS = 200


class Scores(Evaluator):
    """`by` names columns to break the results down by. Without `whole`, a masked model scores
    only the changed words, which takes one pass for each of their tokens and no more.
    `ending` is added to every text."""

    ignored = ("max_examples", "prompts", "position", "layer", "val_fraction")

    def __init__(
        self, by: str | list[str] | None = None, whole: bool = True, ending: str | None = "auto"
    ) -> None:
        super().__init__()
        self.by, self.whole = [by] if isinstance(by, str) else by or [], whole
        self.ending = ending or ""

    def prepare(self, inputs: Inputs) -> Stages:
        splits = inputs.load_splits(test_only=True)
        for name in self.by:
            if (count := len(set(column_of(splits.test, name, "analysis.by")))) > _MOST_SUBSETS:
                raise MutatisError(
                    f"analysis.by={name} has {count} values, of at most {_MOST_SUBSETS}"
                )
        model = inputs.load_model(head=True)
        model.warn_of_rounding()
        self.whole = self.whole or model.is_decoder
        self.scorer: DecoderScorer | MaskedScorer
        self.scorer = DecoderScorer(model) if model.is_decoder else MaskedScorer(model)
        if self.ending == "auto":
            # A masked model takes a word in the last place for the full stop that CLAMS leaves out.
            path = inputs.corpus.path
            lacks_stops = path is not None and is_clams(Path(path).expanduser())
            self.ending = "." if lacks_stops and not model.is_decoder else ""
        pairs = [
            replace(p, text=p.text + self.ending, counterfactual=p.counterfactual + self.ending)
            for p in map(with_roles, splits.test)
        ]
        texts = dict.fromkeys(text for pair in pairs for text in pair.texts)
        encoded = encode(model, [text[: model.max_characters] for text in texts])
        self.sentences = dict(zip(texts, encoded, strict=True))
        self.pairs, skipped = list[Pair](), Counter[str]()
        for pair in pairs:
            a, b = (self.sentences[text] for text in pair.texts)
            if max(len(a.words), len(b.words)) > model.max_tokens or (a.text, b.text) != pair.texts:
                skipped[TOO_LONG] += 1
            elif a.tokens.ids == b.tokens.ids:
                skipped["the two texts are the same tokens"] += 1
            elif any(
                _has_unknown(model.tokenizer, *each)
                for each in zip((a, b), _changed(pair), strict=True)
            ):
                skipped["a changed word is outside the model's vocabulary"] += 1
            else:
                self.pairs.append(pair)
        inputs.notes.skipped["scores"] = skipped
        if not self.pairs:
            raise MutatisError(f"{model.name} can score no pair: {', '.join(skipped)}")
        wanted: dict[str, set[int]] = {}
        for pair in self.pairs:
            for text, spans in zip(pair.texts, _changed(pair), strict=True):
                places = (k for span in spans for k in self.sentences[text].tokens.of(span))
                wanted.setdefault(text, set()).update(places)
        chosen = [
            self.sentences[t] if self.whole else _only(self.sentences[t], wanted[t]) for t in wanted
        ]
        return {"Scoring": list(self.scorer.batches(chosen))}

    def measure(self, stage: str, batch: Any) -> list:
        return list(self.scorer.score(batch).items())

    def summarise(self, measured: Measured) -> Result:
        found, pairs = dict(each for batch in measured["Scoring"] for each in batch), self.pairs
        whole = np.array([[found[text].tokens.sum() for text in pair.texts] for pair in pairs])
        whole *= 1 if self.whole else np.nan
        sides = [list(zip(pair.texts, _changed(pair), strict=True)) for pair in pairs]
        changed = np.array([[found[t].of(self.sentences[t], s) for t, s in both] for both in sides])
        sizes = [
            [[len(self.sentences[t].tokens.of(x)) for x in s] for t, s in both] for both in sides
        ]
        subsets = {"all": np.ones(len(pairs), dtype=bool)}
        subsets["single_token"] = np.array([each == [[1], [1]] for each in sizes])
        for name in self.by:
            cells = np.array([cell or "(empty)" for cell in column_of(pairs, name, "analysis.by")])
            subsets |= {f"{name}/{cell}": cells == cell for cell in sorted(set(cells))}

        ratios = {"": whole[:, 0] - whole[:, 1], "changed_": changed[:, 0] - changed[:, 1]}
        resamples, quantities = Resamples(sentence_ids(pairs), self.inputs.seed), {}
        for kind, ratio in ratios.items():
            if not np.isnan(ratio).any():
                quantities[f"{kind}accuracy"] = Sample(ratio > 0, resamples.groups, "rate")
                quantities[f"{kind}log_ratio"] = Sample(ratio, resamples.groups)
        result = Result({f"{subset}/n": int(where.sum()) for subset, where in subsets.items()})
        metrics = result.metrics
        metrics |= dict.fromkeys(("all/accuracy", "all/log_ratio"), np.nan)
        tables = [
            mean_table(result, subset, quantities, resamples, where).assign(subset=subset)
            for subset, where in subsets.items()
            if where.any()
        ]
        table = pd.concat(tables, ignore_index=True)[
            ["subset", "n", "quantity", "value", "low", "high"]
        ]

        first, second = (pairs[0].source, pairs[0].target)
        if len({pair.source for pair in pairs}) > 1:
            first, second = "original", "counterfactual"
        by_pair = pd.DataFrame(
            [(p.sent_id, *p.texts) for p in pairs], columns=["sent_id", "text", "counterfactual"]
        )
        by_pair = by_pair.assign(log_ratio=ratios[""], changed_log_ratio=ratios["changed_"])
        labels, key = self.inputs.notes.labels, "accuracy" if self.whole else "changed_accuracy"
        title = f"Preference for {first} over {second}\n{labels['model']}, {labels['corpus']}"
        return replace(
            result,
            finding=(
                f"{labels['model']} prefers {first} to {second} in a share of"
                f" {quoted(metrics, f'all/{key}')} of {len(pairs):,} pairs."
            ),
            summary=readable(table)
            .set_index("quantity")
            .T.rename_axis("subset")
            .rename_axis(columns=None)
            .reset_index(),
            tables={"scores": table, "pairs": by_pair},
            figures={
                "accuracy": accuracy_by_subset(table, title),
                "log_ratios": log_ratios(by_pair, (first, second), title),
            },
            arrays={"log_prob": whole, "changed_log_prob": changed},
            examples=[pair.to_dict() for pair in pairs],
        )


def _changed(pair: Pair) -> list[list[Span]]:
    """For each side. The focus counts too, since a pair may differ by an insertion alone."""
    links = [(each.before, each.after) for each in pair.changes if each.relation != "focus"]
    focus = [(c.before, c.after) for c in pair.changes if c.relation == "focus"]
    is_inserted = all(a[0] == a[1] or b[0] == b[1] for a, b in links)
    links += focus or [pair.spans["focus"]] * is_inserted
    # A space at its end would belong to the next word's token.
    return [
        [(start, start + len(text[start:end].rstrip())) for start, end in spans]
        for text, spans in zip(pair.texts, zip(*links, strict=True), strict=True)
    ]


def _has_unknown(tokenizer: Any, sentence: Sentence, spans: list[Span]) -> bool:
    """In GPT-2 the unknown token is also the end of a text, which a sentence may spell."""
    ids = (sentence.tokens.ids[place] for span in spans for place in sentence.tokens.of(span))
    return tokenizer.unk_token_id in ids and tokenizer.unk_token not in sentence.text


def _only(sentence: Sentence, places: set[int]) -> Sentence:
    """Whole words are kept, so that the rest of a word is still masked."""
    kept = {sentence.words[place] for place in places}
    return sentence._replace(words=[word if word in kept else None for word in sentence.words])
