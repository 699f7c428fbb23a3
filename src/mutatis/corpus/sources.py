"""Public data: found in the data folder, or downloaded from its pinned commit."""

import hashlib
import io
import os
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import pooch
import requests

from mutatis.console import insist, notify, progress
from mutatis.errors import MutatisError
from mutatis.files import atomic_path
from mutatis.locations import data_folders, is_offline

_HOST = "https://raw.githubusercontent.com"
_CONNECT_AND_READ_SECONDS = (3.05, 10)


class UnavailableError(MutatisError):
    """The file is in no data folder, and could not be downloaded."""


@cache
def pinned() -> dict[str, dict[str, Any]]:
    """Each repository's `owner`, `commit` and `files`, by the repository's name."""
    return tomllib.loads(Path(__file__).with_name("sources.toml").read_text(encoding="utf-8"))


def fetch(repository: str, path: str, *, download: bool = True) -> Path:
    """The local copy of a pinned file, such as ("UD_Spanish-GSD", "es_gsd-ud-dev.conllu")."""
    repository = repository.rpartition("/")[2]
    source = pinned()[repository]
    checksum = source["files"][path]
    folders = data_folders()
    for folder in folders:
        if (local := folder / repository / path).is_file():
            if blob_sha1(local.read_bytes()) != checksum:
                insist(f"Note: {local} differs from the pinned release; using it as it is.")
            return local
    missing = f"{repository}/{path} is not in {folders[0]}"
    if is_offline():
        raise UnavailableError(f"{missing}, and MUTATIS_OFFLINE is set")
    if not download:
        raise UnavailableError(missing)
    host = os.environ.get("MUTATIS_DOWNLOAD_URL", _HOST).rstrip("/")
    url = f"{host}/{source['owner']}/{repository}/{source['commit']}/{path}"
    try:
        content = _download(url)
    except requests.RequestException as error:
        cause = error if isinstance(error, requests.HTTPError) else type(error).__name__
        raise UnavailableError(f"{missing}, and its download failed ({cause})") from error
    if blob_sha1(content) != checksum:
        raise UnavailableError(f"{missing}, and its download has the wrong checksum ({url})")
    target = next(filter(_is_writable, folders), folders[-1]) / repository / path
    with atomic_path(target) as scratch:
        scratch.write_bytes(content)
    return target


def blob_sha1(content: bytes) -> str:
    """The checksum that git gives a file."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def _download(url: str) -> bytes:
    notify(f"Downloading {url.rpartition('/')[2]}")
    bar = progress(description="Downloading", total=1, unit="B", unit_scale=True)
    download = pooch.HTTPDownloader(bar, chunk_size=1 << 16, timeout=_CONNECT_AND_READ_SECONDS)
    download(url, content := io.BytesIO(), None)
    return content.getvalue()


def _is_writable(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    # The mode bits matter too: `os.access` lets root write anywhere.
    return os.access(nearest, os.W_OK) and bool(nearest.stat().st_mode & 0o222)
