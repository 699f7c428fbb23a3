import numpy as np

from mutatis.mediation.sweeps.rows import RowFile


def test_rows_come_back_in_chunks_and_as_one_array(monkeypatch):
    monkeypatch.setattr("mutatis.mediation.sweeps.rows._CHUNK_BYTES", 50)
    values, file = np.arange(30.0).reshape(5, 2, 3), RowFile(5, (2, 3))
    for row in (3, 0, 1, 4, 2):
        file[row] = values[row]
    assert [len(chunk) for _, chunk in file.chunks()] == [2, 2, 1]
    np.testing.assert_allclose(file.mean(), values.mean(0))
    mapped = file.mapped()
    del file
    np.testing.assert_array_equal(mapped, values)
