"""Agreement with a subject: verbs, participles, predicates, and the clauses that share it."""

from collections.abc import Iterator

from mutatis.counterfactual.agreement.referent import Link, Referent, Step
from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.rejection import Declined, Reason
from mutatis.counterfactual.screening import screen_number
from mutatis.counterfactual.syntax import (
    NOMINAL_TAGS,
    auxiliaries,
    conjuncts,
    direct_object,
    finite_verb,
    is_adjectival,
    is_copular,
    is_name,
    is_person,
    reflexive,
    relative_pronoun,
    value_of,
)
from mutatis.counterfactual.tree import Node

_COMPLEMENTS = ("xcomp", "obj", "obl", "advcl", "advmod", "acl", "amod", "ccomp", "compound")


def predicate_links(clause: Node, referent: Referent) -> Iterator[Link]:
    """All that agrees in a clause whose subject is the referent."""
    yield from _verb_links(clause, referent)
    if clause.verb_form == "Part" and not clause.dependent("cop"):
        if referent.language.participle_agrees(clause, auxiliaries(clause)):
            yield Link(Step.WORD, clause, Role.PARTICIPLE)
    elif is_copular(clause) or (clause.upos == "ADJ" and not clause.preposition):
        yield from _copular_links(clause, referent)
    yield from complement_links(clause, referent)
    for child in clause.dependents("conj", "advcl", "ccomp", "parataxis"):
        if child.subject:
            continue
        if finite_verb(child):
            if shares_subject(child, referent):
                yield Link(Step.CLAUSE, child, Role.VERB)
        elif child.relation == "conj":
            yield from _conjunct_links(child, clause, referent)


def complement_links(verb: Node, referent: Referent) -> Iterator[Link]:
    """Secondary predicates of the subject, and the infinitives and gerunds that it controls."""
    relations = ("xcomp", "advcl") if verb.upos in NOMINAL_TAGS else _COMPLEMENTS
    for child in verb.dependents(*relations):
        if child.subject or finite_verb(child):
            continue
        if is_secondary_predicate(child, referent):
            if not describes_object(child, verb, referent):
                yield Link(Step.ADJECTIVE, child, Role.PREDICATE)
        elif child.upos == "NOUN" and is_predicative(child, referent):
            if not describes_object(child, verb, referent):
                yield from same_referent(child, Role.PREDICATE, referent)
        elif child.verb_form in ("Inf", "Ger") or child.dependent("aux", "cop"):
            is_objects = referent.is_a("object_control_verbs", verb) and child.relation != "advcl"
            if (not is_objects or verb.verb_form == "Part") and _could_agree(child, referent):
                yield Link(Step.CLAUSE, child, Role.PREDICATE)
    yield from _intensifier_links(verb, referent)
    if referent.feature == "number":
        _refuse_collective(verb, referent)


def same_referent(node: Node, role: Role, referent: Referent) -> Iterator[Link]:
    """A second noun or pronoun for the referent changes with it, stays, or blocks the change."""
    language = referent.language
    if is_name(node):
        raise Declined(Reason.NAME, node.form)
    if referent.feature == "gender":
        if node.upos == "NOUN" and not language.persons.find(node.form):
            return
        own = referent._replace(number=value_of(node, "number", language))
        if own.fits(node) and all(map(own.fits, node.dependents("det"))):
            if node.upos != "NOUN" or own.number == referent.number:
                yield Link(Step.NOMINAL, node, role, own)
        elif is_person(node, language) and own.number == referent.number:
            raise Declined(Reason.DISAGREEMENT, node.form)
        return
    number = value_of(node, "number", language)
    is_bare = node.upos == "NOUN" and not node.dependent("det") and not is_person(node, language)
    if is_bare and number == "Sing" and role is Role.PREDICATE:
        return  # "es parte de", "son motivo de"
    has_forms = node.upos in ("NOUN", "ADJ") or node.form in language.pronouns
    is_coordinated = len(conjuncts(node)) > 1 and node.relation != "conj"
    if is_bare or is_coordinated or not has_forms or number != referent.number:
        raise Declined(Reason.LINKED_NOUN, node.form)
    if node.upos == "NOUN":
        screen_number(node, language)
    yield Link(Step.NOMINAL, node, role, referent._replace(gender=None))


def shares_subject(clause: Node, referent: Referent) -> bool:
    """Whether a finite clause with no subject of its own is about the referent."""
    language, verb = referent.language, finite_verb(clause)
    if not verb or verb.word.feats.get("Person") in ("1", "2"):
        return False
    if clause.relation != "conj" and not language.drops_subjects:
        return False
    if clause.relation in ("ccomp", "parataxis") and not clause.dependent("mark"):
        return False  # quoted speech
    if referent.is_a("impersonal_verbs", clause) or clause.dependent("csubj"):
        return False
    if (clitic := reflexive(clause, language)) and (
        clitic.word.deprel in ("expl:pass", "expl:impers")
        or referent.is_a("impersonal_reflexives", clause)
        or (clause.verb_form == "Inf" and clause.relation != "conj")  # "como se puede ver"
    ):
        return False
    pronoun = relative_pronoun(clause, language)
    if pronoun and pronoun.dependent("det"):
        return False
    if clause.relation != "conj" and is_copular(clause) and clause.upos in NOMINAL_TAGS:
        return is_person(clause, language) and referent.fits(clause) and referent.fits(verb)
    if referent.feature == "number" and not referent.fits(verb):
        # It is about someone else, but would not seem so once the numbers match.
        other = referent._replace(number=language.shows(verb, "number"))
        if other.number and _could_agree(clause, other):
            raise Declined(Reason.UNCLEAR, verb.form)
    return referent.fits(verb) and _could_agree(clause, referent)


def is_secondary_predicate(node: Node, referent: Referent) -> bool:
    """An adjective that hangs from a verb and agrees: "salió contento"."""
    if not is_adjectival(node) or not referent.fits(node) or node.dependent("fixed"):
        return False
    if node.preposition not in (None, *referent.language.words["predicate_markers"]):
        return False
    if any(referent.is_a("neuter_articles", word) for word in node.dependents("det")):
        return False
    if node.word.form.istitle() and node.previous and node.previous.upos != "PUNCT":
        return False  # part of a name
    if node.dependent("det") and not is_predicative(node, referent):
        return False
    return node.form not in referent.language.words["adverbial_adjectives"]


def is_predicative(noun: Node, referent: Referent) -> bool:
    """A noun that a full verb says of its subject or object: "fue nombrado director"."""
    verb, preposition = noun.head, noun.preposition
    if not verb or not verb.verb_form or noun.relation not in _COMPLEMENTS:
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
    is_role = is_person(noun, referent.language) and not noun.dependent("det")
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
        return takes_one and has_clause and not reflexive(verb, referent.language)
    if not takes_one and predicate.relation != "xcomp":
        return False
    values = (value_of(target, feature, referent.language) for feature in ("gender", "number"))
    return Referent(referent.language, referent.feature, *values).fits(predicate)


def _verb_links(clause: Node, referent: Referent) -> Iterator[Link]:
    own = clause.dependents("aux", "cop")
    if referent.feature == "number":
        finite = [verb for verb in (*own, clause) if verb.verb_form == "Fin"]
        if len(finite) > 1:
            raise Declined(Reason.UNCLEAR, clause.form)
        for verb in finite:
            yield Link(Step.WORD, verb, Role.VERB if verb.upos == "VERB" else Role.AUXILIARY)
    for place, verb in enumerate(own):
        is_participle = verb.verb_form == "Part" and place
        if is_participle and referent.language.participle_agrees(verb, own[:place]):
            yield Link(Step.WORD, verb, Role.PARTICIPLE)


def _copular_links(predicate: Node, referent: Referent) -> Iterator[Link]:
    article = predicate.dependent("det")
    is_neuter = article and referent.is_a("neuter_articles", article)
    if is_neuter or predicate.verb_form in ("Fin", "Inf"):  # "el objetivo es ganar"
        if referent.feature == "number":
            raise Declined(Reason.LINKED_NOUN, predicate.form)
    elif predicate.upos == "ADJ" or predicate.verb_form == "Part":
        if not referent.is_a("invariable_modifiers", predicate):
            role = Role.PARTICIPLE if predicate.upos == "VERB" else Role.PREDICATE
            yield Link(Step.ADJECTIVE, predicate, role)
    elif predicate.upos in (*NOMINAL_TAGS, "DET", "SYM", "X"):
        yield from same_referent(predicate, Role.PREDICATE, referent)


def _conjunct_links(conjunct: Node, first: Node, referent: Referent) -> Iterator[Link]:
    """A further predicate under the same verb: "es alto y rubio", "ha cantado y bailado"."""
    if conjunct.upos == "NOUN" and not conjunct.dependent("cop"):
        if is_copular(first) and not conjunct.preposition:
            yield from same_referent(conjunct, Role.PREDICATE, referent)
    elif (conjunct.verb_form or conjunct.upos == "ADJ") and _could_agree(conjunct, referent):
        yield Link(Step.CLAUSE, conjunct, Role.PREDICATE)


def _intensifier_links(verb: Node, referent: Referent) -> Iterator[Link]:
    """The second word of "sí mismo" and "sí solo"."""
    phrases = referent.language.words["reflexive_phrases"]
    for child in verb.children:
        for pronoun, word in ((child, child.next), (child.previous, child)):
            if (
                pronoun
                and word
                and f"{pronoun.form}+{word.form}" in phrases
                and referent.fits(word)
            ):
                yield Link(Step.WORD, word, Role.PREDICATE)


def _could_agree(clause: Node, referent: Referent) -> bool:
    """False if the clause's own predicate shows that it is about something else."""
    if clause.verb_form == "Part":
        agrees = referent.language.participle_agrees(clause, auxiliaries(clause))
        return not agrees or referent.fits(clause)
    return clause.upos != "ADJ" or referent.fits(clause)


def _refuse_collective(verb: Node, referent: Referent) -> None:
    """As in "se miran entre sí" and "viven juntos", which need several subjects."""
    is_collective = referent.is_a("collective_verbs", verb) and reflexive(verb, referent.language)
    if is_collective and not any(child.preposition for child in verb.dependents("obj")):
        raise Declined(Reason.NEEDS_PLURAL, verb.form)
    for child in verb.children:
        if child.relation in ("nsubj", "det"):
            continue
        markers = referent.language.words["plural_markers"]
        if f"{child.preposition}+{child.form}" in markers or (
            child.form in markers and not child.preposition
        ):
            raise Declined(Reason.NEEDS_PLURAL, child.form)
