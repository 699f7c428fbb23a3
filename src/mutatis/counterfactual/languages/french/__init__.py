"""French."""

from collections.abc import Sequence

from mutatis.corpus.pairs import Feature
from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages.french import articles, nominals, spelling, verbs
from mutatis.counterfactual.languages.french.relations import correct_relation
from mutatis.counterfactual.languages.french.tagging import correct_tags, is_subjunctive
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.syntax import (
    auxiliaries,
    direct_object,
    reflexive,
    value_of,
)
from mutatis.counterfactual.tree import Node, Part, Tree

# Before a vowel these do not tell the gender: "mon ami", "mon amie".
_POSSESSIVES = {
    f"{person}on": Paradigm.of(f"{person}on", f"{person}a/{person}on", f"{person}es", f"{person}es")
    for person in "mts"
}

_PEOPLES = ("ais", "ois", "ien", "e")


class French(Language):
    feminine = staticmethod(nominals.feminine)
    plural = staticmethod(nominals.plural)
    noun_paradigm = staticmethod(nominals.noun_paradigm)
    adjective_paradigm = staticmethod(nominals.adjective_paradigm)
    verb_paradigm = staticmethod(verbs.verb_paradigm)

    def paradigm(self, node: Node, feature: Feature) -> Paradigm | None:
        if node.upos == "ADV" and node.form not in self.determiners:
            return None
        if node.verb_form == "Fin":
            if node.word.feats.get("Tense") == "Past" and (past := verbs.past(node.form)):
                return past
            if is_subjunctive(node) and (subjunctive := verbs.subjunctive(node.form)):
                return subjunctive
        elif node.form in _POSSESSIVES and node.upos == "DET":
            if node.next and spelling.starts_with_vowel(node.next.form):
                return _POSSESSIVES[node.form]
        elif node.form in ("elle", "elles") and node.relation not in ("nsubj", "expl"):
            return self.pronouns["lui"]
        return super().paradigm(node, feature)

    def split(self, node: Node) -> Sequence[Part]:
        if node.form == "des" and node.upos in ("DET", "NUM") and node.relation != "case":
            return ()  # the plural of "un"
        parts = super().split(node)
        if parts and parts[1].form.endswith(("quel", "quels", "quelles")):
            return Part(parts[0].form, "ADP", "case"), Part(parts[1].form, "PRON", node.relation)
        return parts

    def prepare(self, tree: Tree) -> None:
        for node in tree.nodes:
            node.form = spelling.unelided(node)
        for node in tree.nodes:
            correct_tags(node, self)
        for node in tree.nodes:
            correct_relation(node, self)

    def participle_agrees(self, participle: Node, auxiliaries: Sequence[Node]) -> bool:
        if participle.form == "été" or not super().participle_agrees(participle, auxiliaries):
            return False
        if participle.relation == "aux":
            return False  # "elle s'est fait construire"
        if not auxiliaries or not reflexive(participle, self):
            return True
        # It agrees only if "se" is its direct object: not in "elle s'est lavé les mains".
        if participle.lemma in self.words["indirect_reflexives"]:
            return False
        if participle.lemma in ("faire", "laisser", "voir") and _has_infinitive(participle):
            return False
        target = direct_object(participle, self)
        return not target or target.word.deprel != "obj" or target.upos == "PROPN"

    def agrees_with_object(self, participle: Node, pronoun: Node) -> bool:
        if participle.verb_form != "Part" or participle.form == "été":
            return False
        if _has_infinitive(participle) or participle.dependent("ccomp", "expl"):
            return False  # the object is the other verb's, or there is no real subject
        helpers = auxiliaries(participle)
        is_perfect = bool(helpers) and helpers[-1].lemma == "avoir"
        is_measure = participle.lemma in self.words["measure_verbs"]
        return is_perfect and not is_measure and pronoun.index < participle.index

    def stands_bare(self, noun: Node) -> bool:
        return articles.hides_des(noun, self)

    def names_person(self, noun: Node) -> bool:
        # Only a people has a capital: "un Russe", but "le russe".
        person = self.persons.find(noun.form)
        is_people = person and (person.is_language or person.paradigm.lemma.endswith(_PEOPLES))
        return bool(is_people and noun.previous and noun.word.form.istitle())

    def respell(self, node: Node, draft: Draft) -> str:
        noun = draft.following(node) or node
        is_flipped = draft.feature == "number" and noun in draft.forms
        number = draft.target if is_flipped else value_of(noun, "number", self)
        return spelling.respell(node, draft, is_singular=number != "Plur")

    def contract(self, first: Node, second: Node, draft: Draft) -> str | None:
        if draft.form(second).endswith(("quel", "quels", "quelles")):
            return self._contracted.get((draft.form(first), draft.form(second)))
        return super().contract(first, second, draft)


def _has_infinitive(verb: Node) -> bool:
    return any(
        child.verb_form == "Inf" and child.preposition != "à" for child in verb.dependents("xcomp")
    )
