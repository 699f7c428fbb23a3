"""Articles that change with number: the plural of "un", and the one before "miei fratelli"."""

from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import rule
from mutatis.counterfactual.syntax import first_word, is_copular, value_of
from mutatis.counterfactual.tree import Node

_SOME = {"dei": "alcuni", "delle": "alcune"}


@rule
def italian_partitive(noun: Node, language: Language) -> Node | None:
    is_partitive = noun.relation in ("nsubj", "obj") and noun.preposition == "di"
    is_article = any(word.word.upos == "DET" for word in noun.dependents("case"))
    return noun if is_partitive or is_article else None


@rule
def alcuni(noun: Node, language: Language) -> Node | None:
    first = noun.dependent("det")
    if first and first.form in ("dei", "degli", "delle", *_SOME.values()):
        return first if (first.form in _SOME.values()) != _follows_preposition(first) else None
    return None


@rule
def italian_bare_noun(noun: Node, language: Language) -> Node | None:
    if not (forms := [word.form for word in noun.dependents("det")]):
        return None
    is_bare = language.words["possessive_adjectives"].issuperset(forms) and not is_copular(noun)
    is_other = forms[0] in ("altri", "altre", "altro", "altra")
    return noun if is_other or (is_bare and not _is_close_kin(noun, language)) else None


@rule
def italian_articles(draft: Draft, language: Language) -> None:
    for node, form in list(draft.forms.items()):
        role = draft.roles[node]
        if form in _SOME and node.relation == "det" and _follows_preposition(node):
            draft.replace(node, _SOME[form], role)  # "di dei libri" is not Italian
        elif node.upos == "NOUN" and _is_close_kin(node, language):
            *articles, possessive = node.dependents("det")
            role = draft.roles.get(possessive, role)
            if draft.target == "Plur" and not articles:
                article = "le" if value_of(node, "gender", language) == "Fem" else "i"
                draft.insert_determiner(article, node, possessive, role)
            elif draft.target == "Sing" and [word.form for word in articles] in (["i"], ["le"]):
                draft.delete(articles[0], role)


def _follows_preposition(determiner: Node) -> bool:
    before = determiner.previous
    # "A dei" is good Italian, and spares the clash of "a alcuni".
    if not before or not determiner.head or before.written in ("come", "a"):
        return False
    return before.upos == "ADP" and first_word(determiner.head) is not determiner


def _is_close_kin(noun: Node, language: Language) -> bool:
    """As in "mio fratello", which has an article only in the plural."""
    person, before = language.persons.find(noun.form), noun.previous
    if not person or person.paradigm.lemma not in language.words["close_kin"]:
        return False
    if not before or before.form == "loro" or noun.dependents("det")[-1:] != [before]:
        return False
    if any(not word.form.startswith(("maggior", "minor")) for word in noun.dependents("amod")):
        return False  # "la mia cugina spagnola"
    is_own = before.form.startswith("propri")
    return before.form in language.words["possessive_adjectives"] and not is_own
