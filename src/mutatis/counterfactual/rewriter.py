"""The intervention: screen the noun, find what agrees with it, inflect, and spell out."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mutatis.corpus.pairs import VALUES, Feature, Pair
from mutatis.corpus.sentence import Sentence
from mutatis.counterfactual.agreement import Referent, agreeing_words
from mutatis.counterfactual.annotation import ORIGINAL_COMMENT, annotate
from mutatis.counterfactual.draft import Draft, Role
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.languages import load_language
from mutatis.counterfactual.rejection import Reason, Rejection
from mutatis.counterfactual.rules import Declined, apply
from mutatis.counterfactual.rules.repairs import repair
from mutatis.counterfactual.surface import Surface
from mutatis.counterfactual.syntax import shown_value, value_of
from mutatis.counterfactual.tree import Node, Tree
from mutatis.errors import MutatisError

MAX_WORDS = 300


@dataclass(frozen=True, slots=True)
class Rewrite:
    pair: Pair
    _surface: Surface
    _language: Language

    def sentence(self) -> Sentence:
        """The counterfactual with its tree."""
        return annotate(self._surface, self._language, self.pair.sent_id)

    def agreement(self) -> list[tuple[str, str, Role]]:
        """Each word that agrees, changed or not: its old form, its new one, and why."""
        draft = self._surface.draft
        nodes = sorted(draft.forms, key=lambda node: node.index)
        return [(node.written, draft.forms[node], draft.roles[node]) for node in nodes]


def intervene(
    sentence: Sentence, focus_id: int, feature: Feature, language: str | Path | Language = "es"
) -> Pair | Rejection:
    """Flip the gender or number of the noun with this word id, and of all that agrees with it."""
    result = rewrite(sentence, focus_id, feature, language)
    return result.pair if isinstance(result, Rewrite) else result


def rewrite(
    sentence: Sentence, focus_id: int, feature: Feature, language: str | Path | Language = "es"
) -> Rewrite | Rejection:
    check_feature(feature)
    if not 1 <= focus_id <= len(sentence.words):
        raise MutatisError(f"sentence {sentence.sent_id} has no word {focus_id}")
    if len(sentence.words) > MAX_WORDS:
        return Declined("too_long").of()
    rules = language if isinstance(language, Language) else load_language(language)
    tree = _tree(sentence, rules)
    return _attempt(tree, tree.by_id[focus_id], feature, rules)


def rewrite_nouns(
    sentence: Sentence, feature: Feature, language: Language
) -> Iterator[Rewrite | Rejection]:
    """One result for each common noun, or a single rejection for a sentence that is too long."""
    if len(sentence.words) > MAX_WORDS:
        yield Declined("too_long").of()
        return
    tree = _tree(sentence, language)
    for node in tree.nodes:
        if node.upos == "NOUN":
            yield _attempt(tree, node, feature, language)


def check_feature(feature: str) -> None:
    if feature not in VALUES:
        raise MutatisError(f"unknown feature {feature!r}; choose from {', '.join(VALUES)}")


def _tree(sentence: Sentence, language: Language) -> Tree:
    tree = Tree(sentence, language.split)
    repair(tree, language)
    return tree


def _attempt(tree: Tree, focus: Node, feature: Feature, language: Language) -> Rewrite | Rejection:
    try:
        if focus.upos != "NOUN":
            raise Declined("proper_noun" if focus.upos == "PROPN" else "not_a_noun", focus.form)
        apply(language.rules[feature]["focus"], focus, language)
    except Declined as declined:
        return declined.of(focus.word.form)
    # If the noun's phrase hides the value ("dos estudiantes"), a predicate may show it.
    shown = shown_value(focus, feature, language)
    rejections = []
    for source in [shown] if shown else VALUES[feature]:
        try:
            return _flip(tree, focus, feature, source, language)
        except Declined as declined:
            rejections.append(declined.of(focus.word.form))
    return min(rejections, key=lambda rejection: rejection.reason is Reason.DISAGREEMENT)


def _flip(tree: Tree, focus: Node, feature: Feature, source: str, language: Language) -> Rewrite:
    target = next(value for value in VALUES[feature] if value != source)
    gender = source if feature == "gender" else value_of(focus, "gender", language)
    number = source if feature == "number" else value_of(focus, "number", language)
    draft = Draft(tree, focus, feature, target)
    agreeing = agreeing_words(tree, focus, Referent(language, feature, gender, number))
    for node, (role, referent) in agreeing.items():
        draft.replace(node, _inflect(node, role, referent, target), role)
    if language.expressions[feature].contain(focus, draft.forms):
        raise Declined("becomes_an_expression", focus.form)  # "en los actos" is no "en el acto"
    apply(language.rules[feature]["draft"], draft, language)

    surface = Surface(draft, language)
    if not surface.stretches:
        raise Declined("no_change", focus.form)
    spans = {
        position: span
        for position, node in _positions(draft).items()
        if node and (span := surface.spans(node))
    }
    paradigm = language.paradigm(focus, "gender")
    if "focus" not in spans or not paradigm:
        raise Declined("unknown_form", focus.form)
    sentence = tree.sentence
    pair = Pair(
        sent_id=sentence.comment(ORIGINAL_COMMENT) or sentence.sent_id,
        focus=focus.word.id,
        feature=feature,
        source=source,
        target=target,
        text=sentence.text,
        counterfactual=surface.text,
        spans=spans,
        changes=tuple(stretch.change for stretch in surface.stretches),
        lemma=_lemma(focus, feature, language),
        language=language.code,
    )
    return Rewrite(pair, surface, language)


def _inflect(node: Node, role: Role, referent: Referent, target: str) -> str:
    language, feature = referent.language, referent.feature
    paradigm, readings = language.paradigm(node, feature), referent.readings(node)
    if feature == "gender" and not readings and not language.shows(node, feature):
        return node.form
    if not paradigm:
        raise Declined("unknown_form", node.form)
    if not readings:
        raise Declined("disagreement", node.form)
    gender, number = readings[0]
    spellings = paradigm.spellings(*((target, number) if feature == "gender" else (gender, target)))
    if not spellings:
        is_quantifier = node.relation in ("det", "nummod") or role is Role.DETERMINER
        raise Declined("quantifier" if is_quantifier else "companion_cannot_change", node.form)
    other_gender = readings[-1][0]
    if feature == "number" and paradigm.spellings(other_gender, target)[:1] != spellings[:1]:
        raise Declined("gender_unknown", node.form)  # French "les" needs a gender for its singular
    is_invariable = spellings == paradigm.spellings(gender, number)
    return node.form if is_invariable else spellings[0]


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


def _lemma(noun: Node, feature: Feature, language: Language) -> str:
    """The masculine singular of a person noun, else the singular."""
    person = language.persons.find(noun.form)
    if person and (person.certain or feature == "gender"):
        return person.paradigm.lemma
    paradigm = language.paradigm(noun, "number")
    return paradigm.lemma if paradigm else noun.lemma
