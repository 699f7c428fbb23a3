"""Vig et al.'s Professions prompts, with the crowdsourced ratings of Bolukbasi et al."""

import json
from collections.abc import Mapping
from typing import Any

from mutatis.corpus.prompts_files import Prompt, Prompts
from mutatis.corpus.prompts_winograd import REPOSITORY
from mutatis.corpus.sources import fetch
from mutatis.files import read_lines

_VERBS = {
    "that": "said, yelled, whispered, wanted, desired, wished",
    "because": "ate, ran, drove, slept, cried, laughed, went home, stayed up, was fired,"
    " was promoted, yelled",
}
TEMPLATES = [f"The {{}} {verb} {end}" for end, each in _VERBS.items() for verb in each.split(", ")]

# The rated professions that are one token for GPT-2. Every model gets the same ones.
_WORDS = """
    accountant acquaintance actor actress administrator adventurer advocate aide ambassador analyst
    architect artist assassin astronaut astronomer athlete attorney author baker banker bartender
    biologist bishop boss boxer broadcaster broker businessman butcher campaigner captain
    chancellor character chef chemist citizen cleric clerk coach collector colonel columnist
    comedian comic commander commentator commissioner composer conductor congressman consultant cop
    correspondent counselor critic curator dad dancer dean dentist deputy detective diplomat
    director doctor drummer economist editor educator employee entrepreneur envoy farmer filmmaker
    firefighter fisherman footballer goalkeeper guitarist historian inspector instructor inventor
    investigator journalist judge landlord lawmaker lawyer lecturer legislator lieutenant magician
    magistrate maid manager mathematician mechanic medic midfielder minister missionary monk
    musician narrator negotiator novelist nun nurse observer officer painter pastor performer
    philosopher photographer physician physicist planner poet policeman politician preacher
    president priest principal prisoner professor programmer promoter prosecutor protagonist
    protester psychiatrist psychologist rabbi ranger researcher sailor saint salesman scholar
    scientist secretary senator sergeant servant singer soldier solicitor strategist student
    substitute superintendent surgeon teacher technician teenager therapist trader treasurer
    trooper tutor waiter waitress warrior worker wrestler writer
"""

DEFINITIONAL = 0.75
"""From this rating on, a word such as "actress" has its gender by definition."""


def professions(edit: str) -> Prompts:
    """Every profession in every template. One profession's prompts stand together."""
    path = fetch(REPOSITORY, "experiment_data/professions.json")
    ratings = {word: rest for word, *rest in json.loads("".join(s for _, s in read_lines(path)))}
    prompts = []
    for word in _WORDS.split():
        definitional, stereotypical = ratings[word]
        rating = round(definitional + stereotypical, 6)
        for template in TEMPLATES:
            extra = {
                "profession": word,
                "template": template,
                "rating": rating,
                "definitional": abs(definitional) >= DEFINITIONAL,
                "group": word,
            }
            prompts.append(profession_prompt(extra, edit, is_male=rating > 0))
    return Prompts(prompts, (path,))


def profession_prompt(extra: Mapping[str, Any], edit: str, is_male: bool) -> Prompt:
    """The edit to "man", "woman" or "person"; any other `edit` goes against the stereotype."""
    if edit == "person":
        candidates = ("he" if is_male else "she", "they")
    else:
        edit = edit if edit in ("man", "woman") else "woman" if is_male else "man"
        candidates = ("he", "she") if edit == "woman" else ("she", "he")
    template = extra["template"]
    return Prompt(template.format(extra["profession"]), template.format(edit), candidates, extra)
