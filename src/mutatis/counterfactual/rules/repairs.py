"""Corrections to a tree where word order and word forms contradict its annotation."""

from mutatis.counterfactual.agreement import Referent
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import apply, rule
from mutatis.counterfactual.syntax import (
    clitics,
    direct_object,
    finite_verb,
    first_word,
    is_adjectival,
    is_person,
    reflexive,
    relative_pronoun,
    value_of,
)
from mutatis.counterfactual.tree import Node, Tree

_OF_NOUNS = (
    "claim_preposition",
    "raise_partitive",
    "release_foreign_determiners",
    "claim_words_before",
)
_OF_ADJECTIVES = ("raise_governed_adjective", "claim_auxiliary")
# These need every phrase to be whole.
_OF_NOUNS_LATER = (
    "claim_adjective_after",
    "relabel_title",
    "relabel_subject",
    "relabel_fronted_object",
)


def repair(tree: Tree, language: Language) -> None:
    for node in tree.nodes:
        apply(["retag"], node, language)
    language.prepare(tree)
    for node in tree.nodes:
        if node.upos == "NOUN":
            apply(_OF_NOUNS, node, language)
        elif node.form in language.words["relative_pronouns"]:
            apply(["claim_article"], node, language)
        elif node.upos == "ADJ" or node.verb_form == "Part":
            apply(_OF_ADJECTIVES, node, language)
    for node in tree.nodes:
        if node.upos == "NOUN":
            apply(_OF_NOUNS_LATER, node, language)
        elif node.relation == "acl":
            apply(["relabel_relative"], node, language)


@rule
def claim_preposition(noun: Node, language: Language) -> None:
    """Without its "a", the noun of "respecto a los precios" would pass for an apposition."""
    if noun.relation not in ("nmod", "appos") or noun.dependent("case"):
        return
    own = [child for child in noun.dependents("det", "amod", "nummod") if child.index < noun.index]
    before = first_word(own[0]).previous if own else noun.previous
    if before and before.upos == "ADP" and not before.children:
        is_anothers = before.relation == "case" and before.head and before.head.index > noun.index
        if not is_anothers and before.relation in ("fixed", "case"):
            before.attach(noun, "case")


@rule
def raise_governed_adjective(adjective: Node, language: Language) -> None:
    """Some treebanks hang the adjective of "dar por terminado" from its preposition."""
    preposition = adjective.previous
    if not preposition or preposition is not adjective.head or preposition.upos != "ADP":
        return
    if preposition.relation in ("obj", "obl", "xcomp"):
        preposition.attach(adjective, "case")


@rule
def release_foreign_determiners(noun: Node, language: Language) -> None:
    """The first article of "al igual que los niños" is another phrase's."""
    barriers = [c.index for c in noun.dependents("case", "mark", "cop") if c.index < noun.index]
    for determiner in noun.dependents("det"):
        following = determiner.next
        is_idiom = following and following.relation == "fixed" and following.upos != "DET"
        if is_idiom or any(determiner.index < barrier for barrier in barriers):
            determiner.relation = "dep"


@rule
def claim_words_before(noun: Node, language: Language) -> None:
    """The determiners and adjectives that run up to a noun are its own."""
    node, run = noun.previous, []
    while node and _may_premodify(node, language):
        run.append(node)
        node = node.previous
    determiners: list[Node] = []
    while node and node.form in language.determiners and _may_determine(node, language):
        if determiners and _opens_phrase(determiners[-1], node, language):
            break
        determiners.append(node)
        node = node.previous
    words = (*determiners, *run)
    is_sound = all(word.head is noun and word.relation in ("det", "amod") for word in words)
    if is_sound or not determiners or noun.relation == "fixed":
        return
    if not all(_agree(word, noun, language) for word in determiners):
        return
    # In "los ricos compran" or "al menos dos niños" the determiner has a phrase of its own.
    if any(word.relation == "fixed" or word.dependent("fixed") for word in run):
        return
    has_other_head = any(word.dependent("det") and word.relation != "amod" for word in run)
    if has_other_head and not all(_agree(word, noun, language) for word in run):
        return
    for word in determiners:
        if word.head is not noun or word.relation != "det":
            word.attach(noun, "det")
    for word in reversed(run):
        if word.head is noun and word.relation in ("amod", "nummod"):
            continue
        if word.upos == "NUM":
            _hand_over(word, noun, "nummod")
        elif word.upos == "ADJ" and _agree(word, noun, language):
            is_conjunct = word.relation == "conj" and word.head in run
            if not is_conjunct:
                _hand_over(word, noun, "amod")


def _may_premodify(node: Node, language: Language) -> bool:
    if node.form in language.determiners or not node.previous or not node.next:
        return False
    if node.upos == "CCONJ":  # "un atractivo y tranquilo jugador"
        return node.next.upos == "ADJ" and node.previous.upos == "ADJ"
    return node.upos in ("ADJ", "ADV", "NUM")


def _may_determine(node: Node, language: Language) -> bool:
    return node.upos in ("DET", "ADJ", "NUM") or (
        node.upos == "PRON" and node.relation not in ("nsubj", "obj", "iobj", "obl")
    ) or node.form in language.words["articles"]  # fmt: skip


def _opens_phrase(determiner: Node, before: Node, language: Language) -> bool:
    """Only a word such as "todos" comes before an article."""
    is_article = determiner.form in language.words["articles"]
    return is_article and before.form not in language.words["predeterminers"]


def _hand_over(word: Node, head: Node, relation: str) -> None:
    """Attach a word to a new head. If it was that word's head, its dependents follow."""
    dependents = list(word.children) if head.head is word else []
    word.attach(head, relation)
    for child in dependents:
        if child is not head and child.relation != "advmod":
            child.attach(head, child.relation)


@rule
def claim_adjective_after(noun: Node, language: Language) -> None:
    """An adjective right after a noun is its own, unless it fits where the tree has it."""
    adjective = noun.next
    while adjective and _lies_within_phrase(adjective, noun):
        adjective = adjective.next
    if not adjective or adjective.head is noun or not is_adjectival(adjective):
        return
    head = adjective.head
    if not head or adjective.dependent("det", "case", "fixed") or head.index > adjective.index:
        return
    if adjective.form in language.words["adverbial_adjectives"] or adjective.relation == "case":
        return
    if adjective.previous is not noun and (head.upos != "NOUN" or adjective.relation != "amod"):
        return  # from further off, it may be said of the subject
    if head.upos == "NOUN":
        fits_head = adjective.relation in ("amod", "acl") and _agree(adjective, head, language)
    else:
        fits_head = head.lemma in language.words["object_predicate_verbs"] or (
            adjective.verb_form == "Part" and adjective.relation == "advcl"
        )
    if not fits_head and _agree(adjective, noun, language):
        adjective.attach(noun, "amod")


def _lies_within_phrase(word: Node, noun: Node) -> bool:
    is_own = word.head is noun and word.relation == "amod"
    return is_own or word.form == "(" or (word.upos == "ADV" and word.head is word.next)


@rule
def claim_article(pronoun: Node, language: Language) -> None:
    """In "con el que" the article and the preposition belong to the pronoun."""
    article = pronoun.previous
    if not article or article.form not in language.words["articles"]:
        return
    if article in pronoun.ancestors():
        return
    article.attach(pronoun, "det")
    preposition = article.previous
    if preposition and preposition.upos == "ADP" and preposition not in pronoun.ancestors():
        preposition.attach(pronoun, "case")


@rule
def claim_auxiliary(participle: Node, language: Language) -> None:
    """A participle right after "ha" is a perfect, whatever the tree makes of the two."""
    if participle.verb_form != "Part" or participle.relation in ("aux", "cop"):
        return  # in "ha sido premiado" both belong to the last verb
    verb = participle.previous
    if not verb or not verb.verb_form or verb.lemma not in language.words["perfect_auxiliaries"]:
        return
    if participle.head is verb:
        _hand_over(verb, participle, "aux")
    elif verb not in participle.ancestors():
        verb.attach(participle, "aux")


@rule
def raise_partitive(noun: Node, language: Language) -> None:
    """Some treebanks hang "uno de" from the noun in "uno de los niños"."""
    marker = next(reversed(noun.dependents("case")), None)
    part = marker.previous if marker else None
    if not marker or not part or marker.form not in language.words["partitive_markers"]:
        return
    if part.head is noun and part.relation in ("det", "nummod", "nmod"):
        outside = [
            child
            for child in noun.children
            if child.index < part.index or child.relation in ("cop", "aux", "nsubj")
        ]
        noun.attach(part, "nmod")
        for child in outside:
            child.attach(part, child.relation)


@rule
def relabel_subject(noun: Node, language: Language) -> None:
    """An intransitive verb's "object" is its subject, as is that of a reflexive passive."""
    verb = noun.head
    if not verb or noun.relation not in ("obj", "iobj") or noun.preposition or verb.subject:
        return
    is_passive = any(child.word.deprel == "expl:pass" for child in verb.children)
    is_intransitive = is_passive or verb.lemma in language.words["intransitive_verbs"]
    if not is_intransitive and not _is_undoubled_topic(noun, verb, language):
        return
    finite = finite_verb(verb)
    if finite and noun.form not in language.words["time_nouns"] and _agree(finite, noun, language):
        noun.relation = "nsubj"


def _is_undoubled_topic(noun: Node, verb: Node, language: Language) -> bool:
    """An object with an article comes before its verb only if a clitic repeats it."""
    if noun.index > verb.index or not language.drops_subjects or verb.relation == "acl":
        return False
    has_article = any(word.form in language.words["articles"] for word in noun.dependents("det"))
    return has_article and not any(
        language.shows(clitic, "gender") and _agree(clitic, noun, language)
        for clitic in clitics(verb, language)
    )


@rule
def relabel_title(noun: Node, language: Language) -> None:
    """The bare noun of "lo nombraron jefe" is no subject."""
    verb = noun.previous
    if not verb or verb is not noun.head or noun.relation not in ("nsubj", "obj"):
        return
    has_object = any(child is not noun for child in verb.dependents("obj"))
    if has_object and verb.lemma in language.words["copular_verbs"] and is_person(noun, language):
        noun.relation = "xcomp"


@rule
def relabel_fronted_object(noun: Node, language: Language) -> None:
    """A noun that only an accusative clitic doubles is a direct object: "al niño lo vi"."""
    verb = noun.head
    if not verb or noun.relation != "iobj" or noun.index > verb.index:
        return
    if is_person(noun, language) and not noun.preposition:
        return
    pronouns = clitics(verb, language)
    if not any(clitic.form in language.words["dative_clitics"] for clitic in pronouns) and any(
        language.shows(clitic, "gender") and _agree(clitic, noun, language) for clitic in pronouns
    ):
        noun.relation = "obj"


@rule
def relabel_relative(clause: Node, language: Language) -> None:
    """A bare relative pronoun is the subject of a clause that has no room for an object."""
    pronoun = relative_pronoun(clause, language)
    verb, noun = finite_verb(clause), clause.head
    if not pronoun or not verb or not noun or clause.subject or pronoun.head is not clause:
        return
    if first_word(pronoun) is not first_word(clause) or pronoun.relation not in ("mark", "obj"):
        return
    if noun.form in language.words["time_nouns"] or not _agree(verb, noun, language):
        return
    before = first_word(pronoun).previous
    if not language.drops_subjects or pronoun.preposition or (before and before.upos == "ADP"):
        return
    relation, pronoun.relation = pronoun.relation, "nsubj"
    is_complete = (
        clause.dependent("cop", "ccomp")
        or direct_object(clause, language)
        or clause.lemma in language.words["intransitive_verbs"]
        or any(child.word.deprel in ("aux:pass", "expl:pass") for child in clause.children)
    )
    # A treebank that calls every "que" a marker leaves only the verb to go by.
    verbs = (clause, *clause.dependents("xcomp"))
    lacks_object = any(verb.lemma in language.words["transitive_verbs"] for verb in verbs)
    is_likely = relation == "mark" and (reflexive(clause, language) or not lacks_object)
    if not is_complete and not is_likely:
        pronoun.relation = relation


def _agree(word: Node, noun: Node, language: Language) -> bool:
    if word.upos in ("ADV", "NUM", "CCONJ"):
        return True
    gender = language.shows(noun, "gender") if language.persons.find(noun.form) else None
    if word.form not in language.determiners:
        gender = value_of(noun, "gender", language)
    return Referent(language, "number", gender, language.shows(noun, "number")).fits(word)
