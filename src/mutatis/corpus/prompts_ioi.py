"""Indirect-object prompts, for the task of Wang et al. The templates and word lists are ours."""

import random

from mutatis.corpus.prompts_files import Prompt, Prompts

# Of one length, so that a position means the same in all.
_TEMPLATES = (
    "When {0} and {1} got to the {place}, {2} handed a {thing} to",
    "After {0} and {1} came to the {place}, {2} passed a {thing} to",
    "While {0} and {1} waited at the {place}, {2} offered a {thing} to",
    "Once {0} and {1} had found the {place}, {2} gave a {thing} to",
    "As {0} and {1} walked past the {place}, {2} showed a {thing} to",
)
_NAMES = "Mary John Sarah David Laura Paul Anna James Emily Mark Alice Tom Kate Peter Rose Sam"
_PLACES = "station garden office market school beach library hotel"
_THINGS = "book key letter ticket pen coin map cake"
_COUNT = 200


def ioi() -> Prompts:
    """The counterfactual has the other giver, so the second candidate is its right answer."""
    draw, prompts = random.Random(0), dict[str, Prompt]()
    while len(prompts) < _COUNT:
        names, template = draw.sample(_NAMES.split(), 2), draw.choice(_TEMPLATES)
        words = {"place": draw.choice(_PLACES.split()), "thing": draw.choice(_THINGS.split())}
        giver, receiver = names if len(prompts) % 2 else names[::-1]
        texts = [template.format(*names, each, **words) for each in (giver, receiver)]
        prompts[texts[0]] = Prompt(texts[0], texts[1], (receiver, giver))
    return Prompts(list(prompts.values()), ())
