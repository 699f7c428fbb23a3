"""Average treatment effects on a word's vector: Table 1, and Figures 4 and 5, of Amini et al."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from itertools import combinations

import numpy as np
import pandas as pd
import torch

from mutatis.analyses.base import Inputs, Layer
from mutatis.analyses.evaluator import Evaluator, Measured
from mutatis.analyses.means import named, quoted
from mutatis.console import warn
from mutatis.corpus.grouping import sentence_ids
from mutatis.corpus.pairs import Position
from mutatis.data.corpora import CorpusSpec
from mutatis.data.features import PairFeatures, extract
from mutatis.data.splits import Splits
from mutatis.effects.estimators import (
    Estimates,
    chance_range,
    class_halves,
    cosine,
    cosine_interval,
    estimate,
    mean_cosine,
    norm_interval,
    random_directions,
)
from mutatis.effects.few_groups import interval_of
from mutatis.effects.intervals import RESAMPLES, Interval
from mutatis.encoding.steps import Stages
from mutatis.figures.effects import alignment_histogram, cosine_matrix
from mutatis.figures.layers import layer_curves
from mutatis.results.record import Result

_WORD_POSITIONS: tuple[Position, ...] = ("focus", "adj", "det")


class TreatmentEffects(Evaluator):
    """`compare` names other corpora whose estimates are set beside this one's."""

    def __init__(
        self,
        position: Position = "focus",
        layer: Layer = -1,
        compare: Sequence[str] = (),
        keep_vectors: bool = False,
    ) -> None:
        super().__init__()
        self.position, self.layer = position, layer
        self.compare, self.keep_vectors = compare, keep_vectors

    def prepare(self, inputs: Inputs) -> Stages:
        splits = inputs.load_splits()
        splits.require("train", both_values=True)
        if splits.is_one_way:
            warn(splits.lacks_variation("the naive estimate, which is null,"))
        names = [name for name in dict.fromkeys(self.compare) if name != splits.corpus]
        others = [
            inputs.load_splits(
                CorpusSpec.named(name), feature=splits.feature, values=splits.contrast.values
            )
            for name in names
        ]
        encoder = inputs.load_encoder()
        layers = encoder.select_layers(self.layer)
        parts = [each.train for each in (splits, *others)]
        features, *compared = extract(encoder, parts, self.position, False, layers, _WORD_POSITIONS)
        features.require("training pair")
        # One numbering for every position and corpus, since they may share sentences.
        sentences = sentence_ids([pair for each in (splits, *others) for pair in each.train])
        own, *theirs = np.split(sentences, np.cumsum([len(s.train) for s in (splits, *others)]))[
            :-1
        ]
        classes = [2 * k + p.label for k, each in enumerate((splits, *others)) for p in each.train]
        self.halved = class_halves(np.array(classes), sentences, inputs.seed)
        self.splits, self.features, self.sentences, self.layers = splits, features, own, layers
        self.others = list(zip(others, compared, theirs, strict=True))
        for other, words, _ in self.others:
            words.require(f"pair of {other.corpus}")
        self.words = {
            at: extract(encoder, [splits.train], at, layers=layers)[0] for at in _WORD_POSITIONS
        }
        return {"Estimating": layers}

    def measure(self, stage: str, layer: int) -> tuple[dict[str, Interval], np.ndarray]:
        estimates = self._estimated(self.features, layer, self.sentences)
        both = torch.stack([estimates.paired.vector, estimates.naive.vector])
        return _scores(estimates, self.inputs.seed), both.float().numpy()

    def _estimated(self, words: PairFeatures, layer: int, groups: np.ndarray) -> Estimates:
        return estimate(words.batches(layer), words.labels, groups[words.rows], self.halved)

    def summarise(self, measured: Measured) -> Result:
        inputs, splits, features, layer = self.inputs, self.splits, self.features, self.layers[-1]
        by_layer, vectors = zip(*measured["Estimating"], strict=True)
        scores = dict(zip(self.layers, by_layer, strict=True))
        title = f"Effect of {named(splits.contrast)} in {inputs.model.label}"
        place = f"{title}\n{splits.corpus}, {self.position}, layer {layer}"
        result = Result(
            metrics={"pairs/train": len(features.pairs)},
            arrays={"paired": vectors[-1][0], "naive": vectors[-1][1]},
            tables={"corpus_statistics": _statistics([splits, *(each[0] for each in self.others)])},
            skipped={"features": features.skipped},
            labels={"position": self.position, "layer": "all" if self.layer == "all" else layer},
        )
        headline = scores[layer] | self._add_individual(result, features, layer, place, inputs.seed)

        by_position: dict[str, Estimates] = {}
        for position, words in self.words.items():
            result.metrics[f"pairs/{position}"] = len(words.pairs)
            if words.pairs:
                by_position[position] = self._estimated(words, layer, self.sentences)
        place = f"{title}\n{splits.corpus}, layer {layer}"
        headline |= _add_matrix(result, "positions", by_position, place)

        by_corpus = {splits.corpus: self._estimated(features, layer, self.sentences)}
        for other, words, groups in self.others:
            by_corpus[other.corpus] = self._estimated(words, layer, groups)
            result.metrics[f"pairs/{other.corpus}"] = len(words.pairs)
            result.skipped |= {f"{other.corpus}/{k}": v for k, v in other.skipped.items()}
            result.skipped[f"{other.corpus}/features"] = words.skipped
        if self.others:
            place = f"{title}\n{self.position}, layer {layer}"
            headline |= _add_matrix(result, "corpora", by_corpus, place)

        result.add_intervals(headline)
        result.finding = (
            f"Flipping {splits.feature} moves the vector at {self.position} by a mean effect of"
            f" length {quoted(result.metrics, 'norm/paired')}. Its cosine with the naive estimate"
            f" is {quoted(result.metrics, 'cosine/paired_naive')}."
        )
        if self.layer == "all":
            place = f"{title}\n{splits.corpus}, {self.position}"
            _add_layers(result, scores, np.stack(vectors, axis=1), place)
        return result

    def _add_individual(
        self, result: Result, features: PairFeatures, layer: int, title: str, seed: int
    ) -> dict[str, Interval]:
        """Each pair's own effect, and how well the average describes it."""
        effects = features.effects(layer)
        paired, (random,) = (
            effects.double().mean(dim=0),
            random_directions(1, effects.shape[1], seed),
        )
        columns = {"norm": effects.norm(dim=1), "cosine_paired": cosine(effects, paired)}
        rows = pd.DataFrame(columns | {"cosine_random": cosine(effects, random)})
        result.examples = [pair.to_dict() for pair in features.pairs]
        names = pd.DataFrame(result.examples, columns=["sent_id", "lemma", "from"])
        result.tables["individual"] = names.join(rows)
        result.figures["individual"] = alignment_histogram(rows, title)
        if self.keep_vectors:
            result.arrays["individual"] = effects.numpy()
        found = result.add_means({"individual/norm": rows["norm"]}, features.sentences, seed=seed)
        if effects.any():
            with interval_of(key := "cosine/individual_paired"):
                found[key] = mean_cosine(effects, features.sentences, seed)
        return found


def _scores(estimates: Estimates, seed: int) -> dict[str, Interval]:
    paired, naive = estimates.paired, estimates.naive
    random = random_directions(RESAMPLES, len(paired.vector), seed)
    estimators: dict[str, Callable[[], Interval]] = {
        "cosine/paired_naive": lambda: cosine_interval(paired, naive),
        "cosine/paired_random": lambda: chance_range(cosine(random, paired.vector)),
        "norm/paired": lambda: norm_interval(paired),
        "norm/naive": lambda: norm_interval(naive),
    }
    return {key: interval_of(key)(estimator)() for key, estimator in estimators.items()}


def _add_matrix(
    result: Result, name: str, sources: Mapping[str, Estimates], title: str
) -> dict[str, Interval]:
    """The cosine of every two estimates. Returns those between sources, by estimator."""
    vectors = {
        (source, estimator): getattr(estimates, estimator)
        for estimator in ("paired", "naive")
        for source, estimates in sources.items()
        if (source, estimator) != ("templates", "naive")  # a template has no original side
    }
    cosines = {}
    for a, b in combinations(vectors, 2):
        with interval_of(f"tables/{name}.csv ({' '.join(a)} with {' '.join(b)})"):
            cosines[a, b] = cosine_interval(vectors[a], vectors[b])
    if cosines:
        result.tables[name] = pd.DataFrame(
            {"first": ", ".join(a), "second": ", ".join(b), **asdict(interval)}
            for (a, b), interval in cosines.items()
        )
        if len(known := result.tables[name].dropna(subset="sample")):
            result.figures[name] = cosine_matrix(known, title)
    return {
        f"cosine/{a[1]}/{a[0]}_{b[0]}": value for (a, b), value in cosines.items() if a[1] == b[1]
    }


def _statistics(corpora: Sequence[Splits]) -> pd.DataFrame:
    """Table 1: the originals of each value, before any cap."""
    return pd.DataFrame(
        {"corpus": splits.corpus, "split": split}
        | {value: splits.available.get((split, value), 0) for value in splits.contrast.values}
        for splits in corpora
        for split in ("train", "test")
    )


def _add_layers(
    result: Result, scores: Mapping[int, Mapping[str, Interval]], vectors: np.ndarray, title: str
) -> None:
    result.arrays["paired_layers"], result.arrays["naive_layers"] = vectors
    rows = result.add_layer_table(scores)
    names = {
        "cosine/paired_naive": "the naive estimate",
        "cosine/paired_random": "a random one",
    }
    rows = rows[rows["quantity"].isin(names)].replace({"quantity": names})
    result.figures["layers"] = layer_curves(
        rows, "quantity", "Cosine of the paired estimate with", title
    )
