"""Cross-validation by group: every pair is tested once, by a probe that never saw its sentence."""

from collections.abc import Iterator, Sequence

import numpy as np

from mutatis.corpus.grouping import lemma_ids, sentence_ids
from mutatis.corpus.pairs import Pair
from mutatis.data.splits import shuffled_groups
from mutatis.errors import MutatisError

INFLATION = 1.5
"""Each fold trains the others' probes, so their errors go together. This factor on the variance
restores coverage in the worst simulated case, a probe at chance; see docs/intervals.md."""


def fold_ids(pairs: Sequence[Pair], folds: int, seed: int, by_lemma: bool = False) -> np.ndarray:
    """Each pair's fold. Groups are dealt class by class, so every fold gets its share of each."""
    groups = shuffled_groups(pairs, lemma_ids if by_lemma else sentence_ids, seed)
    if len(groups) < folds:
        what = "lemmas" if by_lemma else "sentences or groups"
        raise MutatisError(f"folds={folds} needs as many {what}, and there are {len(groups)}")
    ids, sizes = np.zeros(len(pairs), dtype=int), np.zeros(folds, dtype=int)
    for rows in sorted(groups, key=lambda rows: np.mean([pairs[row].label for row in rows])):
        ids[rows] = smallest = sizes.argmin()
        sizes[smallest] += len(rows)
    return ids


def fold_rows(ids: np.ndarray, sentences: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Which pairs train and which are tested. A sentence of two lemmas may lie in two folds."""
    for fold in np.unique(ids):
        is_tested = ids == fold
        yield ~np.isin(sentences, sentences[is_tested]), is_tested
