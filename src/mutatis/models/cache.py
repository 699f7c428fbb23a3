"""The feature cache: vectors by layer, in immutable memory-mapped shards.

A shard is one safetensors file, written atomically, with a [row, width] tensor for some layers.
Its header names the rows and holds checksums. So there is no index to keep sound: a killed
process loses only its batch, and a damaged shard is dropped and made again.
"""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import xxhash
from filelock import FileLock
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mutatis.errors import MutatisError
from mutatis.files import atomic_path

FORMAT_VERSION = 2
_DAMAGE = (OSError, SafetensorError, KeyError, ValueError, TypeError, IndexError)


class CacheMissError(Exception):
    """Rows that were asked for are absent or damaged."""


class FeatureCache:
    """The vectors of one model, whose identity covers its weights, dtype and tokenizer."""

    def __init__(self, root: Path, identity: str) -> None:
        self.folder = root / f"features-v{FORMAT_VERSION}" / identity
        try:
            (self.folder / "locks").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise MutatisError(
                f"cannot write the cache in {root} ({error.strerror}); set MUTATIS_CACHE"
            ) from error
        # By the layers that a shard holds, and then by key.
        self._rows: dict[frozenset[int], dict[str, tuple[Path, int]]] = defaultdict(dict)
        self._shards: set[Path] = set()
        self.refresh()

    def has(self, key: str, layers: Sequence[int]) -> bool:
        held = (stored for stored, rows in self._rows.items() if key in rows)
        return frozenset[int]().union(*held).issuperset(layers)

    def refresh(self) -> None:
        """Take in the shards that other processes have written."""
        for shard in sorted(set(self.folder.glob("*.safetensors")) - self._shards):
            try:
                with safe_open(shard, "numpy") as stored:
                    header, layers = stored.metadata(), [*map(int, stored.keys())]
                if _checksum(header["keys"].encode()) != header["keys_checksum"]:
                    raise ValueError("the row names are damaged")
                self._index(shard, json.loads(header["keys"]), layers)
            except _DAMAGE:
                self._discard(shard)

    @contextmanager
    def claim(self, name: str) -> Iterator[None]:
        """Hold a share of the work against other processes. A kill releases it."""
        with FileLock(self.folder / "locks" / name):
            self.refresh()
            yield

    def write(self, keys: Sequence[str], vectors: Mapping[int, np.ndarray]) -> None:
        """Store, by layer, `vectors` [row, width]."""
        layers = {str(i): np.ascontiguousarray(layer) for i, layer in vectors.items()}
        names = json.dumps(list(keys))
        header = {name: _checksum(layer) for name, layer in layers.items()}
        header |= {"keys": names, "keys_checksum": _checksum(names.encode())}
        shard = self.folder / f"{uuid.uuid4().hex}.safetensors"
        with atomic_path(shard) as scratch:
            scratch.write_bytes(save(layers, header))
        self._index(shard, keys, list(vectors))

    def read(self, keys: Sequence[str], layer: int) -> np.ndarray:
        """One layer's vectors [key, width]. Only that layer's pages are touched."""
        wanted: dict[Path, list[tuple[int, int]]] = defaultdict(list)
        indexes = [rows for layers, rows in self._rows.items() if layer in layers]
        for place, key in enumerate(keys):
            if not (where := next((rows[key] for rows in indexes if key in rows), None)):
                raise CacheMissError
            wanted[where[0]].append((place, where[1]))
        found, is_whole = np.empty(0), True
        for shard, members in wanted.items():
            try:
                with safe_open(shard, "numpy") as stored:
                    vectors = stored.get_tensor(str(layer))
                    if _checksum(vectors) != stored.metadata()[str(layer)]:
                        raise ValueError("the vectors are damaged")
                if not found.size:
                    found = np.empty((len(keys), vectors.shape[1]), vectors.dtype)
                places, rows = np.array(members).T
                found[places] = vectors[rows]
            except _DAMAGE:
                self._discard(shard)
                is_whole = False
        if not is_whole:
            raise CacheMissError
        return found

    def _index(self, shard: Path, keys: Sequence[str], layers: Sequence[int]) -> None:
        self._shards.add(shard)
        self._rows[frozenset(layers)].update((key, (shard, row)) for row, key in enumerate(keys))

    def _discard(self, shard: Path) -> None:
        for layers, rows in self._rows.items():
            self._rows[layers] = {key: place for key, place in rows.items() if place[0] != shard}
        self._shards.add(shard)
        with suppress(OSError):
            shard.unlink()


def _checksum(content: bytes | np.ndarray) -> str:
    return xxhash.xxh3_64_hexdigest(content)  # type: ignore[arg-type]
