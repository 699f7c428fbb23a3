"""Apertium's morphological analyser, as an oracle that shares nothing with our tables."""

import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

ANALYSERS = {"es": Path("/usr/share/apertium/apertium-spa-cat/spa-cat.automorf.bin")}
TAGS = {"Masc": {"m", "mf"}, "Fem": {"f", "mf"}, "Sing": {"sg", "sp"}, "Plur": {"pl", "sp"}}
_UNACCENT = str.maketrans("áéíóú", "aeiou")


def find_analyser(language):
    path = ANALYSERS.get(language)
    return path if path and path.exists() and shutil.which("lt-proc") else None


def analyse(forms, analyser):
    """Each known form's readings, as (lemma, tags)."""
    if not analyser:
        return {}
    text = " .\n".join(form for form in forms if form.isalpha()) + " .\n"
    output = subprocess.run(
        ["lt-proc", analyser], input=text, capture_output=True, encoding="utf-8", check=True
    ).stdout
    return {
        form: [(r.partition("<")[0], re.findall(r"<(\w+)>", r)) for r in readings.split("/")]
        for form, readings in re.findall(r"\^([^/$]+)/([^*$][^$]*)\$", output)
    }


def two_gender_nouns(forms, analyser):
    """The forms whose every noun reading has both genders, as "médica" and "estudiante" do."""
    lemmas = {
        form: {lemma for lemma, tags in readings if tags[:1] == ["n"]}
        for form, readings in analyse(forms, analyser).items()
    }
    guesses = {
        guess
        for lemma in set().union(*lemmas.values())
        for guess in (lemma, lemma[:-1] + "a", lemma.translate(_UNACCENT) + "a")
    }
    genders = defaultdict(set)
    for readings in analyse(guesses, analyser).values():
        for lemma, tags in readings:
            if tags[:1] == ["n"]:
                genders[lemma].update(*({"m", "f"} if tag == "mf" else [tag] for tag in tags))
    return {
        form
        for form, nouns in lemmas.items()
        if nouns and all(genders[lemma] >= {"m", "f"} for lemma in nouns)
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
