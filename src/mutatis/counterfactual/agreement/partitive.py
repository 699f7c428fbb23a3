"""Parts and wholes: in "uno de los niños" the whole stays plural, and the part has its gender."""

from collections.abc import Iterator

from mutatis.counterfactual.agreement.referent import Link, Referent, Step
from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.rules import Declined
from mutatis.counterfactual.syntax import (
    conjuncts,
    finite_verb,
    first_word,
    is_person,
    value_of,
)
from mutatis.counterfactual.tree import Node


def partitive_links(noun: Node, referent: Referent) -> Iterator[Link]:
    language, preposition = referent.language, noun.preposition
    if not preposition:
        return
    markers = noun.dependents("case", "mark")
    markers += [word for marker in markers for word in marker.children]  # "de entre"
    is_among = any(word.form in language.words["plural_prepositions"] for word in markers)
    if referent.feature == "number" and is_among and len(conjuncts(noun)) == 1:
        raise Declined("among", noun.form)
    if preposition not in language.words["partitive_markers"]:
        return
    part = _part(noun, referent)
    if referent.feature == "number":
        # A singular is refused too, or its plural would be read as a partitive.
        if part or _is_counted(noun, referent) or _is_counted_pronoun(noun):
            raise Declined("partitive", noun.form)
    elif part and referent.number == "Plur":
        own = referent._replace(number=value_of(part, "number", language))
        if own.fits(part) and all(map(own.fits, part.dependents("det"))):
            yield Link(Step.NOMINAL, part, Role.COREFERENT, own)


def _part(noun: Node, referent: Referent) -> Node | None:
    """The pronoun, numeral or superlative that picks from the noun."""
    before, head = first_word(noun).previous, noun.head
    if before and before.form in referent.language.words["partitive_pronouns"]:
        return before
    if not head or head is not before:
        return None
    if head.relation in ("amod", "appos", "nummod", "compound") and not head.dependent("det"):
        return None
    if head.upos == "NUM":
        return head if referent.number == "Plur" or head.form.isalpha() else None
    articles = head.dependents("det") if head.upos == "ADJ" else []
    is_superlative = articles and not referent.is_a("neuter_articles", articles[0])
    return head if is_superlative else None


def _is_counted(noun: Node, referent: Referent) -> bool:
    """As in "la mayoría de los niños" and "el resto de los trenes llegaron"."""
    head, language = noun.head, referent.language
    if not head:
        return False
    before = first_word(noun).previous
    if any(referent.is_a("partitive_nouns", word) for word in (head, before) if word):
        return True
    if not referent.is_a("fraction_nouns", head) and not head.form.endswith("%"):
        return False
    clauses = head.dependents("acl")
    if head.head and head.relation == "nsubj":
        clauses.append(head.head)
    verbs = filter(None, map(finite_verb, clauses))
    return is_person(noun, language) or any(language.shows(v, "number") == "Plur" for v in verbs)


def _is_counted_pronoun(pronoun: Node) -> bool:
    """As in "el último de ellos" and "de los cuales dos son nuevos"."""
    if pronoun.upos != "PRON":
        return False
    follows_noun = pronoun.head and pronoun.head.next is first_word(pronoun)
    return bool(follows_noun or (pronoun.next and pronoun.next.upos in ("NUM", "SYM")))
