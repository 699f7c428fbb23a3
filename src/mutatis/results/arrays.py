"""Writes a run's arrays as numpy's .npz, without bringing those on disk into memory."""

import mmap
from collections.abc import Mapping
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from mutatis.files import atomic_path

_CHUNK_BYTES = 2**23


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with atomic_path(path) as scratch, ZipFile(scratch, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as stream:
                if _is_mapped(array):
                    _copy_mapped(array, stream)
                else:
                    npy.write_array(stream, np.asanyarray(array), allow_pickle=False)


def _is_mapped(array: np.ndarray) -> bool:
    """Whether it is a whole file's worth of pages that can be dropped and read again."""
    return (
        hasattr(mmap, "MADV_DONTNEED")
        and isinstance(array, np.memmap)
        and isinstance(array.base, mmap.mmap)
        and array.mode == "r"
        and array.flags.c_contiguous
    )


def _copy_mapped(array: np.ndarray, stream: IO[bytes]) -> None:
    """Pages that have been read count as the process's memory until they are given back."""
    npy.write_array_header_1_0(stream, npy.header_data_from_array_1_0(array))
    values, step = array.reshape(-1), _CHUNK_BYTES // array.itemsize
    for start in range(0, len(values), step):
        stream.write(values[start : start + step].tobytes())
        array.base.madvise(mmap.MADV_DONTNEED)  # type: ignore[union-attr]
