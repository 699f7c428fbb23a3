"""English sentences in the conventions that the rules expect."""

from dataclasses import replace

from mutatis.corpus.sentence import Sentence, Token, Word, lay_out
from mutatis.counterfactual.conversion import NOMINAL_TAGS, raise_word

# The labels of spaCy's English pipelines that Universal Dependencies lacks.
_LABELS = {
    "dobj": "obj", "dative": "iobj", "nsubjpass": "nsubj:pass", "csubjpass": "csubj:pass",
    "auxpass": "aux:pass", "poss": "nmod:poss", "relcl": "acl:relcl", "oprd": "xcomp",
    "npadvmod": "obl:npmod", "neg": "advmod", "prt": "compound:prt", "predet": "det:predet",
    "preconj": "cc:preconj", "quantmod": "advmod", "intj": "discourse", "meta": "dep",
    "attr": "xcomp", "acomp": "xcomp", "prep": "obl", "agent": "obl", "pobj": "obl",
    "pcomp": "advcl",
}  # fmt: skip


def with_whole_tokens(sentence: Sentence) -> Sentence:
    """With "it's" as two tokens, since either may change alone."""
    tokens = []
    for token in sentence.tokens:
        *words, last = sentence.words[token.first - 1 : token.last]
        if not words or "".join(word.form for word in (*words, last)) != token.form:
            tokens.append(token)
            continue
        tokens += [Token(word.id, word.id, word.form, "SpaceAfter=No") for word in words]
        tokens.append(Token(last.id, last.id, last.form, token.misc))
    if len(tokens) == len(sentence.tokens):
        return sentence
    return replace(sentence, tokens=tuple(tokens), starts=lay_out(tokens, sentence.text)[1])


def as_universal(sentence: Sentence) -> Sentence:
    """In spaCy's trees a preposition heads its phrase, and "be" its clause."""
    if not any(word.deprel in _LABELS for word in sentence.words):
        return sentence
    words = {word.id: word for word in sentence.words}
    for id_, original in list(words.items()):
        word = words[id_]
        head = words.get(word.head)
        if not head or word.deprel != original.deprel:
            continue
        if word.deprel in ("pobj", "pcomp") and head.upos in ("ADP", "SCONJ", "VERB", "ADV"):
            raise_word(
                words, word, "case" if word.deprel == "pobj" else "mark", _phrase(words, word)
            )
        elif word.deprel in ("attr", "acomp") and head.lemma == "be" and head.upos != "ADJ":
            if any(x.head == head.id and x.deprel == "expl" for x in words.values()):
                words[id_] = word._replace(deprel="nsubj")
            else:
                raise_word(words, word, "cop", head.deprel)
    renamed = (
        word._replace(deprel=_LABELS.get(word.deprel, word.deprel)) for word in words.values()
    )
    return replace(sentence, words=tuple(renamed))


def _phrase(words: dict[int, Word], word: Word) -> str:
    """The relation of a preposition's whole phrase."""
    preposition = words[word.head]
    if preposition.deprel not in ("prep", "agent", "dative"):
        return preposition.deprel
    is_nominal = preposition.head in words and words[preposition.head].upos in NOMINAL_TAGS
    if word.deprel == "pcomp":
        return "acl" if is_nominal else "advcl"
    return "nmod" if is_nominal else "obl"
