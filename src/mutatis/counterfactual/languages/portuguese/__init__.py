"""Portuguese, European and Brazilian."""

import re
from collections.abc import Sequence

from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.rules import Declined
from mutatis.counterfactual.tree import Node, Part

_WITH_CLITIC = re.compile(r"(\w+)-([ln]?[oa]s?|se|lhes?|me|te)")
# A future or a conditional may have its pronouns inside it: "dar-se-á", "dar-lho-ia".
_WITH_INNER_CLITIC = re.compile(r"(\w+)-(l[oa]s?|se|lh[eoa]s?|[mt]e|[nv]os)(?:-\w+)?-(á|ão|iam?)")
_TENSE_ENDING = re.compile(r"(á|ão|iam?)$")
_STRESSED_EARLIER = re.compile(r".*[áéíóúâêô].*ão")  # "sótão", "bênção"
_FOREIGN = re.compile(r"[kwy]|sh|th|ck|tt|ff|[bcdfghjptv]s?$")
_PARTICIPLE = re.compile(r".+(?:[aií]d|[ei]it|ist|ost|ert|ort|ag|[ae]nh|es|olt|eg|crit|dit)[oa]s?")


class Portuguese(Language):
    def plural(self, singular: str) -> str:
        if singular.startswith(tuple(self.words["invariable_openings"])):
            return singular
        return singular + "s" if _STRESSED_EARLIER.fullmatch(singular) else super().plural(singular)

    def noun_paradigm(self, form: str, lemma: str) -> Paradigm | None:
        if form.startswith(tuple(self.words["invariable_openings"])):
            return Paradigm.of(form, form)
        if form.endswith("ãos"):
            return Paradigm.of(form[:-1], form)
        is_unknown = "-" in form or len(form) < 2 or _FOREIGN.search(form)
        is_plural = form.endswith(("as", "es", "os"))  # even where it is its own lemma
        hint = "" if (is_plural and lemma == form) or lemma.endswith("íz") else lemma
        return None if is_unknown else super().noun_paradigm(form, hint)

    def adjective_paradigm(self, form: str, lemma: str) -> Paradigm | None:
        """Only person nouns such as "presidente" have a feminine that the endings lack."""
        if form.startswith(tuple(self.words["invariable_openings"])):
            return Paradigm.of(form, form)
        is_common = form.removesuffix("s").endswith(tuple(self.words["common_gender_endings"]))
        if is_common and form.removesuffix("s") not in self.words["two_gender_adjectives"]:
            return super().noun_paradigm(form, lemma.removesuffix("o"))
        return None if _FOREIGN.search(form) else super().adjective_paradigm(form, lemma)

    def verb_paradigm(self, form: str, lemma: str) -> Paradigm | None:
        if "-" in form:
            ending = _TENSE_ENDING.search(form)
            stem, is_future = form[: ending.start() if ending else 0], form.endswith(("á", "ão"))
            endings = ("á", "ão") if is_future else ("ia", "iam")
            return Paradigm.of(*(stem + each for each in endings)) if ending else None
        if form.endswith(("am", "em")) and lemma in (form[:-2] + end for end in ("ar", "er", "ir")):
            is_in_z = form.endswith("zem") and not lemma.endswith("ar")
            if not (listed := self.tables["verbs"].get(form)):  # "param" is no preterite
                return Paradigm.of(form[:-2] if is_in_z else form[:-1], form)
            return listed
        return self.tables["verbs"].get(form) or super().verb_paradigm(form, lemma)

    def verb_form(self, node: Node) -> str | None:
        """An infinitive with a subject or a person inflects, as a finite verb does."""
        form, tagged = node.form, node.verb_form
        if "-" in form and _TENSE_ENDING.search(form):
            return "Fin"
        if tagged == "Inf" or (form.endswith("r") and not tagged):
            is_personal = "Person" in node.word.feats or form.endswith("rem")
            clause = node.head if node.head and node.relation in ("aux", "cop") else node
            is_first = all(x.index >= node.index for x in clause.dependents("aux", "cop"))
            return "Fin" if is_personal or (clause.subject and is_first) else "Inf"
        if form.endswith("ndo"):
            return "Ger"
        return tagged or ("Part" if _PARTICIPLE.fullmatch(form) else "Fin")

    def split(self, node: Node) -> Sequence[Part]:
        if found := _WITH_INNER_CLITIC.fullmatch(node.form):  # taggers seldom know these for verbs
            upos = "AUX" if node.upos == "AUX" else "VERB"
            return Part(f"{found[1]}-{found[3]}", upos, node.relation), _clitic(found[2])
        if node.upos in ("VERB", "AUX") and (found := _WITH_CLITIC.fullmatch(node.form)):
            return Part(found[1], node.upos, node.relation), _clitic(found[2])
        if node.upos in ("VERB", "AUX") or (node.form == "nos" and node.upos == "PRON"):
            return ()
        parts = super().split(node)
        if parts and (node.upos == "PRON" or parts[1].form in self.words["personal_pronouns"]):
            return Part(parts[0].form, "ADP", node.relation), Part(parts[1].form, "PRON", "obl")
        return parts

    def underlying(self, node: Node) -> str:
        """The clitics of "fazê-lo" and "viram-no" are "o"."""
        is_joined = node.upos == "PRON" and node.previous and node.previous.token == node.token
        is_variant = re.fullmatch("l[oa]s?|n[oa]|nas", node.form)
        return node.form[1:] if is_joined and is_variant else node.form

    def contract(self, first: Node, second: Node, draft: Draft) -> str | None:
        """Every form contracts or none does, so "de um" and "dum" each stay as they are."""
        parts = draft.form(first), draft.form(second)
        return self._contracted.get(parts) if first.token == second.token else None

    def join_clitics(self, token: str, nodes: Sequence[Node], draft: Draft) -> str:
        verb, *clitics = nodes
        host, clitic = draft.form(verb), draft.form(clitics[-1])
        if (inner := _WITH_INNER_CLITIC.fullmatch(token)) and (
            ending := _TENSE_ENDING.search(host)
        ):
            written = inner[2] if clitic == clitics[-1].form else _after_a_stem(clitic)
            return f"{inner[1]}-{written}{token[inner.end(2) : inner.start(3)]}{ending[0]}"
        if len(clitics) > 1 or token.count("-") != 1:
            raise Declined("unknown_form", token)
        old_host, old_clitic = token.split("-")
        if clitic not in ("o", "a", "os", "as"):
            return f"{old_host if host == verb.form else host}-{clitic}"
        if host == verb.form:
            return f"{old_host}-{old_clitic[0] * (old_clitic[0] in 'ln')}{clitic}"
        if old_clitic[0] == "l" or host.endswith(("r", "s", "z")):
            raise Declined("unknown_form", token)  # the verb would lose a letter: "fá-lo"
        return f"{host}-{'n' * host.endswith(('m', 'ão', 'õe'))}{clitic}"


def _clitic(form: str) -> Part:
    return Part(form, "PRON", {"se": "expl", "lh": "iobj"}.get(form[:2], "obj"))


def _after_a_stem(clitic: str) -> str:
    return f"l{clitic}" if clitic in ("o", "a", "os", "as") else clitic
