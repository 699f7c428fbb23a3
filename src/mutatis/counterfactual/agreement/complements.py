"""What a full verb says of its subject or object: "salió contento", "fue nombrado jefe"."""

from collections.abc import Iterator

from mutatis.counterfactual.agreement.coreference import same_referent
from mutatis.counterfactual.agreement.referent import Link, Referent, Step
from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.rules import Declined
from mutatis.counterfactual.syntax import (
    NOMINAL_TAGS,
    auxiliaries,
    direct_object,
    finite_verb,
    is_adjectival,
    is_person,
    reflexive,
    value_of,
)
from mutatis.counterfactual.tree import Node

_COMPLEMENTS = ("xcomp", "obj", "obl", "advcl", "advmod", "acl", "amod", "ccomp", "compound")


def complement_links(verb: Node, referent: Referent) -> Iterator[Link]:
    """Secondary predicates of the subject, and the infinitives and gerunds that it controls."""
    relations = ("xcomp", "advcl") if verb.upos in NOMINAL_TAGS else _COMPLEMENTS
    children = verb.dependents(*relations)
    for adverb in verb.dependents("advmod"):  # "antes de ser operado"
        children += adverb.dependents("advcl", "acl", "xcomp")
    for noun in verb.dependents("obl", "nmod", "advmod"):
        if noun.preposition and noun.form in referent.language.words["subordinating_nouns"]:
            children += [word for word in noun.children if word.dependent("aux", "cop")]
    for child in children:
        if child.subject or finite_verb(child):
            continue
        if is_secondary_predicate(child, referent):
            if not describes_object(child, verb, referent):
                yield Link(Step.ADJECTIVE, child, Role.PREDICATE)
        elif _may_name(child, referent) and is_predicative(child, referent):
            if not describes_object(child, verb, referent):
                yield from same_referent(child, Role.PREDICATE, referent)
        elif child.verb_form in ("Inf", "Ger") or child.dependent("aux", "cop"):
            is_objects = referent.is_a("object_control_verbs", verb) and child.relation != "advcl"
            if (not is_objects or verb.verb_form == "Part") and could_agree(child, referent):
                yield Link(Step.CLAUSE, child, Role.PREDICATE)
    yield from _intensifier_links(verb, referent)
    if referent.feature == "number":
        _refuse_collective(verb, referent)


def is_secondary_predicate(node: Node, referent: Referent) -> bool:
    """An adjective that hangs from a verb and agrees: "salió contento"."""
    if not is_adjectival(node) or not referent.fits(node) or node.dependent("fixed"):
        return False
    words, preposition = referent.language.words, node.preposition
    is_selected = (
        node.head and f"{node.head.lemma}+{preposition}" in words["object_predicate_verbs"]
    )
    if preposition and preposition not in words["predicate_markers"] and not is_selected:
        return False
    if any(referent.is_a("neuter_articles", word) for word in node.dependents("det")):
        return False
    if node.word.form.istitle() and node.previous and node.previous.upos != "PUNCT":
        return False  # part of a name
    if node.dependent("det") and not is_predicative(node, referent):
        return False
    if node.relation == "xcomp" and node.head and referent.is_a("copular_verbs", node.head):
        return True  # "semble cher" agrees, though "coûte cher" does not
    ends_clause = not node.next or node.next.upos == "PUNCT"
    return node.form not in words["adverbial_adjectives"] or (
        ends_clause and node.form in words["final_adjectives"]
    )


def is_predicative(noun: Node, referent: Referent) -> bool:
    """A noun that a full verb says of its subject or object: "fue nombrado director"."""
    verb, preposition = noun.head, noun.preposition
    if not verb or not verb.verb_form or noun.relation not in _COMPLEMENTS:
        return False
    if noun.form in referent.language.words["time_nouns"]:
        return False
    if preposition is None:
        # With a determiner it is an object: "eligió al director", but "fue elegido director".
        is_object = noun.dependent("det") and referent.is_a("object_predicate_verbs", verb)
        if is_object and noun.relation != "xcomp":
            return verb.verb_form == "Part" and referent.language.participle_agrees(
                verb, auxiliaries(verb)
            )
        return noun.relation == "xcomp" or referent.is_a("copular_verbs", verb)
    if f"{verb.lemma}+{preposition}" in referent.language.words["copular_verbs"]:
        return is_person(noun, referent.language)
    has_article = any(referent.is_a("articles", word) for word in noun.dependents("det"))
    is_role = is_person(noun, referent.language) and not has_article
    return preposition in referent.language.words["predicate_markers"] and (
        is_role or (referent.is_a("copular_verbs", verb) and noun.upos != "PROPN")
    )


def describes_object(predicate: Node, verb: Node, referent: Referent) -> bool:
    """Whether "contento" is about the object, as in "dejó al niño contento"."""
    takes_one = referent.is_a("object_predicate_verbs", verb)
    if verb.verb_form == "Part" and referent.language.participle_agrees(verb, auxiliaries(verb)):
        return False
    target = direct_object(verb, referent.language)
    if target is None or target is predicate:
        has_clause = any(
            child is not predicate and child.verb_form in ("Fin", "Inf")
            for child in verb.dependents("ccomp", "xcomp", "obj", "csubj")
        )
        # With no object in sight, the word is the object: "encuentra significado".
        is_object = predicate.previous is verb and referent.is_a("transitive_verbs", verb)
        needs_object = has_clause or is_object
        return takes_one and needs_object and not reflexive(verb, referent.language)
    if not takes_one and predicate.relation != "xcomp":
        return False
    values = (value_of(target, feature, referent.language) for feature in ("gender", "number"))
    return Referent(referent.language, referent.feature, *values).fits(predicate)


def could_agree(clause: Node, referent: Referent) -> bool:
    """False if the clause's own predicate shows that it is about something else."""
    if clause.verb_form == "Part":
        agrees = referent.language.participle_agrees(clause, auxiliaries(clause))
        return not agrees or referent.fits(clause)
    return clause.upos != "ADJ" or referent.fits(clause)


def _may_name(node: Node, referent: Referent) -> bool:
    return node.upos == "NOUN" or node.form in referent.language.words["partitive_pronouns"]


def _intensifier_links(verb: Node, referent: Referent) -> Iterator[Link]:
    """The second word of "sí mismo" and "sí solo", wherever in the clause it hangs."""
    phrases, previous = referent.language.words["reflexive_phrases"], verb
    for word in verb.words_after():
        if word.verb_form == "Fin" or word.upos == "PUNCT":
            return
        if f"{previous.form}+{word.form}" in phrases and referent.fits(word):
            yield Link(Step.WORD, word, Role.PREDICATE)
        previous = word


def _refuse_collective(verb: Node, referent: Referent) -> None:
    """As in "se miran entre sí" and "viven juntos", which need several subjects."""
    is_collective = referent.is_a("collective_verbs", verb) and reflexive(verb, referent.language)
    if is_collective and not any(child.preposition for child in verb.dependents("obj")):
        raise Declined("collective_verb", verb.form)
    for child in verb.children:
        if child.relation in ("nsubj", "det"):
            continue
        markers = referent.language.words["plural_markers"]
        if f"{child.preposition}+{child.form}" in markers or (
            child.form in markers and not child.preposition
        ):
            raise Declined("reciprocal", child.form)
