"""The map of indirect effects by layer and token, or by layer and a token's role in a sentence."""

import numpy as np

from mutatis.mediation.engines.reference import tokens_of
from mutatis.mediation.sites import Kind, Site
from mutatis.mediation.tasks.cloze import Cloze
from mutatis.mediation.tasks.examples import Example, InputPair, Pairs
from mutatis.models.loading import LanguageModel

ROLES = ("determiner", "noun", "between", "last")


def by_block(kind: Kind) -> Kind:
    """In these maps a layer is a block, so the residual stream is its input."""
    return "resid_pre" if kind == "residual" else kind


def token_map(model: LanguageModel, example: Example, kind: Kind, shifts: np.ndarray) -> np.ndarray:
    """`shifts` [layer, token], with NaN where there is no such token or it has no counterpart."""
    run, found = example.passes[0], np.full_like(shifts, np.nan)
    paired = [here for here, _ in run.heads_at if here < example.prompt_length]
    for layer, row in enumerate(shifts):
        span = tokens_of(model, Site(kind, layer), run.original)
        places = [place for place in paired if span.start <= place < span.stop]
        found[layer, places] = row[places]
    return found


def at_role(test: Cloze, role: str) -> Example | None:
    """The test, patched at all the tokens of one role together; None if it has none."""
    passes = []
    for run, nouns in zip(test.passes, test.nouns, strict=True):
        if not (pairs := _roles(run, nouns)[role]):
            return None
        passes.append(run._replace(heads_at=pairs, vectors_at=pairs))
    return Example(tuple(passes))


def _roles(run: InputPair, nouns: tuple[range, range]) -> dict[str, Pairs]:
    """The determiner is whatever changes before the noun, and the last predicts the target."""
    both = zip(run.original.ids, run.counterfactual.ids, strict=False)
    common = next((k for k, (a, b) in enumerate(both) if a != b), len(run.original.ids))
    targets = [range(side[0], side[-1] + 1) for side in zip(*run.heads_at, strict=True)]
    spans: dict[str, list[range]] = {role: [] for role in ROLES}
    for noun, target in zip(nouns, targets, strict=True):
        is_after = target.stop > noun.stop
        spans["determiner"].append(range(common if is_after else noun.start, noun.start))
        spans["noun"].append(noun)
        between = (noun.stop, target.start) if is_after else (target.stop, noun.start)
        spans["between"].append(range(*between))
        spans["last"].append(range(0) if target.start in noun else target)
    # Where the two texts' counts differ, tokens are paired from the end.
    return {
        role: tuple(zip(reversed(here), reversed(there), strict=False))[::-1]
        for role, (here, there) in spans.items()
    }
