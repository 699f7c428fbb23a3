"""Progress, notices and warnings. They go to stderr, so that stdout holds only results."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm.auto import tqdm

from mutatis.errors import MutatisWarning

_is_quiet = ContextVar("is_quiet", default=False)


def notify(message: str) -> None:
    """Tell of a choice that was made. What bears on a result must also be recorded in it."""
    if not _is_quiet.get():
        insist(message)


def insist(message: str) -> None:
    """Even in a quiet run: what long work will cost, or that it is not on the data asked for."""
    tqdm.write(message, file=sys.stderr)


@contextmanager
def quiet(is_quiet: bool = True) -> Iterator[None]:
    token = _is_quiet.set(is_quiet)
    try:
        yield
    finally:
        _is_quiet.reset(token)


def warn(message: str) -> None:
    """Say that a number may not mean what it seems to."""
    warnings.warn(message, MutatisWarning, stacklevel=2)


@contextmanager
def collected_warnings(plain: bool = True) -> Iterator[list[str]]:
    """Show each `warn` once, as a `plain` line or as Python does, and keep it for the results."""
    found: list[str] = []
    with warnings.catch_warnings(action="always", category=MutatisWarning):
        show_other = warnings.showwarning

        def show(message: Warning | str, category: type[Warning], *place: Any) -> None:
            if category is not MutatisWarning:
                show_other(message, category, *place)
            elif str(message) not in found:
                found.append(str(message))
                notify(f"Warning: {message}.") if plain else show_other(message, category, *place)

        warnings.showwarning = show  # type: ignore[assignment]
        yield found


def progress(iterable: Any = None, *, description: str, **options: Any) -> tqdm:
    """A bar with the time left. Quick work shows none, and a log file gets a line now and then."""
    interval = 0.2 if sys.stderr.isatty() else 15.0
    return tqdm(
        iterable, desc=description, delay=1.0, mininterval=interval, maxinterval=60.0, **options
    )
