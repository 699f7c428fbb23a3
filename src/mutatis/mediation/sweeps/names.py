"""Names for saved results, which change with everything that those depend on."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from torch import Tensor

from mutatis.mediation.intervention import Intervention
from mutatis.mediation.sites import Site, kind_of
from mutatis.mediation.sources import Source
from mutatis.mediation.tasks.examples import Example, InputPair


def digest(*parts: Any) -> str:
    """Of interventions, sources, sites, arrays and plain values, in any lists and dicts."""
    total, sources = hashlib.sha256(), dict[int, int]()
    for content in _contents(parts, sources):
        total.update(content + b"|")
    return total.hexdigest()[:32]


def example_name(example: Example) -> tuple[str, int]:
    """A name for the example, and a sign: with its candidates exchanged it has the same name."""
    negated = [run.negated() for run in example.passes]
    spellings = [json.dumps(sorted(map(_spelled, passes))) for passes in (example.passes, negated)]
    least = min(spellings)
    return hashlib.sha256(least.encode()).hexdigest()[:32], 1 if least == spellings[0] else -1


def _spelled(run: InputPair) -> str:
    texts = [(text.ids, text.types, sorted(map(repr, text.readings))) for text in run.texts]
    return json.dumps([texts, run.heads_at, run.vectors_at, run.aligned])


def _contents(value: Any, sources: dict[int, int]) -> Iterator[bytes]:
    """`sources` numbers those that were met, so that each is spelled out once."""
    if isinstance(value, Intervention):
        yield repr((value.positions, value.basis.units)).encode()
        yield from _contents((value.site, value.basis.directions, value.source), sources)
    elif isinstance(value, Site):
        yield repr((*value, *kind_of(value.kind))).encode()
    elif isinstance(value, Source):
        if id(value) not in sources:
            sources[id(value)] = len(sources)
            yield type(value).__qualname__.encode()
            yield from _contents(vars(value), sources)
        yield b"source %d" % sources[id(value)]
    elif isinstance(value, Tensor):
        yield from _contents(value.detach().cpu().double().numpy(), sources)
    elif isinstance(value, np.ndarray):
        yield repr(value.shape).encode() + value.tobytes()
    elif isinstance(value, Mapping):
        yield from _contents(list(value.items()), sources)
    elif isinstance(value, list | tuple):
        yield b"list %d" % len(value)
        for each in value:
            yield from _contents(each, sources)
    else:
        yield repr(value).encode()
