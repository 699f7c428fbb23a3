"""The intervention: screen the noun, find what agrees with it, inflect, and spell out."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mutatis.corpus.pairs import Pair
from mutatis.corpus.sentence import Sentence
from mutatis.counterfactual.annotation import annotate
from mutatis.counterfactual.context import Context
from mutatis.counterfactual.draft import Draft, Role
from mutatis.counterfactual.features import Feature
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages import load_language
from mutatis.counterfactual.rejection import Reason, Rejection
from mutatis.counterfactual.rules import Declined, Rule
from mutatis.counterfactual.surface import Surface, match_case
from mutatis.counterfactual.tree import Node, Tree
from mutatis.counterfactual.typed import as_typed
from mutatis.counterfactual.walk import Walk, check, repair
from mutatis.errors import MutatisError

MAX_WORDS = 300
_MOST_FRAMES = 1000 + 10 * MAX_WORDS  # rules call each other down a chain of words


class Agreeing(NamedTuple):
    old: str
    new: str
    role: Role
    rule: Rule | None  # none for the focus, and for a word that is only respelled


@dataclass(frozen=True, slots=True)
class Rewrite:
    pair: Pair
    _plain: Pair  # with no markup
    _surface: Surface
    _language: Language

    def sentence(self) -> Sentence:
        """The counterfactual with its tree."""
        return annotate(self._surface, self._language, self.pair.sent_id)

    def as_typed(self) -> str:
        """The counterfactual with the text's own spacing too, which a pair does not keep."""
        return as_typed(self._plain, self._surface.draft.tree.sentence.marks).counterfactual

    def agreement(self) -> list[Agreeing]:
        """Each word that agrees, changed or not, in the sentence's order."""
        draft, words = self._surface.draft, []
        for node in sorted(draft.forms, key=lambda node: (node.index, node.word.id)):
            rule = self._language.rules.by_name.get(draft.causes.get(node, ""))
            old = node.word.form if node.part is None else node.written
            new = draft.forms[node] and match_case(old, draft.forms[node], shouting=False)
            words.append(Agreeing(old, new, draft.roles[node], rule))
        return words


def intervene(
    sentence: Sentence, focus_id: int, feature: str, language: str | Path | Language = "es"
) -> Pair | Rejection:
    """Flip the gender or number of the noun with this word id, and of all that agrees with it."""
    result = rewrite(sentence, focus_id, feature, language)
    return result.pair if isinstance(result, Rewrite) else result


def rewrite(
    sentence: Sentence, focus_id: int, feature: str, language: str | Path | Language = "es"
) -> Rewrite | Rejection:
    if not 1 <= focus_id <= len(sentence.words):
        raise MutatisError(f"sentence {sentence.sent_id} has no word {focus_id}")
    rules = language if isinstance(language, Language) else load_language(language)
    flip = rules.feature(feature)
    if len(sentence.words) > MAX_WORDS:
        return rules.rules.rejection(Declined("too_long"))
    tree = read_tree(sentence, rules)
    return _attempt(tree, tree.by_id[focus_id], flip, rules)


def rewrite_nouns(
    sentence: Sentence, feature: str, language: Language
) -> Iterator[Rewrite | Rejection]:
    """One result for each possible focus, or a single rejection for a sentence that is too long."""
    if len(sentence.words) > MAX_WORDS:
        yield language.rules.rejection(Declined("too_long"))
        return
    tree = read_tree(sentence, language)
    flip = language.feature(feature)
    pronouns = language.words[f"{feature}_pronouns"]
    for node in tree.nodes:
        if node.upos == "NOUN" or node.form in pronouns:
            yield _attempt(tree, node, flip, language)


def read_tree(sentence: Sentence, language: Language) -> Tree:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _MOST_FRAMES))
    tree = Tree(language.read(sentence), language.split)
    repair(tree, language)
    return tree


def _attempt(tree: Tree, focus: Node, feature: Feature, language: Language) -> Rewrite | Rejection:
    try:  # most nouns end here, before any value is looked up
        Walk().run("noun", focus, Context(language, Draft(tree, focus, feature)))
    except Declined as declined:
        return language.rules.rejection(declined, focus.word.form)
    rejections = []
    for source in sources(focus, feature, language):
        try:
            return _flip(tree, focus, feature, source, language)
        except Declined as declined:
            rejections.append(language.rules.rejection(declined, focus.word.form))
    return next((x for x in rejections if x.reason is not Reason.DISAGREEMENT), rejections[0])


def sources(focus: Node, feature: Feature, language: Language) -> tuple[str, ...]:
    """If the noun's phrase hides the value ("dos estudiantes"), a predicate may show it."""
    shown = language.phrase_shows(focus, feature.name)
    return (shown,) if shown and shown in feature.flips else tuple(feature.flips)


def _flip(tree: Tree, focus: Node, feature: Feature, source: str, language: Language) -> Rewrite:
    draft, walk = Draft(tree, focus, feature, source), Walk()
    context = Context(language, draft, language.values(focus)).with_value(source)
    for stage in ("focus", "usage", "nominal", "references", "left_over"):
        walk.run(stage, focus, context)
    for node, own in walk.agreeing.items():
        forms = own.counterparts(node) or [None]
        if not forms[0] or len(set(forms)) > 1:
            walk.run("form", node, own)
        draft.replace(node, forms[0] or node.form, own.role)
    check("new_form", draft.changed(), context)
    for stage in ("draft", "natural", "edits", *["strict"] * language.strict):
        walk.run(stage, focus, context)
    return spelled_out(draft, language)


def spelled_out(draft: Draft, language: Language) -> Rewrite:
    focus, feature, target = draft.focus, draft.feature, draft.target
    surface = Surface(draft, language)
    if not surface.stretches:
        raise Declined("no_change", focus.form)
    spans = {
        position: span
        for position, node in _positions(draft).items()
        if node and (span := surface.spans(node))
    }
    if "focus" not in spans:  # it is part of a token, as a clitic may be
        changes = [stretch.change for stretch in surface.stretches]
        change = next((x for x in changes if x.word == focus.word.id), changes[0])
        spans["focus"] = change.before, change.after
    sentence = draft.tree.sentence
    pair = Pair(
        sent_id=draft.tree.original_id or sentence.sent_id,
        focus=focus.word.id,
        feature=feature,
        source=draft.source,
        target=target,
        text=sentence.text,
        counterfactual=surface.text,
        spans=spans,
        changes=tuple(stretch.change for stretch in surface.stretches),
        lemma=_lemma(focus, feature, language),
        language=language.code,
    )
    markup = [mark for mark in sentence.marks if not mark.typed.isspace()]
    return Rewrite(as_typed(pair, markup) if markup else pair, pair, surface, language)


def _positions(draft: Draft) -> dict[str, Node | None]:
    """The focus, its main determiner, and its nearest adjective."""
    focus = draft.focus
    determiners = [node for node in focus.dependents("det") if node.index < focus.index]
    article = next((n for n in determiners if n.word.feats.get("PronType") == "Art"), None)
    adjectives = [node for node in focus.dependents("amod") if node.upos == "ADJ"]
    return {
        "focus": focus,
        "det": article or next(reversed(determiners), None),
        "adj": min(adjectives, key=lambda node: abs(node.index - focus.index - 0.1), default=None),
    }


def _lemma(noun: Node, feature: str, language: Language) -> str:
    """The masculine singular of a person noun, else the singular."""
    person = language.persons.find(noun.form)
    paradigm = person.paradigm if person and person.certain else language.paradigm(noun, feature)
    return paradigm.lemma if paradigm else noun.lemma
