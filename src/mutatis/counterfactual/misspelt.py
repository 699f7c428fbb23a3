"""Messages for names that a language's files get wrong."""

from collections.abc import Iterable
from difflib import SequenceMatcher


def unknown(name: object, kind: str, known: Iterable[str]) -> str:
    """The message for a wrong name, with the nearest right one."""
    likeness = {each: _likeness(str(name), each) for each in sorted(known)}
    nearest = max(likeness, key=lambda each: likeness[each], default=None)
    advice = f"; the nearest is {nearest!r}" if nearest else ""
    return f"{name!r} is no {kind}{advice}"


def _likeness(written: str, name: str) -> tuple[float, float]:
    """Capitals only break a tie."""
    in_lower_case = SequenceMatcher(None, written.lower(), name.lower())
    return in_lower_case.ratio(), SequenceMatcher(None, written, name).ratio()
