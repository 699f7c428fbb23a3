import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from mutatis.mediation.examples import Example, Text
from mutatis.mediation.rows import RowFile
from mutatis.mediation.runner import Runner
from mutatis.mediation.sites import Patches


@pytest.mark.parametrize(("world", "count"), [(2, 1), (3, 7), (3, 29)])
def test_processes_with_no_shared_folder_compute_each_example_once(world, count, monkeypatch):
    here, barrier, posted, computed = threading.local(), threading.Barrier(world), {}, []

    def all_gather_object(shares, share):
        posted[here.rank] = share
        barrier.wait(timeout=60)
        shares[:] = [posted[rank] for rank in range(world)]
        barrier.wait(timeout=60)

    monkeypatch.setattr(torch.distributed, "get_rank", lambda: here.rank)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: world)
    monkeypatch.setattr(torch.distributed, "all_gather_object", all_gather_object)

    class Engine:
        name, shares_examples = "counting", False

        def sweep(self, examples, _):
            numbers = [each.passes[0].original.ids[0] for each in examples]
            computed.extend((number, here.rank) for number in numbers)
            return torch.tensor(numbers)

    texts = [Text.choice([number], 0, 1, 2) for number in range(count)]
    examples = [Example.single(text, text) for text in texts]
    patches = Patches.from_masks("neuron", torch.ones(1, 1, 1))

    def work(rank):
        here.rank = rank
        return Runner(Engine(), distributed=True).sweep(examples, patches, "").tolist()

    with ThreadPoolExecutor(world) as pool:
        assert list(pool.map(work, range(world))) == [list(range(count))] * world
    assert sorted(computed) == [(number, number % world) for number in range(count)]


def test_rows_come_back_in_chunks_and_as_one_array(monkeypatch):
    monkeypatch.setattr("mutatis.mediation.rows._CHUNK_BYTES", 50)
    values, file = np.arange(30.0).reshape(5, 2, 3), RowFile(5, (2, 3))
    for row in (3, 0, 1, 4, 2):
        file[row] = values[row]
    assert [len(chunk) for _, chunk in file.chunks()] == [2, 2, 1]
    np.testing.assert_allclose(file.mean(), values.mean(0))
    mapped = file.mapped()
    del file
    np.testing.assert_array_equal(mapped, values)
