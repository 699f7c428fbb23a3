import shutil
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mutatis.corpus.pair_files import write_pairs
from mutatis.data.corpora import SAMPLE, CorpusSpec
from mutatis.data.splits import load_splits
from mutatis.errors import MutatisError, MutatisWarning
from tests.pairs import gender_pair, many_pairs


def texts(pairs):
    return {text for pair in pairs for text in pair.texts}


def own(folder, pairs):
    write_pairs(folder / "pairs.jsonl", pairs)
    return CorpusSpec(path=str(folder / "pairs.jsonl"))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    rows=st.lists(st.tuples(st.integers(0, 20), st.booleans()), min_size=1, max_size=60),
    cap=st.none() | st.integers(1, 20),
    seed=st.integers(0, 9),
)
def test_no_text_is_in_two_splits_and_every_pair_is_counted(tmp_path_factory, rows, cap, seed):
    # One row's original is often another's counterfactual.
    pairs = [gender_pair(f"vio {n}.", masculine=m, sent_id=str(i)) for i, (n, m) in enumerate(rows)]
    splits = load_splits(own(tmp_path_factory.mktemp("own"), pairs), "gender", cap, 0.25, seed)
    for a, b in combinations(splits.parts.values(), 2):
        assert not texts(a) & texts(b)
    sizes = [len(part) for part in splits.parts.values()]
    assert max(sizes) <= (cap or len(pairs))
    assert sum(sizes) + sum(splits.skipped["splits"].values()) == len(pairs)


def test_a_cap_is_seeded_nested_and_announced(tmp_path, capsys):
    corpus = own(tmp_path, many_pairs(200))
    small, large = (load_splits(corpus, "gender", cap) for cap in (20, 60))
    assert len(small.train) == 20
    assert texts(small.train) < texts(large.train)
    assert small.train == load_splits(corpus, "gender", 20).train
    assert small.train != load_splits(corpus, "gender", 20, seed=1).train
    assert "max_pairs=20 keeps 20 train" in capsys.readouterr().err


def test_a_sentence_in_both_files_is_only_tested(tmp_path):
    sentences = SAMPLE.read_text(encoding="utf-8").split("\n\n")
    shutil.copy(SAMPLE, tmp_path / "es-ud-train.conllu")
    (tmp_path / "es-ud-test.conllu").write_text("\n\n".join(sentences[:40]), encoding="utf-8")
    splits = load_splits(CorpusSpec(path=str(tmp_path)), "gender")
    assert not texts(splits.train) & texts(splits.test)
    assert splits.skipped["splits"]["also in the test set"] == len(splits.test) > 20


def test_damaged_stored_pairs_are_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("MUTATIS_CACHE", str(tmp_path))
    first = load_splits(CorpusSpec("sample"), "number")
    assert load_splits(CorpusSpec("sample"), "number") == first
    (stored,) = tmp_path.glob("pairs/*.jsonl")
    stored.write_bytes(b"".join(stored.read_bytes().splitlines(keepends=True)[:5]))
    assert load_splits(CorpusSpec("sample"), "number") == first


def test_a_pairs_file_of_the_other_feature_is_refused(tmp_path):
    with pytest.raises(MutatisError, match="set feature=gender"):
        load_splits(own(tmp_path, many_pairs(9)), "number")


def test_a_missing_training_file_is_reported(shared, monkeypatch):
    monkeypatch.setenv("MUTATIS_DATA", str(shared / "data"))
    with pytest.warns(MutatisWarning, match="without the train file"):
        files = CorpusSpec("auto").locate("gender")
    assert files.name == "ancora"
    assert [path.name for path in files.train] == ["es_ancora-ud-dev.conllu"]
