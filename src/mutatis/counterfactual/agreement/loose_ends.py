"""Words that nothing in the tree accounts for, each with the noun that it most likely leans on.

The walk over relations changes what surely agrees. If it changes such a noun and not the word,
the word would be left in the old value: it follows where nothing else could be meant, and else the
pair is declined. The list depends on the sentence alone, and is made once for all its nouns.
"""

from collections.abc import Container, Iterator
from functools import lru_cache
from typing import NamedTuple

from mutatis.corpus.pairs import Feature
from mutatis.counterfactual.agreement.complements import could_agree
from mutatis.counterfactual.agreement.referent import Link, Referent, Step
from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import Declined
from mutatis.counterfactual.syntax import (
    NOMINAL_TAGS,
    auxiliaries,
    conjuncts,
    controller,
    direct_object,
    finite_verb,
    in_brackets,
    is_copular,
    is_name,
    is_person,
    reflexive,
    relative_pronoun,
    value_of,
)
from mutatis.counterfactual.tree import Node, Tree

_REACH = 12  # words, past which an adjective no longer seems to describe a noun


class LooseEnd(NamedTuple):
    word: Node
    noun: Node | None
    passed: list[Node]  # nearer nouns, which it does not fit as they are


def loose_links(tree: Tree, found: Container[Node], referent: Referent) -> Iterator[Link]:
    """The verbs and clitics for which the sentence has no other noun at all."""
    language = referent.language
    for word, noun, _ in _loose_ends(tree, language, referent.feature == "number"):
        if not noun or noun not in found or word in found or noun.index > word.index:
            continue
        if not referent.marks(word) or not _is_only_candidate(word, found, language):
            continue
        if word.verb_form == "Fin":
            clause = _clause_of(word)
            is_open = not clause.subject and not in_brackets(clause)
            if is_open and _is_agent(noun, language) and could_agree(clause, referent):
                yield Link(Step.CLAUSE, clause, Role.VERB)
        elif word.form in language.words["clitics"] and word.relation != "det" and word.head:
            has_predicate = referent.is_a("object_predicate_verbs", word.head)
            if noun.relation in ("obj", "nsubj") and not has_predicate:
                yield Link(Step.NOMINAL, word, Role.CLITIC)


def refuse_loose_ends(tree: Tree, found: Container[Node], referent: Referent) -> None:
    """Decline if a word would be left behind, or would seem to lean on the noun's new form."""
    language, feature = referent.language, referent.feature
    if feature == "number":
        source, either = referent.number, Referent(language, feature, referent.gender, None)
    else:
        source, either = referent.gender, Referent(language, feature, None, referent.number)
    for word, noun, passed in _loose_ends(tree, language, feature == "number"):
        if word in found or not (value := language.shows(word, feature)):
            continue
        if value == source or word.form in language.words["reciprocal_pronouns"]:
            is_unsafe = noun in found
        else:
            is_unsafe = any(other in found for other in passed) and either.fits(word)
        if is_unsafe:
            raise Declined("loose_end", word.form)


def _is_only_candidate(word: Node, found: Container[Node], language: Language) -> bool:
    """For a verb, the candidates are subjects and people."""
    for other in word.words_before():
        if other in found or other.upos not in NOMINAL_TAGS:
            continue
        if other.upos == "PRON" and other.form not in language.words["referring_pronouns"]:
            continue
        is_likely = other.relation == "nsubj" or is_name(other) or is_person(other, language)
        if (is_likely or word.verb_form != "Fin") and _fits(word, other, language):
            return False
    return True


def _clause_of(verb: Node) -> Node:
    return verb.head if verb.relation in ("aux", "cop") and verb.head else verb


@lru_cache(1)
def _loose_ends(tree: Tree, language: Language, for_number: bool) -> list[LooseEnd]:
    ends = []
    for word in tree.nodes:
        if word.relation == "det" and word.head and word.head.upos == "NOUN":
            continue
        passed: list[Node] = []
        people = [] if for_number else passed  # a new gender invites a new reading of a description
        if word.verb_form == "Fin":
            noun = _dropped_subject(word, language, passed) if for_number else None
        elif word.upos == "ADJ" or word.verb_form == "Part":
            noun = _described(word, language, people)
        elif word.upos == "NOUN":
            noun = _role_bearer(word, language, people)
        elif word.upos in ("PRON", "DET", "NUM"):
            noun = _antecedent(word, language, passed)
        else:
            continue
        if noun or passed:
            ends.append(LooseEnd(word, noun, passed))
    return ends


def _dropped_subject(verb: Node, language: Language, passed: list[Node]) -> Node | None:
    """The subject above that "por lo que protestó" picks up, or a stray relative's antecedent."""
    clause = _clause_of(verb)
    subject = clause.subject
    if subject and subject.form not in language.words["relative_pronouns"]:
        return None
    if verb.previous and verb.previous.upos == "ADP":
        return None  # a noun, mistagged
    if verb.form in language.words["frozen_verbs"]:
        return None
    if not language.shows(verb, "number") or verb.word.feats.get("Person", "3") != "3":
        return None
    if subject:
        is_free = subject.dependent("det") or _is_attached(clause, verb, language)
        return None if is_free else _nearest(verb, subject.words_before(), language)
    if _is_impersonal(clause, language):
        return None
    noun = None
    for above in _subjects_above(clause, language):
        if _fits(verb, above, language):
            noun = above
            break
        if _is_agent(above, language):
            passed.append(above)
    if not noun or _is_agent(noun, language):
        return noun
    # A thing is seldom the subject of an inner clause, least of all with a person in sight.
    is_parallel = clause.relation in ("conj", "parataxis", "advcl")
    person = _nearest(verb, verb.words_before(), language, people_only=True)
    return noun if is_parallel and not person else None


def _is_agent(noun: Node, language: Language) -> bool:
    is_speaker = noun.head is not None and noun.head.lemma in language.words["personal_verbs"]
    return is_speaker or language.persons.find(noun.form) is not None


def _is_impersonal(clause: Node, language: Language) -> bool:
    words = language.words
    if not words["impersonal_verbs"].isdisjoint((clause.form, clause.lemma)):
        return True
    if is_copular(clause) and clause.upos != "ADJ" and not clause.verb_form:
        return not is_person(clause, language)
    if clause.form in words["impersonal_adjectives"]:
        return True
    if clitic := reflexive(clause, language):
        is_passive = clitic.word.deprel in ("expl:impers", "expl:pass")
        if is_passive or clause.lemma in words["impersonal_reflexives"]:
            return True
    pronoun = relative_pronoun(clause, language)
    return bool(pronoun and pronoun.dependent("det") and not pronoun.preposition)  # "lo que pasó"


def _subjects_above(clause: Node, language: Language) -> Iterator[Node]:
    """Nearest first, up to the edge of a quotation."""
    while above := clause.head:
        is_quoted = clause.relation in ("ccomp", "parataxis") and clause.index < above.index
        if is_quoted:
            return
        subject = above.subject
        if subject and subject is not clause:
            yield _resolve(subject, language)
        clause = above


def _resolve(subject: Node, language: Language) -> Node:
    """The word that a relative pronoun stands for."""
    clause = subject.head
    if clause and subject.form in language.words["relative_pronouns"]:
        first = clause.head if clause.relation == "conj" and clause.head else clause
        return first.head if first.relation == "acl" and first.head else subject
    return subject


def _described(word: Node, language: Language, passed: list[Node]) -> Node | None:
    """The noun of "una vez detenido, ..." or "como los más fuertes"."""
    head, words = word.head, language.words
    if word.relation in ("aux", "cop", "fixed", "flat", "case", "mark") or word.subject:
        return None
    if head and word.relation in ("amod", "acl", "conj", "det") and not finite_verb(word):
        is_adjacent = word.relation != "acl" and head in (word.next, word.previous)
        if is_adjacent or _fits(word, head, language):
            return None
    if word.form in words["adverbial_adjectives"] or word.form in words["impersonal_adjectives"]:
        return None
    if word.word.form.istitle() and word.previous and word.previous.upos != "PUNCT":
        return None  # part of a name
    if not language.shows(word, "gender") or word.dependent("fixed", "csubj"):
        return None
    if word.verb_form == "Part" and not language.participle_agrees(word, auxiliaries(word)):
        return None
    is_marked = word.preposition in words["predicate_markers"]
    if not is_marked and word.dependent("det", "case"):
        return None
    if any(article.form in words["neuter_articles"] for article in word.dependents("det")):
        return None
    if head and (target := direct_object(head, language)) and _fits(word, target, language):
        return target
    if (own := direct_object(word, language)) and _fits(word, own, language):
        return own  # "terminada la obra"
    if head and head.lemma in words["object_predicate_verbs"] and head.dependent("ccomp", "csubj"):
        return None  # "considera justo que pague"
    subject = next(_subjects_above(word, language), None)
    if subject and _fits(word, subject, language):
        return subject
    passed += filter(None, [subject])
    if finite_verb(word):
        return None  # its subject may lie outside the sentence
    nearer: list[Node] = []
    before = _nearest(word, word.words_before(), language, nearer)
    passed += [noun for noun in nearer if word.index - noun.index <= _REACH]
    if before:
        is_near = word.index - before.index <= _REACH
        return before if is_near and is_person(before, language) else None
    return _nearest(word, word.words_after(), language, people_only=True)


def _role_bearer(role: Node, language: Language, passed: list[Node]) -> Node | None:
    """The person in "su deber como ciudadano"."""
    if role.preposition not in language.words["predicate_markers"] or not is_person(role, language):
        return None
    if any(
        word.form not in language.words["indefinite_articles"] for word in role.dependents("det")
    ):
        return None
    before = _nearest(role, role.words_before(), language, passed, people_only=True)
    subject = next(_subjects_above(role, language), None)
    return before or (subject if subject and _fits(role, subject, language) else None)


def _antecedent(word: Node, language: Language, passed: list[Node]) -> Node | None:
    """The noun of a pronoun, or of the article in "entre los que"."""
    words, head = language.words, word.head
    if _is_reciprocal(word, language):
        plurals = (n for n in word.words_before() if value_of(n, "number", language) == "Plur")
        return next((noun for noun in plurals if noun.upos == "NOUN"), None)
    if word.relation == "det" and head and head.form in words["relative_pronouns"]:
        if not head.preposition or word.form in words["neuter_articles"]:
            return None
        clause = next((above for above in head.ancestors() if finite_verb(above)), None)
        if not clause or _is_attached(clause, word, language):
            return None
        if clause.relation not in ("acl", "advcl", "conj", "parataxis", "appos"):
            return None  # a free relative
        return _nearest(word, word.words_before(), language) or _host(clause)
    if word.upos != "PRON" or word.form not in words["referring_pronouns"] or not head:
        return None
    if word.form not in words["clitics"]:
        is_personal = word.form in words["personal_pronouns"]
        is_someone = is_personal and (
            not word.preposition or language.shows(word, "number") == "Sing"
        )
        return _nearest(word, word.words_before(), language, passed, people_only=is_someone)
    if word.relation == "det" or word.children or head.upos != "VERB":
        return None  # "los de ayer", "lo fue"
    is_neuter = word.form in words["neuter_articles"]
    if (is_neuter and head.lemma in words["propositional_verbs"]) or _is_doubled(
        word, head, language
    ):
        return None
    subject = controller(head).subject
    agent = _resolve(subject, language) if subject else None
    others = (noun for noun in word.words_before() if noun is not agent)
    noun = _nearest(
        word,
        others,
        language,
        None if is_neuter else passed,
        people_only=word.form in words["dative_clitics"],
    )
    # "Lo" may stand for a clause, so only a person or an earlier object is taken for its noun.
    return (
        noun
        if noun and (not is_neuter or is_person(noun, language) or noun.relation == "obj")
        else None
    )


def _is_reciprocal(word: Node, language: Language) -> bool:
    pronouns, link = language.words["reciprocal_pronouns"], word.next
    if word.form not in pronouns or not link or link.upos != "ADP" or not link.next:
        return False
    is_partitive = link.form in language.words["partitive_markers"]
    return link.next.form in pronouns and link.next.relation != "det" and not is_partitive


def _is_doubled(clitic: Node, verb: Node, language: Language) -> bool:
    return any(
        phrase.preposition in language.words["dative_markers"] and _fits(clitic, phrase, language)
        for phrase in verb.dependents("obj", "iobj", "obl")
    )


def _host(clause: Node) -> Node | None:
    """The word that a relative clause hangs from, past the clauses that it is coordinated with."""
    while clause.relation == "conj" and clause.head and finite_verb(clause.head):
        clause = clause.head
    return clause.head


def _is_attached(clause: Node, word: Node, language: Language) -> bool:
    host = _host(clause)
    is_nominal = host and host.upos not in ("VERB", "AUX", "ADV")
    return bool(host and is_nominal and _fits(word, host, language))


def _nearest(
    word: Node,
    candidates: Iterator[Node],
    language: Language,
    passed: list[Node] | None = None,
    *,
    people_only: bool = False,
) -> Node | None:
    for noun in candidates:
        if noun.upos == "NOUN":
            is_possible = not people_only or language.persons.find(noun.form) is not None
        else:
            is_possible = is_name(noun) and noun.relation != "flat"
            if is_possible and people_only:  # "el alcalde de Lugo"
                is_possible = noun.relation != "nmod" and not noun.dependent("det")
        if is_possible and _fits(word, noun, language):
            return noun
        if is_possible and passed is not None:
            passed.append(noun)
    return None


def _fits(word: Node, noun: Node, language: Language) -> bool:
    number: str | None
    if noun.upos == "PROPN" and not noun.dependent("det"):
        gender, number = None, noun.word.feats.get("Number", "Sing")  # its ending tells nothing
    else:
        gender, number = value_of(noun, "gender", language), value_of(noun, "number", language)
    feature: Feature = "gender" if word.upos == "NOUN" else "number"
    if Referent(language, feature, gender, number).fits(word):
        return True
    return language.shows(word, "number") == "Plur" and len(conjuncts(noun)) > 1
