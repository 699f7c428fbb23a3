"""The third person singular and plural of Italian verbs, in every tense and mood.

The two forms share a stem in all but a few presents, so their endings are enough.
"""

from mutatis.counterfactual.endings import Endings
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.tables import read_sections

_ENDINGS = Endings(read_sections(__package__, "inflection.txt")["verbs"])


def verb_paradigm(form: str, lemma: str) -> Paradigm | None:
    if form in ("e'", "é"):
        return Paradigm.of(f"è/{form}", "sono")
    if one := _ENDINGS.backward(form):
        return Paradigm.of(one, form)
    many = _ENDINGS.forward(form)
    return Paradigm.of(form, many) if many else None
