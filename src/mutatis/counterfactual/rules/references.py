"""What may refer back to a noun, though no relation says so. references.toml has the rules.

The `antecedent` stage gives the nouns that a word may lean on, the likeliest first. It leans on
one that it fits. One that it does not fit may capture it after the change.
"""

from functools import lru_cache

from mutatis.counterfactual.context import Context
from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import term
from mutatis.counterfactual.rules.syntax import conjuncts
from mutatis.counterfactual.tree import Node, Tree


@term
def suits(noun: Node, start: Node, language: Language) -> bool:
    """Whether the word where the pattern started has a form that could lean on this noun."""
    values, inflection = language.values(noun) & language.agreement["acl"], language.inflection
    if noun.upos == "PROPN" and not noun.dependent("det"):  # its ending tells nothing
        values = inflection.values & {noun.word.feats.get(inflection.column, inflection.usual)}
    paradigm = language.paradigm(start, language.of_persons.name)
    if paradigm and paradigm.readings(start.form, values):
        return True
    return (
        language.shows(start, inflection.name) in language.settings.plural
        and len(conjuncts(noun)) > 1
    )


@term
def antecedent(word: Node, context: Context) -> list[Node]:
    return _leanings(context)[word][0]


@term
def left_behind(context: Context) -> list[Node]:
    """The words that stay, though the noun that they lean on changes."""
    changed = context.draft.roles.keys()
    leanings = _leanings(context).items()
    return [x for x, (nouns, _) in leanings if x not in changed and not changed.isdisjoint(nouns)]


@term
def in_reach(context: Context) -> list[Node]:
    """The words that stay, and that passed over a noun that changes."""
    changed = context.draft.roles.keys()
    leanings = _leanings(context).items()
    return [x for x, (_, passed) in leanings if x not in changed and not changed.isdisjoint(passed)]


def _leanings(context: Context) -> dict[Node, tuple[list[Node], list[Node]]]:
    return _of_sentence(context.draft.tree, context.language, context.draft.feature)


@lru_cache(1)  # they are found once for all the nouns
def _of_sentence(
    tree: Tree, language: Language, feature: str
) -> dict[Node, tuple[list[Node], list[Node]]]:
    context = Context(language, Draft(tree, tree.nodes[0], language.features[feature]))
    leanings: dict[Node, tuple[list[Node], list[Node]]] = {}
    for rule, word, noun in language.rules.matches("antecedent", tree.nodes, context):
        if rule.to:
            fitting, passed = leanings.setdefault(word, ([], []))
            is_meant = rule.to == "meant" or suits(noun, word, language)
            (fitting if is_meant else passed).append(noun)
    return leanings
