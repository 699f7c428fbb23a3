"""How often a form is used, from wordfreq."""

from functools import lru_cache


@lru_cache(20_000)
def frequency(form: str, language: str) -> float:
    """0 for an unknown form, and for every form of a language that wordfreq lacks."""
    import wordfreq  # its lists take a moment to load, and most runs need none

    is_known = language in wordfreq.available_languages()
    return wordfreq.word_frequency(form, language) if is_known else 0.0
