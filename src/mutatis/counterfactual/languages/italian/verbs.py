"""The third person singular and plural of Italian verbs, in every tense and mood.

The two forms share a stem in all but a few presents, so their endings are enough.
"""

import re
from pathlib import Path

from mutatis.counterfactual.endings import Endings
from mutatis.counterfactual.paradigm import Paradigm
from mutatis.counterfactual.tables import read_sections

_ENDINGS = Endings(read_sections([Path(__file__).parent], "inflection.txt")["verbs"])
# First and second persons that end like a third.
_SPEECH_ACT = re.compile(r".*(?:[aeo]i|..resti|ate|ite|(?:av|si|pot|dov|vol)ete)")


def verb_paradigm(form: str, lemma: str) -> Paradigm | None:
    if form in ("e'", "é"):
        return Paradigm.of(f"è/{form}", "sono")
    is_future = form.endswith("rò") and lemma.endswith("re") and lemma != form[:-1] + "are"
    if is_future or _SPEECH_ACT.fullmatch(form):
        return None
    if one := _ENDINGS.backward(form):
        return Paradigm.of(one, form)
    many = _ENDINGS.forward(form)
    return Paradigm.of(form, many) if many else None
