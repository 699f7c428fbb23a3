"""Read an offline run back from the file that `wandb sync` would upload."""

import json
import struct
from collections import defaultdict
from types import SimpleNamespace

from wandb.proto.wandb_internal_pb2 import Record

_BLOCK, _HEADER = 32768, struct.Struct("<IHB")


def _records(path):
    content, at, pending = path.read_bytes(), _HEADER.size, b""
    while at + _HEADER.size <= len(content):
        if (left := _BLOCK - at % _BLOCK) < _HEADER.size:
            at += left
            continue
        _, length, kind = _HEADER.unpack_from(content, at)
        at += _HEADER.size + length
        pending += content[at - length : at]
        if kind in (1, 4):  # a whole record, or its last chunk
            yield Record.FromString(pending)
            pending = b""


def _values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def read_run(folder):
    (path,) = folder.glob("wandb/*run-*/run-*.wandb")
    records = defaultdict(list)
    for record in _records(path):
        kind = record.WhichOneof("record_type")
        records[kind].append(getattr(record, kind))
    config, summary = _values(records["run"][0].config.update), {}
    for record in records["config"]:
        config |= _values(record.update)
    for record in records["summary"]:
        summary |= _values(record.update)
    return SimpleNamespace(
        info=records["run"][-1],
        folder=path.parent,
        config=config,
        summary=summary,
        history=[_values(record.item) for record in records["history"]],
        artifacts={each.type: each for each in records["artifact"]},
        exit_code=records["exit"][-1].exit_code,
    )
