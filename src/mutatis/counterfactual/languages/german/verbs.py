"""A finite verb's third person, singular and plural."""

from collections.abc import Mapping, Sequence

from mutatis.counterfactual.frequencies import frequency
from mutatis.counterfactual.paradigm import Paradigm

_VOWELS = "aeiouäöü"


class Verbs:
    """From the sections of verbs.txt. A listed verb may have any of the prefixes there."""

    def __init__(self, table: Mapping[str, frozenset[str]]) -> None:
        self._prefixes = table["prefixes"]
        self._presents = _by_form([entry.split(":") for entry in sorted(table["presents"])])
        pasts = [(x, x + ("n" if x.endswith("e") else "en")) for x in sorted(table["pasts"])]
        self._pasts = _by_form(pasts)

    def paradigm(self, form: str, lemma: str, is_reported: bool) -> Paradigm | None:
        """`is_reported` marks the subjunctive of reported speech, which a plural does not show."""
        forms = self._forms(form, lemma, is_reported)
        return Paradigm.of(*forms) if forms and form in forms else None

    def _forms(self, form: str, lemma: str, is_reported: bool) -> Sequence[str] | None:
        if form.endswith("e") and lemma != "sein" and lemma.endswith(form + "n"):
            return form, form + "n"  # "er habe", "sie haben"
        if is_reported and form.endswith("en") and lemma.endswith(form):
            return form[:-1], form
        is_infinitive = lemma.endswith(form)
        if not is_infinitive and (past := self._listed(form, self._pasts)):
            return past
        if present := self._listed(form, self._presents):
            return present
        if form.endswith("te"):
            return form, form + "n"
        if form.endswith("t"):
            return self._with_plural(form, lemma)
        if form.endswith("n"):
            return self._listed(form, self._pasts) or _with_singular(form, lemma)
        return (form, form + "n") if form.endswith("e") and frequency(form + "n", "de") else None

    def _listed(self, form: str, table: Mapping[str, Sequence[str]]) -> Sequence[str] | None:
        for cut in range(len(form) - 1):
            if form[cut:] in table and self._is_prefix(form[:cut]):
                return [form[:cut] + each for each in table[form[cut:]]]
        return None

    def _is_prefix(self, text: str) -> bool:
        """None, one or several: "wieder-auf-nimmt"."""
        rests = (text.removeprefix(each) for each in self._prefixes if text.startswith(each))
        return not text or any(map(self._is_prefix, rests))

    def _with_plural(self, singular: str, lemma: str) -> Sequence[str] | None:
        stem = singular[:-1]
        plurals = [x for x in (stem + "en", stem + "n") if _regular_singular(x) == singular]
        plural = next((each for each in plurals if lemma.endswith(each)), None)
        plural = plural or max(plurals, key=lambda each: frequency(each, "de"), default="")
        # A strong verb that the table lacks would get a form that nobody uses.
        return (singular, plural) if plural == lemma or frequency(plural, "de") else None


def _by_form(rows: Sequence[Sequence[str]]) -> dict[str, Sequence[str]]:
    """A form's first row wins, so "müssen" gives "muss" and not the older "muß"."""
    return {form: row for row in reversed(rows) for form in row}


def _with_singular(plural: str, lemma: str) -> Sequence[str] | None:
    present, past = _regular_singular(plural), plural[:-1]
    if plural.endswith("ten") and not (lemma.endswith(plural) and frequency(present, "de")):
        return past, plural  # "sagten", but "warten"
    is_known = frequency(present, "de") and (lemma.endswith(plural) or lemma == "_")
    return (present, plural) if is_known else None


def _regular_singular(infinitive: str) -> str:
    stem = infinitive.removesuffix("n")
    if not stem.endswith("e"):
        return stem + "t" if stem.endswith(("el", "er")) else ""
    stem = stem[:-1]
    # "öffnet" and "rechnet", but "lernt" and "wohnt"
    is_cluster = stem.endswith(("m", "n")) and stem[-2:-1] not in _VOWELS + "lrmnh"
    needs_e = stem.endswith(("t", "d", "chn")) or is_cluster
    return stem + ("et" if needs_e else "t")
