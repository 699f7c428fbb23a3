"""Where a noun with no determiner is as good in the singular as in the plural."""

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import rule
from mutatis.counterfactual.syntax import conjuncts, first_word, is_copular, is_person, value_of
from mutatis.counterfactual.tree import Node

# In a word's MISC column, this settles that a bare noun is good in the other number.
BARE_MARK = "Bare=Yes"


@rule
def bare_noun(noun: Node, language: Language) -> Node | None:
    return None if noun.dependent("det") or _stands_bare(noun, language) else noun


def _stands_bare(noun: Node, language: Language) -> bool:
    """As in "es médico", "a precio bajo" and "pidió ayuda", but not "vende libro"."""
    if language.stands_bare(noun) or BARE_MARK in noun.word.misc:
        return True
    if is_copular(noun):
        return is_person(noun, language)
    paradigm, members = language.paradigm(noun, "number"), conjuncts(noun)
    first = members[0]
    if not paradigm or not first.head or is_person(noun, language):
        return False
    if _is_term(noun, paradigm.lemma, language):
        return False
    if noun.previous and noun.word.form.istitle():
        return False  # part of a name
    if noun.word.feats.get("Gender") not in (None, value_of(noun, "gender", language)):
        return False  # the adjective that shows its gender is another noun's
    if first.dependent("det", "nummod") or is_copular(first):
        return False  # it shares what the first conjunct has
    if paradigm.lemma in language.words["mass_and_count_nouns"] and _admits_mass(noun, language):
        return True
    return len(members) == 1 and _is_listed_context(noun, paradigm.lemma, language)


def flips_one_way(noun: Node, language: Language) -> bool:
    """A bare noun that is good in the other number, though not every such result flips back."""
    members = conjuncts(noun)
    if noun.form in language.words["idiom_nouns"] or language.persons.find(noun.form):
        return False
    if noun.word.feats.get("Gender") != value_of(noun, "gender", language):
        return False
    if is_copular(members[0]) or any(other.dependent("det", "nummod") for other in members):
        return False
    if not noun.head:
        return len(members) == 1 and not noun.preposition  # a heading: "Grave error"
    if not noun.word.form.islower():
        return False
    has_other = _has_plural if language.shows(noun, "number") == "Sing" else _has_singular
    return has_other(noun, members, language)


def _has_plural(noun: Node, members: list[Node], language: Language) -> bool:
    """It is described, or it is concrete and listed or had: "en sala doble", "casa con patio"."""
    words, first = language.words, members[0]
    preposition, head = noun.preposition or first.preposition, first.head
    if not head or first.relation not in ("nmod", "obl", "obj") or head.dependent("nummod"):
        return False  # "dos metros de ancho"
    if preposition in words["predicate_markers"] or noun.form.endswith(
        tuple(words["quality_endings"])
    ):
        return False
    is_described = noun.next in noun.dependents("amod")
    if not preposition:
        verbs = ("light_verbs", "copular_verbs", "object_predicate_verbs")
        return is_described and not any(head.lemma in words[kind] for kind in verbs)
    if is_described or noun.form.endswith(tuple(words["event_endings"])):
        return is_described
    is_listed = len(members) > 2 or any(language.shows(x, "number") == "Plur" for x in members)
    return is_listed or (preposition in words["free_prepositions"] and head.upos == "NOUN")


def _has_singular(noun: Node, members: list[Node], language: Language) -> bool:
    """Anything may be lacking, and an event may be a mass: "sin testigos", "con alteraciones"."""
    words, first = language.words, members[0]
    preposition, paradigm = noun.preposition or first.preposition, language.paradigm(noun, "number")
    if preposition in words["privative_prepositions"]:
        return True
    if not paradigm or not first.head or preposition in words["plural_prepositions"]:
        return False
    if first.head.lemma in words["collective_nouns"] or first.head.upos in ("NUM", "PRON"):
        return False
    if preposition in words["manner_prepositions"] and first.relation == "nmod":
        return not noun.dependent("acl", "nmod", "advmod")  # "casa con patios"
    is_mass = paradigm.lemma.endswith((*words["event_endings"], *words["quality_endings"]))
    is_placed = bool(preposition) and first.relation == "nmod"
    return (
        is_mass
        and is_placed
        and paradigm.lemma not in words["count_events"]
        and not noun.dependent("acl")
    )


def _is_term(noun: Node, lemma: str, language: Language) -> bool:
    """The singular of "tarjeta de crédito" is part of a term, unless the words show otherwise."""
    words, first = language.words, conjuncts(noun)[0]
    if not words["plural_classifiers"] or noun.form != lemma or noun.dependent("amod"):
        return False
    if not first.head or first.preposition not in words["classifying_prepositions"]:
        return False
    is_free = first.head.lemma in words["content_nouns"] or lemma in words["plural_classifiers"]
    return not is_free and f"{first.head.lemma}+{first.preposition}" not in words["bare_contexts"]


def _admits_mass(noun: Node, language: Language) -> bool:
    """An object, a subject after its verb, or a preposition's complement that is no idiom."""
    first = conjuncts(noun)[0]
    preposition = noun.preposition or first.preposition
    if not preposition:
        follows_verb = first.head and first.head.verb_form and first.head.index < first.index
        is_light = first.head and first.head.lemma in language.words["light_verbs"]
        if is_light and not noun.dependent("amod") and language.shows(noun, "number") == "Sing":
            return False  # "hacer daño"
        return bool(follows_verb) and first.relation in ("obj", "nsubj")
    if noun.dependent("amod"):
        return True
    if preposition in language.words["free_prepositions"]:
        is_adverb = (
            preposition in language.words["manner_prepositions"] and first.relation != "nmod"
        )
        return not is_adverb or language.shows(noun, "number") == "Plur"  # "con cuidado"
    return _classifies(first, language)


def _is_listed_context(noun: Node, lemma: str, language: Language) -> bool:
    contexts, preposition, head = language.words["bare_contexts"], noun.preposition, noun.head
    if head and f"{head.lemma}+{preposition}" in contexts:
        return head.next is first_word(noun)
    if noun.dependent("amod"):
        return f"{preposition}+{lemma}" in contexts
    is_plain = not noun.dependent("acl")
    return is_plain and lemma in language.words["classifying_nouns"] and _classifies(noun, language)


def _classifies(noun: Node, language: Language) -> bool:
    """Whether it tells the kind of the word before it, as in "fondo de inversión"."""
    before = first_word(noun).previous
    if not before or before.lemma in language.words["collective_nouns"]:
        return False
    is_nominal = before.upos in ("NOUN", "ADJ") or before.verb_form == "Part"
    return is_nominal and noun.preposition in language.words["classifying_prepositions"]
