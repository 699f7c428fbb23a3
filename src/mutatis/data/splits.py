"""Training, validation and test pairs, with no sentence or counterfactual in two of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mutatis.console import notify
from mutatis.corpus.grouping import sentence_ids, text_key
from mutatis.corpus.jsonl import write_jsonl
from mutatis.corpus.pairs import VALUES, Feature, Pair
from mutatis.data.corpora import CorpusSpec
from mutatis.errors import MutatisError
from mutatis.files import sha256
from mutatis.results.record import Artifact

TEST_FRACTION = 0.2  # of a lone file's sentences


@dataclass(frozen=True)
class Splits:
    corpus: str
    feature: Feature
    train: list[Pair]
    val: list[Pair]
    test: list[Pair]
    # Originals by ("train" or "test", value), before any cap or holding out.
    available: Mapping[tuple[str, str], int]
    skipped: dict[str, Mapping[str, int]]
    checksums: dict[str, str]

    @property
    def parts(self) -> dict[str, list[Pair]]:
        return {"train": self.train, "val": self.val, "test": self.test}

    @property
    def artifact(self) -> Artifact:
        def write(path: Path) -> None:
            parts = self.parts.items()
            write_jsonl(path, ({**p.to_dict(), "split": s} for s, pairs in parts for p in pairs))

        return Artifact("pairs", write)

    def require(self, split: str, both_values: bool = False) -> None:
        values = {pair.source for pair in self.parts[split]}
        if not values:
            raise MutatisError(f"{self.corpus} has too few sentences: the {split} split is empty")
        if both_values and len(values) < 2:
            raise MutatisError(
                f"{self.corpus} has only one class: every noun in the {split} split is "
                f"{values.pop()}, and both {' and '.join(VALUES[self.feature])} are needed"
            )


def load_splits(
    corpus: CorpusSpec,
    feature: Feature,
    max_pairs: int | None = None,
    val_fraction: float = 0.0,
    seed: int = 0,
    test_fraction: float = TEST_FRACTION,
) -> Splits:
    files = corpus.locate(feature)
    rejected: Counter[str] = Counter()
    train, test = (
        [pair for path in paths for pair in corpus.read(path, feature, rejected)]
        for paths in (files.train, files.test)
    )
    if not train and not test:
        reasons = ", ".join(f"{reason}: {count}" for reason, count in rejected.most_common(3))
        raise MutatisError(
            f"{files.name} has no usable noun for {feature} ({reasons or 'it is empty'})"
        )
    tested = ", ".join(path.name for path in files.test) or f"{test_fraction:.0%} of the sentences"
    notify(f"{files.name}: train from {', '.join(p.name for p in files.train)}; test from {tested}")

    pairs = train + test
    sentences = _sentences(pairs)
    if files.test:
        is_tested = [rows[-1] >= len(train) for rows in sentences]
    else:
        is_tested = [
            rank < max(1, test_fraction * len(sentences)) for rank in range(len(sentences))
        ]
    pool = [rows for rows, tested_ in zip(sentences, is_tested, strict=True) if not tested_]
    held = [rows for rows, tested_ in zip(sentences, is_tested, strict=True) if tested_]
    if files.test:
        held = [[row for row in rows if row >= len(train)] for rows in held]
    available = Counter(
        (split, pairs[row].source)
        for split, groups in (("train", pool), ("test", held))
        for rows in groups
        for row in rows
    )

    chosen_train, chosen_val = _draw(_shuffled(pool, pairs, seed), max_pairs, val_fraction)
    chosen_test, _ = _draw(_shuffled(held, pairs, seed), max_pairs, 0.0)
    parts = [[pairs[row] for row in sorted(c)] for c in (chosen_train, chosen_val, chosen_test)]
    cut = available.total() - sum(map(len, parts))
    if cut:
        kept = "{} train, {} val and {} test".format(*map(len, parts))
        notify(f"max_pairs={max_pairs} keeps {kept} pairs of {available.total()}")
    left_out = {"also in the test set": len(pairs) - available.total(), "over max_pairs": cut}
    return Splits(
        corpus=files.name,
        feature=feature,
        train=parts[0],
        val=parts[1],
        test=parts[2],
        available=available,
        skipped={"corpus": rejected, "splits": left_out},
        checksums={str(path): sha256(path) for path in files.train + files.test},
    )


def _sentences(pairs: Sequence[Pair]) -> list[list[int]]:
    """The rows of each sentence, in an order that no seed or file order changes."""
    rows_of: dict[int, list[int]] = defaultdict(list)
    for row, sentence in enumerate(sentence_ids(pairs)):
        rows_of[sentence].append(row)
    return _shuffled(rows_of.values(), pairs, "test")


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
