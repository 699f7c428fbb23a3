"""Messages for names that a language's files get wrong."""

from collections.abc import Iterable
from difflib import get_close_matches


def unknown(name: object, kind: str, known: Iterable[str]) -> str:
    """The message for a wrong name, with the nearest right one."""
    by_lower_case = {each.lower(): each for each in sorted(known)}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0)
    advice = f"; the nearest is {by_lower_case[nearest[0]]!r}" if nearest else ""
    return f"{name!r} is no {kind}{advice}"
