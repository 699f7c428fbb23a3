"""Spanish."""

import re
from collections.abc import Sequence

from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages.spanish import nominals, verbs
from mutatis.counterfactual.languages.spanish.spelling import starts_with_stressed_a
from mutatis.counterfactual.tree import Node, Part

_BEFORE_STRESSED_A = {"la": "el", "una": "un", "alguna": "algún", "ninguna": "ningún"}
_UNDERLYING = {written: form for form, written in _BEFORE_STRESSED_A.items()}
_SHORT_FORMS = {
    "uno": "un",
    "alguno": "algún",
    "ninguno": "ningún",
    "veintiuno": "veintiún",
    "bueno": "buen",
    "malo": "mal",
    "primero": "primer",
    "tercero": "tercer",
    "grande": "gran",
    "cualquiera": "cualquier",
}
_WITH_CLITIC = re.compile(r"(.+(?:[aeiáéí]r|[aeáé]ndo)(?:se|me|te|nos|os)?)(l[aeo]s?|se)")


class Spanish(Language):
    feminine = staticmethod(nominals.feminine)
    plural = staticmethod(nominals.plural)
    noun_paradigm = staticmethod(nominals.noun_paradigm)
    adjective_paradigm = staticmethod(nominals.adjective_paradigm)
    verb_paradigm = staticmethod(verbs.verb_paradigm)

    def verb_form(self, node: Node) -> str:
        return "Fin" if node.form in self.words["finite_lookalikes"] else verbs.verb_form(node)

    def split(self, node: Node) -> Sequence[Part]:
        if node.upos not in ("VERB", "AUX") and "ndo" not in node.form:
            return super().split(node) if node.form in self.contractions else ()
        is_verb = node.upos in ("VERB", "AUX") and node.form not in self.words["finite_lookalikes"]
        if (is_verb or "ndo" in node.form) and (found := _WITH_CLITIC.fullmatch(node.form)):
            verb = Part(found[1], node.upos if is_verb else "VERB", node.relation)
            relation = {"le": "iobj", "se": "expl"}.get(found[2][:2], "obj")
            if is_verb or not found[1].isascii():  # "mirándolo", but not "mandola"
                return verb, Part(found[2], "PRON", relation)
        return super().split(node)

    def underlying(self, node: Node) -> str:
        if node.form in _UNDERLYING and node.next and self._takes_el(node.next, node.next.form):
            return _UNDERLYING[node.form]
        return node.form

    def respell(self, node: Node, draft: Draft) -> str:
        form, following = draft.form(node), draft.following(node)
        if not following:
            return form
        next_form = draft.form(following)
        if form in _BEFORE_STRESSED_A and self._takes_el(following, next_form):
            return _BEFORE_STRESSED_A[form]
        if form in _SHORT_FORMS and form != node.form and _precedes_its_noun(node, following):
            return _SHORT_FORMS[form]
        if node.upos == "CCONJ" and next_form[:2] != following.written[:2]:
            if form in ("y", "e"):
                return "e" if re.match(r"h?[ií](?![aeou])", next_form) else "y"
            if form in ("o", "u"):
                return "u" if re.match(r"h?[oó]", next_form) else "o"
        return form

    def _takes_el(self, noun: Node, form: str) -> bool:
        """Whether this is a feminine singular such as "agua" or "hambre"."""
        if noun.upos != "NOUN" or not form.startswith(("a", "á", "ha", "há")):
            return False
        if form in self.words["stressed_a_exceptions"]:
            return not form.endswith("a")
        return form.endswith("a") and starts_with_stressed_a(form)


def _precedes_its_noun(node: Node, following: Node) -> bool:
    """Short forms stand before the noun, but not in "el primero y último" or "el más grande"."""
    noun = node.head.head if node.relation == "conj" and node.head else node.head
    if node.relation not in ("det", "amod", "nummod", "conj") or not noun:
        return False
    if noun.index < node.index:
        return False
    if node.relation == "det":
        return following.upos != "ADP"
    is_compared = node.previous and node.previous.form in ("más", "menos")
    return following.upos != "CCONJ" and following.form != "," and not is_compared
