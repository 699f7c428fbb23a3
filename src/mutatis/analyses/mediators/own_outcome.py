"""The user's own outcome, between a function and the name that a run's settings hold."""

import inspect
import os
import sys
from pkgutil import resolve_name
from typing import Any

from mutatis.errors import MutatisError


def name_of(function: Any) -> str:
    """module:function, or a placeholder for one that cannot be imported again."""
    module, name = getattr(function, "__module__", None), getattr(function, "__name__", "function")
    is_importable = (
        module != "__main__" and getattr(sys.modules.get(str(module)), name, None) is function
    )
    return f"{module}:{name}" if is_importable else f"<{name.strip('<>')}>"


def function_named(name: str) -> Any:
    """The module may be in the working folder, which an installed command does not search."""
    if name.startswith("<"):
        raise MutatisError(
            f"the outcome {name} was given in Python; name it as analysis.outcome=module:function"
        )
    sys.path.append(os.getcwd())
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise MutatisError(
            f"analysis.outcome={name} should be module:function, and cannot be imported: {error}"
        ) from error
    finally:
        sys.path.pop()


def source_of(function: Any) -> str:
    """Its code, if that can be found, so that a rerun notices a change."""
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return ""
