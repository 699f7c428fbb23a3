"""The feature cache: vectors of every layer, in immutable memory-mapped shards.

A shard is one safetensors file, written atomically, with a [row, width] tensor for each layer.
Its header names the rows and holds checksums. So there is no index to keep sound: a killed
process loses only its batch, and a damaged shard is dropped and made again.
"""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import xxhash
from filelock import FileLock
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mutatis.errors import MutatisError
from mutatis.files import atomic_path

FORMAT_VERSION = 1
_DAMAGE = (OSError, SafetensorError, KeyError, ValueError, TypeError, IndexError)


class CacheMissError(Exception):
    """Rows that were asked for are absent or damaged."""


class FeatureCache:
    """The vectors of one model, whose fingerprint covers its weights, dtype and tokenizer."""

    def __init__(self, root: Path, fingerprint: str) -> None:
        self.folder = root / f"features-v{FORMAT_VERSION}" / fingerprint
        try:
            (self.folder / "locks").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise MutatisError(
                f"cannot write the cache in {root} ({error.strerror}); set MUTATIS_CACHE"
            ) from error
        self._rows: dict[str, tuple[Path, int]] = {}
        self._shards: set[Path] = set()
        self.refresh()

    def __contains__(self, key: str) -> bool:
        return key in self._rows

    def refresh(self) -> None:
        """Take in the shards that other processes have written."""
        for shard in sorted(set(self.folder.glob("*.safetensors")) - self._shards):
            try:
                with safe_open(shard, "numpy") as stored:
                    header = stored.metadata()
                if _checksum(header["keys"].encode()) != header["keys_checksum"]:
                    raise ValueError("the row names are damaged")
                self._index(shard, json.loads(header["keys"]))
            except _DAMAGE:
                self._discard(shard)

    @contextmanager
    def claim(self, name: str) -> Iterator[None]:
        """Hold a share of the work against other processes. A kill releases it."""
        with FileLock(self.folder / "locks" / name):
            self.refresh()
            yield

    def write(self, keys: Sequence[str], vectors: np.ndarray) -> None:
        """Store `vectors` [layer, row, width]."""
        layers = {str(i): np.ascontiguousarray(layer) for i, layer in enumerate(vectors)}
        names = json.dumps(list(keys))
        header = {name: _checksum(layer) for name, layer in layers.items()}
        header |= {"keys": names, "keys_checksum": _checksum(names.encode())}
        shard = self.folder / f"{uuid.uuid4().hex}.safetensors"
        with atomic_path(shard) as scratch:
            scratch.write_bytes(save(layers, header))
        self._index(shard, keys)

    def read(self, keys: Sequence[str], layer: int) -> np.ndarray:
        """One layer's vectors [key, width]. Only that layer's pages are touched."""
        wanted: dict[Path, list[tuple[int, int]]] = defaultdict(list)
        for place, key in enumerate(keys):
            if key not in self._rows:
                raise CacheMissError
            shard, row = self._rows[key]
            wanted[shard].append((place, row))
        places, parts = [], []
        for shard, rows in wanted.items():
            try:
                with safe_open(shard, "numpy") as stored:
                    vectors = stored.get_tensor(str(layer))
                    if _checksum(vectors) != stored.metadata()[str(layer)]:
                        raise ValueError("the vectors are damaged")
                parts.append(vectors[[row for _, row in rows]])
                places += [place for place, _ in rows]
            except _DAMAGE:
                self._discard(shard)
        if len(places) < len(keys):
            raise CacheMissError
        return np.concatenate(parts)[np.argsort(places)]

    def _index(self, shard: Path, keys: Sequence[str]) -> None:
        self._shards.add(shard)
        self._rows.update((key, (shard, row)) for row, key in enumerate(keys))

    def _discard(self, shard: Path) -> None:
        self._rows = {key: place for key, place in self._rows.items() if place[0] != shard}
        self._shards.add(shard)
        with suppress(OSError):
            shard.unlink()


def _checksum(content: bytes | np.ndarray) -> str:
    return xxhash.xxh3_64_hexdigest(content)  # type: ignore[arg-type]
