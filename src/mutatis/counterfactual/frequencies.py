"""How often a form is used, from wordfreq."""

from functools import cache, lru_cache


@lru_cache(20_000)
def frequency(form: str, language: str) -> float:
    """0 for an unknown form, and for every form of a language that wordfreq lacks."""
    import wordfreq  # its lists take a moment to load, and most runs need none

    return wordfreq.word_frequency(form, language) if language in _languages() else 0.0


@cache
def _languages() -> set[str]:
    import wordfreq

    return set(wordfreq.available_languages())  # which lists a folder at each call
