import pytest

from mutatis.corpus.pair_files import write_pairs
from tests.agreement.planted import planted_model, toy_pairs


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("toy") / "pairs.jsonl"
    write_pairs(path, list(toy_pairs()))
    return path


@pytest.fixture(scope="session", params=["bert", "gpt2"])
def planted(request, tmp_path_factory, toy_corpus):
    """The settings that run a planted model on the toy language."""
    folder, model = tmp_path_factory.mktemp("planted"), planted_model(request.param)
    model.network.save_pretrained(folder)
    model.tokenizer.save_pretrained(folder)
    return f"model.name='{folder}'", f"corpus.path='{toy_corpus}'"
