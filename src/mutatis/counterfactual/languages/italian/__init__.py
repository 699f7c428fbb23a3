"""Italian."""

import re
from collections.abc import Sequence

from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages.italian import nominals, spelling, verbs
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.tree import Node, Part

_WITH_CLITIC = re.compile(r"(.+(?:[aeiou]r|[ae]ndo)(?:[mtscv]e|glie)?)(l[oaie]|[mtscv]i|gli|ne)")
# "Svoltesi" has a clitic, and "attesi" has none.
_PARTICIPLE_WITH_SI = re.compile(
    r"(?!(?:at|.*in|es|con|pr[eo]|sot|dis|disat|inat)tesi$)(.+(?:[aiulnrt]t|s)[oaie])(si)"
)


class Italian(Language):
    feminine = staticmethod(nominals.feminine)
    plural = staticmethod(nominals.plural)
    masculine_plural = staticmethod(nominals.masculine_plural)
    adjective_paradigm = staticmethod(nominals.adjective_paradigm)
    verb_paradigm = staticmethod(verbs.verb_paradigm)
    verb_form = staticmethod(verbs.verb_form)
    underlying = staticmethod(spelling.unelided)
    respell = staticmethod(spelling.respell)

    def noun_paradigm(self, form: str, lemma: str) -> Paradigm | None:
        person = self.persons.find(form)
        if person and person.certain and lemma not in self.words["lookalikes"]:
            return person.paradigm
        is_short_adjective = (
            form in self.words["adjectives"] and form[-1] not in "aeio"
        )  # "maggior"
        return None if is_short_adjective else nominals.noun_paradigm(form, lemma)

    def split(self, node: Node) -> Sequence[Part]:
        if node.upos in ("VERB", "AUX"):
            found = _WITH_CLITIC.fullmatch(node.form) or _PARTICIPLE_WITH_SI.fullmatch(node.form)
            if not found or node.verb_form == "Fin":
                return ()  # nor are the verbs "dai" and "cogli" contractions
            relation = {"l": "obj", "s": "expl"}.get(found[2][0], "iobj")
            return Part(found[1], node.upos, node.relation), Part(found[2], "PRON", relation)
        if node.form in ("dei", "degli", "delle") and node.relation in ("det", "nummod"):
            return ()  # the plural of "un"
        return super().split(node)

    def contract(self, first: Node, second: Node, draft: Draft) -> str | None:
        whole = super().contract(first, second, draft)
        # "Col" and "coi" are optional, and the other contractions of "con" are dated.
        is_kept = first.token == second.token and whole in ("col", "coi")
        return whole if first.form != "con" or is_kept else None

    def join_clitics(self, token: str, nodes: Sequence[Node], draft: Draft) -> str:
        verb = nodes[0]
        if verb.verb_form == "Part" and token.startswith(verb.form):
            return draft.form(verb) + token.removeprefix(verb.form)  # "svoltosi", "svoltasi"
        return super().join_clitics(token, nodes, draft)
