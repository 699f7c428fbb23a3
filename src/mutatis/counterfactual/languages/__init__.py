"""One folder a language: a bundled one by its `code`, or a user's own by its path."""

import pkgutil
import runpy
from functools import cache
from importlib import import_module
from pathlib import Path

from mutatis.counterfactual import rules
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.tables import read_toml
from mutatis.errors import MutatisError


@cache
def available_languages() -> dict[str, Path]:
    paths = sorted(Path(__file__).parent.glob("*/language.toml"))
    return {read_toml(path)["code"]: path.parent for path in paths}


def load_language(
    code: str | Path, lexicon: Path | str | None = None, strict: bool = False
) -> Language:
    """The language's rules, with the person nouns of a user's `lexicon` file added."""
    if code in available_languages():
        language = (_bundled if lexicon else _shared)(str(code), strict)
    elif (folder := Path(code).expanduser()).joinpath("language.toml").is_file():
        try:
            language = _own(folder, strict)
        except (ValueError, LookupError, TypeError) as error:
            raise MutatisError(f"cannot read the language in {folder}: {error!r}") from error
    else:
        known = ", ".join(sorted(available_languages()))
        raise MutatisError(
            f"unknown language {str(code)!r}; choose from {known}, or a folder with a language.toml"
        )
    if lexicon is not None:
        language.persons.extend(Path(lexicon))
    return language


def _bundled(code: str, strict: bool) -> Language:
    folder = available_languages()[code]
    return _class_in(vars(_imported(f"{__name__}.{folder.name}")), Language)(folder, strict=strict)


_shared = cache(_bundled)


def _own(folder: Path, strict: bool) -> Language:
    """With `extends`, it adds to a bundled language. Its rules.py may add rules, or a subclass."""
    _imported(rules.__name__)
    folders, kind = [folder], Language
    if base := read_toml(folder / "language.toml").get("extends"):
        folders, kind = [available_languages()[base], folder], type(_shared(base, False))
    if (folder / "rules.py").is_file():
        kind = _class_in(runpy.run_path(str(folder / "rules.py")), kind)
    language = kind(*folders, strict=strict)
    listed = {name for lists in language.rules.values() for each in lists.values() for name in each}
    if unknown := sorted(listed - rules.FUNCTIONS.keys()):
        raise MutatisError(f"{folder / 'language.toml'} lists no known rule: {', '.join(unknown)}")
    return language


def _imported(package: str) -> object:
    """With its modules and the shared rules, since importing a rule is what makes it known."""
    for each in (rules, module := import_module(package)):
        for found in pkgutil.iter_modules(each.__path__):
            import_module(f"{each.__name__}.{found.name}")
    return module


def _class_in(names: dict[str, object], base: type[Language]) -> type[Language]:
    kinds = [each for each in names.values() if isinstance(each, type) and issubclass(each, base)]
    return max(kinds, key=lambda kind: len(kind.__mro__), default=base)
