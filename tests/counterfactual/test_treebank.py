"""CoNLL-U as users save it, and as they break it."""

import gzip
import unicodedata
from collections import Counter

import conllu as oracle
import pytest

from mutatis.corpus.treebank import format_sentence, read_treebank
from mutatis.errors import MutatisError
from tests.counterfactual.trees import conllu, read

FIRST = conllu("Habló/VERB/0/root del=2 de/ADP/4/case el/DET/4/det niño/NOUN/1/obl", "a")
SECOND = conllu("La/DET/2/det médica/NOUN/3/nsubj llegó/VERB/0/root ./PUNCT/3/punct", "b")
CLEAN = FIRST + SECOND

VARIANTS = {
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "no final blank line": CLEAN.rstrip().encode(),
    "extra blank lines": ("\n\n" + CLEAN.replace("\n\n", "\n \n\t\n\n")).encode(),
    "trailing spaces": CLEAN.replace("\n", " \n").encode(),
    "nfd": unicodedata.normalize("NFD", CLEAN).encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
}
FAULTS = {
    "not UTF-8": (FIRST.encode("latin-1"), 2),
    "spaces for tabs": (FIRST.replace("\t", " ").encode(), 2),
    "short row": (FIRST.replace("obl\t_\t_", "obl").encode(), 6),
    "head out of range": (FIRST.replace("\t1\tobl", "\t9\tobl").encode(), 6),
    "bad head": (FIRST.replace("\t1\tobl", "\t_\tobl").encode(), 6),
    "cycle": (FIRST.replace("\t0\troot", "\t4\troot").encode(), 2),
    "bad range": (FIRST.replace("2-3", "2-2").encode(), 3),
    "bad word id": (FIRST.replace("4\tniño", "7\tniño").encode(), 6),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_saved_file_reads_as_the_clean_one(tmp_path, variant):
    (tmp_path / "x").write_bytes(VARIANTS[variant])
    sentences = list(read_treebank(tmp_path / "x"))
    assert [s.text for s in sentences] == ["Habló del niño", "La médica llegó."]
    assert sentences == read(CLEAN)


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_an_error_with_its_line_or_is_counted(tmp_path, cause):
    content, line = FAULTS[cause]
    path = tmp_path / "bad.conllu"
    path.write_bytes(content + SECOND.encode())
    with pytest.raises(MutatisError, match=f"bad.conllu, line {line}: {cause}"):
        list(read_treebank(path))
    skipped = Counter()
    assert [s.sent_id for s in read_treebank(path, skipped=skipped)] == ["b"]
    assert skipped == {f"malformed sentence: {cause}": 1}


def test_the_text_comment_counts_only_if_the_tokens_spell_it():
    assert read("# text = La  médica llegó .\n" + SECOND)[0].text == "La  médica llegó ."
    assert read("# text = Otra cosa.\n" + SECOND)[0].text == "La médica llegó."


def test_unnamed_sentences_of_two_files_get_different_ids():
    first, second = (read(text.split("\n", 1)[1])[0].sent_id for text in (FIRST, SECOND))
    assert first != second


def test_a_real_treebank_reads_and_writes_as_the_conllu_package_has_it(shared):
    path = shared / "data/UD_Spanish-GSD/es_gsd-ud-test.conllu"
    expected = oracle.parse(path.read_text(encoding="utf-8"))
    sentences = list(read_treebank(path))
    assert [s.text for s in sentences] == [tokens.metadata["text"] for tokens in expected]
    written = oracle.parse("".join(map(format_sentence, sentences)))
    assert [list(tokens) for tokens in written] == [list(tokens) for tokens in expected]
