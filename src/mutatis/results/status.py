"""Whether a folder's latest job finished. A failed one leaves the earlier run's results whole."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from mutatis.errors import MutatisError
from mutatis.files import write_text
from mutatis.results.ownership import OccupiedError, require_free

FORMAT_VERSION = 2


def write_status(
    folder: Path, state: Literal["running", "finished", "failed"], command: str, error: str = ""
) -> None:
    status = {"version": FORMAT_VERSION, "state": state, "command": command, "error": error}
    write_text(folder / "status.json", json.dumps(status, indent=2) + "\n")


@contextmanager
def recording_failure(folder: Path, command: str) -> Iterator[None]:
    """Once the results are in the folder, the job has finished, whatever happens to its upload."""
    earlier = _stamp(folder)
    try:
        yield
    except BaseException as error:
        cause = "interrupted" if isinstance(error, KeyboardInterrupt) else str(error)
        is_refusal = isinstance(error, OccupiedError) and not error.has_run
        with suppress(MutatisError):  # the first error is the one to show
            if not is_refusal and _stamp(folder) == earlier:
                require_free(folder, ["status.json"])
                write_status(folder, "failed", command, cause or type(error).__name__)
        raise


def _stamp(folder: Path) -> int | None:
    return (folder / "run.json").stat().st_ino if os.path.isfile(folder / "run.json") else None
