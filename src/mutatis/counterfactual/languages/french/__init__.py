"""French."""

import re
from collections.abc import Sequence

from mutatis.corpus.pairs import Feature
from mutatis.counterfactual.caution import refuse_role, refuse_unique
from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages.french import articles, nominals, spelling, verbs
from mutatis.counterfactual.languages.french.adverbs import agree_tout
from mutatis.counterfactual.languages.french.idioms import refuse_set_number
from mutatis.counterfactual.languages.french.plurality import refuse_needed_plural
from mutatis.counterfactual.languages.french.predicatives import refuse_half_change
from mutatis.counterfactual.languages.french.pronouns import (
    agree_inverted_pronouns,
    refuse_repeated_pronoun,
)
from mutatis.counterfactual.languages.french.relations import correct_relation
from mutatis.counterfactual.languages.french.tagging import correct_tags, is_subjunctive
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.references import settle_references
from mutatis.counterfactual.rejection import Declined, Reason
from mutatis.counterfactual.roles import refuse_loose_role
from mutatis.counterfactual.syntax import (
    auxiliaries,
    direct_object,
    is_name,
    is_person,
    reflexive,
    value_of,
)
from mutatis.counterfactual.tables import index_paradigms
from mutatis.counterfactual.tree import Node, Part, Tree

# Before a vowel these do not tell the gender: "mon ami", "mon amie".
_POSSESSIVES = {
    f"{person}on": Paradigm.of(f"{person}on", f"{person}a/{person}on", f"{person}es", f"{person}es")
    for person in "mts"
}

# Someone's "femme" is a wife, and someone's "fille" a daughter.
_RELATIVES = index_paradigms(["mari femme maris femmes", "fils fille fils filles"])
_PEOPLES = ("ais", "ois", "ien", "e")
_OWNING = re.compile("[mts](?:on|a|es)|[nv](?:otre|os)|leurs?")


class French(Language):
    code = "fr"
    name = "French"
    spacy_model = "fr_core_news_md"
    drops_subjects = False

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
        elif feature == "gender" and node.form in _RELATIVES and _is_someones(node, self):
            return _RELATIVES[node.form]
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

    def screen(self, noun: Node, feature: Feature) -> None:
        if feature == "number":
            refuse_unique(noun, self)
            articles.screen(noun, self)
            refuse_set_number(noun, self)
            refuse_needed_plural(noun, self)
        else:
            refuse_role(noun, self)
        if noun.form == "fils" and noun.lemma == "fil" and value_of(noun, "number", self) == "Plur":
            raise Declined(Reason.FALSE_FRIEND, noun.form)  # threads, not sons

    def names_person(self, noun: Node) -> bool:
        # Only a people has a capital: "un Russe", but "le russe".
        person = self.persons.find(noun.form)
        is_people = person and (person.is_language or person.paradigm.lemma.endswith(_PEOPLES))
        return bool(is_people and noun.previous and noun.word.form.istitle())

    def restructure(self, draft: Draft) -> None:
        if draft.feature == "number":
            articles.restructure(draft, self)
        refuse_loose_role(draft, self)
        agree_tout(draft, self)
        agree_inverted_pronouns(draft)
        settle_references(draft, self)
        refuse_repeated_pronoun(draft)
        if draft.feature == "gender":
            refuse_half_change(draft, self)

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


def _is_someones(noun: Node, language: Language) -> bool:
    owners = [child for child in noun.dependents("nmod") if child.preposition == "de"]
    for owner in owners:
        # "Une femme du village" is no one's wife.
        may_own = is_person(owner, language) or not noun.form.startswith("femme")
        if is_name(owner) or (owner.dependent("det") and may_own):
            return True
    return any(_OWNING.fullmatch(word.form) for word in noun.dependents("det"))
