"""Data in memory, put in the cache as a file, so that it takes the same path as a user's file."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd

from mutatis.corpus.jsonl import write_jsonl
from mutatis.corpus.pair_files import pair_records
from mutatis.corpus.prompts_files import prompt_records
from mutatis.corpus.sentence import Sentence
from mutatis.corpus.treebank import format_sentence
from mutatis.errors import MutatisError
from mutatis.files import sha256, write_text
from mutatis.locations import cache_folder
from mutatis.probes.checkpoint import FILE_NAME


def as_file(setting: str, data: Any, columns: Any = None) -> Path:
    """`setting` is "corpus" or "prompts", or "checkpoint" for the result of training."""
    if setting == "checkpoint":
        if FILE_NAME not in data.artifacts:
            raise MutatisError("checkpoint: this result has no probe; give one from run('train')")
        return _kept("probe", ".safetensors", data.artifacts[FILE_NAME].write)
    if isinstance(data, pd.DataFrame):
        data = (
            data.astype(object)
            .where(data.notna(), None)
            .set_axis([*map(str, data.columns)], axis=1)
            .to_dict("records")
        )
    if isinstance(data, Mapping | bytes) or not isinstance(data, Iterable):
        kind = type(data).__name__
        raise MutatisError(f"{setting} takes a name, a path, a DataFrame or a list, not {kind}")
    if not (rows := list(data)):
        raise MutatisError(f"{setting} is empty; if it is an iterator, it has been used up")
    if all(isinstance(row, Sentence) for row in rows):
        text = "".join(map(format_sentence, rows))
        return _kept("sentences", ".conllu", partial(write_text, text=text))
    records = pair_records(rows, columns) if setting == "corpus" else prompt_records(rows)
    stem = "pairs" if setting == "corpus" else setting
    return _kept(stem, ".jsonl", partial(write_jsonl, records=records))


def _kept(stem: str, suffix: str, write: Callable[[Path], None]) -> Path:
    write(path := cache_folder() / "inputs" / uuid4().hex)
    return path.replace(path.with_name(f"{stem}-{sha256(path)[:10]}{suffix}"))
