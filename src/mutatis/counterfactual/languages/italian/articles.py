"""Articles that change with number: the plural of "un", and the one before "miei fratelli"."""

from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rejection import Declined, Reason
from mutatis.counterfactual.syntax import first_word, is_copular, value_of
from mutatis.counterfactual.tree import Node

_SOME = {"dei": "alcuni", "delle": "alcune"}


def screen(noun: Node, language: Language) -> None:
    determiners = noun.dependents("det")
    is_partitive = noun.relation in ("nsubj", "obj") and noun.preposition == "di"
    if is_partitive or any(word.word.upos == "DET" for word in noun.dependents("case")):
        raise Declined(Reason.ONE_NUMBER, noun.form)  # "del pane"
    if not determiners:
        return
    first = determiners[0]
    if first.form in ("dei", "degli", "delle") and _follows_preposition(first):
        raise Declined(Reason.UNCLEAR, first.form)
    if first.form in _SOME.values() and not _follows_preposition(first):
        raise Declined(Reason.NUMERAL, first.form)
    is_bare = all(word.form in language.words["possessive_adjectives"] for word in determiners)
    if is_bare and not is_copular(noun) and not _is_close_kin(noun, language):
        raise Declined(Reason.BARE_NOUN, noun.form)  # "a casa mia"
    if first.form in ("altri", "altre", "altro", "altra"):
        raise Declined(Reason.BARE_NOUN, noun.form)


def restructure(draft: Draft, language: Language) -> None:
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
