"""Every analysis at its smallest, for the tests of where a model is kept."""

import numpy as np
import pytest

from tests.mediation.models import PROMPT

PAIRS = {"corpus": "sample", "feature": "number", "max_pairs": 20}
PROMPTS = {"prompts": [PROMPT, ("Y el", "Y la", ("un", "de la"))]}
TESTS = PAIRS | {"max_examples": 2}
# A key's first word is the job.
JOBS = {
    "train": PAIRS | {"layer": 1, "controls": False},
    "ate": PAIRS,
    "geometry": PAIRS | {"components": 2},
    "masked": PAIRS,
    "adjectives": PAIRS,
    "scores": PAIRS | {"max_pairs": 4},
    "scores masked": PAIRS | {"max_pairs": 2},
    "agreement": TESTS | {"trace_multiple": 1},
    "steering": TESTS | {"das_steps": 1, "selectivity": False},
    "interchange": PAIRS | {"max_examples": 4, "das_steps": 1, "selectivity": False},
    "totals": PROMPTS,
    "heads": PROMPTS,
    "heads by reference": PROMPTS | {"engine": "reference", "baseline": "mean", "metric": "kl"},
    "neurons": PROMPTS | {"method": "screened", "exact_examples": 1},
    "subsets": PROMPTS | {"greedy": 1},
    "tokens": PROMPTS,
    "paths": PROMPTS,
    "circuit": {"prompts": [(f"Y el {x}", f"Y la {x}", ("un", "de")) for x in "abcd"]},
}
MAIN_JOBS = ("train", "scores", "heads", "tokens")


def family_for(job):
    return "bert" if job.endswith(("masked", "adjectives")) else "llama"


def assert_same(found, expected):
    assert found.arrays.keys() == expected.arrays.keys()
    numbers = [k for k, x in expected.arrays.items() if np.asarray(x).dtype.kind == "f"]
    for name in numbers:
        np.testing.assert_allclose(found.arrays[name], expected.arrays[name], atol=1e-4, rtol=1e-3)
    if not numbers:
        assert found.metrics == pytest.approx(expected.metrics, abs=1e-4, rel=1e-3, nan_ok=True)
    else:
        assert max(np.nanmax(np.abs(expected.arrays[name])) for name in numbers) > 1e-3
