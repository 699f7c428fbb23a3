"""English subject–verb number across a second noun. The templates and word lists are ours."""

import random

from mutatis.corpus.prompts_files import Prompt, Prompts

_TEMPLATES = (
    "The {subject} {link} the {other}",
    "Today the {subject} {link} the {other}",
    "I think that the {subject} {link} the old {other}",
    "The new {subject} {link} our {other}",
)
_SUBJECTS = "doctor teacher farmer pilot student singer driver lawyer painter officer dog worker"
_OTHERS = "car building table window river store garden wall bridge manager guard friend"
_LINKS = "near behind beside with"
_VERBS = (("is", "are"), ("was", "were"), ("has", "have"), ("seems", "seem"))
_COUNT = 400


def subject_verb() -> Prompts:
    """Half start from the singular. The second candidate agrees with the counterfactual."""
    draw, prompts = random.Random(0), dict[frozenset[str], Prompt]()
    while len(prompts) < _COUNT:
        subject, other, link = (draw.choice(x.split()) for x in (_SUBJECTS, _OTHERS, _LINKS))
        words = {"other": other + draw.choice(("", "s")), "link": link}
        template, order = draw.choice(_TEMPLATES), -1 if len(prompts) % 2 else 1
        texts = [
            template.format(subject=subject + ending, **words) for ending in ("", "s")[::order]
        ]
        first, second = draw.choice(_VERBS)[::order]
        prompts.setdefault(frozenset(texts), Prompt(texts[0], texts[1], (first, second)))
    return Prompts(list(prompts.values()), ())
