"""Apertium's analysers or the Lefff lexicon, as oracles that share nothing with our tables."""

import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

ANALYSERS = {
    code: Path(f"/usr/share/apertium/apertium-{package}/{direction}.automorf.bin")
    for code, package, direction in (
        ("es", "spa-cat", "spa-cat"),
        ("fr", "fra-cat", "fra-cat"),
        ("it", "spa-ita", "ita-spa"),
        ("pt", "por-cat", "por-cat"),
    )
}
TAGS = {"Masc": {"m", "mf"}, "Fem": {"f", "mf"}, "Sing": {"sg", "sp"}, "Plur": {"pl", "sp"}}
_UNACCENT = str.maketrans("áéíóú", "aeiou")


def find_analyser(language):
    path = ANALYSERS.get(language)
    return path if path and path.exists() and shutil.which("lt-proc") else None


def analyse(forms, analyser):
    """Each known form's readings, as (lemma, tags)."""
    if not analyser:
        return {}
    if analyser.suffix == ".mlex":
        return _lefff(set(forms), analyser)
    text = " .\n".join(form for form in forms if form.isalpha()) + " .\n"
    output = subprocess.run(
        ["lt-proc", analyser], input=text, capture_output=True, encoding="utf-8", check=True
    ).stdout
    return {
        form: [(r.partition("<")[0], re.findall(r"<(\w+)>", r)) for r in readings.split("/")]
        for form, readings in re.findall(r"\^([^/$]+)/([^*$][^$]*)\$", output)
    }


def _lefff(forms, path):
    """Lefff (Sagot) in the same terms. A value that an entry does not mark is open."""
    readings = defaultdict(list)
    for line in path.read_text(encoding="utf-8").splitlines():
        form, category, lemma, code = line.split("\t")[:4]
        if form in forms:
            gender = next((letter for letter in "mf" if letter in code), "mf")
            number = "pl" if code.endswith("p") else "sg" if code.endswith("s") else "sp"
            readings[form].append((lemma, ["n" if category == "nc" else category, gender, number]))
    return readings


def two_gender_nouns(forms, analyser):
    """The forms that are only ever nouns with a counterpart: "médica" or "estudiante".

    Apertium does not mark people, so some of these are animals or things. A form that is a noun
    of each gender, as "el capital" and "la capital" are, has two meanings and no counterpart.
    """
    nouns = {
        form: {(lemma, tag) for lemma, tags in readings for tag in tags[1:2] if tags[0] == "n"}
        for form, readings in analyse(forms, analyser).items()
    }
    guesses = {
        guess
        for lemma, _ in set().union(*nouns.values())
        for guess in (lemma, lemma[:-1] + "a", lemma.translate(_UNACCENT) + "a")
    }
    spellings = defaultdict(set)
    for form, readings in analyse(guesses, analyser).items():
        for lemma, tags in readings:
            if tags[:1] == ["n"] and len(tags) > 1:
                spellings[lemma, tags[1]].add(form)

    def has_counterpart(lemma, gender):
        masculine, feminine = spellings[lemma, "m"], spellings[lemma, "f"]
        return gender == "mf" or bool(masculine and feminine and masculine != feminine)

    return {
        form
        for form, readings in nouns.items()
        if readings and all(has_counterpart(*reading) for reading in readings)
    }


def check_forms(pairs, analyser):
    """For each new word that Apertium knows: is it the old word with the new value?"""
    edits = [
        (
            pair.text[slice(*change.before)].lower(),
            pair.counterfactual[slice(*change.after)].lower(),
            pair.target,
            pair.feature == "gender" and change.upos == "NOUN",
        )
        for pair in pairs
        for change in pair.changes
        if change.relation != "spelling"
    ]
    analyses = analyse({form for old, new, *_ in edits for form in (old, new)}, analyser)
    for old, new, target, may_be_suppletive in edits:
        if old in analyses and new in analyses:
            lemmas = {_stem(lemma) for lemma, _ in analyses[old]}
            agrees = any(
                TAGS[target] & set(tags) and (may_be_suppletive or _stem(lemma) in lemmas)
                for lemma, tags in analyses[new]
            )
            yield agrees, f"{old} → {new}"


def _stem(lemma):
    """Apertium gives a short form a lemma of its own."""
    return "grande" if lemma == "gran" else lemma.removesuffix("o")
