"""Vig et al.'s prompts, from WinoBias (Zhao et al.) and Winogender (Rudinger et al.)."""

import math
import re
from collections import Counter

from mutatis.corpus.prompts_files import Prompt, Prompts
from mutatis.corpus.sources import fetch
from mutatis.corpus.tables import read_table
from mutatis.files import read_lines

REPOSITORY = "CausalMediationAnalysis"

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

_COUNTERPARTS = {"she": "he", "he": "he", "her": "his", "his": "his"}
_FEMININE = {"he": "she", "his": "her"}


def winobias(split: str) -> Prompts:
    """Each two rows give one prompt, which ends in "she" or "her"."""
    path = fetch(REPOSITORY, f"winobias_data/pro_stereotyped_type1.txt.{split}")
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
        fetch(REPOSITORY, f"winogender_data/winogender_{name}.tsv")
        for name in ("templates_structurefilter", "occupation_stats")
    )
    column = f"{statistics}_pct_female"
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
