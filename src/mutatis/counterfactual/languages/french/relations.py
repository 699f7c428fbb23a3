"""Relations that French word order contradicts. They are corrected once the tags are right."""

from mutatis.counterfactual.language import Language
from mutatis.counterfactual.syntax import direct_object, first_word, is_copular
from mutatis.counterfactual.tree import Node


def correct_relation(node: Node, language: Language) -> None:
    if node.upos == "AUX" and node.relation == "dep":
        node.relation = "aux"
    elif node.form == "un" and node.upos == "ADV":
        node.relation = "dep"  # "un peu" is neither a determiner nor a predicate
    elif node.word.deprel == "advcl:cleft" and _is_cleft_of_head(node):
        node.relation = "acl"
    elif node.verb_form == "Ger" and node.relation == "amod":
        if node.next and node.next.upos in ("DET", "NUM", "PROPN"):
            node.relation = "acl"  # "un voisin portant un sac"
    elif node.relation == "expl" and node.form in ("il", "-il", "-t-il", "ce", "-ce"):
        _promote_dummy_subject(node)
    elif node.form == "que" and _is_object_relative(node, language):
        node.upos, node.relation = "PRON", "obj"
    elif node.relation in ("nmod", "appos") and _is_superlative_after_noun(node):
        node.relation = "amod"
    elif node.relation == "obl" and _is_dislocated(node, language):
        node.relation = "dislocated"


def _promote_dummy_subject(pronoun: Node) -> None:
    """In "il reste des places" the verb agrees with "il", whatever the noun's label."""
    clause = pronoun.head
    if not clause or any(subject.index < pronoun.index for subject in clause.dependents("nsubj")):
        return  # "le train part-il ?"
    for noun in clause.dependents("nsubj", "obj"):
        if noun.index > clause.index:
            noun.relation = "dep"
    if not clause.dependent("nsubj"):
        pronoun.relation = "nsubj"


def _is_cleft_of_head(clause: Node) -> bool:
    """The clause of "c'est le roi qui est venu" agrees as a relative clause does."""
    noun = clause.head
    return bool(noun and noun.upos == "NOUN" and is_copular(noun) and not noun.preposition)


def _is_object_relative(word: Node, language: Language) -> bool:
    """Parsers take the "que" of "l'acteur que j'ai vu" for a conjunction."""
    clause = word.head
    if not clause or clause.word.deprel != "acl:relcl" or first_word(clause) is not word:
        return False
    is_full = direct_object(clause, language) or clause.dependent("cop", "ccomp")
    return word.relation == "obj" or (word.relation == "mark" and not is_full)


def _is_superlative_after_noun(node: Node) -> bool:
    """As in "le mur le plus haut", whose article does not open a phrase of its own."""
    article = node.dependent("det")
    if node.upos != "ADJ" or not article or not article.next or not article.previous:
        return False
    is_graded = article.next.form in ("plus", "moins", "mieux")
    return is_graded and article.previous.upos in ("NOUN", "ADJ") and not node.dependent("case")


def _is_dislocated(noun: Node, language: Language) -> bool:
    """As in "mon voisin, je le connais", but not "ce soir, je le vois"."""
    verb = noun.head
    if not verb or noun.upos != "NOUN" or noun.index > verb.index or noun.preposition:
        return False
    has_clitic = any(word.form in language.words["articles"] for word in verb.dependents("obj"))
    return has_clitic and noun.form not in language.words["time_nouns"]
