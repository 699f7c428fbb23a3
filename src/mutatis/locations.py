"""Where data and caches live, as the environment sets it."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return _from_environment("MUTATIS_CACHE") or platformdirs.user_cache_path("mutatis")


def data_folders() -> list[Path]:
    """Where to look for public data. Downloads go to the first folder that can be written."""
    own = _from_environment("MUTATIS_DATA")
    return [*([own] if own else []), cache_folder() / "data"]


def is_offline() -> bool:
    return os.environ.get("MUTATIS_OFFLINE", "").lower() not in ("", "0", "false", "no")


def _from_environment(name: str) -> Path | None:
    value = os.environ.get(name)
    return Path(value).expanduser() if value else None
