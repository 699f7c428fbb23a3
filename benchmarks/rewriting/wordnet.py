"""Writes the English tables that come from WordNet 3.0 (Debian's wordnet-base)."""

import argparse
import re
import textwrap
from collections import Counter, defaultdict
from pathlib import Path

from mutatis.counterfactual.frequencies import RAREST, frequency
from mutatis.counterfactual.languages import available_languages, load_language
from mutatis.files import write_text

HEADER = (
    "# From WordNet 3.0, Copyright 2006 by Princeton University: see LICENSE-WordNet.\n"
    "# Made by `python -m benchmarks.rewriting.wordnet`. Do not edit.\n"
)
PEOPLE = "18"  # the lexicographers' file noun.person
OWNERS = "my|your|his|her|our|their"


def written_entries(folder, part):
    """Each (word or phrase, number of its lexicographers' file)."""
    for line in (folder / f"data.{part}").read_text().splitlines():
        if not line.startswith(" "):
            fields = line.split()
            for word in fields[4 : 4 + 2 * int(fields[3], 16) : 2]:
                yield re.sub(r"\(\w+\)$", "", word).replace("_", " "), fields[1]


def entries(folder, part):
    return ((word.lower(), kind) for word, kind in written_entries(folder, part))


def gendered_compounds(folder, english):
    """Those that name no person, and whose other gender is no entry: "king crab"."""
    nouns = set(entries(folder, "noun"))
    known = {phrase for phrase, _ in nouns}
    people = {phrase for phrase, kind in nouns if kind == PEOPLE}
    for phrase in known - people:
        words = phrase.replace("'", " '").split()
        others = {
            re.sub(rf"\b{word}\b", other, phrase)
            for word in words
            for other in counterparts(word, english)
        }
        if " " in phrase and others and others.isdisjoint(known):
            is_plural = phrase.endswith(("s", "men"))
            yield " ".join(words) + ("" if is_plural else f"|{english.plural(words[-1])}")


def counterparts(word, english):
    person = english.persons.find(word)
    feature = english.features["gender"]
    if not person or not person.paradigm.shows(word, feature):
        return set()
    forms = {form for cell in person.paradigm.cells for form in cell}
    gender = person.paradigm.shows(word, feature)
    return {form for form in forms if person.paradigm.shows(form, feature) != gender}


def idioms(folder):
    """Verbs, adverbs and adjectives with a noun phrase inside: "bite the dust", "on the spot"."""
    for part in ("verb", "adv", "adj"):
        for phrase, _ in entries(folder, part):
            is_prepositional = part == "adv" and re.match(r"(with|in|at|by|on|to) .+s$", phrase)
            if is_prepositional or re.search(r" (the|an?|one's) ", phrase):
                yield phrase.replace("one's", OWNERS)


def person_pairs(folder):
    people = {word for word, kind in entries(folder, "noun") if kind == PEOPLE and word.isalpha()}
    for male, female in (("man", "woman"), ("boy", "girl"), ("master", "mistress")):
        for word in people - {male}:
            stem = word.removesuffix(male)
            is_used = stem + female in people or frequency(stem + female, "en") > 2 * RAREST
            if stem != word and len(stem) > 2 and is_used:
                yield f"{word}:{stem}{female}"


def verb_classes(folder):
    """By the counts of WordNet's tagged corpus."""
    counts = defaultdict(Counter)
    for line in (folder / "cntlist.rev").read_text().splitlines():
        key, _, count = line.split()
        word, _, sense = key.partition("%")
        counts[word]["verb" if sense[0] == "2" else "other"] += int(count)
    shares = {word: each["verb"] / each.total() for word, each in counts.items() if word.isalpha()}
    return {
        "mostly_verbs": [word for word, share in shares.items() if share >= 0.85],
        "verbs_or_nouns": [word for word, share in shares.items() if 0.3 <= share < 0.85],
    }


def proper_adjectives(folder):
    """Those that always have a capital: "Afghan", but not "Polish"."""
    adjectives = {word for word, _ in written_entries(folder, "adj") if word.isalpha()}
    words = adjectives | {word for word, _ in written_entries(folder, "noun")}
    return [x.lower() for x in adjectives if x.lower() not in words and frequency(x, "en") > 5e-7]


def table(sections, separator):
    text = HEADER
    for name, items in sections.items():
        plain = sorted({item for item in items if re.fullmatch(r"[a-z |:']+", item)})
        unbroken = separator.join(item.replace(" ", "_") for item in plain)
        lines = (line.rstrip(",").replace("_", " ") for line in textwrap.wrap(unbroken, 100))
        text += f"\n[{name}]\n" + "\n".join(lines) + "\n"
    return text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("/usr/share/wordnet"))
    folder, out = parser.parse_args().folder, available_languages()["en"]
    write_text(out / "persons.wordnet.txt", table({"persons": person_pairs(folder)}, " "))
    classes = verb_classes(folder) | {"proper_adjectives": proper_adjectives(folder)}
    write_text(out / "grammar.wordnet.txt", table(classes, " "))
    phrases = {"gender": gendered_compounds(folder, load_language("en")), "number": idioms(folder)}
    write_text(out / "expressions.wordnet.txt", table(phrases, ", "))
    notice = re.findall(r"^  \d+ (.*?) *$", (folder / "data.adv").read_text(), re.MULTILINE)
    write_text(out / "LICENSE-WordNet", "\n".join(notice) + "\n")


if __name__ == "__main__":
    main()
