"""Where configs, data and caches live."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parent
# A wheel carries the configs inside the package; a checkout has them at its top.
CONFIGS = (
    _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"
)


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
