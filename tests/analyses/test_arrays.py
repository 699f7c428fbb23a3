import sys
from pathlib import Path

import numpy as np
import pytest

from mutatis.mediation.sweeps.rows import RowFile
from mutatis.results.arrays import write_arrays


def test_numpy_reads_back_what_was_written(tmp_path, monkeypatch):
    monkeypatch.setattr("mutatis.results.arrays._CHUNK_BYTES", 28)
    values, file = np.arange(30, dtype=np.float32).reshape(5, 2, 3), RowFile(5, (2, 3))
    for row, each in enumerate(values):
        file[row] = each
    edited = np.memmap(tmp_path / "raw", np.float32, "w+", shape=(3,))
    edited[:] = 1, 2, 3
    arrays = {
        "mapped": file.mapped(),
        "part": file.mapped()[1:, 0],
        "edited": edited,
        "turned": values.T,
        "flags": values > 7,
        "words": np.array(["año", "b"]),
        "number": np.float64(2),
    }
    write_arrays(tmp_path / "a.npz", arrays)
    with np.load(tmp_path / "a.npz") as found:
        assert list(found) == list(arrays)
        np.testing.assert_array_equal(found["mapped"], values, strict=True)
        for name, array in arrays.items():
            np.testing.assert_array_equal(found[name], array, strict=True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_array_on_disk_stays_out_of_memory(tmp_path):
    def resident_file_kb():
        lines = Path("/proc/self/status").read_text().splitlines()
        return sum(int(line.split()[1]) for line in lines if line.startswith(("RssFile", "RssSh")))

    file = RowFile(32, (2**18,), tmp_path)
    for row in range(32):
        file[row] = np.ones(2**18)
    mapped, before = file.mapped(), resident_file_kb()
    write_arrays(tmp_path / "a.npz", {"nie": mapped})
    assert resident_file_kb() - before < 8_000
    assert mapped.sum() == 2**23
    assert resident_file_kb() - before > 24_000  # reading it the plain way does show
