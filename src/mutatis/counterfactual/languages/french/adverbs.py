"""The adverb "tout", which agrees only with a feminine that starts with a consonant."""

from mutatis.counterfactual.draft import Draft, Role
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages.french.spelling import starts_with_vowel
from mutatis.counterfactual.rules import rule
from mutatis.counterfactual.syntax import value_of
from mutatis.counterfactual.tree import Node


@rule
def agree_tout(draft: Draft, language: Language) -> None:
    """As in "tout surpris", "toute surprise" and "tout étonnée"."""
    is_gender = draft.feature == "gender"
    gender = draft.target if is_gender else value_of(draft.focus, "gender", language)
    number = value_of(draft.focus, "number", language) if is_gender else draft.target
    for word, form in list(draft.forms.items()):
        adverb = word.previous
        if not adverb or adverb.form not in ("tout", "toute", "toutes") or not _is_adverb(adverb):
            continue
        paradigm = language.paradigm(word, draft.feature)
        if paradigm and (word.upos == "ADJ" or word.verb_form == "Part") and adverb.head is word:
            is_feminine = (paradigm.shows(form, "gender") or gender) == "Fem"
            feminine = "toutes" if number == "Plur" else "toute"
            agrees = is_feminine and not starts_with_vowel(form)
            draft.replace(adverb, feminine if agrees else "tout", Role.MODIFIER)


def _is_adverb(word: Node) -> bool:
    """In "elles sont toutes petites" it may also mean all of them, which has the same feminine."""
    return word.upos == "ADV" or word.relation == "advmod"
