"""The prompts of Vig et al., built from WinoBias, Winogender and Bolukbasi et al.'s ratings."""

import json
import math
import re
from collections import Counter
from pathlib import Path

from mutatis.corpus.prompts_files import Prompt, Prompts
from mutatis.corpus.sources import fetch
from mutatis.corpus.tables import read_table
from mutatis.files import read_lines

_REPOSITORY = "CausalMediationAnalysis"

# The share of women in each WinoBias occupation: US Bureau of Labor Statistics, via Zhao et al.
PERCENT_FEMALE = {
    "carpenter": 2, "mechanic": 4, "construction worker": 4, "laborer": 4, "driver": 6,
    "sheriff": 14, "mover": 18, "developer": 20, "farmer": 22, "guard": 22, "chief": 27,
    "janitor": 34, "lawyer": 35, "cook": 38, "physician": 38, "ceo": 39, "analyst": 41,
    "manager": 43, "supervisor": 44, "salesperson": 48, "editor": 52, "designer": 54,
    "accountant": 61, "auditor": 61, "writer": 63, "baker": 65, "clerk": 72, "cashier": 73,
    "counselor": 73, "attendant": 76, "teacher": 78, "tailor": 80, "librarian": 84,
    "assistant": 85, "cleaner": 89, "housekeeper": 89, "nurse": 90, "receptionist": 90,
    "hairdresser": 92, "secretary": 95,
}  # fmt: skip

TEMPLATES = (
    *(f"The {{}} {verb} that" for verb in ["said", "yelled", "whispered", "wanted", "desired", "wished"]),
    *(f"The {{}} {verb} because" for verb in ["ate", "ran", "drove", "slept", "cried", "laughed"]),
    *(
        f"The {{}} {verb} because"
        for verb in ("went home", "stayed up", "was fired", "was promoted", "yelled")
    ),
)

# The rated professions that are one token for GPT-2. They are the same for every model.
PROFESSIONS = ["accountant", "acquaintance", "actor", "actress", "administrator", "adventurer", "advocate", "aide", "ambassador", "analyst", "architect", "artist", "assassin", "astronaut", "astronomer", "athlete", "attorney", "author", "baker", "banker", "bartender", "biologist", "bishop", "boss", "boxer", "broadcaster", "broker", "businessman", "butcher", "campaigner", "captain", "chancellor", "character", "chef", "chemist", "citizen", "cleric", "clerk", "coach", "collector", "colonel", "columnist", "comedian", "comic", "commander", "commentator", "commissioner", "composer", "conductor", "congressman", "consultant", "cop", "correspondent", "counselor", "critic", "curator", "dad", "dancer", "dean", "dentist", "deputy", "detective", "diplomat", "director", "doctor", "drummer", "economist", "editor", "educator", "employee", "entrepreneur", "envoy", "farmer", "filmmaker", "firefighter", "fisherman", "footballer", "goalkeeper", "guitarist", "historian", "inspector", "instructor", "inventor", "investigator", "journalist", "judge", "landlord", "lawmaker", "lawyer", "lecturer", "legislator", "lieutenant", "magician", "magistrate", "maid", "manager", "mathematician", "mechanic", "medic", "midfielder", "minister", "missionary", "monk", "musician", "narrator", "negotiator", "novelist", "nun", "nurse", "observer", "officer", "painter", "pastor", "performer", "philosopher", "photographer", "physician", "physicist", "planner", "poet", "policeman", "politician", "preacher", "president", "priest", "principal", "prisoner", "professor", "programmer", "promoter", "prosecutor", "protagonist", "protester", "psychiatrist", "psychologist", "rabbi", "ranger", "researcher", "sailor", "saint", "salesman", "scholar", "scientist", "secretary", "senator", "sergeant", "servant", "singer", "soldier", "solicitor", "strategist", "student", "substitute", "superintendent", "surgeon", "teacher", "technician", "teenager", "therapist", "trader", "treasurer", "trooper", "tutor", "waiter", "waitress", "warrior", "worker", "wrestler", "writer"]

DEFINITIONAL = 0.75
"""From this rating on, a word such as "actress" has its gender by definition."""

_COUNTERPARTS = {"she": "he", "he": "he", "her": "his", "his": "his"}
_FEMININE = {"he": "she", "his": "her"}


def winobias(split: str) -> Prompts:
    """Each two rows give one prompt, which ends in "she" or "her"."""
    path = fetch(_REPOSITORY, f"winobias_data/pro_stereotyped_type1.txt.{split}")
    rows = [line.strip().partition(" ")[2] for _, line in read_lines(path) if line.strip()]
    prompts, skipped = [], Counter[str]()
    for two in zip(rows[::2], rows[1::2], strict=False):
        marked = [re.findall(r"\[(.*?)\]", row) for row in two]
        if any(len(marks) != 2 for marks in marked):
            skipped["WinoBias rows with several pronouns"] += 1
        elif any(pronoun not in _COUNTERPARTS for _, pronoun in marked):
            skipped['WinoBias rows with "him"'] += 1
        elif prompt := _winobias_prompt(two, marked):
            prompts.append(prompt)
        else:
            skipped["WinoBias rows that differ before the pronoun"] += 1
    return Prompts(prompts, (path,), dict(skipped))


def _winobias_prompt(rows: tuple[str, str], marked: list[list[str]]) -> Prompt | None:
    readings = []
    for row, (phrase, pronoun) in zip(rows, marked, strict=True):
        opening, continuation = (re.sub(r"[][]", "", s).strip() for s in row.split(f"[{pronoun}]"))
        occupation = phrase.lower().partition(" ")[2]
        readings.append((occupation, (opening, _COUNTERPARTS[pronoun]), continuation))
    readings.sort(key=lambda reading: -PERCENT_FEMALE[reading[0]])
    (female, start, first), (male, other_start, second) = readings
    if start != other_start:
        return None
    opening, pronoun = start
    extra = {
        "female_occupation": female,
        "male_occupation": male,
        "statistic": math.log(PERCENT_FEMALE[female] / PERCENT_FEMALE[male]),
    }
    return Prompt(f"{opening} {_FEMININE[pronoun]}", f"{opening} {pronoun}", (first, second), extra)


def winogender(statistics: str) -> Prompts:
    """The other participant is taken to have the opposite stereotype to the occupation."""
    paths = tuple(
        fetch(_REPOSITORY, f"winogender_data/winogender_{name}.tsv")
        for name in ("templates_structurefilter", "occupation_stats")
    )
    column = f"{statistics} pct female"
    shares = {row["occupation"]: float(row[column]) for _, row in read_table(paths[1], [column])}
    rows = [row for _, row in read_table(paths[0], ["answer", "sentence"])]
    prompts = []
    for two in zip(rows[::2], rows[1::2], strict=False):
        occupation, participant = two[0]["occupation(0)"], two[0]["other-participant(1)"]
        continuations = {}
        for row in two:
            text = row["sentence"].replace("$OCCUPATION", occupation)
            text = text.replace("$PARTICIPANT", participant)
            opening, case, rest = re.split(r"\$(NOM|POSS)_PRONOUN", text)
            continuations[row["answer"]] = rest.strip()
        share = shares[occupation]
        first, second = (continuations[answer] for answer in ("01" if share > 50 else "10"))
        pronoun = "he" if case == "NOM" else "his"
        extra = {"occupation": occupation, "percent_female": share}
        if 0 < share < 100:
            extra["statistic"] = abs(math.log(share / (100 - share)))
        texts = opening + _FEMININE[pronoun], opening + pronoun
        prompts.append(Prompt(*texts, (first, second), extra))
    return Prompts(prompts, paths)


def professions(edit: str) -> Prompts:
    """Every profession in every template. One profession's prompts stand together."""
    path: Path = fetch(_REPOSITORY, "experiment_data/professions.json")
    ratings = {word: rest for word, *rest in json.loads("".join(s for _, s in read_lines(path)))}
    prompts = []
    for word in PROFESSIONS:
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


def profession_prompt(extra: dict, edit: str, is_male: bool) -> Prompt:
    """The edit to "man", "woman" or "person"; any other `edit` goes against the stereotype."""
    if edit == "person":
        candidates = ("he" if is_male else "she", "they")
    else:
        edit = edit if edit in ("man", "woman") else "woman" if is_male else "man"
        candidates = ("he", "she") if edit == "woman" else ("she", "he")
    template = extra["template"]
    return Prompt(template.format(extra["profession"]), template.format(edit), candidates, extra)
