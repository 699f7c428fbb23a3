"""Elision, and the forms that stand before a vowel."""

import re
from pathlib import Path

from mutatis.counterfactual.context import Context
from mutatis.counterfactual.draft import Draft, Role
from mutatis.counterfactual.frequencies import frequency
from mutatis.counterfactual.rules import Declined, term
from mutatis.counterfactual.sandhi import Sandhi
from mutatis.counterfactual.tables import read_sections
from mutatis.counterfactual.tree import Node

_TABLE = read_sections([Path(__file__).parent], "spelling.txt")
_ASPIRATED = re.compile("|".join(" ".join(_TABLE["aspirated"]).split()))
_MUTE = re.compile("|".join(" ".join(_TABLE["mute"]).split()))
_VOWEL = re.compile("[aeiouhàâäéèêëîïôöùûœæ]|yeux")
_UNELIDED = {short: full for full, short in map(str.split, _TABLE["elided"])}
_INVERTED = re.compile(r"(-?(?:t-)?)(il|elle)(s?)")


def starts_with_vowel(word: str) -> bool:
    return bool(_VOWEL.match(word)) and not _ASPIRATED.match(word)


_SANDHI = Sandhi([*_TABLE["elided"], *_TABLE["determiners"]], starts_with_vowel)
_PRENOMINAL = Sandhi(_TABLE["adjectives"], starts_with_vowel)


def unelided(node: Node) -> str:
    """The full form of "d'" or "qu'". "L'" stays, since it may be either gender."""
    if node.form == "s'" and node.upos != "PRON":
        return "si"
    return "ce" if node.form == "c'" else _UNELIDED.get(node.form, node.form)


def respell(node: Node, draft: Draft, *, is_singular: bool) -> str:
    """`is_singular` tells the two "vieux" apart: "un vieil ami", but "de vieux amis"."""
    form, following = draft.form(node), draft.following(node)
    next_form = draft.form(following) if following else ""
    if form == "si":
        return "s'" if next_form in ("il", "ils") else form
    if form in _PRENOMINAL:
        is_before_noun = following is not None and following.upos == "NOUN"
        return _PRENOMINAL.before(form, next_form) if is_before_noun and is_singular else form
    spelled = _SANDHI.respell(node, draft)
    if node.upos == "PRON" and spelled == "cet":
        return "c'"
    if spelled == "l'" and node.upos == "PRON" and not starts_with_vowel(next_form):
        return "le"  # "il l'est", "ils le sont"
    return spelled


@term
def hides_its_singular(noun: Node) -> bool:
    """A plural hides whether its h is aspirated, and whether "-ies" is from "-y" or "-ie"."""
    is_listed = _ASPIRATED.match(noun.form) or _MUTE.match(noun.form)
    stem = noun.form.removesuffix("ies")
    is_english = stem != noun.form and frequency(f"{stem}y", "fr") > frequency(f"{stem}ie", "fr")
    return is_english or (noun.form[0] == "h" and not is_listed)


@term
def write_tout(adverb: Node, context: Context) -> None:
    draft, adjective = context.draft, adverb.next
    assert adjective
    values, form = draft.flipped(context.values), draft.form(adjective)
    paradigm = context.language.paradigm(adjective, draft.feature)
    gender = paradigm and paradigm.shows(form, context.language.features["gender"])
    agrees = (gender == "Fem" if gender else "Fem" in values) and not starts_with_vowel(form)
    feminine = "toutes" if "Plur" in values else "toute"
    draft.replace(adverb, feminine if agrees else "tout", Role.MODIFIER)


@term
def write_inverted(pronoun: Node, context: Context) -> None:
    draft, found, verb = context.draft, _INVERTED.fullmatch(pronoun.form), pronoun.previous
    assert found
    assert verb
    link, stem, plural = found.groups()
    if draft.target in ("Masc", "Fem"):
        stem = "il" if draft.target == "Masc" else "elle"
    elif link:
        link = "-" if draft.form(verb).endswith(("t", "d")) else "-t-"
        plural = "s" * (draft.target == "Plur")
    else:
        raise Declined("unknown_form", pronoun.form)
    draft.replace(pronoun, link + stem + plural, Role.CLITIC)
