"""French."""

from collections.abc import Sequence

from mutatis.corpus.pairs import Feature
from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages.french import nominals, spelling, verbs
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.tree import Node, Part

# Before a vowel these do not tell the gender: "mon ami", "mon amie".
_POSSESSIVES = {
    f"{person}on": Paradigm.of(f"{person}on", f"{person}a/{person}on", f"{person}es", f"{person}es")
    for person in "mts"
}


class French(Language):
    feminine = staticmethod(nominals.feminine)
    plural = staticmethod(nominals.plural)
    noun_paradigm = staticmethod(nominals.noun_paradigm)
    adjective_paradigm = staticmethod(nominals.adjective_paradigm)
    verb_paradigm = staticmethod(verbs.verb_paradigm)
    verb_form = staticmethod(verbs.verb_form)
    underlying = staticmethod(spelling.unelided)

    def look_up(self, node: Node, feature: Feature) -> Paradigm | None:
        if node.upos == "ADV" and node.form not in self.determiners:
            return None
        if node.verb_form == "Fin":
            if node.word.feats.get("Tense") == "Past" and (past := verbs.past(node.form)):
                return past
            if verbs.is_subjunctive(node) and (subjunctive := verbs.subjunctive(node.form)):
                return subjunctive
        elif node.form in _POSSESSIVES and node.upos == "DET":
            if node.next and spelling.starts_with_vowel(node.next.form):
                return _POSSESSIVES[node.form]
        elif node.form in ("elle", "elles") and node.relation not in ("nsubj", "expl"):
            return self.pronouns["lui"]
        return super().look_up(node, feature)

    def split(self, node: Node) -> Sequence[Part]:
        if node.form == "des" and node.upos in ("DET", "NUM") and node.relation != "case":
            return ()  # the plural of "un"
        parts = super().split(node)
        if parts and parts[1].form.endswith(("quel", "quels", "quelles")):
            return Part(parts[0].form, "ADP", "case"), Part(parts[1].form, "PRON", node.relation)
        return parts

    def respell(self, node: Node, draft: Draft) -> str:
        noun = draft.following(node) or node
        values = draft.flipped(self.values(noun)) if noun in draft.forms else self.values(noun)
        return spelling.respell(node, draft, is_singular="Plur" not in values)

    def contract(self, first: Node, second: Node, draft: Draft) -> str | None:
        if draft.form(second).endswith(("quel", "quels", "quelles")):
            return self._contracted.get((draft.form(first), draft.form(second)))
        return super().contract(first, second, draft)
