"""Elision, truncation, and the forms that stand before a vowel or an impure consonant."""

import re
from pathlib import Path

from mutatis.counterfactual.draft import Draft
from mutatis.counterfactual.rules import Declined
from mutatis.counterfactual.sandhi import Sandhi
from mutatis.counterfactual.tables import read_sections
from mutatis.counterfactual.tree import Node

_TABLE = read_sections([Path(__file__).parent], "spelling.txt")
_IMPURE = re.compile("s[^aeiouàèéìòù]|[zxy]|gn|p[sn]|i[aeou]|ju")
_VOWEL = re.compile("h?[aeiouàèéìòù]|8|11(?![0-9])")
_BEFORE_È = dict(map(str.split, _TABLE["before_è"]))
_UNELIDED = {short: full for full, short in map(str.split, _TABLE["before_è"] + _TABLE["short"])}
_SHORT_FORMS = {"bello": "bel", "belli": "bei", "buono": "buon"}
_AFTER_QUEST = frozenset(" ".join(_TABLE["after_quest"]).split())


def onset(word: str) -> int:
    """1 before a vowel, 2 before what takes "lo", else 0."""
    return 2 if _IMPURE.match(word) else 1 if _VOWEL.match(word) else 0


_SANDHI = Sandhi(_TABLE["before_a_noun"], onset)


def unelided(node: Node) -> str:
    """The full form of "c'" or "ed". "L'" stays, since it may be either gender."""
    return _UNELIDED.get(node.form, node.form)


def respell(node: Node, draft: Draft) -> str:
    form, following = draft.form(node), draft.following(node)
    if not following or not node.next:
        return node.written if form == node.form else form
    next_form = draft.form(following)
    if form in ("questo", "questa") and node.relation == "det" and onset(next_form) == 1:
        is_new = next_form in _AFTER_QUEST and node.form in ("questi", "queste")
        is_new |= next_form == "uomo" and node.next.form != "uomo"
        return "quest'" if node.written == "quest'" or is_new else form
    if form == "signore" and node.form == "signora" and following.upos in ("NOUN", "PROPN"):
        return "signor"
    is_new_onset = next_form[0] != node.next.written[0]
    if form in ("lo", "la") and form != node.form and node.upos == "PRON":
        return "l'" if following.lemma == "avere" else form
    if form == "ne" and is_new_onset:
        is_paired = node.previous and node.previous.form in ("se", "ce", "ve", "me", "te")
        return "n'" if is_paired and next_form in ("è", "era") else form
    if form in _BEFORE_È and node.upos != "NOUN" and (form != node.form or is_new_onset):
        is_elided = next_form in ("è", "era", "erano") or (form == "e" and next_form[0] == "e")
        return _BEFORE_È[form] if is_elided else form
    if _precedes_its_noun(node, following):
        if form in _SHORT_FORMS and form != node.form:
            return _SANDHI.before(_SHORT_FORMS[form], next_form)
        return _SANDHI.respell(node, draft)
    if form.endswith("'") and is_new_onset and onset(node.next.written) == 1 != onset(next_form):
        raise Declined("unknown_form", form)  # an elision that we cannot undo
    if form == node.form and (node.written == form or onset(next_form) == 1):
        return node.written
    return form


def _precedes_its_noun(node: Node, following: Node) -> bool:
    """Short forms are not for pronouns and predicates: "uno di loro", "il libro è bello"."""
    if node.relation in ("det", "amod", "nummod") and node.head and node.index < node.head.index:
        return following.upos not in ("CCONJ", "ADP") and following.form != ","
    return node.upos == "DET"
