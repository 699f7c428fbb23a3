"""Agreement with a subject: verbs, participles, predicates, and the clauses that share it."""

from collections.abc import Iterator

from mutatis.counterfactual.agreement.complements import complement_links, could_agree
from mutatis.counterfactual.agreement.coreference import same_referent
from mutatis.counterfactual.agreement.referent import Link, Referent, Step
from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.rules import Declined
from mutatis.counterfactual.syntax import (
    NOMINAL_TAGS,
    auxiliaries,
    direct_object,
    finite_verb,
    is_copular,
    is_person,
    is_speech_act,
    reflexive,
    relative_pronoun,
)
from mutatis.counterfactual.tree import Node


def predicate_links(clause: Node, referent: Referent) -> Iterator[Link]:
    """All that agrees in a clause whose subject is the referent."""
    yield from _verb_links(clause, referent)
    if clause.verb_form == "Part" and not clause.dependent("cop"):
        if referent.language.participle_agrees(clause, auxiliaries(clause)):
            yield Link(Step.WORD, clause, Role.PARTICIPLE)
    elif is_copular(clause) or (clause.upos == "ADJ" and not clause.preposition):
        yield from _copular_links(clause, referent)
    yield from complement_links(clause, referent)
    yield from _cleft_links(clause, referent)
    for child in clause.dependents("conj", "advcl", "ccomp", "parataxis"):
        if child.subject:
            continue
        if finite_verb(child):
            if shares_subject(child, referent) or _shares_speaker(child, clause, referent):
                yield Link(Step.CLAUSE, child, Role.VERB)
        elif child.relation == "conj":
            yield from _conjunct_links(child, clause, referent)


def shares_subject(clause: Node, referent: Referent) -> bool:
    """Whether a finite clause with no subject of its own is about the referent."""
    language, verb = referent.language, finite_verb(clause)
    if not verb or verb.word.feats.get("Person") in ("1", "2"):
        return False
    if clause.relation != "conj" and not language.drops_subjects:
        return False
    is_unmarked = clause.relation in ("ccomp", "parataxis") and not clause.dependent("mark")
    if is_unmarked and not _is_juxtaposed_state(clause, referent):
        return False  # quoted speech
    if referent.is_a("impersonal_verbs", clause) or clause.dependent("csubj"):
        return False
    if clause.form in language.words["impersonal_adjectives"]:  # "si es necesario"
        return False
    if _is_impersonal_reflexive(clause, referent):
        return False
    pronoun = relative_pronoun(clause, language)
    if pronoun and pronoun.dependent("det"):
        return False
    if clause.relation != "conj" and is_copular(clause) and clause.upos in NOMINAL_TAGS:
        return is_person(clause, language) and referent.fits(clause) and referent.fits(verb)
    if referent.feature == "number" and not referent.fits(verb):
        # It is about someone else, but would not seem so once the numbers match.
        other = referent._replace(number=language.shows(verb, "number"))
        if other.number and could_agree(clause, other):
            raise Declined("verb_would_match", verb.form)
    return referent.fits(verb) and could_agree(clause, referent)


def _is_juxtaposed_state(clause: Node, referent: Referent) -> bool:
    """As in "el niño no sale, está enfermo"."""
    is_state = any(referent.is_a("state_copulas", verb) for verb in clause.dependents("cop"))
    return clause.relation == "parataxis" and is_state and referent.marks(clause)


def _is_impersonal_reflexive(clause: Node, referent: Referent) -> bool:
    clitic = reflexive(clause, referent.language)
    if not clitic or not referent.language.drops_subjects:
        return False
    if clitic.word.deprel == "expl:impers" or referent.is_a("impersonal_reflexives", clause):
        return True
    if clause.verb_form == "Inf" and clause.relation != "conj":  # "como se puede ver"
        return True
    theme = direct_object(clause, referent.language)
    if theme and referent.feature == "number" and clause.relation != "conj":
        raise Declined("passive_or_impersonal", theme.form)  # "se registra una caída"
    # A plural passive needs a subject, so it takes the one before.
    is_shared = clause.relation == "conj" and referent.number == "Plur" and not theme
    return clitic.word.deprel == "expl:pass" and not is_shared


def _shares_speaker(clause: Node, first: Node, referent: Referent) -> bool:
    """As in "soy profesor y estoy casado", where neither verb is in the third person."""
    verbs = (finite_verb(clause), finite_verb(first))
    if referent.feature != "gender" or not could_agree(clause, referent):
        return False
    persons = {verb.word.feats.get("Person") for verb in verbs if verb}
    return len(persons) == 1 and all(is_speech_act(verb, referent.language) for verb in verbs)


def _cleft_links(clause: Node, referent: Referent) -> Iterator[Link]:
    """The free relative of "el niño es el que grita" or "quien grita es el niño"."""
    if not is_copular(clause) and not referent.is_a("copular_verbs", clause):
        return
    for relative in (clause, *clause.dependents("ccomp", "csubj", "xcomp")):
        pronoun = relative_pronoun(relative, referent.language) if relative.verb_form else None
        article = pronoun.dependent("det") if pronoun else None
        if not pronoun or not article or pronoun.preposition or clause.relation == "acl":
            continue
        if not referent.is_a("neuter_articles", article) and referent.fits(article):
            yield Link(Step.NOMINAL, pronoun, Role.RELATIVE)


def _verb_links(clause: Node, referent: Referent) -> Iterator[Link]:
    own = clause.dependents("aux", "cop")
    if referent.feature == "number":
        finite = [verb for verb in (*own, clause) if verb.verb_form == "Fin"]
        if len(finite) > 1:
            raise Declined("two_finite_verbs", clause.form)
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
            raise Declined("predicate_has_no_number", predicate.form)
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
    elif (conjunct.verb_form or conjunct.upos == "ADJ") and could_agree(conjunct, referent):
        yield Link(Step.CLAUSE, conjunct, Role.PREDICATE)
