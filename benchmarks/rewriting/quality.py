"""Precision, coverage and the identities that every pair should satisfy."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.rewriting import apertium
from mutatis.counterfactual import Reason, Rejection, intervene
from mutatis.counterfactual.annotation import FOCUS_COMMENT
from mutatis.counterfactual.languages import load_language
from mutatis.counterfactual.rewriter import rewrite
from mutatis.counterfactual.tables import read_word_lists

# A person noun with one of these has no right pair, so it is no miss.
RULED_OUT = {Reason.NAME, Reason.NO_CHANGE, Reason.FIXED_GENDER, Reason.FIXED_EXPRESSION}
NOT_PEOPLE = read_word_lists([Path(__file__).parent], "not_people.txt")["forms"]


@dataclass
class Score:
    hits: int = 0
    total: int = 0
    misses: list = field(default_factory=list)

    @property
    def share(self):
        return self.hits / self.total if self.total else float("nan")

    def add(self, is_hit, miss=None):
        self.hits += is_hit
        self.total += 1
        if miss and not is_hit:
            self.misses.append(miss)


def against_gold(sentences, language):
    """Exact matches with human-written gender rewrites."""
    precision, coverage = Score(), Score()
    for sentence in sentences:
        result = intervene(sentence, int(sentence.comment("focus")), "gender", language)
        coverage.add(not isinstance(result, Rejection), f"{result}: {sentence.text}")
        if not isinstance(result, Rejection):
            gold = sentence.comment("counterfactual")
            precision.add(result.counterfactual == gold, f"{result.counterfactual} ≠ {gold}")
    return {"precision": precision, "coverage": coverage}


def on_treebank(sentences, feature, language, analyser=None):
    """Named scores over every common noun. `analyser` is Apertium's, if there is one."""
    persons = load_language(language).persons
    nouns = [(s, word) for s in sentences for word in s.words if word.upos == "NOUN"]
    two_genders = apertium.two_gender_nouns({word.form.lower() for _, word in nouns}, analyser)
    scores, pairs = defaultdict(Score), []
    for sentence, noun in nouns:
        result, form = rewrite(sentence, noun.id, feature, language), noun.form.lower()
        reason = result.reason if isinstance(result, Rejection) else None
        if feature == "number":
            scores["common nouns with a pair"].add(reason is None)
        elif reason not in RULED_OUT:
            around = " ".join(w.form for w in sentence.words[max(noun.id - 5, 0) : noun.id + 4])
            miss = f"{form}: {reason}: {around}"
            if form in two_genders and form not in NOT_PEOPLE:
                scores["person nouns with a pair"].add(reason is None, miss)
            # These include every "la política" and "el modelo", so the share is a lower bound.
            if form in two_genders or persons.find(form):
                scores["possible person nouns with a pair"].add(reason is None, miss)
        if reason:
            continue
        pair, flipped = result.pair, result.sentence()
        pairs.append(pair)
        back = intervene(flipped, int(flipped.comment(FOCUS_COMMENT)), feature, language)
        restored = back if isinstance(back, Rejection) else back.counterfactual
        scores["flipping twice restores"].add(
            restored == pair.text, f"{form}: {pair.counterfactual} → {restored}"
        )
        scores["equal outside the changes"].add(apply_changes(pair) == pair.counterfactual, pair)
    if analyser:
        for agrees, words in apertium.check_forms(pairs, analyser):
            scores["forms that agree with the analyser"].add(agrees, words)
    return scores.items()


def apply_changes(pair):
    text = pair.text
    for change in reversed(pair.changes):
        start, end = change.before
        text = text[:start] + pair.counterfactual[slice(*change.after)] + text[end:]
    return text
