import threading

import pytest
import wandb

from mutatis.tracking.runs import Tracker
from tests.tracking.standin import StandIn


@pytest.fixture(autouse=True)
def _fresh_client(monkeypatch):
    """The client reads the environment once, so each test gets a new one."""
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:1")
    monkeypatch.setattr(Tracker, "unreachable", set())
    wandb.teardown()
    yield
    wandb.teardown()


@pytest.fixture
def small(tiny_bert):
    """The settings of a job that takes a moment."""
    return ["corpus=sample", f"model.name={tiny_bert}", "max_pairs=30"]


@pytest.fixture
def server(monkeypatch):
    """A stand-in for W&B, with this process logged in to it."""
    with StandIn() as standin:
        threading.Thread(target=standin.serve_forever, args=(0.05,), daemon=True).start()
        monkeypatch.setenv("WANDB_BASE_URL", standin.url)
        monkeypatch.setenv("WANDB_API_KEY", "k" * 40)
        monkeypatch.delenv("WANDB_MODE")
        yield standin
        wandb.teardown()
        standin.shutdown()
