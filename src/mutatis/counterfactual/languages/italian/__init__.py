"""Italian."""

import re
from collections.abc import Sequence

from mutatis.corpus.pairs import Feature
from mutatis.counterfactual.caution import refuse_role, refuse_unique
from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages.italian import articles, nominals, spelling, verbs
from mutatis.counterfactual.languages.italian.tagging import correct_tags
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.rejection import Declined, Reason
from mutatis.counterfactual.syntax import auxiliaries
from mutatis.counterfactual.tree import Node, Part, Tree

_WITH_CLITIC = re.compile(r"(.+(?:[aeiou]r|[ae]ndo)(?:[mtscv]e|glie)?)(l[oaie]|[mtscv]i|gli|ne)")
_PARTICIPLE_WITH_SI = re.compile(r"(.+[aiu]t[oaie])(si)")


class Italian(Language):
    code = "it"
    name = "Italian"
    spacy_model = "it_core_news_sm"

    feminine = staticmethod(nominals.feminine)
    plural = staticmethod(nominals.plural)
    masculine_plural = staticmethod(nominals.masculine_plural)
    adjective_paradigm = staticmethod(nominals.adjective_paradigm)
    verb_paradigm = staticmethod(verbs.verb_paradigm)

    def noun_paradigm(self, form: str, lemma: str) -> Paradigm | None:
        person = self.persons.find(form)
        if person and person.certain and lemma not in self.words["lookalikes"]:
            return person.paradigm
        return nominals.noun_paradigm(form, lemma)

    def split(self, node: Node) -> Sequence[Part]:
        if node.upos in ("VERB", "AUX") and node.verb_form != "Fin":
            found = _WITH_CLITIC.fullmatch(node.form) or _PARTICIPLE_WITH_SI.fullmatch(node.form)
            if found:
                relation = {"l": "obj", "s": "expl"}.get(found[2][0], "iobj")
                return Part(found[1], node.upos, node.relation), Part(found[2], "PRON", relation)
        if node.form in ("dei", "degli", "delle") and node.relation == "det":
            return ()  # the plural of "un"
        return super().split(node)

    def prepare(self, tree: Tree) -> None:
        for node in tree.nodes:
            node.form = spelling.unelided(node)
            correct_tags(node, self)

    def agrees_with_object(self, participle: Node, pronoun: Node) -> bool:
        is_clitic = pronoun.form in ("lo", "la", "l'", "li", "le")
        return is_clitic and participle.verb_form == "Part" and bool(auxiliaries(participle))

    def screen(self, noun: Node, feature: Feature) -> None:
        if feature == "number":
            refuse_unique(noun, self)
            articles.screen(noun, self)
        elif noun.lemma in self.words["lookalikes"]:
            raise Declined(Reason.FALSE_FRIEND, noun.form)
        else:
            refuse_role(noun, self)

    def restructure(self, draft: Draft) -> None:
        if draft.feature == "number":
            articles.restructure(draft, self)

    def respell(self, node: Node, draft: Draft) -> str:
        return spelling.respell(node, draft)

    def contract(self, first: Node, second: Node, draft: Draft) -> str | None:
        if first.form == "con" and first.token != second.token:
            return None  # "col" is optional
        return super().contract(first, second, draft)

    def join_clitics(self, token: str, nodes: Sequence[Node], draft: Draft) -> str:
        verb = nodes[0]
        if verb.verb_form == "Part" and token.startswith(verb.form):
            return draft.form(verb) + token.removeprefix(verb.form)  # "svoltosi", "svoltasi"
        return super().join_clitics(token, nodes, draft)
