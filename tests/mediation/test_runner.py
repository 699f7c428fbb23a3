import numpy as np
import pytest

from mutatis.mediation.engines import choose_engine
from mutatis.mediation.sweeps.heads import head_patches
from mutatis.mediation.sweeps.rows import RowFile
from mutatis.mediation.sweeps.runner import Runner
from tests.mediation.models import build, example_for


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


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_a_long_sweep_states_the_cost_of_what_is_left(engine, tmp_path, monkeypatch, capsys):
    model, tokens = build("gpt2", num_hidden_layers=12), []
    runner, example = Runner(choose_engine(model, engine), tmp_path), example_for(model)
    plan = runner.plan([example, example.reversed()], head_patches(model, "head_output"))
    monkeypatch.setattr("mutatis.mediation.sweeps.runner.LARGE_OPERATIONS", 0)
    for block in model.network.transformer.h:
        forward = block.mlp.forward
        block.mlp.forward = lambda x, f=forward: tokens.append(x[..., 0].numel() / 12) or f(x)
    runner.compute(plan[0])
    assert plan[0].cost(plan[0].examples) == pytest.approx(sum(tokens), rel=0.4)

    runner.announce(plan)
    said = capsys.readouterr().err
    assert all(each in said for each in ("min on cpu", "256 MB", "1 of its 2 batches"))
    runner.compute(plan[1])
    runner.announce(plan)
    assert not capsys.readouterr().err
