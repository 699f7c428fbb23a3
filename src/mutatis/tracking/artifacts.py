"""A probe's file from its artifact's name: from this machine if it was trained here, else W&B."""

import re
import tempfile
from contextlib import suppress
from pathlib import Path

from mutatis.errors import MutatisError
from mutatis.files import atomic_path, write_text
from mutatis.locations import cache_folder
from mutatis.probes.checkpoint import FILE_NAME
from mutatis.tracking.client import credentialed_client, one_line
from mutatis.tracking.naming import short_digest

_NAME = re.compile(r"(?:wandb-artifact://)?((?:[\w.-]+/){0,2}([\w.-]+):[\w.-]+)")
_API_SECONDS = 20


def find_checkpoint(checkpoint: str, entity: str | None, project: str) -> str:
    """A path is returned as it is. A name is [ENTITY/][PROJECT/]NAME:ALIAS."""
    match = _NAME.fullmatch(checkpoint)
    if match is None or Path(checkpoint).exists():
        return checkpoint
    return str(_recall(match[2]) or _download(match[1], entity, project))


def remember(name: str, path: Path) -> None:
    write_text(_folder() / f"{name}.path", str(path.resolve()))


def _recall(name: str) -> Path | None:
    """The name ends in a digest, which tells whether the file is still the same."""
    with suppress(OSError, ValueError, MutatisError):
        path = Path((_folder() / f"{name}.path").read_text(encoding="utf-8"))
        if name.endswith(short_digest(path)):
            return path
    return None


def _download(name: str, entity: str | None, project: str) -> Path:
    try:
        wandb = credentialed_client()
        if wandb is None:
            raise MutatisError("W&B is offline or has no credentials (see `wandb login`)")
        defaults = {"project": project} | ({"entity": entity} if entity else {})
        artifact = wandb.Api(defaults, timeout=_API_SECONDS).artifact(name, type="probe")
        with tempfile.TemporaryDirectory() as scratch_folder:
            fetched = Path(artifact.download(scratch_folder)) / FILE_NAME
            path = _folder() / short_digest(fetched) / FILE_NAME
            with atomic_path(path) as scratch:
                scratch.write_bytes(fetched.read_bytes())
    except Exception as error:
        raise MutatisError(
            f"checkpoint={name} is not on this machine, and cannot be fetched: {one_line(error)}"
        ) from error
    return path


def _folder() -> Path:
    return cache_folder() / "artifacts"
