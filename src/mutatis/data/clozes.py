"""The agreement tests of a run: one from each pair that has any, for one model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mutatis.console import notify
from mutatis.corpus.alignment import with_roles
from mutatis.corpus.grouping import sentence_ids, text_key
from mutatis.corpus.pairs import Change, Pair
from mutatis.errors import MutatisError
from mutatis.mediation.sites import Kind
from mutatis.mediation.tasks.cloze import RELATIONS, Cloze, Relation, make_cloze, targets
from mutatis.mediation.tasks.examples import UnusablePrompt
from mutatis.models.loading import LanguageModel

NO_TARGET = "no verb, participle, adjective or later word changes with the focus"
OTHER_RELATION = "no target has that analysis.relation"

Relations = Relation | list[Relation] | None


@dataclass(frozen=True)
class Clozes:
    tests: list[Cloze]
    skipped: Counter[str]

    def __len__(self) -> int:
        return len(self.tests)

    @property
    def sentences(self) -> np.ndarray:
        """[test], the unit of resampling."""
        return sentence_ids([each.pair for each in self.tests])

    def require(self, what: str) -> "Clozes":
        if not self.tests:
            reasons = "; ".join(f"{reason}: {count}" for reason, count in self.skipped.items())
            raise MutatisError(f"no {what} gives this model a test of agreement ({reasons})")
        return self

    def drawn(self, size: int | None, seed: int) -> np.ndarray:
        """Sorted rows. A larger size keeps all that a smaller one chose."""
        ranks = [text_key(f"{seed}:{each.pair.counterfactual}") for each in self.tests]
        return np.sort(np.argsort(ranks, kind="stable")[:size])

    def capped(self, size: int | None, seed: int, what: str) -> "Clozes":
        rows = self.drawn(size, seed)
        if cut := len(self) - len(rows):
            notify(f"Using {len(rows)} of {len(self)} {what}; max_examples=null takes them all.")
        skipped = self.skipped + Counter({"over max_examples": cut})
        return Clozes([self.tests[row] for row in rows], skipped)

    def balanced(self, seed: int) -> "Clozes":
        """Half starting from each value, with as few as possible from their counterfactual."""
        surplus = sum(2 * each.label - 1 for each in self.tests)
        common = [row for row, each in enumerate(self.tests) if each.label == (surplus > 0)]
        turned = set(np.random.default_rng(seed).permutation(common)[: abs(surplus) // 2])
        tests = [each.reversed() if row in turned else each for row, each in enumerate(self.tests)]
        return replace(self, tests=tests)


def require_targets(pairs: Sequence[Pair], what: str, relation: Relations = None) -> None:
    """The check that needs no model."""
    pairs = [*map(with_roles, pairs)]
    if not any(map(targets, pairs)):
        raise MutatisError(f"{what} has no test of agreement: {NO_TARGET}")
    if not any(_targets(pair, relation) for pair in pairs):
        found = sorted({target.relation for pair in pairs for target in targets(pair)})
        raise MutatisError(f"analysis.relation={relation}: {what} has only {', '.join(found)}")


def _targets(pair: Pair, relation: Relations) -> list[Change]:
    return targets(pair, [relation] if isinstance(relation, str) else relation or RELATIONS)


def make_clozes(
    model: LanguageModel,
    pairs: Sequence[Pair],
    context: int | None,
    seed: int,
    *,
    site: Kind = "head_output",
    mask_phrase: bool = False,
    relation: Relations = None,
) -> Clozes:
    """Each pair's targets are tried in a seeded order. One with none counts its first reason."""
    found = Clozes([], Counter())
    for pair in map(with_roles, pairs):
        reasons, wanted = [], _targets(pair, relation)
        for target in sorted(wanted, key=lambda c: text_key(f"{seed}{c.before}{pair.text}")):
            try:
                cloze = make_cloze(model, pair, target, context, mask_phrase)
                for run in cloze.passes:
                    run.pairs(site)
            except UnusablePrompt as reason:
                reasons.append(str(reason))
            else:
                found.tests.append(cloze)
                break
        else:
            found.skipped[[*reasons, OTHER_RELATION if targets(pair) else NO_TARGET][0]] += 1
    return found
