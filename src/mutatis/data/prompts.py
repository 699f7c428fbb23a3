"""The prompts of a run, capped, and encoded for one model."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mutatis.console import notify
from mutatis.corpus.prompts import PromptSpec
from mutatis.corpus.prompts_files import Prompt, Prompts
from mutatis.errors import MutatisError
from mutatis.mediation.tasks.examples import Example, UnusablePrompt
from mutatis.mediation.tasks.task import Task
from mutatis.models.loading import LanguageModel


@dataclass(frozen=True)
class Encoded:
    """The prompts that the model can run, in their order, each with its example."""

    prompts: list[Prompt]
    examples: list[Example]
    skipped: dict[str, int]

    def __len__(self) -> int:
        return len(self.prompts)

    @property
    def groups(self) -> np.ndarray:
        """A number for each prompt. Those of one `group`, or of the same two texts, share it."""
        numbers: dict[str, int] = {}
        names = (
            each.key if group in (None, "") else repr(group)
            for each in self.prompts
            for group in [each.extra.get("group")]
        )
        return np.array([numbers.setdefault(name, len(numbers)) for name in names])

    def take(self, rows: np.ndarray) -> "Encoded":
        return Encoded([self.prompts[i] for i in rows], [self.examples[i] for i in rows], {})


def load_prompts(
    spec: PromptSpec, max_examples: int | None, seed: int, need_candidates: bool = True
) -> Prompts:
    loaded = spec.load(need_candidates)
    count = len(loaded.prompts)
    if max_examples is not None and max_examples < 1:
        raise MutatisError(f"max_examples must be at least 1, or null, not {max_examples}")
    if max_examples is None or max_examples >= count:
        return loaded
    notify(f"Using {max_examples} of {count} prompts; max_examples=null takes them all.")
    return replace(
        loaded,
        prompts=[loaded.prompts[i] for i in sample(count, max_examples, seed)],
        skipped={**loaded.skipped, "over max_examples": count - max_examples},
    )


def sample(count: int, size: int, seed: int) -> np.ndarray:
    """Sorted rows. A larger size keeps all that a smaller one chose."""
    return np.sort(np.random.default_rng(seed).permutation(count)[:size])


def encode_prompts(
    model: LanguageModel,
    prompts: Sequence[Prompt],
    task: Task,
    check: Callable[[Example], None] = lambda example: None,
) -> Encoded:
    """Prompts that the model or `check` finds unusable are counted by reason and left out."""
    kept, examples, skipped = [], [], Counter[str]()
    for each in prompts:
        try:
            check(example := task.example(model, each))
        except UnusablePrompt as reason:
            skipped[str(reason)] += 1
        else:
            kept.append(each)
            examples.append(example)
    if not kept:
        reasons = "; ".join(f"{count} because {reason}" for reason, count in skipped.items())
        raise MutatisError(f"{model.name} can run none of the prompts: {reasons}")
    return Encoded(kept, examples, dict(skipped))
