"""Progress and notices. They go to stderr, so that stdout holds only results."""

import sys
from typing import Any

from tqdm.auto import tqdm


def notify(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def progress(iterable: Any = None, *, description: str, **options: Any) -> tqdm:
    """A bar with the time left. Quick work shows none, and a log file gets a line now and then."""
    interval = 0.2 if sys.stderr.isatty() else 15.0
    return tqdm(
        iterable, desc=description, delay=1.0, mininterval=interval, maxinterval=60.0, **options
    )
