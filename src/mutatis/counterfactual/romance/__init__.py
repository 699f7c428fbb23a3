"""What the Romance languages share. Most of it is in the tables beside this file."""

from mutatis.counterfactual.context import Context
from mutatis.counterfactual.language import Language
from mutatis.counterfactual.rules import term
from mutatis.counterfactual.tree import Node


@term
def agrees_with_start(word: Node, start: Node, language: Language) -> bool:
    """By form alone, for repairs. A thing's gender is not known well enough for its determiner."""
    if word.upos in ("ADV", "NUM", "CCONJ"):
        return True
    values = language.features["number"].values & {language.shows(start, "number")}
    if word.form not in language.determiners:
        values |= language.values(start) & language.features["gender"].values
    elif language.persons.find(start.form):
        values |= language.features["gender"].values & {language.shows(start, "gender")}
    paradigm = language.paradigm(word, "number")
    return bool(paradigm and paradigm.readings(word.form, values))


@term
def start_agrees(noun: Node, start: Node, language: Language) -> bool:
    return agrees_with_start(start, noun, language)


@term
def adjective_lemma(word: Node, language: Language) -> str | None:
    paradigm = language.adjective_paradigm(word.form, word.lemma)
    return paradigm.lemma if paradigm else None


@term
def take_words_before(noun: Node, context: Context) -> None:
    language = context.language
    determiners, run = _words_before(noun, language)
    words = (*determiners, *run)
    is_sound = all(word.head is noun and word.relation in ("det", "amod") for word in words)
    if is_sound or not determiners:
        return
    if not all(agrees_with_start(word, noun, language) for word in determiners):
        return
    # In "los ricos compran" or "al menos dos niños" the determiner has a phrase of its own.
    if any(word.relation == "fixed" or word.dependent("fixed") for word in run):
        return
    has_other_head = any(word.dependent("det") and word.relation != "amod" for word in run)
    if has_other_head and not all(agrees_with_start(word, noun, language) for word in run):
        return
    for word in determiners:
        word.attach(noun, "det")
    for word in reversed(run):
        if word.head is noun and word.relation in ("amod", "nummod"):
            continue
        is_conjunct = word.relation == "conj" and word.head in run
        if word.upos == "NUM":
            noun.claim(word, "nummod")
        elif word.upos == "ADJ" and not is_conjunct and agrees_with_start(word, noun, language):
            noun.claim(word, "amod")


def _words_before(noun: Node, language: Language) -> tuple[list[Node], list[Node]]:
    """The determiners, and the modifiers between them and the noun, nearest first."""
    node, run = noun.previous, []
    while node and _may_premodify(node, language):
        run.append(node)
        node = node.previous
    determiners: list[Node] = []
    while node and node.form in language.determiners and _may_determine(node, language):
        follows_article = determiners and determiners[-1].form in language.words["articles"]
        if follows_article and node.form not in language.words["predeterminers"]:
            break
        determiners.append(node)
        node = node.previous
    return determiners, run


def _may_premodify(node: Node, language: Language) -> bool:
    if node.form in language.determiners or not node.previous or not node.next:
        return False
    if node.upos == "CCONJ":  # "un atractivo y tranquilo jugador"
        return node.next.upos == "ADJ" and node.previous.upos == "ADJ"
    return node.upos in ("ADJ", "ADV", "NUM")


def _may_determine(node: Node, language: Language) -> bool:
    is_free = node.upos == "PRON" and node.relation not in ("nsubj", "obj", "iobj", "obl")
    return is_free or node.upos in ("DET", "ADJ", "NUM") or node.form in language.words["articles"]


@term
def raise_part(part: Node, context: Context) -> None:
    noun = part.head
    assert noun
    outside = [
        child
        for child in noun.children
        if child.index < part.index or child.relation in ("cop", "aux", "nsubj")
    ]
    noun.attach(part, "nmod")
    for child in outside:
        child.attach(part, child.relation)
