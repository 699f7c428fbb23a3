"""The indefinite plural "des", which is "de" before an adjective and nothing after "de"."""

from mutatis.counterfactual.draft import Draft, Role
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import Declined, rule
from mutatis.counterfactual.syntax import conjuncts, is_copular, value_of
from mutatis.counterfactual.tree import Node


def has_definite_article(noun: Node) -> bool:
    return any(word.form in ("le", "la", "l'", "les") for word in noun.dependents("det"))


def hides_des(noun: Node, language: Language) -> bool:
    """As in "doté de moteurs", whose singular is "doté d'un moteur"."""
    is_plural = language.shows(noun, "number") == "Plur"
    return is_plural and not noun.dependent("det") and _is_complement_with_de(noun, language)


@rule
def french_partitive(noun: Node, language: Language) -> Node | None:
    forms = [determiner.form for determiner in noun.dependents("det")]
    is_argument = noun.relation in ("obj", "nsubj") or is_copular(noun)
    is_article = any(word.word.upos == "DET" for word in noun.dependents("case"))
    is_mass = "du" in forms or forms[:2] in (["de", "la"], ["de", "l'"]) or is_article
    return noun if is_mass or (is_argument and noun.preposition == "de") else None


@rule
def single_one(noun: Node, language: Language) -> Node | None:
    forms = [determiner.form for determiner in noun.dependents("det")]
    if forms in (["un"], ["une"]) and noun.previous and noun.previous.form == "même":
        return noun.previous
    for word in noun.dependents("amod"):
        is_first = word.form.startswith("premi") and forms in (["un"], ["une"], ["de"], ["des"])
        if is_first or word.form in ("unique", "uniques"):
            return word
    return None


@rule
def des_may_be_de_les(noun: Node, language: Language) -> Node | None:
    if [word.form for word in noun.dependents("det")] != ["des"] or noun.preposition:
        return None
    first = conjuncts(noun)[0]
    follows_de = noun.relation == "nmod" or (first is not noun and first.preposition == "de")
    return noun.dependent("det") if follows_de else None


@rule
def french_articles(draft: Draft, language: Language) -> None:
    focus = draft.focus
    for node, form in list(draft.forms.items()):
        if form != "des" or node.relation != "det" or not node.head or not node.next:
            continue
        if node.previous and node.previous.form == "de":
            if node.head is not focus or not _is_complement_with_de(focus, language):
                raise Declined("bare_noun", node.head.form)
            draft.delete(node, draft.roles[node])
        elif node.next.upos in ("ADJ", "ADV") and node.next.index < node.head.index:
            draft.replace(node, "de", draft.roles[node])
    if hides_des(focus, language):
        gender, start = value_of(focus, "gender", language), focus.dependents("case")[-1].next
        if not gender or not start:
            raise Declined("gender_unknown", focus.form)
        draft.insert_determiner("un" if gender == "Masc" else "une", focus, start, Role.DETERMINER)


def _is_complement_with_de(noun: Node, language: Language) -> bool:
    """Whether the noun follows a word that takes "de" and an indefinite of either number."""
    head, markers = noun.head, noun.dependents("case")
    if not head or len(conjuncts(noun)) > 1 or not markers or markers[-1].form != "de":
        return False
    governor = markers[-1].previous
    if not governor or noun.dependent("nummod"):
        return False
    if governor.upos == "NOUN" and governor.preposition == "de" and not governor.dependent("det"):
        return False  # "un permis de construction de maisons" names a kind
    takes_de = language.words["words_with_de"]
    return governor.lemma in takes_de or governor.form in takes_de
