"""Agreement inside a noun phrase: determiners, modifiers, relative clauses, appositions."""

from collections.abc import Iterator

from mutatis.counterfactual.agreement.complements import complement_links
from mutatis.counterfactual.agreement.coreference import same_referent
from mutatis.counterfactual.agreement.referent import Link, Referent, Step
from mutatis.counterfactual.draft import Role
from mutatis.counterfactual.rules import Declined
from mutatis.counterfactual.syntax import (
    finite_verb,
    first_word,
    in_brackets,
    is_adjectival,
    is_aside,
    is_copular,
    is_name,
    is_person,
    opens_compound,
    relative_pronoun,
)
from mutatis.counterfactual.tree import Node


def phrase_links(noun: Node, role: Role, referent: Referent) -> Iterator[Link]:
    determiner, modifier = (Role.DETERMINER, Role.MODIFIER) if role is Role.FOCUS else (role, role)
    if role is not Role.FOCUS and noun.upos in ("NOUN", "ADJ"):
        referent.screen("names", noun)
    for child in noun.children:
        relation = child.relation
        if relation == "det":
            yield from _determiner_links(child, determiner, referent)
        elif relation == "nummod":
            if referent.feature == "number":
                raise Declined("numeral", child.form)
            yield from _determiner_links(child, determiner, referent)
        elif relation in ("amod", "acl") and is_adjectival(child):
            yield from _modifier_links(child, modifier, referent)
        elif relation == "conj" and _is_listed_modifier(child, noun, referent):
            if referent.feature == "number":
                raise Declined("shared_modifier", child.form)
            yield Link(Step.ADJECTIVE, child, modifier)
        elif relation == "acl" or (relation == "conj" and _is_relative(child, referent)):
            yield from _relative_links(child, referent)
        elif relation in ("appos", "flat", "compound", "nmod", "amod") and not child.preposition:
            yield from _apposition_links(child, modifier, referent)


def adjective_links(adjective: Node, role: Role, referent: Referent) -> Iterator[Link]:
    if adjective.dependent("det"):  # "el ministro, el liberal Luis Paz"
        referent.screen("names", adjective)
    for child in adjective.children:
        is_own = child.relation == "det" and child.index < adjective.index
        is_article = is_own and not referent.is_a("neuter_articles", child)
        is_gloss = child.relation == "advmod" and in_brackets(child)
        if is_article or (referent.is_a("possessives", child) and referent.fits(child)):
            yield Link(Step.WORD, child, role)
        elif is_gloss or child.relation in ("conj", "amod", "appos", "flat", "compound", "acl"):
            is_modifier = is_adjectival(child) and not _is_phrase(child, referent)
            if is_modifier and not child.preposition and not opens_compound(child):
                if referent.fits(child):
                    yield Link(Step.ADJECTIVE, child, role)
                elif child.relation == "conj" and referent.language.shows(child, referent.feature):
                    raise Declined("disagreement", child.form)
            elif finite_verb(child) and relative_pronoun(child, referent.language):
                yield from _relative_links(child, referent)
    if adjective.verb_form == "Part" or adjective.dependent("xcomp", "advcl"):
        yield from complement_links(adjective, referent)


def _determiner_links(determiner: Node, role: Role, referent: Referent) -> Iterator[Link]:
    """The determiner, and others that hang from it: "todos los", "uno u otro"."""
    others = determiner.dependents("det", "fixed", "conj", "compound", "flat", "nummod", "amod")
    for node in (determiner, *others):
        if referent.feature == "number" and (node.upos == "NUM" or node.relation == "conj"):
            raise Declined("numeral", node.form)
        if node.form in referent.language.determiners:
            yield Link(Step.WORD, node, role)
        elif node is determiner and referent.feature == "number":
            raise Declined("unknown_form", node.form)
        elif node.upos in ("DET", "ADJ", "NUM") and referent.marks(node):
            yield Link(Step.WORD, node, role)


def _modifier_links(adjective: Node, role: Role, referent: Referent) -> Iterator[Link]:
    """Nothing in "piezas clave" agrees, and in "guerras ruso - turcas" only the last word."""
    if opens_compound(adjective):
        last = adjective.next.next if adjective.next else None
        if last and referent.fits(last):
            yield Link(Step.ADJECTIVE, last, role)
        return
    is_invariable = adjective.form in referent.language.words["invariable_modifiers"]
    if not is_invariable and not _is_phrase(adjective, referent):
        yield Link(Step.ADJECTIVE, adjective, role)


def _is_listed_modifier(conjunct: Node, noun: Node, referent: Referent) -> bool:
    """As in "un chico con gafas, alto y serio". In the plural it could be another group."""
    is_bare = is_adjectival(conjunct) and not conjunct.dependent("det", "case")
    is_own = referent.number == "Sing" and not is_copular(noun)
    return is_bare and is_own and referent.fits(conjunct)


def _is_relative(conjunct: Node, referent: Referent) -> bool:
    """As in "un plan caro y que no funciona"."""
    pronoun = relative_pronoun(conjunct, referent.language) if finite_verb(conjunct) else None
    return pronoun is first_word(conjunct) and not is_copular(conjunct.head or conjunct)


def _is_phrase(adjective: Node, referent: Referent) -> bool:
    """As in "sala de juntas" and "debido a", which only look like modifiers."""
    following = adjective.next.form if adjective.next else ""
    if f"{adjective.form}+{following}" in referent.language.words["complex_prepositions"]:
        return True
    return any(
        child.upos == "ADP" and (child.index < adjective.index or child.relation == "fixed")
        for child in adjective.dependents("case", "fixed")
    )


def _relative_links(clause: Node, referent: Referent) -> Iterator[Link]:
    for member in (clause, *clause.dependents("conj")):
        pronoun = relative_pronoun(member, referent.language)
        if not pronoun:
            if member is clause and not finite_verb(clause) and not clause.subject:
                yield from _reduced_clause_links(clause, referent)
            continue
        article = pronoun.dependent("det")
        if article and (referent.is_a("neuter_articles", article) or not referent.fits(article)):
            continue
        if pronoun.relation != "mark":
            yield Link(Step.NOMINAL, pronoun, Role.RELATIVE)
        elif article:
            yield Link(Step.WORD, article, Role.RELATIVE)
        elif referent.feature == "number" and _may_be_subject(pronoun, member, referent):
            raise Declined("relative_may_be_subject", pronoun.form)


def _reduced_clause_links(clause: Node, referent: Referent) -> Iterator[Link]:
    """The participle agrees in "la primera niña en ser oída", not in "el derecho a ser oído"."""
    noun = clause.head
    is_complement = clause.dependent("mark") and noun and not is_person(noun, referent.language)
    if not is_complement and clause.dependent("aux", "cop") and referent.marks(clause):
        yield Link(Step.CLAUSE, clause, Role.PREDICATE)


def _may_be_subject(pronoun: Node, clause: Node, referent: Referent) -> bool:
    verb = finite_verb(clause)
    has_preposition = pronoun.previous and pronoun.previous.upos == "ADP"
    return bool(verb and referent.fits(verb) and not clause.subject and not has_preposition)


def _apposition_links(child: Node, role: Role, referent: Referent) -> Iterator[Link]:
    if referent.is_a("correlatives", child):
        return
    if child.form in referent.language.words["possessives"]:
        yield Link(Step.WORD, child, role)
    elif is_adjectival(child) and not child.dependent("det"):
        if referent.fits(child):
            yield Link(Step.ADJECTIVE, child, role)
    elif is_name(child):
        is_harmless = referent.feature == "number" or child.word.form.isupper()
        if not (is_harmless and in_brackets(child)):
            raise Declined("same_as_a_name", child.form)
    elif referent.feature == "number" and is_aside(child, referent.language):
        return
    elif child.upos in ("NUM", "SYM", "X"):
        if referent.feature == "number":
            raise Declined("numeral" if child.upos == "NUM" else "same_as_a_name", child.form)
    elif finite_verb(child) and not is_copular(child):
        yield from _relative_links(child, referent)
    elif not referent.is_a("invariable_modifiers", child):
        yield from same_referent(child, Role.COREFERENT, referent)
