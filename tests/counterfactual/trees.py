"""A short notation for test trees.

A word is `form/UPOS/head/relation`, with `form:lemma` for a lemma and a fifth part for features.
`*` marks the focus, and `del=2` opens a token of two words. Spacing follows the punctuation,
and a hyphen with `PunctType=Dash` has none.
"""

import re
import tempfile
from itertools import pairwise
from pathlib import Path

from mutatis.corpus.treebank import read_treebank
from mutatis.counterfactual import Rejection, intervene


def conllu(notation, sent_id="s1"):
    rows, count = [], 0
    for item in notation.split():
        if "/" not in item:
            form, length = item.split("=")
            rows.append([f"{count + 1}-{count + int(length)}", form, *"_" * 8])
            continue
        word, upos, head, relation, *feats = item.lstrip("*").split("/")
        form, _, lemma = word.partition(":")
        count += 1
        feats = feats[0] if feats else "_"
        rows.append([str(count), form, lemma or "_", upos, "_", feats, head, relation, "_", "_"])
    tokens, covered = [], 0
    for row in rows:
        last = int(row[0].rpartition("-")[2])
        if last > covered:
            tokens.append(row)
            covered = last
    for token, following in pairwise(tokens):
        is_clitic = re.match(r"-\w|(['’](s|re|ve)?|n['’]t)$", following[1])
        is_hyphen = "PunctType=Dash" in (token[5], following[5])
        is_closed = is_clitic or is_hyphen or following[1] in ".,?)"
        if is_closed or re.search(r"([¿(]|\w['’])$", token[1]):
            token[9] = "SpaceAfter=No"
    return f"# sent_id = {sent_id}\n" + "".join("\t".join(row) + "\n" for row in rows) + "\n"


def read(text):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tree.conllu")
        path.write_text(text, encoding="utf-8")
        return list(read_treebank(path))


def parse(notation):
    """The sentence, and the id of its focus."""
    words = [item for item in notation.split() if "/" in item]
    focus = next(i for i, item in enumerate(words, start=1) if item.startswith("*"))
    return read(conllu(notation))[0], focus


def flip(notation, feature, language="es"):
    """The counterfactual text, or the reason why there is none."""
    result = intervene(*parse(notation), feature, language)
    return result.reason if isinstance(result, Rejection) else result.counterfactual


def read_cases(name):
    """(title, feature, tree, expected) for each block of a file such as spanish_cases.txt."""
    blocks = Path(__file__).with_name(name).read_text(encoding="utf-8").split("\n\n")[1:]
    rows = (block.strip().split("\n") for block in blocks)
    return [(title, title.split(" | ")[1], tree, expected) for title, tree, expected in rows]
