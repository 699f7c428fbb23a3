"""An array too large for memory, written and read a few rows at a time."""

import math
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path

import numpy as np

_CHUNK_BYTES = 2**23


class RowFile:
    """Float32 rows in a nameless file, which goes when nothing refers to it."""

    def __init__(self, rows: int, shape: tuple[int, ...], folder: Path | None = None) -> None:
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
        self.rows, self.shape = rows, shape
        self._row_bytes = 4 * math.prod(shape)
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (it outlives this call)
        weakref.finalize(self, self._file.close)

    def __setitem__(self, row: int, values: np.ndarray) -> None:
        self._file.seek(row * self._row_bytes)
        self._file.write(values.astype(np.float32).reshape(self.shape).tobytes())

    def read(self, start: int, count: int = 1) -> np.ndarray:
        self._file.seek(start * self._row_bytes)
        content = bytearray(self._file.read(count * self._row_bytes))
        return np.frombuffer(content, np.float32).reshape(-1, *self.shape)

    def chunks(self) -> Iterator[tuple[slice, np.ndarray]]:
        step = max(1, _CHUNK_BYTES // self._row_bytes)
        for start in range(0, self.rows, step):
            yield slice(start, start + step), self.read(start, step)

    def mean(self) -> np.ndarray:
        return (
            sum((chunk.sum(0, dtype=float) for _, chunk in self.chunks()), np.zeros(1)) / self.rows
        )

    def mapped(self) -> np.ndarray:
        self._file.flush()
        return np.memmap(self._file, np.float32, "r", shape=(self.rows, *self.shape))
