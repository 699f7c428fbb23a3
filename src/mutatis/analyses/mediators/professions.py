"""Total effects on the Professions prompts, by stereotype and by how the edit is chosen."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mutatis.analyses.means import (
    correlation,
    mean_table,
    readable,
)
from mutatis.corpus.prompts_files import Prompt
from mutatis.corpus.prompts_professions import profession_prompt
from mutatis.effects.few_groups import interval_of
from mutatis.effects.intervals import Resamples
from mutatis.figures.totals import statistic_scatter
from mutatis.mediation.outcomes.metrics import Metric, effect
from mutatis.mediation.sweeps.runner import Runner
from mutatis.mediation.tasks.prompts import encode
from mutatis.mediation.tasks.protocols import Conventions
from mutatis.results.record import Result


def leanings(runner: Runner, prompts: Sequence[Prompt], conventions: Conventions) -> np.ndarray:
    """[3, prompt]: the log-odds of "she" over "he" after the profession, "woman" and "man"."""

    def totals(templates: list[str], words: list[str]) -> np.ndarray:
        model, choice = runner.engine.model, ("he", "she")
        return runner.totals(
            [
                encode(model, template.format(word), template.format("woman"), choice, conventions)
                for template, word in zip(templates, words, strict=True)
            ]
        )

    templates = [each.extra["template"] for each in prompts]
    profession, woman = totals(templates, [each.extra["profession"] for each in prompts]).T
    distinct, which = np.unique(templates, return_inverse=True)
    man = totals(distinct.tolist(), ["man"] * len(distinct))[which, 0]
    return np.stack([profession, woman, man])


def against_preference(
    runner: Runner, prompts: Sequence[Prompt], conventions: Conventions
) -> list[Prompt]:
    """Each prompt edited toward the gender that the model finds less likely there."""
    return [
        profession_prompt(each.extra, "preference", is_male=leaning < 0)
        for each, leaning in zip(prompts, leanings(runner, prompts, conventions)[0], strict=True)
    ]


def profession_totals(
    runner: Runner,
    prompts: Sequence[Prompt],
    te: np.ndarray,
    resamples: Resamples,
    metric: Metric,
    conventions: Conventions,
) -> Result:
    """The run's own total effects `te`, beside those of the paper's two ways to choose the edit."""
    profession, woman, man = leanings(runner, prompts, conventions)
    to_woman, to_man = effect(metric, profession, woman), effect(metric, -profession, -man)
    rating = np.array([each.extra["rating"] for each in prompts])
    counted = ~np.array([each.extra["definitional"] for each in prompts])
    edits = {
        "te": te,
        "te_by_ratings": np.where(rating > 0, to_woman, to_man),
        "te_by_preference": np.where(profession < 0, to_woman, to_man),
    }
    stereotypes = {"all": counted, "female": rating < 0, "neutral": rating == 0, "male": rating > 0}
    result = Result()
    table = pd.concat(
        mean_table(result, f"stereotype/{name}", edits, resamples, where & counted).assign(
            stereotype=name
        )
        for name, where in stereotypes.items()
    )
    with interval_of("all/correlation"):
        found = correlation(rating, woman - profession, resamples, np.ones_like(counted))
    labels = "Rating of the profession (positive: male)", 'log(1 + TE) of the edit to "woman"'
    result.metrics |= found.metrics("all/correlation")
    result.summary = readable(table[table["stereotype"] == "all"].assign(subset="no definitional"))
    result.tables["stereotypes"] = table
    result.figures["ratings"] = statistic_scatter(rating, woman - profession, found, *labels)
    return result
