"""Progress, notices and warnings. They go to stderr, so that stdout holds only results."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm.auto import tqdm

from mutatis.errors import MutatisWarning


def notify(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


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
