"""What a noun's place in its sentence makes agree with it."""

from collections.abc import Iterator

from mutatis.counterfactual.agreement.clause import shares_subject
from mutatis.counterfactual.agreement.complements import (
    could_agree,
    describes_object,
    is_predicative,
    is_secondary_predicate,
)
from mutatis.counterfactual.agreement.coordination import coordination_links
from mutatis.counterfactual.agreement.coreference import same_referent
from mutatis.counterfactual.agreement.partitive import partitive_links
from mutatis.counterfactual.agreement.referent import Link, Referent, Step
from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.rules import Declined
from mutatis.counterfactual.syntax import (
    NOMINAL_TAGS,
    auxiliaries,
    clitics,
    conjuncts,
    controller,
    direct_object,
    finite_verb,
    first_word,
    is_aside,
    is_copular,
    is_name,
    is_person,
    is_speech_act,
    reflexive,
    relative_pronoun,
)
from mutatis.counterfactual.tree import Node

_APPOSITIVE = ("appos", "flat", "compound", "nmod", "amod", "acl")


def context_links(noun: Node, role: Role, referent: Referent) -> Iterator[Link]:
    head = noun.head
    members = conjuncts(noun)
    if len(members) > 1:
        yield from coordination_links(noun, members, referent)
    if role is Role.PREDICATE:
        return  # reached from its subject, whose clause is done
    yield from partitive_links(noun, referent)
    yield from _participial_preposition_links(noun, referent)
    if is_copular(noun) or is_predicative(noun, referent):
        yield from _subject_of_predicate(noun, referent)
    elif not head:
        return
    elif noun.relation in _APPOSITIVE and head.upos in NOMINAL_TAGS and not noun.preposition:
        yield from _apposed_links(noun, head, referent)
    elif len(members) > 1:
        return
    elif noun.relation == "nsubj":
        yield from _subject_links(head, referent)
    elif noun.relation in ("obj", "iobj", "obl", "dislocated"):
        yield from _object_links(noun, head, referent)


def _participial_preposition_links(noun: Node, referent: Referent) -> Iterator[Link]:
    """The first word of "incluidas las bebidas" and "dada la hora", whatever its tag."""
    start = first_word(noun)
    for word in filter(None, (start, start.previous)):
        is_listed = word.form in referent.language.words["agreeing_prepositions"]
        opens_phrase = not word.previous or word.previous.upos in ("PUNCT", "CCONJ")
        if is_listed and opens_phrase and word is not noun and referent.fits(word):
            yield Link(Step.WORD, word, Role.PARTICIPLE)


def _apposed_links(noun: Node, head: Node, referent: Referent) -> Iterator[Link]:
    language = referent.language
    if referent.feature == "number" and is_aside(noun, language) and not is_name(head):
        return
    is_thing = head.upos == "NOUN" and not language.persons.find(head.form)
    if referent.feature == "gender" and is_thing and not noun.dependent("det"):
        raise Declined("apposed_to_a_thing", head.form)  # "la empresa, dueña del solar"
    yield from same_referent(head, Role.COREFERENT, referent)


def _subject_links(clause: Node, referent: Referent) -> Iterator[Link]:
    verb = finite_verb(clause)
    if referent.feature == "number":
        subject, *others = clause.dependents("nsubj", "csubj")
        before = first_word(subject).previous
        opens_a_clause = before and before.upos == "SCONJ" and before.index > clause.index
        lacks_its_verb = (
            not verb and clause.dependent("aux", "cop") and not clause.dependent("mark")
        )
        # In "el niño tiene que ir" a tree may hang the subject from the infinitive.
        above = finite_verb(clause.head) if clause.head and not verb else None
        is_raised = (
            above and clause.verb_form == "Inf" and subject.index < above.index < clause.index
        )
        # "Ese año regresó a casa" has a dropped subject, which treebanks often miss.
        is_time = referent.is_a("time_nouns", subject) and clause.upos == "VERB"
        is_adverbial = is_time and not referent.is_a("time_verbs", clause)
        if others or opens_a_clause or lacks_its_verb or is_raised or is_adverbial:
            raise Declined("doubtful_subject", clause.form)
    if referent.feature == "gender" and verb:
        number = referent.language.shows(verb, "number")
        is_vocative = is_speech_act(verb, referent.language) and not could_agree(clause, referent)
        if is_vocative or number not in (None, referent.number):
            return  # not its subject after all
        for pronoun in clause.dependents("nsubj"):  # "lo hizo él solo"
            if referent.is_a("personal_pronouns", pronoun) and referent.marks(pronoun):
                yield Link(Step.NOMINAL, pronoun, Role.COREFERENT)
    yield Link(Step.CLAUSE, clause, Role.VERB)
    # "Cuando el niño llegó, estaba cansado."
    main = clause.head
    if main and clause.relation == "advcl" and verb and clause.index < main.index:
        is_free = not controller(main).subject and main.relation in ("root", "ccomp")
        is_someone = any(is_person(noun, referent.language) for noun in clause.dependents("nsubj"))
        if is_free and is_someone and shares_subject(main, referent):
            yield Link(Step.CLAUSE, main, Role.VERB)


def _subject_of_predicate(noun: Node, referent: Referent) -> Iterator[Link]:
    """The noun is said of something else, which has to change with it."""
    language = referent.language
    clause = noun if is_copular(noun) or not noun.head else noun.head
    if clause is noun and not finite_verb(noun):
        yield Link(Step.CLAUSE, noun, Role.VERB)  # "ser un niño para ser admitido"
    if clause is not noun and describes_object(noun, clause, referent):
        subject = direct_object(clause, language)
    else:
        clause = controller(clause)
        subject = clause.subject
        is_relative = subject and subject.form in language.words["relative_pronouns"]
        if clause.relation in ("acl", "amod") and (is_relative or not finite_verb(clause)):
            subject = clause.head
    if not subject and referent.feature == "gender":
        _refuse_named_subject(clause, referent)
    if subject and len(conjuncts(subject)) > 1:
        raise Declined("coordinated_subject", subject.form)
    if subject and subject.relation != "csubj":
        yield from same_referent(subject, Role.COREFERENT, referent)
        if subject.upos == "PRON" and subject.relation == "nsubj":
            yield Link(Step.CLAUSE, clause, Role.VERB)
    elif referent.feature == "gender" or (subject is None and _has_dropped_subject(clause)):
        yield Link(Step.CLAUSE, clause, Role.VERB)
    else:
        raise Declined("subject_unknown", clause.form)


def _refuse_named_subject(clause: Node, referent: Referent) -> None:
    """The dropped subject of "Luis dijo que era pintor" is likely the one before."""
    if referent.number == "Sing" and not is_speech_act(finite_verb(clause), referent.language):
        for word in clause.words_before():
            if is_name(word) and word.relation == "nsubj":
                raise Declined("subject_named_earlier", word.form)


def _has_dropped_subject(clause: Node) -> bool:
    """Whether no word of the sentence could be the subject that the tree lacks."""
    verb = finite_verb(clause)
    if not verb or clause.relation not in ("root", "ccomp", "advcl", "parataxis"):
        return False
    if clause.dependent("ccomp"):
        return False  # "es un milagro que viva"
    return not any(
        child.upos in NOMINAL_TAGS and child.index < verb.index and not child.preposition
        for child in clause.children
        if child.relation not in ("iobj", "expl", "obj")
    )


def _object_links(noun: Node, verb: Node, referent: Referent) -> Iterator[Link]:
    language = referent.language
    preposition = noun.preposition
    is_marked = preposition in language.words["dative_markers"]
    if preposition and not is_marked:
        return
    is_direct = noun.relation in ("obj", "dislocated") and (
        not preposition or preposition in language.words["object_markers"]
    )
    if is_direct and not preposition and referent.feature == "number":
        _refuse_hidden_subject(verb, referent)
    for clitic in clitics(verb, language):
        if clitic.form in language.words["dative_clitics"]:
            is_argument = noun.relation != "obl" or noun.word.deprel == "obl:arg"
            doubles = is_marked and (is_argument or is_person(noun, language))
            if doubles and referent.feature == "number" and language.drops_subjects:
                yield Link(Step.WORD, clitic, Role.CLITIC)
        elif is_direct and noun.index < clitic.index and referent.marks(clitic):
            yield Link(Step.WORD, clitic, Role.CLITIC)
            if language.agrees_with_object(verb, clitic):
                yield Link(Step.WORD, verb, Role.PARTICIPLE)
    if is_direct:
        if noun.upos == "PRON" and language.agrees_with_object(verb, noun):
            yield Link(Step.WORD, verb, Role.PARTICIPLE)
        yield from _object_predicate_links(noun, verb, referent)


def _object_predicate_links(noun: Node, verb: Node, referent: Referent) -> Iterator[Link]:
    is_absolute = verb.verb_form == "Part" and not (
        verb.subject or auxiliaries(verb) or noun.preposition
    )
    if is_absolute and verb.relation not in ("acl", "amod", "conj") and referent.marks(verb):
        yield Link(Step.WORD, verb, Role.PARTICIPLE)  # "tiene previsto un viaje"
    controls = referent.is_a("object_control_verbs", verb)
    for child in verb.dependents("xcomp", "obj", "obl", "advcl", "advmod", "ccomp", "compound"):
        if child is noun or child.subject or finite_verb(child):
            continue
        if is_secondary_predicate(child, referent):
            if describes_object(child, verb, referent):
                yield Link(Step.ADJECTIVE, child, Role.PREDICATE)
        elif child.upos == "NOUN" and is_predicative(child, referent):
            # In "como coronel, recibió la misión" the role is the subject's.
            is_someone = noun.upos == "PRON" or is_person(noun, referent.language)
            is_role = is_person(child, referent.language) and child.preposition != noun.preposition
            if is_role and (is_someone or referent.is_a("object_predicate_verbs", verb)):
                yield from same_referent(child, Role.PREDICATE, referent)
        elif controls and child.dependent("aux", "cop") and referent.marks(child):
            yield Link(Step.CLAUSE, child, Role.PREDICATE)


def _refuse_hidden_subject(verb: Node, referent: Referent) -> None:
    """In "se vende la casa" the noun may be the subject, whatever its label."""
    top = controller(verb)
    finite = finite_verb(verb) or finite_verb(top)
    has_subject = verb.subject or (top.subject and not finite_verb(verb))
    may_be_passive = reflexive(verb, referent.language) and not has_subject
    # So may that of "lo que ofrecen los libros", as "lo" cannot have a plural verb.
    pronoun = relative_pronoun(verb, referent.language) if referent.number == "Plur" else None
    is_neuter = pronoun and pronoun.previous and referent.is_a("neuter_articles", pronoun.previous)
    if (may_be_passive or is_neuter) and finite and referent.fits(finite):
        raise Declined("object_may_be_subject", verb.form)
