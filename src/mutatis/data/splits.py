"""Training, validation and test pairs, with no sentence or counterfactual in two of them."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mutatis.console import notify
from mutatis.corpus.grouping import lemma_ids, sentence_ids, text_key
from mutatis.corpus.jsonl import write_jsonl
from mutatis.corpus.pair_files import read_pairs
from mutatis.corpus.pairs import Contrast, Feature, Pair, in_one_contrast
from mutatis.data.corpora import CorpusSpec
from mutatis.errors import MutatisError
from mutatis.files import sha256
from mutatis.results.folder import load_result
from mutatis.results.record import Artifact

TEST_FRACTION = 0.2  # of a lone file's sentences
_PARTS = ("train", "val", "test")  # where two claim a text, the later keeps it
_ALIASES = {"dev": "val", "valid": "val", "validation": "val", "training": "train"}


@dataclass(frozen=True)
class Splits:
    corpus: str
    contrast: Contrast
    train: list[Pair]
    val: list[Pair]
    test: list[Pair]
    # Originals by ("train" or "test", value), before any cap or holding out.
    available: Mapping[tuple[str, str], int]
    skipped: dict[str, Mapping[str, int]]
    checksums: dict[str, str]
    is_one_way: bool = False  # a file of pairs that all start from the same value
    is_drawn: bool = False  # the corpus has no test split of its own

    @property
    def feature(self) -> Feature:
        return self.contrast.feature

    def lacks_variation(self, what: str) -> str:
        pair = (self.train + self.test)[0]
        return (
            f"{what} needs natural variation, and {self.corpus} has only one class: every pair"
            f" runs from {pair.source} to {pair.target}"
        )

    @property
    def parts(self) -> dict[str, list[Pair]]:
        return {"train": self.train, "val": self.val, "test": self.test}

    @property
    def artifact(self) -> Artifact:
        def write(path: Path) -> None:
            parts = self.parts.items()
            write_jsonl(path, ({**p.to_dict(), "split": s} for s, pairs in parts for p in pairs))

        return Artifact("pairs", write)

    def as_stored(self, path: Path) -> "Splits":
        """With an earlier run's pairs and counts, which another release's rules made."""
        parts: dict[str, list[Pair]] = {part: [] for part in _PARTS}
        for pair in read_pairs(path):
            parts[pair.extra["split"]].append(replace(pair, extra={}))
        if parts == self.parts:
            return self
        notify(f"Note: the rewriter now makes other pairs, so this run uses those in {path}.")
        counted = load_result(path.parent).skipped
        skipped = {stage: counted.get(stage, {}) for stage in self.skipped}
        train, val, test = (parts[part] for part in _PARTS)
        return replace(self, train=train, val=val, test=test, skipped={**skipped})

    def require(self, split: str, both_values: bool = False) -> None:
        values = {pair.source for pair in self.parts[split]}
        if not values:
            raise MutatisError(f"{self.corpus} has too few sentences: the {split} split is empty")
        if both_values and len(values) < 2 and not self.is_one_way:
            if all(self.available.get((split, value)) for value in self.contrast.values):
                raise MutatisError(
                    f"the {len(self.parts[split])} {split} pair(s) that max_pairs and val_fraction"
                    f" leave are all {values.pop()}, and both classes are needed: raise max_pairs"
                )
            raise MutatisError(
                f"{self.corpus} has only one class: every focus in the {split} split is "
                f"{values.pop()}, and both {' and '.join(self.contrast.values)} are needed"
            )


def load_splits(
    corpus: CorpusSpec,
    feature: Feature | None,
    max_pairs: int | None = None,
    val_fraction: float = 0.0,
    seed: int = 0,
    trained_on: frozenset[str] | None = None,
    values: tuple[str, ...] = (),
    test_only: bool = False,
) -> Splits:
    """`trained_on` holds a stored probe's texts. A lone file is then all for testing, unless it is
    the one that they came from. `values` are those that the contrast must have, in their order."""
    files = corpus.locate(feature)
    rejected: Counter[str] = Counter()
    train, test = (
        [pair for path in paths for pair in corpus.read(path, feature, rejected)]
        for paths in (files.train, files.test)
    )
    if not train and not test:
        reasons = ", ".join(f"{reason}: {count}" for reason, count in rejected.most_common(3))
        what = "pair" if corpus.is_pairs_file else f"noun for {feature}"
        raise MutatisError(f"{files.name} has no usable {what} ({reasons or 'it is empty'})")
    pairs = in_one_contrast(train + test, values)
    if corpus.group:
        groups = corpus.column("group", pairs)
        pairs = [replace(pair, group=group) for pair, group in zip(pairs, groups, strict=True)]
    sentences = shuffled_groups(pairs)

    source = f"{TEST_FRACTION:.0%} of the {'groups' if corpus.group else 'sentences'}"
    if test_only:
        wanted = ["test"] * len(pairs)
    elif corpus.split:
        wanted, source = [*map(_part, corpus.column("split", pairs))], "the rows marked test"
    elif files.test:
        wanted = ["train"] * len(train) + ["test"] * len(test)
        source = ", ".join(path.name for path in files.test)
    else:
        count = max(1, math.ceil(TEST_FRACTION * len(sentences)))
        held = {row for rows in sentences[:count] for row in rows}
        rest = {text_key(t) for row, p in enumerate(pairs) if row not in held for t in p.texts}
        if trained_on is not None and corpus.path is not None and not trained_on <= rest:
            held, source = set(range(len(pairs))), "all of it"
        wanted = ["test" if row in held else "train" for row in range(len(pairs))]
    if corpus.holdout == "lemma" and not test_only:
        is_given = bool(corpus.split or files.test)
        wanted = _by_lemma(pairs, wanted if is_given else None, bool(corpus.split), val_fraction)
        source = f"unseen lemmas in {source}" if is_given else f"{TEST_FRACTION:.0%} of the lemmas"
    if not test_only:
        notify(
            f"{files.name}: train from {', '.join(p.name for p in files.train)}; test from {source}"
        )

    pools: dict[str, list[list[int]]] = {part: [] for part in _PARTS}
    for rows in sentences:
        if claims := [wanted[row] for row in rows if wanted[row]]:
            part = max(claims, key=_PARTS.index)
            pools[part].append([row for row in rows if wanted[row] == part])
    available = Counter(
        (part.replace("val", "train"), pairs[row].source)
        for part, groups in pools.items()
        for rows in groups
        for row in rows
    )
    fraction = 0.0 if pools["val"] or corpus.holdout == "lemma" else val_fraction
    chosen_train, drawn_val = _draw(_shuffled(pools["train"], pairs, seed), max_pairs, fraction)
    val, held_out = (_draw(_shuffled(pools[p], pairs, seed), max_pairs, 0)[0] for p in _PARTS[1:])
    if corpus.holdout == "lemma" and corpus.is_pairs_file and not corpus.group:
        # A claim about unseen lemmas is only as sure as the number of lemmas tested.
        pairs = [replace(p, group=str(k)) for p, k in zip(pairs, lemma_ids(pairs), strict=True)]
    parts = [[pairs[row] for row in sorted(c)] for c in (chosen_train, val + drawn_val, held_out)]
    if cut := available.total() - sum(map(len, parts)):
        kept = "{} train, {} val and {} test".format(*map(len, parts))
        notify(f"max_pairs={max_pairs} keeps {kept} pairs of {available.total()}")
    left_out = {
        "also in the test set": len(pairs) - available.total() - wanted.count(""),
        "its lemma belongs to another split": wanted.count(""),
        "over max_pairs": cut,
    }
    return Splits(
        corpus=files.name,
        contrast=pairs[0].contrast,
        train=parts[0],
        val=parts[1],
        test=parts[2],
        available=available,
        skipped={"corpus": rejected, "splits": left_out},
        checksums={str(path): sha256(path) for path in files.train + files.test},
        is_drawn=not (test_only or corpus.split or files.test),
        is_one_way=corpus.is_pairs_file and len({pair.source for pair in pairs}) == 1,
    )


def _part(cell: str) -> str:
    if (part := _ALIASES.get(cell.lower(), cell.lower())) not in _PARTS:
        raise MutatisError(f"corpus.split: a row says {cell!r}; each must say train, val or test")
    return part


def _by_lemma(
    pairs: Sequence[Pair], given: list[str] | None, is_fixed: bool, val_fraction: float
) -> list[str]:
    """Each row's part, which is its lemma's, or "" where that is not the part `given` to it.

    The lemmas to test on are drawn, unless the user's split `is_fixed`.
    """
    lemmas, parts = shuffled_groups(pairs, lemma_ids), [""] * len(pairs)
    has_val = "val" in (given or ())
    for rank, rows in enumerate(lemmas):
        if given and is_fixed:
            part = max((given[row] for row in rows), key=_PARTS.index)
        else:
            part = "test" if rank < max(1, TEST_FRACTION * len(lemmas)) else "train"
        is_val = not has_val and int((rank + 1) * val_fraction) > int(rank * val_fraction)
        for row in rows:
            if not given or given[row] == part:
                parts[row] = "val" if part == "train" and is_val else part
    return parts


def shuffled_groups(
    pairs: Sequence[Pair], ids: Callable = sentence_ids, seed: int | str = "test"
) -> list[list[int]]:
    """The rows of each sentence or lemma, in an order that the file's order does not change."""
    rows_of: dict[int, list[int]] = defaultdict(list)
    for row, sentence in enumerate(ids(pairs)):
        rows_of[sentence].append(row)
    return _shuffled(rows_of.values(), pairs, seed)


def _shuffled(
    sentences: Iterable[list[int]], pairs: Sequence[Pair], seed: int | str
) -> list[list[int]]:
    """Ordered by a hash of the text, so that a larger cap keeps all that a smaller one chose."""

    def rank(rows: list[int]) -> str:
        return min(text_key(f"{seed}:{pairs[row].text}") for row in rows)

    return sorted(sentences, key=rank)


def _draw(
    sentences: list[list[int]], cap: int | None, val_fraction: float
) -> tuple[list[int], list[int]]:
    """Deal sentences to a split and its validation set until the split is full."""
    main: list[int] = []
    val: list[int] = []
    for index, rows in enumerate(sentences):
        if cap is not None and len(main) >= cap:
            break
        is_val = int((index + 1) * val_fraction) > int(index * val_fraction)
        (val if is_val else main).extend(rows)
    return main[:cap], val[:cap]
