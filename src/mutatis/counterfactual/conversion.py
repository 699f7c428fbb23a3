"""What the converters from other tree conventions to UD share."""

from mutatis.corpus.sentence import Word

NOMINAL_TAGS = ("NOUN", "PROPN", "PRON", "NUM")


def raise_word(words: dict[int, Word], word: Word, demoted: str, relation: str) -> None:
    """The word takes its head's place and dependents."""
    head = words[word.head]
    for other in list(words.values()):
        if other.head == head.id:
            words[other.id] = other._replace(head=word.id)
    words[word.id] = word._replace(head=head.head, deprel=relation)
    words[head.id] = head._replace(head=word.id, deprel=demoted)
