"""The treebanks of each language, in a half to work on and a half that is kept for audits."""

import zlib

from mutatis.corpus.sources import fetch
from mutatis.corpus.treebank import read_treebank

TREEBANKS = {
    "es": {"UD_Spanish-AnCora": "es_ancora", "UD_Spanish-GSD": "es_gsd"},
    "fr": {"UD_French-GSD": "fr_gsd"},
    "it": {"UD_Italian-ISDT": "it_isdt"},
    "en": {"UD_English-EWT": "en_ewt"},
    "pt": {"UD_Portuguese-Bosque": "pt_bosque"},
    "de": {"UD_German-GSD": "de_gsd"},
}
HALVES = ("work", "held-out")


def half(language, name):
    """By a checksum of its text, so that a repeated sentence is on one side."""
    splits = ("train", "dev", "test") if language == "en" else ("dev", "test")
    return [
        sentence
        for repository, stem in TREEBANKS[language].items()
        for split in splits
        for sentence in read_treebank(fetch(repository, f"{stem}-ud-{split}.conllu"))
        if HALVES[zlib.crc32(sentence.text.encode()) % 2] == name
    ]
