"""Stress and the written accent."""

import re

_UNACCENT = str.maketrans("áéíóú", "aeiou")
_ACCENT = dict(zip("aeiou", "áéíóú", strict=True))
# The vowels of one syllable: a strong vowel with weak ones around it, or weak ones alone.
_NUCLEUS = re.compile(r"[iuü]*[aeoáéó](?:[iu](?![aeoáéó]))?|[iuü]?[íú]|[iuü]+")


def unaccented(word: str) -> str:
    return word.translate(_UNACCENT)


def stressed_vowel(word: str) -> int:
    """The index of the stressed vowel, or -1 if there is no vowel."""
    if accent := re.search("[áéíóú]", word):
        return accent.start()
    nuclei = list(_NUCLEUS.finditer(word))
    if not nuclei:
        return -1
    is_paroxytone = len(nuclei) > 1 and re.search("[aeiou][ns]?$", word)
    nucleus = nuclei[-2 if is_paroxytone else -1]
    strong = re.search("[aeo]", nucleus[0])
    return nucleus.start() + strong.start() if strong else nucleus.end() - 1


def keep_stress(old: str, new: str) -> str:
    """Spell `new` with the stress where `old` has it: examen, exámenes; alemán, alemana."""
    place, plain = stressed_vowel(old), unaccented(new)
    if place < 0 or plain[place : place + 1] not in _ACCENT:
        return new
    is_hiatus = old[place] in "íú" and re.search("[aeo]h?[íú]|[íú][aeo]", old)
    if stressed_vowel(plain) == place and not is_hiatus:
        return plain
    return plain[:place] + _ACCENT[plain[place]] + plain[place + 1 :]


def starts_with_stressed_a(word: str) -> bool:
    return unaccented(word[: stressed_vowel(word) + 1]) in ("a", "ha")
