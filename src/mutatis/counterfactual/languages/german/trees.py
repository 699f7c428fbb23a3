"""spaCy's German trees, which have TIGER's labels, in the conventions of UD."""

from dataclasses import replace

from mutatis.corpus.sentence import Sentence, Word
from mutatis.counterfactual.conversion import NOMINAL_TAGS, raise_word

_LABELS = {
    "sb": "nsubj", "oa": "obj", "oa2": "obj", "da": "iobj", "og": "obl", "ag": "nmod", "pg": "nmod",
    "mnr": "nmod", "op": "obl", "sbp": "obl:agent", "cvc": "obl", "pd": "xcomp", "rc": "acl:relcl",
    "cp": "mark", "pm": "mark", "cm": "case", "ac": "case", "app": "appos", "par": "parataxis",
    "pnc": "flat", "svp": "compound:prt", "ep": "expl", "ph": "expl", "ng": "advmod", "ju": "cc",
    "cd": "cc", "cj": "conj", "nmc": "compound", "adc": "flat", "ams": "obl", "avc": "fixed",
    "dm": "discourse", "uc": "flat", "vo": "vocative", "rs": "parataxis", "sp": "nsubj",
    "re": "ccomp",
}  # fmt: skip
_ONLY_TIGER = {*_LABELS, "nk", "mo", "oc"}
_IN_A_PHRASE = {"DET": "det", "PRON": "det", "ADJ": "amod", "VERB": "amod", "NUM": "nummod"}
_VERBAL = ("VERB", "AUX")


def as_universal(sentence: Sentence) -> Sentence:
    """In TIGER a preposition heads its phrase, an auxiliary its clause, and "und" a conjunct."""
    if not any(word.deprel in _ONLY_TIGER for word in sentence.words):
        return sentence
    words = {word.id: word for word in sentence.words}
    for word in sentence.words:
        if word.deprel == "cj":
            _join_first_conjunct(words, word)
    for id_ in reversed(words):  # a phrase's noun comes after its article
        while demoted := _function_of_head(words, words[id_]):
            raise_word(words, words[id_], demoted, words[words[id_].head].deprel)
    renamed = (word._replace(deprel=_label(words, word)) for word in words.values())
    return replace(sentence, words=tuple(renamed))


def _join_first_conjunct(words: dict[int, Word], word: Word) -> None:
    first = words[word.head]
    if first.deprel == "cd" and first.head:
        words[first.id] = first._replace(head=word.id, deprel="cc")
        first = words[first.head]
    while first.deprel == "conj":
        first = words[first.head]
    words[word.id] = word._replace(head=first.id, deprel="conj")


def _function_of_head(words: dict[int, Word], word: Word) -> str | None:
    """The relation that the word's head has to it in UD, if the two must change places."""
    head = words.get(word.head)
    if head and word.deprel == "nk" and head.upos == "ADP":
        phrase = [x for x in words.values() if x.head == head.id and x.deprel == "nk"]
        nouns = [x for x in phrase if x.upos == "NOUN"]
        return "case" if word is (nouns[0] if nouns else phrase[-1]) else None
    if not head or head.upos != "AUX":
        return None
    if word.deprel == "pd" and head.lemma == "sein":
        return "cop"
    if word.deprel == "oc" and word.upos in _VERBAL and not _is_a_clause(words, word):
        return "aux"
    return None


def _is_a_clause(words: dict[int, Word], verb: Word) -> bool:
    has_own_words = any(x.head == verb.id and x.deprel in ("sb", "cp") for x in words.values())
    return has_own_words or verb.feats.get("VerbForm") == "Fin"


def _label(words: dict[int, Word], word: Word) -> str:
    head = words.get(word.head)
    is_clause = word.upos in _VERBAL or _has(words, word, "cop")
    match word.deprel:
        case "nk" if head and word.id < head.id:
            return _IN_A_PHRASE.get(word.upos, "amod" if word.upos == "ADV" else "compound")
        case "nk":
            return "appos"
        case "oc" if head and head.upos in NOMINAL_TAGS and not _has(words, head, "cop"):
            return "acl"
        case "oc":
            return "ccomp" if _has(words, word, "sb") else "xcomp"
        case "sb" if is_clause:
            return "csubj"
        case "cc" if word.upos == "CCONJ":
            return "cc"
        case "mo" | "cc":  # TIGER's cc is what something is compared with
            return "advcl" if is_clause else "obl" if word.upos in NOMINAL_TAGS else "advmod"
    return _LABELS.get(word.deprel, word.deprel)


def _has(words: dict[int, Word], head: Word, label: str) -> bool:
    return any(word.head == head.id and word.deprel == label for word in words.values())
