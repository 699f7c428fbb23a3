import pytest

from mutatis.mediation.tasks import writing


@pytest.fixture(autouse=True)
def _short_xlnet_padding(monkeypatch):
    """The tiny tokenizer spells the real text in hundreds of tokens."""
    monkeypatch.setattr(writing, "XLNET_PADDING", "Era de noche.")


@pytest.fixture
def public_data(shared, monkeypatch):
    monkeypatch.setenv("MUTATIS_DATA", str(shared / "data"))
