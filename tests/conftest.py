import gc
import os
import sys
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Test processes share the cores, and threads that spin while they wait would starve each other.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read when the hub client is imported


def pytest_collection_finish():
    gc.freeze()  # the frameworks' million objects, which every full collection would scan


@pytest.fixture(autouse=True)
def _figures(request, monkeypatch):
    """Rendering is most of a tiny run's time, so its folder gets blank pictures unless `drawn`."""
    if "mutatis.results.folder" in sys.modules and not request.node.get_closest_marker("drawn"):
        monkeypatch.setattr("mutatis.results.writing.images", lambda _: _blank())


@cache
def _blank():
    from matplotlib.figure import Figure

    from mutatis.figures.plot import images

    return images(Figure(figsize=(1, 1)))


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """No test downloads data, reaches W&B, or touches the user's cache and credentials."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("WANDB_", "MUTATIS_"))]:
            patch.delenv(name)
        patch.setenv("MUTATIS_OFFLINE", "1")
        patch.setenv("MUTATIS_CACHE", str(home / "cache"))
        patch.setenv("WANDB_MODE", "offline")
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        patch.setenv("NETRC", str(home / "netrc"))
        for name in ("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR"):
            patch.setenv(name, str(home / name))
        yield


@pytest.fixture(scope="session")
def shared():
    """The public data and reference results, which are read in place."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the reference data in ../shared")
    return folder


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """The folder of a tiny random masked model."""
    from tests.tiny import save_tiny

    return save_tiny("bert", tmp_path_factory.mktemp("models") / "tiny-bert")


@pytest.fixture(scope="session")
def tiny_gpt2(tmp_path_factory):
    """The folder of a tiny random decoder."""
    from tests.tiny import save_tiny

    return save_tiny("gpt2", tmp_path_factory.mktemp("models") / "tiny-gpt2")


@pytest.fixture
def run(tmp_path):
    """Run `mutatis train` or `mutatis evaluate` in this process, and return the run's folder."""
    from mutatis.cli.main import main

    count = 0

    def run_job(command, *settings, wandb="disabled"):
        nonlocal count
        count += 1
        folder = tmp_path / f"run{count}"
        main([command, *map(str, settings), f"output_dir='{folder}'", f"wandb.mode={wandb}"])
        return folder

    return run_job
