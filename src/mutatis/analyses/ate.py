"""Average treatment effects on a word's vector: Table 1, and Figures 4 and 5, of Amini et al."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import combinations

import numpy as np
import pandas as pd
import torch

from mutatis.analyses.base import Analysis, Inputs, Layer
from mutatis.console import progress
from mutatis.corpus.grouping import sentence_ids
from mutatis.corpus.pairs import VALUES, Position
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
from mutatis.effects.intervals import RESAMPLES, Interval
from mutatis.figures.effects import alignment_histogram, cosine_matrix
from mutatis.figures.layers import layer_curves
from mutatis.results.record import Result

_WORD_POSITIONS: tuple[Position, ...] = ("focus", "adj", "det")


class TreatmentEffects(Analysis):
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

    def evaluate(self, inputs: Inputs) -> Result:
        splits = inputs.load_splits()
        splits.require("train", both_values=True)
        names = [name for name in dict.fromkeys(self.compare) if name != splits.corpus]
        others = [inputs.load_splits(CorpusSpec.named(name)) for name in names]
        encoder = inputs.load_encoder()
        layers = encoder.select_layers(self.layer)
        features, *compared = extract(encoder, [s.train for s in (splits, *others)], self.position)
        features.require("training pair")
        # One numbering for every position and corpus, since they may share sentences.
        sentences = sentence_ids([pair for each in (splits, *others) for pair in each.train])
        own, *theirs = np.split(sentences, np.cumsum([len(s.train) for s in (splits, *others)]))[
            :-1
        ]
        classes = [2 * k + p.label for k, each in enumerate((splits, *others)) for p in each.train]
        halved = class_halves(np.array(classes), sentences, inputs.seed)

        def estimated(words: PairFeatures, layer: int, groups: np.ndarray = own) -> Estimates:
            return estimate(words.batches(layer), words.labels, groups[words.rows], halved)

        scores, vectors = {}, []
        for layer in progress(layers, description="Estimating", unit=" layers"):
            estimates = estimated(features, layer)
            scores[layer] = _scores(estimates, inputs.seed)
            both = [estimates.paired.vector, estimates.naive.vector]
            vectors.append(torch.stack(both).float().numpy())

        title = f"Effect of {splits.feature} in {inputs.model.label}"
        place = f"{title}\n{splits.corpus}, {self.position}, layer {layer}"
        result = Result(
            metrics={"pairs/train": len(features.pairs)},
            arrays={"paired": vectors[-1][0], "naive": vectors[-1][1]},
            tables={"corpus_statistics": _statistics([splits, *others])},
            skipped={"features": features.skipped},
            labels={"position": self.position, "layer": "all" if self.layer == "all" else layer},
        )
        headline = scores[layer] | self._add_individual(result, features, layer, place, inputs.seed)

        by_position: dict[str, Estimates] = {}
        for position in _WORD_POSITIONS:
            (words,) = extract(encoder, [splits.train], position)
            result.metrics[f"pairs/{position}"] = len(words.pairs)
            if words.pairs:
                by_position[position] = estimated(words, layer)
        place = f"{title}\n{splits.corpus}, layer {layer}"
        headline |= _add_matrix(result, "positions", by_position, place)

        by_corpus = {splits.corpus: estimates}
        for other, words, groups in zip(others, compared, theirs, strict=True):
            words.require(f"pair of {other.corpus}")
            by_corpus[other.corpus] = estimated(words, layer, groups)
            result.metrics[f"pairs/{other.corpus}"] = len(words.pairs)
            result.skipped |= {f"{other.corpus}/{k}": v for k, v in other.skipped.items()}
            result.skipped[f"{other.corpus}/features"] = words.skipped
        if others:
            place = f"{title}\n{self.position}, layer {layer}"
            headline |= _add_matrix(result, "corpora", by_corpus, place)

        result.add_intervals(headline)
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
        if not effects.any():
            return {}
        return {"cosine/individual_paired": mean_cosine(effects, features.sentences, seed)}


def _scores(estimates: Estimates, seed: int) -> dict[str, Interval]:
    paired, naive = estimates.paired, estimates.naive
    random = random_directions(RESAMPLES, len(paired.vector), seed)
    return {
        "cosine/paired_naive": cosine_interval(paired, naive),
        "cosine/paired_random": chance_range(cosine(random, paired.vector)),
        "norm/paired": norm_interval(paired),
        "norm/naive": norm_interval(naive),
    }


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
    cosines = {(a, b): cosine_interval(vectors[a], vectors[b]) for a, b in combinations(vectors, 2)}
    if cosines:
        result.tables[name] = pd.DataFrame(
            {"first": ", ".join(a), "second": ", ".join(b), **asdict(interval)}
            for (a, b), interval in cosines.items()
        )
        result.figures[name] = cosine_matrix(result.tables[name], title)
    return {
        f"cosine/{a[1]}/{a[0]}_{b[0]}": value for (a, b), value in cosines.items() if a[1] == b[1]
    }


def _statistics(corpora: Sequence[Splits]) -> pd.DataFrame:
    """Table 1: the originals of each value, before any cap."""
    return pd.DataFrame(
        {"corpus": splits.corpus, "split": split}
        | {value: splits.available.get((split, value), 0) for value in VALUES[splits.feature]}
        for splits in corpora
        for split in ("train", "test")
    )


def _add_layers(
    result: Result, scores: Mapping[int, Mapping[str, Interval]], vectors: np.ndarray, title: str
) -> None:
    result.arrays["paired_layers"], result.arrays["naive_layers"] = vectors
    rows = result.add_layer_table(scores)
    names = {
        "cosine/paired_naive": "the naive estimate, corrected",
        "cosine/paired_random": "a random one",
    }
    rows = rows[rows["quantity"].isin(names)].replace({"quantity": names})
    result.figures["layers"] = layer_curves(
        rows, "quantity", "Cosine of the paired estimate with", title
    )
