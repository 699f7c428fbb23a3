"""One package a language. Each defines a subclass of Language, and is found by its `code`."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

from mutatis.counterfactual.language import Language
from mutatis.errors import MutatisError


@cache
def available_languages() -> dict[str, type[Language]]:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return {language.code: language for language in Language.__subclasses__()}


def load_language(code: str, lexicon: Path | str | None = None) -> Language:
    """The language's rules, with the person nouns of a user's `lexicon` file added."""
    if code not in available_languages():
        known = ", ".join(sorted(available_languages()))
        raise MutatisError(f"unknown language {code!r}; choose from {known}")
    if lexicon is None:
        return _shared(code)
    language = available_languages()[code]()
    language.persons.extend(Path(lexicon))
    return language


@cache
def _shared(code: str) -> Language:
    return available_languages()[code]()
