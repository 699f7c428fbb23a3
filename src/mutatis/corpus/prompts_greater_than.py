"""The greater-than prompts of Hanna et al., as their EAP-IG repository has them."""

from mutatis.corpus.prompts_files import Prompt, Prompts
from mutatis.corpus.sources import fetch
from mutatis.corpus.tables import read_table

_YEARS = [f"{year:02}" for year in range(100)]


def greater_than() -> Prompts:
    """The second candidate is the set of years after the one in the prompt."""
    path, prompts = fetch("EAP-IG", "greater_than_data.csv"), []
    for _, row in read_table(path, ("clean", "corrupted", "label")):
        later = int(row["label"]) + 1
        years = _YEARS[:later], _YEARS[later:]
        prompts.append(Prompt(row["clean"], row["corrupted"], years))
    return Prompts(prompts, (path,))
