"""A treebank's pairs, kept in the cache so that a second run need not rewrite it."""

import hashlib
import json
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import mutatis
from mutatis.console import progress
from mutatis.corpus.pair_files import read_pairs, write_pairs
from mutatis.corpus.pairs import Feature, Pair
from mutatis.errors import MutatisError
from mutatis.files import sha256, write_text
from mutatis.locations import cache_folder


def rewritten_pairs(
    treebank: Path,
    feature: Feature,
    language: str,
    lexicon: Path | None,
    skip_malformed: bool,
    rejections: Counter[str],
    **choices: Any,
) -> list[Pair]:
    # A file's name is part of the key because it can stand in for missing sentence ids.
    inputs = [treebank.name, sha256(treebank), lexicon and sha256(lexicon)]
    inputs += [sha256(file) for file in sorted(Path(language).expanduser().glob("*.*"))]
    recipe = [_rewriter_checksum(), *inputs, feature, language, skip_malformed, choices]
    key = hashlib.sha256(json.dumps(recipe).encode()).hexdigest()[:32]
    stored = cache_folder() / "pairs" / f"{key}.jsonl"
    with suppress(MutatisError, OSError, ValueError, KeyError, TypeError):
        record = json.loads(stored.with_suffix(".json").read_bytes())
        if record["sha256"] == sha256(stored):
            pairs = read_pairs(stored)
            rejections.update(record["rejections"])
            return pairs

    from mutatis.counterfactual import augment  # its word tables are slow to load

    counts: Counter[str] = Counter()
    stream = augment(
        treebank,
        feature,
        language=language,
        lexicon=lexicon,
        skip_malformed=skip_malformed,
        rejections=counts,
        **choices,
    )
    pairs = list(progress(stream, description=f"Rewriting {treebank.name}", unit=" pairs"))
    write_pairs(stored, pairs)
    record = {"sha256": sha256(stored), "rejections": counts}
    write_text(stored.with_suffix(".json"), json.dumps(record))
    rejections.update(counts)
    return pairs


@cache
def _rewriter_checksum() -> str:
    """Any change to the readers, rules or tables makes the stored pairs stale."""
    package = Path(mutatis.__file__).parent
    files = [*package.glob("corpus/*.py"), *package.glob("counterfactual/**/*.*")]
    digest = hashlib.sha256()
    for file in sorted(files):
        if file.is_file() and "__pycache__" not in file.parts:
            digest.update(file.read_bytes())
    return digest.hexdigest()
