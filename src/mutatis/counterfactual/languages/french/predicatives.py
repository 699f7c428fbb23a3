"""Person nouns that are said of the same people as a word whose gender stays."""

from mutatis.corpus.pairs import VALUES
from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import rule
from mutatis.counterfactual.syntax import (
    conjuncts,
    controller,
    first_word,
    is_copular,
    is_name,
    is_person,
)
from mutatis.counterfactual.tree import Node


@rule
def half_changed(draft: Draft, language: Language) -> Node | None:
    for noun in draft.forms:
        if noun.upos != "NOUN":
            continue
        for word in (
            *_glosses(noun, language),
            *_examples(noun, language),
            *_fellow_titles(noun, language),
            *_bearers(noun, language),
            *_subjects_of_title(noun, language),
            *_names(noun),
            *_later_subjects(noun, language),
        ):
            if word not in draft.forms:
                return word
    return None


def _glosses(noun: Node, language: Language) -> list[Node]:
    """The people on the other side of an apposition: "les élus (maires, députés, sénateurs)"."""
    members = conjuncts(noun)
    first, others = members[0], []
    if first.relation == "appos" and first.head and is_person(first.head, language):
        others = [first.head, *members] if len(members) > 1 else []
    # A list may hang from the noun's complement: "des joueurs de tous pays (Belges, Suisses)".
    for host in (noun, *noun.dependents("nmod")):
        if host is not noun and language.persons.find(host.form):
            continue
        for gloss in host.dependents("appos"):
            listed = [*conjuncts(gloss), *gloss.dependents("appos")]
            if len(listed) > 1:
                others += listed
    return [word for word in others if _shows_a_gender(word, language)]


def _examples(noun: Node, language: Language) -> list[Node]:
    """As in "des peintres tels que Monet" and "des auteurs comme son frère"."""
    if language.shows(noun, "number") != "Plur":
        return []
    hosts = [noun, *(word for word in noun.dependents("amod") if word.lemma == "tel")]
    return [
        example
        for host in hosts
        for example in host.dependents("nmod", "obl", "advcl", "ccomp")
        if example.preposition in ("comme", "que") and _may_be_someone(example, language)
    ]


def _fellow_titles(noun: Node, language: Language) -> list[Node]:
    """Both titles of "ils se disent auteurs et acteurs" are said of the same people."""
    members = conjuncts(noun)
    first = members[0]
    if not is_copular(first) and first.relation != "xcomp":
        return []
    return [
        word for word in members if not word.dependent("det") and _shows_a_gender(word, language)
    ]


def _subjects_of_title(noun: Node, language: Language) -> list[Node]:
    """The "il" of "il est maire et député", wherever the tree hangs the second title."""
    link = noun.previous
    if not link or link.form not in ("et", "puis", ",") or noun.dependent("cop", "nsubj"):
        return []
    title = link.previous
    if not title or title.upos not in ("NOUN", "ADJ") or not is_copular(title):
        return []
    subject = title.subject
    return [subject] if subject and _may_be_someone(subject, language) else []


def _names(noun: Node) -> list[Node]:
    """A name after the noun's bare complement: "le joueur de tennis Paul Morel"."""
    if first_word(noun).word.form.isupper() and noun.word.form.isupper():
        return []  # capitals tell nothing
    word, is_complement = noun.next, False
    while word and word.word.form.islower() and word.upos in ("ADP", "NOUN", "ADJ"):
        is_complement, word = word.upos == "ADP", word.next
    if not word or is_complement or not word.word.form[0].isupper():
        return []
    is_own = word.head is noun or (word.dependent("flat") and noun in word.ancestors())
    return [word] if is_own else []


def _later_subjects(noun: Node, language: Language) -> list[Node]:
    """The "ils" of "les élus des îles votent, alors qu'ils doutent"."""
    verb = noun.head
    if not verb or noun.relation != "nsubj" or len(conjuncts(noun)) > 1:
        return []
    subjects = [clause.subject for clause in verb.dependents("advcl", "conj", "parataxis")]
    return [
        subject
        for subject in subjects
        if subject and subject.form in ("ils", "elles") and subject.index > noun.index
        if all(language.shows(subject, f) == language.shows(noun, f) for f in VALUES)
    ]


def _shows_a_gender(word: Node, language: Language) -> bool:
    person = language.persons.find(word.form)
    return bool(person and person.paradigm.shows(word.form, "gender"))


def _bearers(noun: Node, language: Language) -> list[Node]:
    """Those of whom "comme un héros" is said, after a verb such as "considérer"."""
    role = conjuncts(noun)[0]
    if role.preposition == "de" and role.head and role.head.upos in ("PRON", "NUM"):
        role = role.head  # "comme l'un des favoris"
    verb, marker = role.head, _marker(role)
    if not verb or not marker:
        return []
    if marker != "tant" and f"{verb.lemma}+{marker}" not in language.words["role_verbs"]:
        return []
    for target in verb.dependents("obj"):
        if target is not role and target.form not in language.words["reflexive_clitics"]:
            return [target] if _may_be_someone(target, language) else []
    bearer = controller(verb).subject
    if verb.relation == "acl" and (not bearer or bearer.form == "qui"):
        bearer = verb.head
    if bearer:
        return [bearer] if _may_be_someone(bearer, language) else []
    return [verb] if verb.verb_form == "Part" else []


def _marker(role: Node) -> str | None:
    if any(word.form == "tant" for word in first_word(role).dependents("fixed")):
        return "tant"
    return role.preposition


def _may_be_someone(word: Node, language: Language) -> bool:
    is_pronoun = word.upos == "PRON" and language.shows(word, "gender") is not None
    is_noun = word.upos == "NOUN" and language.persons.find(word.form) is not None
    return is_pronoun or is_noun or is_name(word)
