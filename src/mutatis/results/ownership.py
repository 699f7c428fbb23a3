"""A run replaces only what an earlier run wrote, and does so whole or not at all.

New files are written to a scratch folder, and one rename to `.staged` makes them the run. They are
then moved into place. If a kill cuts that short, the next reader or writer finishes the move.
"""

import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mutatis.errors import MutatisError

ALWAYS_WRITTEN = ("run.json", "status.json", "metrics.json", "provenance.json", "config.yaml")
STAGED = ".staged"
_LAST = ("metrics.json", "run.json")  # without these, no reader takes the folder for a run


class OccupiedError(MutatisError):
    """The folder has something that a run must not replace."""

    def __init__(self, message: str, has_run: bool = False) -> None:
        super().__init__(message)
        self.has_run = has_run


def require_free(folder: Path, names: Iterable[str], inputs: Iterable[str] = ()) -> None:
    """Refuse if writing `names`, and removing the earlier run, would cost a file."""
    settle(folder)
    own, read = _own_files(folder), {Path(path).resolve() for path in inputs}
    for name in dict.fromkeys([*names, *own]):
        if (path := folder / name).resolve() in read:
            raise OccupiedError(f"the run would replace its own input {path}; use another folder")
        if name not in own and os.path.lexists(path):
            raise OccupiedError(f"no run wrote {path}, so none may replace it; use another folder")


@contextmanager
def replacing(folder: Path, inputs: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a scratch folder whose files become the run, if the block finishes."""
    scratch = folder / f".{uuid.uuid4().hex}.part"
    try:
        for abandoned in folder.glob(f".{'[0-9a-f]' * 32}.part"):
            shutil.rmtree(abandoned, ignore_errors=True)
        scratch.mkdir(parents=True)
        yield scratch
        try:
            require_free(folder, _files(scratch), inputs)
        except OccupiedError as error:
            kept = scratch.rename(folder / f"run-{scratch.name[1:9]}")
            raise OccupiedError(f"{error}. The results are in {kept}", has_run=True) from None
        stale = sorted(set(_own_files(folder)) - set(_files(scratch)))
        (scratch / ".stale").write_text(json.dumps([*_LAST[::-1], *stale]))
        scratch.rename(folder / STAGED)
    except OSError as error:
        raise MutatisError(f"cannot write in {folder}: {error.strerror or error}") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        settle(folder)


def settle(folder: Path) -> None:
    """Move a staged run into place. Each step may be repeated."""
    if not os.path.isdir(staged := folder / STAGED):
        return
    try:
        if (stale := staged / ".stale").exists():
            for name in json.loads(stale.read_text()):
                if (folder / name).parent.resolve().is_relative_to(folder.resolve()):
                    (folder / name).unlink(missing_ok=True)
            stale.unlink()
        for name in sorted(_files(staged), key=lambda name: (name in _LAST, name)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            os.replace(staged / name, folder / name)
        shutil.rmtree(staged)
    except OSError as error:
        raise MutatisError(f"cannot move {staged} into place: {error.strerror}") from error


def _files(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]


def _own_files(folder: Path) -> list[str]:
    """What an earlier run wrote here."""
    names = []
    for name, key in (("run.json", "labels"), ("status.json", "state")):
        with suppress(OSError, ValueError, TypeError, AttributeError):
            record = json.loads((folder / name).read_bytes())
            if {"version", "command", key} <= record.keys():
                names += [name, *map(str, record.get("files", ()))]
    return names
