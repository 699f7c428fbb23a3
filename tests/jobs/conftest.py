import json

import pytest

VERBS = ["walk", "talk", "jump", "play", "cook", "paint", "call", "help", "watch", "clean"]
WHO = ["dog", "teacher", "girl", "cook's son", "nurse", "child"]


@pytest.fixture(scope="session")
def tense_rows():
    return [(f"The {w} {v}s a lot.", f"The {w} {v}ed a lot.") for v in VERBS for w in WHO]


@pytest.fixture(scope="session")
def prompt_rows():
    return [
        {"prompt": f"{a} que el", "counterfactual": f"{a} que la", "candidates": ["es", "va"]}
        for a in ("Dijo", "Vio", "Creo", "Sabe", "Pensó")
    ]


@pytest.fixture
def prompts_file(tmp_path, prompt_rows):
    (path := tmp_path / "prompts.jsonl").write_text("\n".join(map(json.dumps, prompt_rows)))
    return path
