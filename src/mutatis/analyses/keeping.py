"""Keep a run's directions with its result, each with where it came from."""

from dataclasses import replace
from functools import partial
from typing import Any

from mutatis.analyses.base import Inputs
from mutatis.directions.direction import witness_of
from mutatis.directions.files import FILE_NAME, Directions, write_directions
from mutatis.results.record import Artifact, Result

_ORIGIN = ("model", "corpus", "feature", "contrast", "prompts", "job", "seed")


def keep_directions(result: Result, directions: Directions, inputs: Inputs, network: Any) -> None:
    labels, witness = inputs.notes.labels, witness_of(network)
    origin = {key: labels[key] for key in _ORIGIN if key in labels}
    marked = {
        method: {
            layer: replace(each, origin={**each.origin, **origin}, witness=witness)
            for layer, each in by_layer.items()
        }
        for method, by_layer in directions.items()
    }
    write = partial(write_directions, directions=marked)
    result.artifacts[FILE_NAME] = Artifact("directions", write)
