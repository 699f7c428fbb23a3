"""One folder a language: a bundled one by its `code`, or a user's own by its path."""

import runpy
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from pathlib import Path

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.misspelt import unknown
from mutatis.counterfactual.persons import PERSON_SECTIONS
from mutatis.counterfactual.rules import forms, references, syntax  # noqa: F401  (their terms)
from mutatis.counterfactual.tables import bundled_sections, read_sections, read_toml
from mutatis.errors import MutatisError

_PACKAGE = Path(__file__).parents[1]


@cache
def available_languages() -> dict[str, Path]:
    paths = sorted(Path(__file__).parent.glob("*/language.toml"))
    return {read_toml(path)["code"]: path.parent for path in paths}


def load_language(
    code: str | Path, lexicon: Path | str | None = None, strict: bool = False
) -> Language:
    """The language's rules, with the person nouns of a user's `lexicon` file added."""
    if code in available_languages():
        language = (_load if lexicon else _shared)(available_languages()[str(code)], strict)
    elif (folder := Path(code).expanduser()).joinpath("language.toml").is_file():
        try:
            language = _load(folder, strict)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise MutatisError(f"cannot read the language in {folder}: {error!r}") from error
        _check_sections(folder, language)
    else:
        known = ", ".join(sorted(available_languages()))
        raise MutatisError(
            f"unknown language {str(code)!r}; choose from {known}, or a folder with a language.toml"
        )
    if lexicon is not None:
        language.persons.extend(Path(lexicon))
    return language


def _check_sections(folder: Path, language: Language) -> None:
    """Refuse a heading that nothing reads, where it is nearly one that something does."""
    lists = bundled_sections() | language.rules.used_lists
    readers = {
        "grammar.txt": lists,
        "paradigms.txt": lists | {"nouns"},
        "inflection.txt": {"plurals", "feminines", "verbs"},
        "persons.txt": set(PERSON_SECTIONS),
        "expressions.txt": set(language.features),
    }
    code = folder / "rules.py"
    own_code = code.read_text("utf-8") if code.is_file() else ""
    for name, known in readers.items():
        sections = read_sections([folder], name).keys()
        for section in sections - known:
            if section not in own_code and get_close_matches(section, known - sections, cutoff=0.8):
                raise MutatisError(f"{folder / name}: {unknown(section, 'section', known)}")


def _load(folder: Path, strict: bool) -> Language:
    """Each folder's Python may add terms, and a subclass of the Language before it."""
    folders = [folder]
    bases = available_languages() | {"romance": _PACKAGE / "romance"}
    while base := read_toml(folders[0] / "language.toml").get("extends"):
        if base not in bases:
            raise MutatisError(f"{folder}: extends must be one of {', '.join(bases)}, not {base!r}")
        folders.insert(0, bases[base])
    if folders[0] not in bases.values():
        folders.insert(0, _PACKAGE / "annotated")
    kind = Language
    for each in folders:
        names: dict[str, object] = {}
        if each in bases.values():
            module = ".".join(each.relative_to(_PACKAGE).parts)
            names = vars(import_module(f"mutatis.counterfactual.{module}"))
        elif (each / "rules.py").is_file():
            names = runpy.run_path(str(each / "rules.py"))
        kinds = [x for x in names.values() if isinstance(x, type) and issubclass(x, kind)]
        kind = max(kinds, key=lambda subclass: len(subclass.__mro__), default=kind)
    return kind(*folders, strict=strict)


_shared = cache(_load)
