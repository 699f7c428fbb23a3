"""CausalGym's tasks (Arora, Jurafsky and Potts 2024), drawn from its templates."""

import json
import random
import re
from collections.abc import Hashable, Mapping, Sequence
from itertools import permutations
from typing import Any

from mutatis.corpus.prompts_files import Prompt, Prompts
from mutatis.corpus.sources import fetch
from mutatis.errors import MutatisError

_SIZES = {"train": 200, "test": 50}
_SLOT = re.compile(r"( ?\{[^}]+\})")


class _Decks:
    """Random choices in which every option comes up once before any twice.

    Fifty pairs then stand for their task better than independent draws would.
    """

    def __init__(self, draw: random.Random) -> None:
        self._draw, self._left = draw, dict[Hashable, list[int]]()

    def index(self, name: Hashable, count: int) -> int:
        if not self._left.get(name):
            self._left[name] = self._draw.sample(range(count), count)
        return self._left[name].pop()

    def choice(self, name: Hashable, options: Sequence[Any]) -> Any:
        return options[self.index(name, len(options))]


def causalgym(name: str) -> Prompts:
    """Pairs with regions, a `type` and a `split`. No test text is a training text."""
    path = fetch("causalgym", "data/templates/syntaxgym.json")
    tasks = json.loads(path.read_bytes())
    if name not in tasks:
        raise MutatisError(f"prompts.task={name} is no task of CausalGym: {', '.join(tasks)}")
    draw, split_of, prompts = random.Random(0), dict[str, str](), []
    decks = {split: _Decks(draw) for split in _SIZES}
    # The splits take turns, since some tasks have so few texts that one could use them all up.
    turns = ["train"] * (_SIZES["train"] // _SIZES["test"]) + ["test"]
    for split in turns * _SIZES["test"]:
        while True:
            prompt = _drawn(tasks[name], decks[split], split)
            texts = ["".join(side.values()) for side in prompt.sides]
            if texts[0] != texts[1] and all(split_of.get(x, split) == split for x in texts):
                break
        split_of |= dict.fromkeys(texts, split)
        prompts.append(prompt)
    return Prompts(prompts, (path,))


def _drawn(task: Mapping[str, Any], decks: _Decks, split: str) -> Prompt:
    template = decks.choice(None, task["templates"])
    typed = [task["label"]] if isinstance(task["label"], str) else task["label"]
    types = decks.choice((), list(permutations(task["labels"], 2)))
    shared, indices = {}, dict[str, int]()
    for slot, options in task["variables"].items():
        if slot not in typed:
            stem, dot, _ = slot.partition(".")  # slots that agree before a dot go together
            if stem + dot not in indices:
                indices[stem + dot] = decks.index(stem + dot, len(options))
            shared[slot] = options[indices[stem + dot]]
    sides, labels = [], []
    for each in types:
        own = {slot: decks.choice((slot, each), task["variables"][slot][each]) for slot in typed}
        sides.append(_regions(template, shared | own))
        labels.append(
            " " * task["result_prepend_space"] + decks.choice((None, each), task["labels"][each])
        )
    return Prompt(sides[0], sides[1], (labels[0], labels[1]), {"type": types[0], "split": split})


def _regions(template: str, words: Mapping[str, str]) -> dict[str, str]:
    """A slot with the space before it, or the text between slots, which is named by itself."""
    regions: dict[str, str] = {}
    for part in filter(None, _SLOT.split(template)):
        name, text = part.strip(" {}"), part
        if _SLOT.fullmatch(part):
            text = part.partition("{")[0] + words[name] if words[name] else ""
        while name in regions or (text == part and name in words):
            name += "′"
        regions[name] = text
    return regions
