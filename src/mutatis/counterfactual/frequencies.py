"""How often a form is used, from wordfreq."""

from collections.abc import Mapping
from functools import cache, lru_cache

RAREST = 1e-8  # of the frequencies that wordfreq lists


@lru_cache(20_000)
def frequency(form: str, language: str) -> float:
    """0 for an unknown form. A compound counts as its rarest part."""
    listed = _frequencies(language)
    return min(listed.get(part, 0.0) for part in form.casefold().split("-"))


def has_frequencies(language: str) -> bool:
    return bool(_frequencies(language))


@cache
def _frequencies(language: str) -> Mapping[str, float]:
    import wordfreq  # its lists take a moment to load, and some runs need none

    is_known = language in wordfreq.available_languages()
    return wordfreq.get_frequency_dict(language) if is_known else {}
